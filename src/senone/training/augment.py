"""Varies recordings afresh on every pass. It works on log-mel frames, so it costs little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.arrays import Floats, Ints
from senone.features import FEATURE_CENTRE, FRAMES_PER_SECOND, LOG_ONE, FrontEnd, Normalizer
from senone.features.tables import band_edges
from senone.jit import kernel
from senone.training.dataset import speech_level
from senone.training.recipe import AugmentSettings

_DECIBELS = 6.02  # In an octave of magnitude.
_SIGNAL_TO_NOISE = (10, 45)  # In decibels, against the loud frames.
_TELEPHONE_SHARE = 0.1  # Of the changed channels.
_MASK_BANDS, _MASK_FRAMES = 8, 10


class Labelled(NamedTuple):
    """Frames, divided into HMM states. `units` are indices into a table of senone pairs."""

    frames: Ints
    starts: Ints
    units: Ints


class Augmenter:
    """`silence` is the units of one silence phone."""

    def __init__(
        self,
        settings: AugmentSettings,
        front_end: FrontEnd,
        noises: Sequence[Ints],
        silence: Ints,
        rng: np.random.Generator,
    ) -> None:
        self._settings = settings
        self._shape = front_end.shape
        self._noises = noises
        self._silence = silence
        self._rng = rng
        self._centres = band_edges(front_end.sample_rate)[1:-1]
        bands = len(self._centres)
        ripples = np.arange(1, 5)[:, None]
        self._ripples = np.cos(np.pi * ripples * (np.arange(bands) + 0.5) / bands) / ripples

    def __call__(self, source: Labelled) -> Labelled:
        """From log-mel frames to the network's features."""
        settings = self._settings
        level = speech_level(source.frames) / LOG_ONE
        if self._chance(settings.edges):
            source = self._trim(source) if self._chance(0.7) else self._pad(source)
        frames, starts, units = self._change_tempo(source)
        octaves = self._warp(frames * np.float32(1 / LOG_ONE))
        reverberant, noisy = self._chance(settings.reverberation), self._chance(settings.noise)
        if reverberant or noisy:
            power = np.exp2(2 * octaves)
            if reverberant:
                self._reverberate(power)
            if noisy:
                ratio = self._rng.uniform(*_SIGNAL_TO_NOISE) / _DECIBELS
                power += np.exp2(2 * self._noise(len(power), level - ratio))
            octaves = np.log2(power) / 2
        if self._chance(settings.channel):
            octaves = self._change_channel(octaves)
        return Labelled(self._mask(self._normalize(octaves)), starts, units)

    def non_speech(self) -> Labelled:
        """Some seconds of noise or of digital silence."""
        length = self._rng.integers(FRAMES_PER_SECOND // 2, 6 * FRAMES_PER_SECOND)
        level = -100 if self._chance(0.15) else self._rng.uniform(2, 14)
        features = self._normalize(self._noise(int(length), level))
        return Labelled(features, np.arange(len(self._silence)), self._silence)

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share

    def _trim(self, source: Labelled) -> Labelled:
        """Cut the silence from the ends, as people do with single words."""
        frames, starts, units = source
        spoken = np.flatnonzero(~np.isin(units, self._silence))
        if not len(spoken):
            return source
        first, end = spoken[0], spoken[-1] + 1
        edges = np.r_[starts, len(frames)]
        return Labelled(
            frames[edges[first] : edges[end]], starts[first:end] - edges[first], units[first:end]
        )

    def _pad(self, source: Labelled) -> Labelled:
        """Lengthen the silence at the ends with digital silence, as editors and codecs do."""
        frames, starts, units = source
        silent = np.isin(units[[0, -1]], self._silence)
        before, after = silent * self._rng.integers(0, FRAMES_PER_SECOND // 2, 2)
        starts = np.r_[0, starts[1:] + before]
        return Labelled(np.pad(frames, ((before, after), (0, 0))), starts, units)

    def _change_tempo(self, source: Labelled) -> Labelled:
        frames, starts, units = source
        tempo = 1 + self._settings.tempo * self._rng.uniform(-1, 1)
        # Skipping a frame or two also varies which frames share a step.
        skipped = self._rng.uniform(0, min(3, len(frames) - 1)) if self._settings.tempo else 0
        taken = np.arange(skipped, len(frames) - 0.5, tempo).astype(int)
        return Labelled(frames[taken], np.searchsorted(taken, starts), units)

    def _warp(self, octaves: Floats) -> Floats:
        """Scale frequency, as a longer or shorter vocal tract would."""
        factor = 1 + self._settings.warp * self._rng.uniform(-1, 1)
        bands = np.arange(len(self._centres))
        sources = np.interp(self._centres * factor, self._centres, bands)
        mixing: Floats = np.maximum(1 - np.abs(bands[:, None] - sources), 0).astype(np.float32)
        return octaves @ mixing

    def _reverberate(self, power: Floats) -> None:
        seconds_for_60_decibels = self._rng.uniform(0.15, 0.7)
        decay = 10 ** (-6 / (seconds_for_60_decibels * FRAMES_PER_SECOND))
        _add_tail(power, decay, 10 ** self._rng.uniform(-1.5, 0))

    def _noise(self, length: int, level: float) -> Floats:
        noise = self._noises[int(self._rng.integers(len(self._noises)))]
        frames = noise[(self._rng.integers(len(noise)) + np.arange(length)) % len(noise)]
        octaves: Floats = frames * np.float32(1 / LOG_ONE)
        octaves += self._curve(0.7) + level - octaves.mean()
        return octaves

    def _curve(self, size: float) -> Floats:
        return self._rng.normal(0, size, len(self._ripples)) @ self._ripples

    def _change_channel(self, octaves: Floats) -> Floats:
        """Another microphone and gain, and at times a narrow band."""
        octaves = octaves + self._curve(0.5) + self._rng.uniform(-3, 1)
        if self._chance(_TELEPHONE_SHARE):
            cutoff = self._rng.uniform(3400, 4400)
            kept = np.clip((cutoff - self._centres) / 400, 0, 1)
            floor = self._noise(len(octaves), self._rng.uniform(3, 6))
            octaves = octaves * kept + np.minimum(floor, octaves) * (1 - kept)
        return octaves

    def _normalize(self, octaves: Floats) -> Ints:
        frames = np.clip(octaves * LOG_ONE + 0.5, 0, 32 * LOG_ONE).astype(np.int16)
        return Normalizer(self._shape).push(frames)

    def _mask(self, features: Ints) -> Ints:
        for view, widest in ((features, _MASK_FRAMES), (features.T, _MASK_BANDS)):
            for _ in range(self._rng.poisson(self._settings.masking * len(view) * 2 / widest)):
                start = self._rng.integers(len(view))
                view[start : start + self._rng.integers(1, widest)] = FEATURE_CENTRE
        return features


@kernel
def _add_tail(power: Floats, decay: float, wetness: float) -> None:
    tail = np.zeros(power.shape[1], np.float32)
    for frame in range(len(power)):
        for band in range(len(tail)):
            direct = power[frame, band]
            power[frame, band] += wetness * tail[band]
            tail[band] = decay * tail[band] + (1 - decay) * direct
