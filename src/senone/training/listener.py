"""Uses a model, trained or half-trained, on the frames of training."""

from collections.abc import Iterator

from senone.arrays import Ints
from senone.features import Normalizer
from senone.forcing import Acoustics, Fitting, force
from senone.model import Model
from senone.network import NetworkStream, pack
from senone.training.dataset import Recording

_BLOCK_FRAMES = 3000


class Listener:
    def __init__(self, model: Model) -> None:
        self.model = model
        network = model.network
        self._stream = NetworkStream(pack(network))
        self._acoustics = Acoustics.of(
            network, model.tree, model.topology, model.decoding, network.stride
        )

    def scores(self, frames: Ints) -> Iterator[Ints]:
        normalizer = Normalizer(self.model.front_end.shape)
        for start in range(0, len(frames), _BLOCK_FRAMES):
            yield self._stream.push(normalizer.push(frames[start : start + _BLOCK_FRAMES]))
        yield self._stream.finish()

    def fit(self, recording: Recording) -> Fitting:
        fitting = force(recording.variants, lambda: self.scores(recording.frames), self._acoustics)
        return fitting._replace(alignment=fitting.alignment.ending_at(len(recording.frames)))
