"""Turns corpora into log-mel frames on disk, and transcripts in phone numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.alignment import Alignment
from senone.arrays import Floats, Ints
from senone.corpus import Utterance
from senone.errors import SenoneError
from senone.features import FRAMES_PER_SECOND, LOG_ONE
from senone.graph.transcript import Variants
from senone.hmm import MAX_PHONES, SILENCE_NAME
from senone.lexicon import Pronunciation
from senone.pauses import is_steady, loudness, pieces
from senone.screening import Skips, Usable, read_frames
from senone.training.store import FrameStore
from senone.training.team import Team

_MOST_TRUE_PHONES, _MOST_ONE_PHONE_WORDS = 400, 100


@dataclass(frozen=True)
class Recording:
    name: str
    speaker: str | None
    words: list[str]
    variants: list[Variants]  # Of each word, as phone numbers.
    frames: Ints  # Log-mel, mapped from disk.
    confidences: Sequence[float] = ()  # Of each word, if a machine wrote them.


AlignedCorpus = Sequence[tuple[Recording, Alignment]]


class Dataset(NamedTuple):
    rate: int
    phones: tuple[str, ...]
    recordings: list[Recording]


def prepare(usable: Iterable[Usable], store: FrameStore, phones: tuple[str, ...] = ()) -> Dataset:
    """Without `phones`, they are those that the transcripts use."""
    kept = []
    spoken: dict[str, list[Pronunciation]] = {}
    for utterance, words, variants, frames in usable:
        store.add(frames)
        spoken.update(zip(words, variants, strict=True))
        kept.append((utterance.place, utterance.speaker, words))
    phones = phones or _inventory(own for variants in spoken.values() for own in variants)
    numbers = {phone: number for number, phone in enumerate(phones)}
    numbered: dict[str, Variants] = {
        word: [tuple(numbers[phone] for phone in variant) for variant in variants]
        for word, variants in spoken.items()
    }
    recordings = [
        Recording(name, speaker, words, [numbered[word] for word in words], frames)
        for (name, speaker, words), frames in zip(kept, store.take(), strict=True)
    ]
    return Dataset(store.rate, phones, recordings)


def read_unlabelled(
    utterances: Sequence[Utterance], store: FrameStore, team: Team
) -> list[Recording]:
    """Recordings of any length, cut at pauses, without the pieces that cannot hold speech."""
    if not utterances:
        return []
    skips, places = Skips(len(utterances)), []
    read = team.each(lambda utterance: read_frames(utterance.clip, store.rate), utterances)
    for utterance, frames in team.track(read, "Untranscribed", len(utterances)):
        if isinstance(frames, SenoneError):
            skips.add("unreadable", str(frames))
            continue
        levels = loudness(frames)
        for start, end in pieces(levels):
            if not is_steady(levels[start:end]):
                store.add(frames[start:end])
                places.append((utterance.place, utterance.speaker))
    skips.report()
    return [Recording(*place, [], [], own) for place, own in zip(places, store.take(), strict=True)]


def _inventory(pronunciations: Iterable[Pronunciation]) -> tuple[str, ...]:
    phones = sorted({phone for phones in pronunciations for phone in phones} - {SILENCE_NAME})
    if len(phones) > MAX_PHONES:
        raise SenoneError(
            f"The transcripts use {len(phones):,} phones or letters, over the limit of "
            f"{MAX_PHONES:,}. Give a --lexicon that spells the words in fewer."
        )
    return (SILENCE_NAME, *phones)


def seconds_of(recordings: Iterable[Recording]) -> float:
    return sum(len(recording.frames) for recording in recordings) / FRAMES_PER_SECOND


def is_syllabic(recordings: Iterable[Recording], phone_count: int) -> bool:
    """Whether the units are like syllables or words, as Chinese characters are.

    They then get no context: it tells little, and the graph would grow as their number cubed.
    """
    spoken = (variant for r in recordings for variants in r.variants for variant in variants)
    whole_words = {variant for variant in spoken if len(variant) == 1}
    return phone_count > _MOST_TRUE_PHONES or len(whole_words) > _MOST_ONE_PHONE_WORDS


def speakers_of(recordings: Iterable[Recording]) -> int:
    return len({recording.speaker for recording in recordings} - {None})


def speech_level(frames: Ints | Floats) -> float:
    """The mean over bands of one of the loudest frames."""
    levels = np.sort(frames.mean(axis=1))
    return float(levels[len(levels) * 9 // 10])


def speech_shape(recordings: Iterable[Recording]) -> Floats:
    """The mean of the frames within 18 dB of their recording's speech level, less its own level."""
    total, count = np.zeros(1), 0
    for recording in recordings:
        frames = recording.frames
        loud = frames[frames.mean(axis=1) > speech_level(frames) - 3 * LOG_ONE]
        total, count = total + loud.sum(axis=0), count + len(loud)
    shape: Floats = (total - total.mean()) / count
    return shape
