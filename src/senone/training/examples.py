"""Makes the network's training examples from aligned recordings."""

from collections.abc import Iterator, Sequence

import numpy as np

from senone.alignment import Alignment
from senone.arrays import Ints
from senone.features import FrontEnd
from senone.hmm import SILENCE, Tree, topology_for
from senone.network import stack_frames
from senone.training.augment import Augmenter, Labelled
from senone.training.batches import GAP, UNSURE, Example
from senone.training.dataset import Aligned
from senone.training.fitting import Targets
from senone.training.recipe import AugmentSettings

_MIXED_SHARE = 0.75


class Examples:
    """A *unit* is an HMM state after tying: a senone for its entry, and one for its loop."""

    def __init__(
        self,
        aligned: Aligned,
        tree: Tree,
        front_end: FrontEnd,
        stride: int,
        settings: AugmentSettings,
        noises: Sequence[Ints],
        rng: np.random.Generator,
    ) -> None:
        topology = topology_for(stride)
        pause = Alignment(np.array([SILENCE]), np.array([[0, 1, 2]]), 3)
        starts, pairs = zip(
            *(alignment.states(tree, topology) for alignment in (pause, *(a for _, a in aligned))),
            strict=True,
        )
        self._units, numbers = np.unique(np.concatenate(pairs), axis=0, return_inverse=True)
        silence, *units = np.split(numbers.ravel(), np.cumsum([len(own) for own in starts])[:-1])
        self._sequences = [own.copy() for own in units]
        for own, (_, alignment) in zip(units, aligned, strict=True):
            if alignment.doubtful is not None:
                own[alignment.doubtful.repeat(len(topology))] = GAP
        self._sources = [
            Labelled(recording.frames, *own)
            for (recording, _), *own in zip(aligned, starts[1:], units, strict=True)
        ]
        self._augment = Augmenter(settings, front_end, noises, silence, rng)
        self._non_speech = settings.non_speech
        self._senones = tree.senone_count
        self._stride = stride
        self._rng = rng

    def one_pass(self, indices: Sequence[int], unlabelled: Sequence[Ints]) -> Iterator[Example]:
        """The recordings at `indices`, shuffled and augmented, with some non-speech.

        The `unlabelled` log-mel frames come among them, with labels that mean nothing.
        """
        sources = [self._sources[index] for index in indices]
        sources += (Labelled(frames, np.array([0]), np.array([0])) for frames in unlabelled)
        before = None
        for index in self._rng.permutation(len(sources)):
            varied = self._augment(sources[index])
            if before is not None and self._rng.random() < _MIXED_SHARE:
                yield self._in_steps(
                    varied._replace(frames=self._augment.mix(varied.frames, before))
                )
            else:
                yield self._in_steps(varied)
            before = varied.frames
            if self._rng.random() < self._non_speech:
                yield self._in_steps(self._augment.non_speech())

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
