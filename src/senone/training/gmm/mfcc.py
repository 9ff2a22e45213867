"""The features of the GMMs and the tree, which exist only in training and so need not be causal."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from senone.base.arrays import Bools, Floats
from senone.features import LOG_ONE
from senone.training.data.dataset import Recording, speech_level, speech_shape

_FLOOR = -10.0  # Octaves below the speech level. It makes digital silence like any other.


class Cepstra:
    """Cepstra with two differences, normalised for each recording's level and speaker."""

    def __init__(self, recordings: Sequence[Recording], coefficients: int = 13) -> None:
        by_speaker = defaultdict(list)
        for recording in recordings:
            by_speaker[recording.speaker].append(recording)
        self._shapes = {speaker: speech_shape(group) for speaker, group in by_speaker.items()}
        bands = np.shape(recordings[0].frames[:0])[1]
        angles = np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(coefficients))
        self._cosines = (np.cos(angles) / np.sqrt(bands)).astype(np.float32)

    def __call__(self, recording: Recording) -> Floats:
        frames = recording.read_frames()
        mean = self._shapes[recording.speaker] + speech_level(frames)
        octaves = np.maximum((frames - mean.astype(np.float32)) / LOG_ONE, _FLOOR)
        cepstra = octaves @ self._cosines
        slopes = _slopes(cepstra)
        return np.hstack((cepstra, slopes, _slopes(slopes)))


def _slopes(values: Floats) -> Floats:
    padded = values[np.clip(np.arange(-2, len(values) + 2), 0, len(values) - 1)]
    slopes: Floats = (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
    return slopes


def is_loud(features: Floats) -> Bools:
    """Of each frame: a first guess at whether it is speech."""
    quietest, loudest = np.percentile(features[:, 0], (3, 95))
    loud: Bools = features[:, 0] >= quietest + (loudest - quietest) / 4
    return loud


def variance_floor(sums: Floats, share: float = 0.02) -> Floats:
    """A share of the variances of the whole corpus, whose summed `moments` these are."""
    return share * gaussians(sums, np.array(1e-3))[2]


def moments(features: Floats) -> Floats:
    """Rows of (1, x, x²): what a diagonal Gaussian is linear in, and is estimated from."""
    return np.hstack((np.ones((len(features), 1), features.dtype), features, features**2))


def gaussians(sums: Floats, floor: Floats) -> tuple[Floats, Floats, Floats]:
    """Counts, means and variances from summed `moments`, which are on the last axis."""
    counts = sums[..., :1]
    means, squares = np.split(sums[..., 1:] / np.maximum(counts, 1e-9), 2, axis=-1)
    return counts[..., 0], means, np.maximum(squares - means**2, floor)
