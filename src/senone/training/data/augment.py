"""Varies recordings afresh on every pass. It works on log-mel frames, so it costs little."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.base.arrays import Bools, Floats, Ints
from senone.base.jit import kernel
from senone.base.simd import load, splat, store
from senone.features import (
    FEATURE_CENTRE,
    FRAMES_PER_SECOND,
    LOG_ONE,
    MAX_FEATURE,
    FrontEnd,
)
from senone.features.tables import band_edges
from senone.training.data.dataset import peak_level
from senone.training.data.noise import Surroundings
from senone.training.recipe import AugmentSettings

_DECIBELS = 6.02  # In an octave of magnitude.
_MOST_SNR = 45  # In decibels, between the loud frames of each.
_TALKER_DECIBELS = (9, 27)  # Below the speaker.
_RECORDED_ROOM_SHARE = 0.8
_TELEPHONE_SHARE = 0.15  # Of the changed channels.
_MOST_WAITS = (3 * FRAMES_PER_SECOND // 2, FRAMES_PER_SECOND // 2)  # Before and after speech.
_LEAST_PAUSE_FRAMES = 10  # Of one that is worth repeating.
_SYLLABLE_FRAMES = 15
_LANES = 8  # It divides every number of bands.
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
        surroundings: Surroundings,
        silence: Ints,
        rng: np.random.Generator,
    ) -> None:
        self._settings = settings
        self._front_end = front_end
        self._surroundings = surroundings
        self._talker: Floats | None = None  # The last speech, at a level of 0.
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
        if self._chance(settings.edges):
            source = self._trim(source) if self._chance(0.5) else self._pad(source, _MOST_WAITS)
        has_talker = self._talker is not None and self._chance(settings.talkers)
        if has_talker:  # They talk on after the speaker has stopped.
            source = self._pad(source, (0, FRAMES_PER_SECOND))
        frames, starts, units = self._change_tempo(source)
        voice = self._change_voice(frames * np.float32(1 / LOG_ONE))
        onset = int(starts[self._is_speech(units)].min(initial=len(voice)))
        octaves = self._surround(voice, onset if has_talker else len(voice))
        if onset < len(voice):
            self._talker = voice[onset:] - np.float32(peak_level(voice))
        if self._chance(settings.channel):
            octaves = self._change_channel(octaves)
        is_live = self._chance(0.5 if has_talker else settings.edges)
        lead = self._lead_in(octaves, has_talker) if is_live else octaves[:0]
        features = self._normalize(np.concatenate((lead, octaves)))[len(lead) :]
        return Labelled(self._mask(features), starts, units)

    def mix(self, features: Ints, other: Ints) -> Ints:
        """Blend in a little of another utterance's features, which the labels ignore."""
        if not self._settings.mixing:
            return features
        share = np.float32(self._rng.uniform(0, float(self._settings.mixing)))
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

    def _is_speech(self, units: Ints) -> Bools:
        is_speech: Bools = (units[:, None] != self._silence).all(axis=1)
        return is_speech

    def _surround(self, voice: Floats, talker_from: int) -> Floats:
        """Add another talker, a room and noise.

        The talker starts no sooner than the speaker: until then, nothing shows who is quieter.
        """
        settings, rng, level = self._settings, self._rng, peak_level(voice)
        power = np.exp2(2 * voice)
        if self._talker is not None and talker_from < len(voice):
            talker = self._stretch(self._talker, len(voice) - talker_from)
            below = rng.uniform(*_TALKER_DECIBELS) / _DECIBELS
            power[talker_from:] += np.exp2(2 * (talker + (level - below)))
        if self._chance(settings.reverberation):
            power = self._reverberate(power)
        if self._chance(settings.noise):
            below = rng.uniform(settings.least_snr, _MOST_SNR) / _DECIBELS
            power += np.exp2(2 * self._noise(len(power), level - below))
        octaves: Floats = np.log2(power) / 2
        return octaves

    def _lead_in(self, octaves: Floats, has_talker: bool) -> Floats:
        """What the normaliser has heard before: the other talker, more speech, or a wait."""
        rng, length = self._rng, int(self._rng.integers(6 * FRAMES_PER_SECOND))
        if has_talker or self._chance(0.4):
            below = rng.uniform(*_TALKER_DECIBELS) if has_talker else rng.uniform(-9, 9)
            return self._stretch(octaves - below / _DECIBELS, length)
        quiet = np.argsort(octaves.sum(axis=1))[: len(octaves) // 10 + 1]
        wait: Floats = octaves[rng.choice(quiet, length)] * self._chance(0.8)  # Or digital silence.
        return wait

    def _trim(self, source: Labelled) -> Labelled:
        """Cut the silence from the ends, as people do with single words."""
        frames, starts, units = source
        spoken = np.flatnonzero(self._is_speech(units))
        if not len(spoken):
            return source
        first, end = spoken[0], spoken[-1] + 1
        edges = np.r_[starts, len(frames)]
        return Labelled(
            frames[edges[first] : edges[end]], starts[first:end] - edges[first], units[first:end]
        )

    def _pad(self, source: Labelled, most: tuple[int, int]) -> Labelled:
        """Lengthen the pauses at the ends, with more of themselves or with digital silence."""
        frames, starts, units = source
        spoken = np.flatnonzero(self._is_speech(units))
        if not len(spoken):
            return source
        onset, offset = np.r_[starts, len(frames)][[spoken[0], spoken[-1] + 1]]
        is_digital, additions = self._chance(0.3), []
        for pause, limit in zip((frames[:onset][::-1], frames[offset:]), most, strict=True):
            length, far = self._rng.integers(limit + 1) * bool(len(pause)), pause[len(pause) // 3 :]
            if is_digital or len(far) < _LEAST_PAUSE_FRAMES:
                additions.append(np.zeros((length // 2, frames.shape[1]), frames.dtype))
            else:
                additions.append(np.pad(far, ((0, int(length)), (0, 0)), "reflect")[len(far) :])
        before, after = additions
        starts = np.r_[0, starts[1:] + len(before)]
        return Labelled(np.concatenate((before[::-1], frames, after)), starts, units)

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

    def _reverberate(self, power: Floats) -> Floats:
        rng, (_, _, rooms, flutter) = self._rng, self._surroundings
        if rooms and self._chance(_RECORDED_ROOM_SHARE):
            echoes = rooms[int(rng.integers(len(rooms)))]
        else:
            frames_for_60_decibels = rng.uniform(0.15, 0.7) * FRAMES_PER_SECOND
            delays = np.arange(frames_for_60_decibels)[:, None].repeat(power.shape[1], 1)
            echoes = 10 ** (-6 * delays / frames_for_60_decibels) * (delays > 0)
        # The speaker stands near the microphone or far from it.
        wetness = 10 ** rng.uniform(-1.5, 0.1) / max(float(echoes.sum(axis=0).mean()), 1e-9)
        tail = _convolve(power.astype(np.float32), (echoes * wetness).astype(np.float32))
        tail *= self._stretch(flutter, len(power))
        return tail + power

    def _stretch(self, frames: NDArray[Any], length: int) -> NDArray[Any]:
        """From a random place, and round again if need be."""
        return frames[(self._rng.integers(len(frames)) + np.arange(length)) % len(frames)]

    def _noise(self, length: int, level: float) -> Floats:
        noises, chances, *_ = self._surroundings
        noise = noises[int(chances.cumsum()[:-1].searchsorted(self._rng.random()))]
        octaves: Floats = self._stretch(noise, length) * np.float32(1 / LOG_ONE)
        octaves += self._curve(0.7) + level - peak_level(octaves)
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
        return self._front_end.normalizer().push(frames)

    def _mask(self, features: Ints) -> Ints:
        for view, widest in ((features, _MASK_FRAMES), (features.T, _MASK_BANDS)):
            for _ in range(
                self._rng.poisson(float(self._settings.masking) * len(view) * 2 / widest)
            ):
                start = self._rng.integers(len(view))
                view[start : start + self._rng.integers(1, widest)] = FEATURE_CENTRE
        return features


@kernel
def _convolve(power: Floats, echoes: Floats) -> Floats:
    tail = np.zeros_like(power)
    for frame in range(len(power)):
        for band in range(0, power.shape[1], _LANES):
            total = splat(np.float32(0), _LANES)
            for delay in range(min(len(echoes), frame + 1)):
                sound = load(power, (frame - delay) * power.shape[1] + band, _LANES)
                total = total + sound * load(echoes, delay * power.shape[1] + band, _LANES)
            store(tail, frame * power.shape[1] + band, total)
    return tail
