"""Guesses pronunciations with an n-gram over letter-sound pairs, learnt from a lexicon."""

import contextlib
import heapq
import json
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.cache import keep, place_for, recall
from senone.base.fingerprint import source_code
from senone.base.jit import kernel
from senone.lexicon.lexicon import MAX_WORD_LENGTH, Lexicon, Pronunciation
from senone.lm import BEGIN, END, NGram, estimate
from senone.text.folding import fold
from senone.text.words import letters

_MAX_EXAMPLES = 40_000
_SLOW_WORDS = 5_000
_ORDER = 5
_BEAM = 8
_ROUNDS = 5
_MAX_TABLE = (1 << 24) - 3
_PRIOR = 1e-3
# Starting odds that a letter stands for 0, 1, 2, 3 or 4 phones.
_LENGTH_ODDS = np.array([0.1, 1.0, 0.03, 1e-3, 1e-4])

_Pair = tuple[str, Pronunciation]


class LetterToSound:
    """Learns from the entries whose phones are all in `phones`, if those are given."""

    def __init__(self, lexicon: Lexicon, phones: Collection[str] | None = None) -> None:
        self._options: dict[str, list[tuple[int, Pronunciation]]] = {}
        if model := _recall_or_learn(lexicon, phones):
            self._table = model.table()
            for number, name in enumerate(model.vocabulary[2:], 2):
                self._options.setdefault(name[0], []).append((number, tuple(name[2:].split())))

    def knows(self, letter: str) -> bool:
        return letter in self._options or base_letter(letter) in self._options

    def guess(self, word: str) -> Pronunciation:
        """Empty if the word has a letter that the lexicon never uses, even without its accents."""
        beam: list[tuple[float, tuple[int, ...], Pronunciation]] = [(0.0, (BEGIN,), ())]
        for letter in letters(fold(word)):
            options = self._options.get(letter) or self._options.get(base_letter(letter))
            if not options:
                if letter.isalnum():
                    return ()
                continue
            extended = (
                (cost + self._cost(history, pair), (*history, pair)[1 - _ORDER :], phones + sound)
                for cost, history, phones in beam
                for pair, sound in options
            )
            beam = heapq.nsmallest(_BEAM, extended)
        spoken = [(cost + self._cost(past, END), phones) for cost, past, phones in beam if phones]
        return min(spoken)[1] if spoken else ()

    def _cost(self, history: tuple[int, ...], pair: int) -> float:
        cost = 0.0
        while (found := self._table.get((*history, pair))) is None:
            cost += self._table.get(history, (0.0, 0.0))[1]
            history = history[1:]
        return cost + found[0]


def base_letter(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0]


def _recall_or_learn(lexicon: Lexicon, phones: Collection[str] | None) -> NGram | None:
    if len(lexicon.entries) < _SLOW_WORDS:
        return _learn(lexicon, phones)
    code = source_code("lexicon/*.py", "text/*.py", "lm/*.py")
    path = place_for("speller", code, lexicon.text, phones and sorted(phones))
    with contextlib.suppress(OSError, ValueError, KeyError):
        vocabulary, tensors = recall(path)
        return NGram.from_tensors(tuple(json.loads(vocabulary)), tensors)
    if model := _learn(lexicon, phones):
        keep(path, model.vocabulary, model.tensors())
    return model


def _learn(lexicon: Lexicon, known: Collection[str] | None) -> NGram | None:
    """An n-gram whose words are a letter and its phones."""
    words = [word for word in lexicon.entries if word[:1] not in "<["]
    examples = [
        (spelling, phones)
        for word in words[:: len(words) // _MAX_EXAMPLES + 1]
        if 0 < len(spelling := letters(fold(word))) <= MAX_WORD_LENGTH
        for phones in lexicon.entries[word]
        if known is None or all(phone in known for phone in phones)
    ]
    paired = _pair_up(examples) if examples else []
    names = [[" ".join((letter, *sound)) for letter, sound in word] for word in paired]
    return estimate(names, _ORDER, key=str) if names else None


def _pair_up(examples: Sequence[tuple[tuple[str, ...], Pronunciation]]) -> list[list[_Pair]]:
    """Give each letter its share of the phones, by expectation-maximisation."""
    alphabet: dict[str, int] = {}
    sounds: dict[Pronunciation, int] = {}
    spellings = [alphabet.setdefault(c, len(alphabet)) for word, _ in examples for c in word]
    # Long sounds are for syllabic scripts. In an alphabet they would only bloat the table.
    phone_count = sum(len(phones) for _, phones in examples)
    lengths = len(_LENGTH_ODDS) if phone_count > 1.3 * len(spellings) else 3
    sound_at = [
        sounds.setdefault(phones[start : start + length], len(sounds))
        for _, phones in examples
        for start in range(len(phones) + 1)
        for length in range(lengths)
    ]
    sizes = np.array([(len(word), len(phones)) for word, phones in examples])
    arrays = sizes, np.array(spellings), np.array(sound_at).reshape(-1, lengths)
    chosen = np.empty(len(spellings), np.int64)
    # Pairs are hashed into a table, which only an alphabet of thousands makes them share.
    counts = np.zeros(min(len(alphabet) * len(sounds), _MAX_TABLE), np.float32)
    totals = np.zeros(len(alphabet))
    for _ in range(_ROUNDS):
        counted = np.zeros_like(counts), np.zeros_like(totals)
        _expect(*arrays, len(sounds), counts, totals, *counted, chosen)
        counts, totals = counted
    names = list(sounds)
    words = np.split(chosen, np.cumsum(sizes[:-1, 0]))
    return [
        [(letter, names[sound]) for letter, sound in zip(word, found.tolist(), strict=True)]
        for (word, _), found in zip(examples, words, strict=True)
        if found[0] >= 0
    ]


@kernel
def _expect(
    sizes: Ints,
    spellings: Ints,
    sound_at: Ints,
    sound_count: int,
    old_counts: Floats,
    old_totals: Floats,
    counts: Floats,
    totals: Floats,
    chosen: Ints,
) -> None:
    """Count pairs and letters by their posteriors. Put a likely pairing, or -1, in `chosen`."""
    first_letter = first_phone = 0
    for example in range(len(sizes)):
        length, phones = sizes[example, 0], sizes[example, 1]
        odds = np.empty((length, phones + 1, sound_at.shape[1]))
        cells = np.empty(odds.shape, np.int64)
        rest = np.zeros((length + 1, phones + 1))
        rest[length, phones] = 1
        for i in range(length - 1, -1, -1):
            letter = spellings[first_letter + i]
            for j in range(phones + 1):
                for n in range(min(sound_at.shape[1], phones + 1 - j)):
                    cells[i, j, n] = (letter * sound_count + sound_at[first_phone + j, n]) % len(
                        counts
                    )
                    seen = old_counts[cells[i, j, n]] + _PRIOR * _LENGTH_ODDS[n]
                    odds[i, j, n] = seen / (old_totals[letter] + _PRIOR)
                    rest[i, j] += odds[i, j, n] * rest[i + 1, j + n]
        chosen[first_letter] = -1
        if rest[0, 0] > 0:
            reach = np.zeros((length + 1, phones + 1))
            reach[0, 0] = 1 / rest[0, 0]
            position = 0
            for i in range(length):
                best, step = -1.0, 0
                totals[spellings[first_letter + i]] += 1
                for j in range(phones + 1):
                    for n in range(min(sound_at.shape[1], phones + 1 - j)):
                        onward = odds[i, j, n] * rest[i + 1, j + n]
                        reach[i + 1, j + n] += reach[i, j] * odds[i, j, n]
                        counts[cells[i, j, n]] += reach[i, j] * onward
                        if j == position and onward > best:
                            best, step = onward, n
                            chosen[first_letter + i] = sound_at[first_phone + j, n]
                position += step
        first_letter += length
        first_phone += phones + 1
