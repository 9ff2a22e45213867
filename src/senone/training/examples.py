"""Makes the network's training examples from aligned recordings."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from senone.alignment import Alignment
from senone.arrays import Ints
from senone.features import FrontEnd
from senone.hmm import SILENCE, Tree, topology_for
from senone.network import stack_frames
from senone.training.augment import Augmenter, Labelled
from senone.training.batches import GAP, UNSURE, Example
from senone.training.dataset import AlignedCorpus
from senone.training.fitting import Targets
from senone.training.loader import Data
from senone.training.recipe import AugmentSettings

_MIXED_SHARE = 0.75


class Examples:
    """A *unit* is an HMM state after tying: a senone for its entry, and one for its loop."""

    def __init__(
        self,
        aligned: AlignedCorpus,
        tree: Tree,
        front_end: FrontEnd,
        stride: int,
        settings: AugmentSettings,
        noises: Sequence[Ints],
    ) -> None:
        topology = topology_for(stride)
        pause = Alignment(np.array([SILENCE]), np.array([[0, 1, 2]]), 3)
        starts, codes = [], []
        for alignment in (pause, *(alignment for _, alignment in aligned)):
            first_frames, pairs = alignment.states(tree, topology)
            starts.append(first_frames)
            codes.append(pairs[:, 0] * tree.senone_count + pairs[:, 1])
        known = np.unique(np.concatenate(codes))
        self._units = np.stack(np.divmod(known, tree.senone_count), axis=1)
        silence, *self._sequences = (np.searchsorted(known, own) for own in codes)
        self._sources = []
        for (recording, alignment), own, units in zip(
            aligned, starts[1:], self._sequences, strict=True
        ):
            if alignment.doubtful is not None:
                units = np.where(alignment.doubtful.repeat(len(topology)), GAP, units)
            self._sources.append(Labelled(recording.frames, own, units))
        self._augmenter = partial(Augmenter, settings, front_end, noises, silence)
        self._non_speech = settings.non_speech
        self._senones = tree.senone_count
        self._stride = stride

    def data(self, indices: Sequence[int], unlabelled: Sequence[Ints] = ()) -> Data:
        """The recordings at `indices`, and `unlabelled` frames with labels that mean nothing."""
        sources = [self._sources[index] for index in indices]
        sources += (Labelled(frames, np.array([0]), np.array([0])) for frames in unlabelled)
        steps = sum(len(source.frames) for source in sources) // self._stride + 1
        return Data(partial(self._augmented, sources), len(sources), steps)

    def _augmented(
        self, sources: list[Labelled], numbers: Ints, rng: np.random.Generator
    ) -> Iterator[Example]:
        """With some non-speech among them."""
        augment, before = self._augmenter(rng), None
        for number in numbers:
            varied = mixed = augment(sources[number])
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
        return Targets(np.log(counts / counts.sum()), self._units, self._sequences)

    def _in_steps(self, source: Labelled) -> Example:
        labels, units = self._label(source)
        return Example(stack_frames(source.frames, self._stride, len(labels)), labels, units)

    def _label(self, source: Labelled) -> tuple[Ints, Ints]:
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
