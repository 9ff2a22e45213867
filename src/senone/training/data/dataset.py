"""Recordings as training holds them: log-mel frames, and transcripts in phone numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.features import FRAMES_PER_SECOND, LOG_ONE
from senone.graph.transcript import Alternatives, Entry
from senone.hmm.alignment import Alignment
from senone.training.data.store import Frames

_MOST_TRUE_PHONES, _MOST_ONE_PHONE_WORDS = 400, 100


@dataclass(frozen=True)
class Recording:
    name: str
    speaker: str | None
    words: list[str]
    variants: Sequence[Entry]  # Of each word, as phone numbers. Alignment resolves alternatives.
    frames: Frames
    confidences: Sequence[float] = ()  # Of each word, if a machine wrote them.

    @property
    def has_alternatives(self) -> bool:
        return any(isinstance(entry, Alternatives) for entry in self.variants)

    def read_as(self, readings: Iterable[int]) -> Recording:
        """With the spoken words of one reading in place of each word that has several."""
        words, variants, origins = list[str](), list[Entry](), list[int]()
        for index, (entry, reading) in enumerate(zip(self.variants, readings, strict=True)):
            words += (
                entry.words[reading] if isinstance(entry, Alternatives) else [self.words[index]]
            )
            variants += entry.variants[reading] if isinstance(entry, Alternatives) else [entry]
            origins += [index] * (len(words) - len(origins))
        confidences = [self.confidences[index] for index in origins] if self.confidences else ()
        return replace(self, words=words, variants=variants, confidences=confidences)

    def read_frames(self) -> Ints:
        return np.asarray(self.frames)


AlignedCorpus = Sequence[tuple[Recording, Alignment]]


def recordings_of(aligned: AlignedCorpus) -> list[Recording]:
    return [recording for recording, _ in aligned]


def contents_of(recordings: Iterable[Recording]) -> list[object]:
    """All that training takes from them, for a fingerprint. Names do not matter."""
    numbers: dict[str | None, int] = {None: 0}
    return [
        (numbers.setdefault(r.speaker, len(numbers)), r.words, r.variants, r.confidences, r.frames)
        for r in recordings
    ]


def seconds_of(recordings: Iterable[Recording]) -> float:
    return sum(len(recording.frames) for recording in recordings) / FRAMES_PER_SECOND


def is_syllabic(recordings: Iterable[Recording], phone_count: int) -> bool:
    """Whether the units are like syllables or words, as Chinese characters are.

    They then get no context: it tells little, and the graph would grow as their number cubed.
    """
    entries = (e for r in recordings for e in r.variants if not isinstance(e, Alternatives))
    spoken = (variant for variants in entries for variant in variants)
    whole_words = {variant for variant in spoken if len(variant) == 1}
    return phone_count > _MOST_TRUE_PHONES or len(whole_words) > _MOST_ONE_PHONE_WORDS


def speakers_of(recordings: Iterable[Recording]) -> int:
    return len({recording.speaker for recording in recordings} - {None})


def speech_level(frames: Ints | Floats) -> float:
    """The mean over bands of one of the loudest frames."""
    levels = np.sort(frames.mean(axis=1))
    return float(levels[len(levels) * 9 // 10])


def peak_level(frames: Ints | Floats) -> float:
    """As `speech_level`, for a sound that may be brief: the mean of its loudest frames."""
    levels = np.sort(frames.mean(axis=1))
    return float(levels[-max(len(levels) // 10, 10) :].mean())


def speech_shape(recordings: Iterable[Recording]) -> Floats:
    """The mean of the frames within 18 dB of their recording's speech level, less its own level."""
    total, count = np.zeros(1), 0
    for recording in recordings:
        frames = recording.read_frames()
        loud = frames[frames.mean(axis=1) > speech_level(frames) - 3 * LOG_ONE]
        total, count = total + loud.sum(axis=0), count + len(loud)
    shape: Floats = (total - total.mean()) / count
    return shape
