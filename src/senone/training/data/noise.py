"""Background noise as log-mel frames: generated, and the user's."""

from collections.abc import Sequence

import numpy as np

from senone.base.arrays import Ints
from senone.corpus import Utterance
from senone.corpus.validation import read_frames
from senone.errors import SenoneError
from senone.features import log_mel

_SECONDS = 10
_LOUDNESS = 1000


def noise_bank(rate: int, recorded: Sequence[Utterance], rng: np.random.Generator) -> list[Ints]:
    """Recorded noises, if there are any, make up at least half of the list."""
    generated = [log_mel([samples], rate) for samples in _generate(rate, rng)]
    users = []
    for utterance in recorded:
        users.append(read_frames(utterance.clip, rate))
        if not len(users[-1]):
            raise SenoneError(f"{utterance.clip.path}: this noise is empty. Remove it.")
    return generated + users * -(-len(generated) // max(len(users), 1))


def _generate(rate: int, rng: np.random.Generator) -> list[Ints]:
    """Hiss of several colours, as it is and with a hum or a whine in it."""
    time = np.arange(_SECONDS * rate) / rate
    hertz = np.maximum(np.fft.rfftfreq(len(time), 1 / rate), 20)
    noises = []
    for slope in (0.0, 0.25, 0.5, 0.75, 1.0, 1.5):
        hiss = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(time))) / hertz**slope)
        hiss /= hiss.std()
        pitch = np.exp(rng.uniform(np.log(50), np.log(1500)))
        harmonics = np.arange(1, min(12, rate / 2 / pitch))
        tone = np.sin(2 * np.pi * pitch * np.outer(time, harmonics)) @ harmonics ** -(3 * slope)
        noises += [hiss, hiss * rng.uniform(0.01, 0.3) + tone]
    return [(noise * _LOUDNESS).astype(np.int16) for noise in noises]
