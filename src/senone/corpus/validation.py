"""Finds which utterances can be trained on, and why the others cannot."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, NamedTuple

import regex

from senone.audio.clips import Clip
from senone.base.arrays import Ints
from senone.base.parallel import each
from senone.base.progress import Track
from senone.corpus import Utterance
from senone.errors import SenoneError, some
from senone.features import BANDS, FRAMES_PER_SECOND, log_mel
from senone.hmm.topology import THREE_STATE
from senone.lexicon.lexicon import Lexicon, Pronunciation
from senone.lexicon.pronouncer import Pronouncer
from senone.text.folding import fold
from senone.text.reader import Reader, Token
from senone.text.words import is_unspaced, letters

_log = logging.getLogger(__name__)

MAX_SECONDS = 6 * 3600
LONG_FRAMES = 60 * FRAMES_PER_SECOND  # A longer recording is cut up.
_NARROW, _WIDE = sorted(BANDS)
_RARE_LETTER = 1e-4
_SYMBOL = regex.compile(r"[\p{Sc}\p{So}%&@#+=\ufffd]")


class Skips:
    """The utterances left out of training, by reason."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.seconds = self._lost_seconds = 0.0
        self.by_reason = defaultdict[str, list[str]](list)
        self._reported = Counter[str]()

    def __len__(self) -> int:
        return sum(map(len, self.by_reason.values()))

    def add(self, reason: str, name: str, seconds: float = 0) -> None:
        self.by_reason[reason].append(name)
        self._lost_seconds += seconds

    @property
    def too_many(self) -> bool:
        return 2 * len(self) > self.total or 2 * self._lost_seconds > self.seconds

    def report(self) -> None:
        """Warn of those added since the last report, or refuse if too few utterances remain."""
        if self.too_many:
            raise SenoneError(
                f"Only {self.total - len(self):,} of {self.total:,} utterances are usable, and "
                f"{(self.seconds - self._lost_seconds) / 60:.1f} of {self.seconds / 60:.1f} "
                "minutes. Correct or remove the others, which `senone check` lists:\n  "
                + "\n  ".join(self._lines())
            )
        self.warn()

    def warn(self) -> None:
        for line in self._lines(self._reported):
            _log.warning("Left out %s", line)
        self._reported = Counter({why: len(names) for why, names in self.by_reason.items()})

    def _lines(self, known: Counter[str] | None = None) -> list[str]:
        fresh = {why: names[(known or Counter())[why] :] for why, names in self.by_reason.items()}
        return [f"{len(names):,} {why}: {some(names, 3)}" for why, names in fresh.items() if names]


@dataclass
class Findings:
    """What is in a corpus. All but `skips` and `rates` are of its usable utterances."""

    skips: Skips
    utterances: int = 0
    seconds: float = 0.0
    speakers: Counter[str] = field(default_factory=Counter)  # The frames of each.
    rates: Counter[int] = field(default_factory=Counter)  # The utterances at each.
    words: Counter[str] = field(default_factory=Counter)
    unknown_words: dict[str, Pronunciation] = field(default_factory=dict)  # As guessed.
    dropped: Counter[str] = field(default_factory=Counter)  # Characters, and kinds of note.

    @property
    def odd_characters(self) -> dict[str, int]:
        """Symbols that are dropped though they may have been said, and letters that look stray."""
        counts = Counter[str]()
        for word, times in self.words.items():
            for letter in () if is_unspaced(word) else letters(word):
                counts[letter] += times
        scripts = Counter[str]()
        for letter, times in counts.items():
            scripts[_script(letter)] += times
        total = counts.total()
        symbols = Counter({c: n for c, n in self.dropped.items() if _SYMBOL.fullmatch(c)})
        return symbols | Counter(
            {
                letter: times
                for letter, times in counts.items()
                if times < _RARE_LETTER * total
                or (letter.isalpha() and scripts[_script(letter)] < total / 100)
            }
        )

    def lines(self, limit: int | None = None) -> list[str]:
        """For people to read, with at most `limit` items in each list."""

        def listing(items: list[str]) -> str:
            return some(items, limit or len(items))

        rates = listing([f"{n:,} at {rate} Hz" for rate, n in self.rates.most_common()])
        length = (
            f"{self.seconds / 3600:.2f} hours"
            if self.seconds >= 3600
            else f"{self.seconds / 60:.1f} minutes"
        )
        lines = [
            f"{self.utterances:,} usable utterances: {length}, {len(self.speakers):,} named "
            f"speakers, {self.words.total():,} words ({len(self.words):,} different)",
            f"Sample rates: {rates or 'none'}",
        ]
        if self.unknown_words:
            share = sum(map(self.words.__getitem__, self.unknown_words)) / self.words.total()
            guesses = [f"{word} ({' '.join(guess)})" for word, guess in self.unknown_words.items()]
            lines.append(
                f"The lexicon lacks {share:.1%} of the transcripts' words. "
                f"Guessed: {listing(guesses)}"
            )
        if odd := self.odd_characters:
            lines.append(f"Odd characters: {listing([*starmap(_counted, odd.items())])}")
        return lines

    def dropped_line(self, limit: int | None = None) -> str:
        counts = [*starmap(_counted, self.dropped.most_common())]
        return f"Not taken for speech: {some(counts, limit or len(counts)) or 'nothing'}"


def _counted(dropped: str, times: int) -> str:
    code = f"U+{ord(dropped):04X}, " if len(dropped) == 1 else ""
    return f"{dropped} ({code}{times:,}x)"


def _script(letter: str) -> str:
    return unicodedata.name(letter, "?").split()[0]


class Usable(NamedTuple):
    utterance: Utterance
    tokens: list[Token]  # With the readings that can be said.
    variants: dict[str, list[Pronunciation]]  # Of the words of those readings.
    frames: Ints


class Validation:
    """Making one reads the files' headers. `rate` is the model's: narrow if most audio is."""

    def __init__(self, utterances: Sequence[Utterance], rate: int | None = None) -> None:
        self.findings = Findings(skips := Skips(len(utterances)))
        self._readable = []
        seconds_at = dict.fromkeys(BANDS, 0.0)
        for utterance in utterances:
            if utterance.fault:
                skips.add("with a transcript that cannot be read", utterance.fault)
                continue
            if utterance.text is None:
                skips.add('without a transcript (a .txt or .lab file, or "text")', utterance.place)
                continue
            try:
                own_rate, seconds = utterance.clip.measure()
            except SenoneError as error:
                skips.add("unreadable", str(error))
                continue
            skips.seconds += seconds
            if seconds > MAX_SECONDS:
                skips.add(
                    f"longer than {MAX_SECONDS // 3600} hours (cut them up)",
                    utterance.place,
                    seconds,
                )
                continue
            self.findings.rates[own_rate] += 1
            seconds_at[_WIDE if own_rate >= _WIDE else _NARROW] += seconds
            self._readable.append((utterance, seconds))
        self.rate = rate or (_NARROW if seconds_at[_NARROW] > seconds_at[_WIDE] else _WIDE)

    def usable(
        self,
        lexicon: Lexicon,
        pronouncer: Pronouncer,
        language: str | None,
        track: Track,
        spread: Callable[..., Iterator[Any]] = each,
    ) -> Iterator[Usable]:
        """Reads the audio, by `spread`, and completes `findings`."""
        findings, skips = self.findings, self.findings.skips
        reader = Reader(lexicon.entries, language)
        read = spread(lambda pair: read_frames(pair[0].clip, self.rate), self._readable)
        for (utterance, seconds), frames in track(read, "Reading audio", len(self._readable)):
            tokens = [*map(pronouncer.sayable, reader(utterance.text or "", findings.dropped))]
            unsayable = [token.written for token in tokens if not token.readings]
            # A long recording is cut around the words that cannot be said.
            is_long = seconds * FRAMES_PER_SECOND > LONG_FRAMES + 1
            if unsayable and not (is_long and len(unsayable) < len(tokens)):
                skips.add(
                    "with a word that cannot be said (spell it out; for digits, give --language)",
                    f"{utterance.place} ({unsayable[0]})",
                    seconds,
                )
                continue
            words = [word for token in tokens for word in (*token.readings, ())[0]]
            variants = {w: pronouncer(w) for t in tokens for reading in t.readings for w in reading}
            if isinstance(frames, SenoneError):
                skips.add("unreadable", str(frames), seconds)
                continue
            shortest = {word: min(map(len, options)) for word, options in variants.items()}
            phone_count = sum(
                min((sum(map(shortest.__getitem__, r)) for r in token.readings), default=0)
                for token in tokens
            )
            if len(frames) < len(THREE_STATE) * max(phone_count, 1):
                skips.add("too short for their text", utterance.place, seconds)
            elif words and not frames.any():
                skips.add("with text but only silence", utterance.place, seconds)
            else:
                findings.utterances += 1
                findings.seconds += len(frames) / FRAMES_PER_SECOND
                findings.speakers.update(
                    {utterance.speaker: len(frames)} if utterance.speaker else {}
                )
                findings.words.update(fold(word, language) for word in words)
                for word in pronouncer.guessed.keys() & words:
                    findings.unknown_words[fold(word, language)] = pronouncer.guessed[word]
                yield Usable(utterance, tokens, variants, frames)
        findings.unknown_words = dict(sorted(findings.unknown_words.items()))


def read_frames(clip: Clip, rate: int) -> Ints:
    with clip.read(rate) as (_, blocks):
        return log_mel(blocks, rate)
