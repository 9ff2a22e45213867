"""Uses a model, trained or half-trained, on the frames of training."""

from collections.abc import Iterator, Sequence

from senone.arrays import Ints
from senone.endpoint import DEFAULT_PAUSE, Endpointing
from senone.features import Normalizer
from senone.forcing import Acoustics, Fitting, force
from senone.graph.expand import expand
from senone.graph.transcript import transcript_graph
from senone.model import Model
from senone.network import NetworkStream, pack
from senone.search import Limits, Search
from senone.training.dataset import Recording

_BLOCK_FRAMES = 3000
_CONTRAST_RECORDINGS, _CONTRAST_BEAM = 40, 1000


class Listener:
    """Threads may share one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        network = model.network
        self._program = pack(network)
        self._acoustics = Acoustics.of(
            network, model.tree, model.topology, model.decoding, network.stride
        )

    def scores(self, frames: Ints) -> Iterator[Ints]:
        normalizer, stream = Normalizer(self.model.front_end.shape), NetworkStream(self._program)
        for start in range(0, len(frames), _BLOCK_FRAMES):
            yield stream.push(normalizer.push(frames[start : start + _BLOCK_FRAMES]))
        yield stream.finish()

    def contrast(self, recordings: Sequence[Recording]) -> float:
        """See `Decoding.contrast`. The wrong words are the right ones backwards."""
        model, spoken = self.model, [own for own in recordings if own.words]
        endpointing, nats_per_score = (
            Endpointing.of(model, DEFAULT_PAUSE),
            model.network.nats_per_score,
        )
        misfit = steps = 0
        for recording in spoken[:: len(spoken) // _CONTRAST_RECORDINGS + 1]:
            backwards = [[own[0][::-1]] for own in recording.variants[::-1]]
            graph = expand(transcript_graph(backwards), model.tree, model.topology).weigh(0)
            search = Search(graph, Limits(round(_CONTRAST_BEAM / nats_per_score)))
            for scores in self.scores(recording.frames):
                search.advance(scores)
                steps += int(endpointing._replace(lead=0).is_speech(scores).sum())
            misfit += search.finish().cost
        return round(
            min(max(misfit * nats_per_score / max(steps, 1) / model.step_seconds, 1), 1e5), 1
        )

    def fit(self, recording: Recording) -> Fitting:
        fitting = force(recording.variants, lambda: self.scores(recording.frames), self._acoustics)
        return fitting._replace(alignment=fitting.alignment.ending_at(len(recording.frames)))
