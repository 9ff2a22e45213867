"""Makes the network's training examples from aligned recordings."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.features import FrontEnd
from senone.hmm.alignment import Alignment
from senone.hmm.phones import SILENCE
from senone.hmm.topology import topology_for
from senone.hmm.tree import Tree
from senone.network import stack_frames
from senone.training.data.augment import Augmenter, Labelled
from senone.training.data.batches import GAP, UNSURE, Example
from senone.training.data.dataset import AlignedCorpus, Recording
from senone.training.data.loader import ExampleSet
from senone.training.data.noise import Surroundings
from senone.training.data.split import Split
from senone.training.data.store import Frames
from senone.training.recipe import Recipe

_MIXED_SHARE = 0.75


class Targets(NamedTuple):
    """What the losses need to know of the labels as a whole."""

    log_priors: Floats
    units: Ints  # The (entry, loop) senones of each distinct HMM state.
    sequences: Sequence[Ints]  # The units of each utterance.
    silence: Sequence[int] = ()  # The units of a pause.


class _Source(NamedTuple):
    """As `Labelled`, with frames that are still on disk."""

    frames: Frames
    starts: Ints
    units: Ints


class Examples:
    """A *unit* is an HMM state after tying: a senone for its entry, and one for its loop."""

    def __init__(
        self,
        aligned: AlignedCorpus,
        tree: Tree,
        front_end: FrontEnd,
        recipe: Recipe,
        surroundings: Surroundings,
    ) -> None:
        stride, settings = recipe.network.stride, recipe.augment
        topology = topology_for(stride)
        pause = Alignment(np.array([SILENCE]), np.array([[0, 1, 2]]), 3)
        starts, codes = [], []
        for alignment in (pause, *(alignment for _, alignment in aligned)):
            first_frames, pairs = alignment.states(tree, topology)
            starts.append(first_frames)
            codes.append(pairs[:, 0] * tree.senone_count + pairs[:, 1])
        known = np.unique(np.concatenate(codes))
        self._units = np.stack(np.divmod(known, tree.senone_count), axis=1)
        silence, *self._sequences = (np.searchsorted(known, code) for code in codes)
        self._sources = []
        for (recording, alignment), state_starts, units in zip(
            aligned, starts[1:], self._sequences, strict=True
        ):
            if alignment.doubtful is not None:
                units = np.where(alignment.doubtful.repeat(len(topology)), GAP, units)
            self._sources.append(_Source(recording.frames, state_starts, units))
        self._augmenter = partial(Augmenter, settings, front_end, surroundings, silence)
        self._silence = silence.tolist()
        self._non_speech = settings.non_speech
        self._senones = tree.senone_count
        self._stride = stride

    def __len__(self) -> int:
        return len(self._sources)

    def of(self, indices: Sequence[int], unlabelled: Sequence[Recording] = ()) -> ExampleSet:
        """The recordings at `indices`, and `unlabelled` ones with labels that mean nothing."""
        sources = [self._sources[index] for index in indices]
        sources += (_Source(extra.frames, np.array([0]), np.array([0])) for extra in unlabelled)
        steps = sum(len(source.frames) for source in sources) // self._stride + 1
        return ExampleSet(partial(self._augmented, sources), len(sources), steps)

    def _augmented(
        self, sources: list[_Source], numbers: Ints, rng: np.random.Generator
    ) -> Iterator[Example]:
        """With some non-speech among them."""
        augment, before = self._augmenter(rng), None
        for number in numbers:
            frames, starts, units = sources[number]
            varied = mixed = augment(Labelled(np.asarray(frames), starts, units))
            if before is not None and rng.random() < _MIXED_SHARE:
                mixed = varied._replace(frames=augment.mix(varied.frames, before))
            yield self._in_steps(mixed)
            before = varied.frames
            if rng.random() < self._non_speech:
                yield self._in_steps(augment.non_speech())

    def targets(self) -> Targets:
        counts = np.ones(self._senones)
        for source in self._sources:
            labels = self._label(source)[0]
            counts += np.bincount(labels[labels >= 0], minlength=self._senones)
        return Targets(np.log(counts / counts.sum()), self._units, self._sequences, self._silence)

    def _in_steps(self, source: Labelled) -> Example:
        labels, units = self._label(source)
        return Example(stack_frames(source.frames, self._stride, len(labels)), labels, units)

    def _label(self, source: Labelled | _Source) -> tuple[Ints, Ints]:
        """Move each state's start to the nearest step that leaves every state at least one."""
        order = np.arange(len(source.units))
        steps = max(-(-len(source.frames) // self._stride), len(order))
        nearest = (source.starts + self._stride // 2) // self._stride
        starts = np.minimum(np.maximum.accumulate(nearest - order), steps - len(order)) + order
        units = source.units.repeat(np.diff(starts, append=steps))
        labels = self._units[units, 1]
        labels[starts] = self._units[source.units, 0]
        labels[units == GAP] = UNSURE
        return labels, units


def tasks_of(
    examples: Examples, split: Split, recipe: Recipe, unlabelled: Sequence[Recording] = ()
) -> list[ExampleSet]:
    """`examples` holds the split's utterances and then the machine's, which may be a task apart."""
    labelled = list(range(len(split.aligned), len(examples)))
    if split.aligned and labelled and recipe.multitask.method == "heads":
        return [examples.of(split.training, unlabelled), examples.of(labelled)]
    return [examples.of(split.training + labelled, unlabelled)]
