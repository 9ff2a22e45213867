"""Turns corpora into log-mel frames on disk and transcripts in phones, leaving out what it must."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np

from senone.arrays import Floats, Ints
from senone.audio import Clip
from senone.corpus import Utterance
from senone.errors import SenoneError, some
from senone.features import BANDS, FRAMES_PER_SECOND, LOG_ONE, log_mel
from senone.files import naming
from senone.graph.transcript import Variants
from senone.hmm import SILENCE_NAME, THREE_STATE
from senone.lexicon import Lexicon, Pronunciation
from senone.progress import Track
from senone.pronouncer import Pronouncer
from senone.text import split_words

_log = logging.getLogger(__name__)

MAX_SECONDS = 120
MAX_PHONES = 4096
_MOST_TRUE_PHONES, _MOST_ONE_PHONE_WORDS = 400, 100
_PIECE_FRAMES = 20 * FRAMES_PER_SECOND
_NARROW, _WIDE = sorted(BANDS)


@dataclass(frozen=True)
class Recording:
    name: str
    speaker: str | None
    words: list[str]
    variants: list[Variants]  # Of each word, as phone numbers.
    frames: Ints  # Log-mel, mapped from disk.


class Dataset(NamedTuple):
    rate: int
    phones: tuple[str, ...]
    recordings: list[Recording]


class Skips:
    """The utterances left out of training, by reason."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._count = 0
        self._unreported = defaultdict[str, list[str]](list)

    def add(self, reason: str, name: str) -> None:
        self._count += 1
        self._unreported[reason].append(name)

    def report(self) -> None:
        """Warn of those added since the last report, or refuse if too few utterances remain."""
        lines = [
            f"{len(names):,} {why}: {some(names, 3)}" for why, names in self._unreported.items()
        ]
        self._unreported.clear()
        if 2 * self._count > self._total:
            raise SenoneError(
                f"Only {self._total - self._count:,} of {self._total:,} utterances are usable. "
                "Correct or remove the others:\n  " + "\n  ".join(lines)
            )
        for line in lines:
            _log.warning("Left out %s", line)


def prepare(
    utterances: Sequence[Utterance], lexicon: Lexicon, store: IO[bytes], skips: Skips, track: Track
) -> Dataset:
    """The frames go to `store`, an empty temporary file."""
    readable, rate = _survey(utterances, skips)
    pronouncer = Pronouncer(lexicon)
    kept: list[tuple[Utterance, list[str], list[list[Pronunciation]], int]] = []
    for utterance in track(readable, "Reading audio", len(readable)):
        words = split_words(utterance.text or "", lexicon.entries)
        variants = [pronouncer(word) for word in words]
        if not all(variants):
            word = words[variants.index([])]
            skips.add(
                "with a word that cannot be said (spell it out)", f"{utterance.name} ({word})"
            )
            continue
        if (frames := _read_or_skip(utterance, rate, skips)) is None:
            continue
        phone_count = sum(min(map(len, options)) for options in variants)
        if len(frames) < len(THREE_STATE) * max(phone_count, 1):
            skips.add("too short for their text", utterance.name)
        elif words and not frames.any():
            skips.add("with text but only silence", utterance.name)
        else:
            _append(store, frames)
            kept.append((utterance, words, variants, len(frames)))
    skips.report()
    _report_guesses(pronouncer, [word for _, words, _, _ in kept for word in words])
    phones = _inventory(v for _, _, words, _ in kept for options in words for v in options)
    numbers = {phone: number for number, phone in enumerate(phones)}
    mapped = _map(store, rate)
    recordings, start = [], 0
    for utterance, words, variants, length in kept:
        numbered: list[Variants] = [
            [tuple(numbers[phone] for phone in variant) for variant in options]
            for options in variants
        ]
        frames = mapped[start : start + length]
        recordings.append(Recording(utterance.name, utterance.speaker, words, numbered, frames))
        start += length
    return Dataset(rate, phones, recordings)


def read_unlabelled(
    utterances: Sequence[Utterance], rate: int, store: IO[bytes], track: Track
) -> list[Ints]:
    """Log-mel frames of recordings of any length, mapped from `store` in pieces."""
    if not utterances:
        return []
    skips = Skips(len(utterances))
    edges = [0]
    for utterance in track(utterances, "Untranscribed", len(utterances)):
        if (frames := _read_or_skip(utterance, rate, skips)) is None:
            continue
        if not len(frames):
            skips.add("empty", utterance.name)
        _append(store, frames)
        for start in range(0, len(frames), _PIECE_FRAMES):
            edges.append(edges[-1] + min(_PIECE_FRAMES, len(frames) - start))
    skips.report()
    return np.split(_map(store, rate), edges[1:-1])


def read_frames(clip: Clip, rate: int) -> Ints:
    with clip.read(rate) as (_, blocks):
        return log_mel(blocks, rate)


def _read_or_skip(utterance: Utterance, rate: int, skips: Skips) -> Ints | None:
    try:
        return read_frames(utterance.clip, rate)
    except SenoneError as error:
        skips.add("unreadable", str(error))
        return None


def _append(store: IO[bytes], frames: Ints) -> None:
    with naming("The temporary folder (TMPDIR)", "write to"):
        store.write(frames.tobytes())
        store.flush()


def _map(store: IO[bytes], rate: int) -> Ints:
    return np.asarray(np.memmap(store, np.int16, "r")).reshape(-1, BANDS[rate])


def _survey(utterances: Sequence[Utterance], skips: Skips) -> tuple[list[Utterance], int]:
    """The usable utterances, and the model's rate: narrow if most of the audio is."""
    readable = []
    seconds_at = dict.fromkeys(BANDS, 0.0)
    for utterance in utterances:
        if utterance.text is None:
            skips.add('without a transcript (a .txt or .lab file, or "text")', utterance.name)
            continue
        try:
            rate, seconds = utterance.clip.measure()
        except SenoneError as error:
            skips.add("unreadable", str(error))
            continue
        if seconds > MAX_SECONDS:
            skips.add(f"longer than {MAX_SECONDS} s (cut them up)", utterance.name)
            continue
        seconds_at[_WIDE if rate >= _WIDE else _NARROW] += seconds
        readable.append(utterance)
    skips.report()
    return readable, _NARROW if seconds_at[_NARROW] > seconds_at[_WIDE] else _WIDE


def _report_guesses(pronouncer: Pronouncer, words: list[str]) -> None:
    if guessed := pronouncer.guessed:
        listing = some([f"{word} ({' '.join(phones)})" for word, phones in guessed.items()], 20)
        share = sum(word in guessed for word in words) / max(len(words), 1)
        _log.warning(
            "The lexicon lacks %.1f%% of the transcripts' words. Guessed: %s", 100 * share, listing
        )


def _inventory(pronunciations: Iterable[Pronunciation]) -> tuple[str, ...]:
    phones = sorted({phone for phones in pronunciations for phone in phones} - {SILENCE_NAME})
    if not phones:
        raise SenoneError("The transcripts hold no words. Write down what each recording says.")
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
