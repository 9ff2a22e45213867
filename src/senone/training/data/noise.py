"""What training mixes into speech: noises and rooms, both generated and the user's."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.corpus import Utterance
from senone.corpus.validation import read_frames
from senone.errors import SenoneError
from senone.features import FRAMES_PER_SECOND, LOG_ONE, log_mel

_log = logging.getLogger(__name__)

_SECONDS = 10
_LOUDNESS = 1000
_TUNES = 6
_GENERATED_SHARE = 0.3  # Beside recorded noises.
_MOST_COUNTED_SECONDS = 120  # So that one long recording does not crowd out the rest.
_DIRECT_FRAMES = 2  # After its peak, an impulse still shows in this many windows.
_MOST_ECHO_FRAMES = 80


class Surroundings(NamedTuple):
    noises: Sequence[Ints]  # Log-mel frames.
    chances: Floats  # Of choosing each noise.
    rooms: Sequence[Floats]  # (delays, bands): each echo's power, where the direct sound's is 1.
    flutter: Floats  # (frames, bands): how the power of a steady noise varies about 1.


def surroundings(
    rate: int, recorded: Sequence[Utterance], rng: np.random.Generator
) -> Surroundings:
    """`recorded` may hold both noises and impulse responses."""
    sounds = [*_hisses(rate, rng), *(_tune(rate, rng) for _ in range(_TUNES))]
    generated = [log_mel([(sound * _LOUDNESS).astype(np.int16)], rate) for sound in sounds]
    noises, rooms = [], []
    for utterance in recorded:
        if not len(frames := read_frames(utterance.clip, rate)):
            raise SenoneError(f"{utterance.clip.path}: this noise is empty. Remove it.")
        if is_impulse_response(frames):
            rooms.append(_echoes(frames))
        else:
            noises.append(frames)
    if recorded:
        _log.info("Mixing in %d noise(s) and %d impulse response(s).", len(noises), len(rooms))
    lengths = np.minimum([*map(len, noises)], _MOST_COUNTED_SECONDS * FRAMES_PER_SECOND)
    chances = np.r_[
        np.full(len(generated), _GENERATED_SHARE / len(generated)),
        (1 - _GENERATED_SHARE) * lengths / max(lengths.sum(), 1),
    ]
    white = _power(generated[0])
    return Surroundings(generated + noises, chances / chances.sum(), rooms, white / white.mean(0))


def is_impulse_response(frames: Ints) -> bool:
    """Whether a recording is one sudden sound near its start, which only dies away."""
    power = _power(frames).mean(axis=1)
    peak = int(power.argmax())
    decibels = 10 * np.log10(np.convolve(power, np.ones(5))[2:-2] / power[peak])
    decay = np.maximum(decibels[peak:], -25)
    return bool(
        peak <= 0.3 * FRAMES_PER_SECOND
        and peak - np.argmax(power > power[peak] / 100) <= 0.1 * FRAMES_PER_SECOND
        and (decay - np.minimum.accumulate(decay)).max() < 6
        and decibels[-1] < -35
    )


def _power(frames: Ints) -> Floats:
    power: Floats = np.exp2(frames * np.float32(2 / LOG_ONE))
    return power


def _echoes(frames: Ints) -> Floats:
    power = _power(frames)
    total = power.mean(axis=1)
    direct_end = np.argmax(total > total.max() / 4) + _DIRECT_FRAMES + 1
    echoes = power[direct_end:][:_MOST_ECHO_FRAMES] / power[:direct_end].sum(axis=0)
    return np.pad(echoes, ((_DIRECT_FRAMES, 0), (0, 0)))


def _hisses(rate: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Of several colours, from white on: as they are, and with a hum or a whine in them."""
    time = np.arange(_SECONDS * rate) / rate
    hertz = np.maximum(np.fft.rfftfreq(len(time), 1 / rate), 20)
    for slope in (0.0, 0.25, 0.5, 0.75, 1.0, 1.5):
        hiss = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(time))) / hertz**slope)
        yield (hiss := hiss / hiss.std())
        pitch = np.exp(rng.uniform(np.log(50), np.log(1500)))
        yield hiss * rng.uniform(0.01, 0.3) + _tone(pitch, 3 * slope, len(time), rate)


def _tune(rate: int, rng: np.random.Generator) -> Floats:
    """Something like music: three instruments and a drum, which keep to one beat."""
    sound, beat = np.zeros(_SECONDS * rate), int(rate * rng.uniform(0.12, 0.3))
    for lowest in (55, 220, 440, None):
        length = beat * int(rng.choice([1, 2, 4]))
        slope, fading = rng.uniform(0.5, 2), rng.uniform(0, 8)
        envelope = np.exp(-np.arange(length) / rate * (fading if lowest else 30))
        envelope *= np.minimum(np.arange(length), np.arange(length)[::-1]).clip(max=80) / 80
        for start in range(0, len(sound) - length, length):
            if lowest:
                note = _tone(lowest * 2 ** (rng.integers(18) / 12), slope, length, rate)
            else:
                note = rng.standard_normal(length) * rng.random()
            sound[start : start + length] += note * envelope
    tune: Floats = sound / sound.std() + rng.normal(0, 0.003, len(sound))
    return tune


def _tone(pitch: float, slope: float, samples: int, rate: int) -> Floats:
    harmonics = np.arange(1, min(12, rate / 2 / pitch))
    phases = np.outer(np.arange(samples) * pitch / rate, harmonics) % 1
    tone: Floats = np.sin(2 * np.pi * phases.astype(np.float32)) @ harmonics**-slope
    return tone
