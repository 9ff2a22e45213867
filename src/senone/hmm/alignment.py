"""When each phone of a recording is spoken."""

from typing import NamedTuple

import numpy as np

from senone.base.arrays import Bools, Ints
from senone.hmm.phones import BEGINS_WORD, PLACE_BITS, SILENCE
from senone.hmm.topology import THREE_STATE, Topology
from senone.hmm.tree import Tree


class Alignment(NamedTuple):
    phones: Ints  # Placed.
    starts: Ints  # (phones, 3): the first frame of each GMM state.
    frames: int
    doubtful: Bools | None = None  # The phones that are not to be learnt from.

    @property
    def edges(self) -> Ints:
        """The first frame of each phone, and then the end."""
        return np.append(self.starts[:, 0], self.frames)

    def ending_at(self, frames: int) -> Alignment:
        """The last step of a network may reach past the last frame."""
        return self._replace(starts=np.minimum(self.starts, frames - 1), frames=frames)

    def triphones(self) -> tuple[Ints, Ints, Ints]:
        padded = np.r_[SILENCE, self.phones >> PLACE_BITS, SILENCE]
        return padded[:-2], self.phones, padded[2:]

    def pronunciations(self) -> list[tuple[int, ...]]:
        """The plain phones of each word."""
        spoken = self.phones[self.phones != SILENCE]
        words = np.split(spoken >> PLACE_BITS, np.flatnonzero(spoken & BEGINS_WORD))
        return [tuple(word.tolist()) for word in words[1:]]

    def part_lengths(self, topology: Topology, stride: int) -> Ints:
        """Shape (phones, parts): the frames in each part of each phone, which may be none."""
        if topology == THREE_STATE:
            return np.diff(self.starts.ravel(), append=self.frames).reshape(self.starts.shape)
        lengths = np.diff(self.edges)
        first_step = np.minimum(lengths, stride)
        return np.stack((first_step, lengths - first_step), axis=1)

    def states(self, tree: Tree, topology: Topology) -> tuple[Ints, Ints]:
        """The first frame of each HMM state in turn, and its (entry, loop) senones."""
        senones = tree.senones(*self.triphones())[:, np.array(topology)].reshape(-1, 2)
        return self.starts[:, : len(topology)].ravel(), senones
