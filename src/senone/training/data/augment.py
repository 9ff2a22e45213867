"""Varies recordings afresh on every pass. It works on log-mel frames, so it costs little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.jit import kernel
from senone.features import (
    FEATURE_CENTRE,
    FRAMES_PER_SECOND,
    LOG_ONE,
    MAX_FEATURE,
    FrontEnd,
    Normalizer,
)
from senone.features.tables import band_edges
from senone.training.data.dataset import speech_level
from senone.training.recipe import AugmentSettings

_DECIBELS = 6.02  # In an octave of magnitude.
_SIGNAL_TO_NOISE = (10, 45)  # In decibels, against the loud frames.
_TELEPHONE_SHARE = 0.1  # Of the changed channels.
_SYLLABLE_FRAMES = 15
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
        orders = np.arange(bands)[:, None]
        cosines = np.cos(np.pi * orders * (np.arange(bands) + 0.5) / bands)
        self._ripples = cosines[1:5] / orders[1:5]
        self._cosines = cosines / np.linalg.norm(cosines, axis=1, keepdims=True)
        self._envelope = self._cosines.T @ (np.clip((18 - orders) / 6, 0, 1) * self._cosines)

    def __call__(self, source: Labelled) -> Labelled:
        """From log-mel frames to the network's features."""
        settings = self._settings
        level = speech_level(source.frames) / LOG_ONE
        if self._chance(settings.edges):
            source = self._trim(source) if self._chance(0.7) else self._pad(source)
        frames, starts, units = self._change_tempo(source)
        octaves = self._change_voice(frames * np.float32(1 / LOG_ONE))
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
        lead = self._lead_in(octaves) if self._chance(settings.edges) else octaves[:0]
        features = self._normalize(np.concatenate((lead, octaves)))[len(lead) :]
        return Labelled(self._mask(features), starts, units)

    def mix(self, features: Ints, other: Ints) -> Ints:
        """Blend in a little of another utterance's features, which the labels ignore."""
        if not self._settings.mixing:
            return features
        share = np.float32(self._rng.uniform(0, self._settings.mixing))
        ours, foreign = (
            f - np.float32(FEATURE_CENTRE) for f in (features, np.resize(other, features.shape))
        )
        blend = ours * (1 - 0.4 * share) + foreign * share + (FEATURE_CENTRE + 0.5)
        mixed: Ints = np.clip(blend, 0, MAX_FEATURE).astype(np.uint8)
        return mixed

    def non_speech(self) -> Labelled:
        """Some seconds of noise or of digital silence."""
        length = self._rng.integers(FRAMES_PER_SECOND // 2, 6 * FRAMES_PER_SECOND)
        level = -100 if self._chance(0.15) else self._rng.uniform(2, 14)
        features = self._normalize(self._noise(int(length), level))
        return Labelled(features, np.arange(len(self._silence)), self._silence)

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share

    def _lead_in(self, octaves: Floats) -> Floats:
        """What the normaliser has heard before: a long wait, as on a live microphone, or speech."""
        if self._chance(0.3):
            return octaves
        quiet = np.argsort(octaves.sum(axis=1))[: len(octaves) // 10 + 1]
        wait: Floats = octaves[self._rng.choice(quiet, self._rng.integers(6 * FRAMES_PER_SECOND))]
        return wait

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
        """As a whole, and from one syllable to the next."""
        frames, starts, units = source
        if not (size := self._settings.tempo):
            return source
        times = np.arange(4 * len(frames)) / _SYLLABLE_FRAMES
        drift = self._rng.normal(0, 1.2 * size, int(times[-1]) + 2)
        tempo = np.exp(np.interp(times, np.arange(len(drift)), drift))
        tempo *= 1 + size * self._rng.uniform(-1, 1)
        # Skipping a frame or two also varies which frames share a step.
        places = self._rng.uniform(0, min(3, len(frames) - 1)) + np.r_[0, tempo.cumsum()]
        taken = places[places < len(frames)].astype(int)
        return Labelled(frames[taken], np.searchsorted(taken, starts), units)

    def _change_voice(self, octaves: Floats) -> Floats:
        """Move the formants, as another vocal tract would, and apart from them the harmonics."""
        if not (size := self._settings.warp):
            return octaves
        rng, cosines, bands = self._rng, self._cosines, np.arange(len(self._centres))
        bends = np.interp(bands, np.linspace(0, bands[-1], 5), rng.normal(0, 0.4, 5))
        formants = self._warp(np.exp(size * (rng.uniform(-1.3, 1.3) + bends)))
        harmonics = self._warp(np.exp(size * rng.uniform(-2.5, 2.5))) * (
            1 + size * rng.uniform(-5, 3)
        )
        contrast = np.exp(np.interp(bands, (0, 1, 5, 10, 20), rng.normal(0, 1.3 * size, 5)))
        change = self._envelope @ formants @ (cosines.T * contrast) @ cosines
        change += harmonics - self._envelope @ harmonics
        mean = octaves.mean(axis=0)
        changed: Floats = (octaves - mean) @ change.astype(np.float32) + (mean @ formants).astype(
            np.float32
        )
        return changed

    def _warp(self, factors: Floats) -> Floats:
        """The matrix that scales each band's frequency."""
        bands = np.arange(len(self._centres))
        sources = np.interp(self._centres * factors, self._centres, bands)
        mixing: Floats = np.maximum(1 - np.abs(bands[:, None] - sources), 0)
        return mixing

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
