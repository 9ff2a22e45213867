"""Runs a model, trained or half-trained, on recordings that are already log-mel frames."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from senone.alignment.forced import Acoustics, ForcedAlignment, force_align
from senone.base.arrays import Ints
from senone.graph.expand import expand
from senone.graph.transcript import Entry, transcript_graph
from senone.model.model import Model
from senone.network import NetworkStream, pack
from senone.search import Limits, best_path
from senone.training.data.dataset import Recording

_BLOCK_FRAMES = 3000
_WIDE_BEAM = 1000  # In nats. Even wrong words must reach the end.


class AcousticModel:
    """Threads may share one."""

    def __init__(self, model: Model) -> None:
        network = model.network
        self._front_end = model.front_end
        self._nats_per_score = network.nats_per_score
        self._program = pack(network)
        self._acoustics = Acoustics.of(
            network, model.tree, model.topology, model.decoding, network.stride
        )

    def scores(self, recording: Recording) -> Iterator[Ints]:
        """In blocks of shape (steps, senones)."""
        normalizer, stream = self._front_end.normalizer(), NetworkStream(self._program)
        for start in range(0, len(recording.frames), _BLOCK_FRAMES):
            frames = np.asarray(recording.frames[start : start + _BLOCK_FRAMES])
            yield stream.push(normalizer.push(frames))
        yield stream.finish()

    def cost(self, words: Sequence[Entry], scores: Iterable[Ints]) -> float:
        """In nats: the acoustic cost of saying exactly `words`."""
        graph = expand(transcript_graph(words), *self._acoustics[:2]).weigh(0)
        limits = Limits(round(_WIDE_BEAM / self._nats_per_score))
        return best_path(graph, limits, scores).cost * self._nats_per_score

    def align(self, recording: Recording) -> ForcedAlignment:
        forced = force_align(recording.variants, lambda: self.scores(recording), self._acoustics)
        return forced._replace(alignment=forced.alignment.ending_at(len(recording.frames)))
