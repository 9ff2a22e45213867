"""Interpolated, modified Kneser-Ney estimation (Chen and Goodman, 1998)."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from senone.base.arrays import Floats, Ints
from senone.lm.ngram import BEGIN, END, MARKERS, UNKNOWN, Grams, NGram, check_size
from senone.text.folding import fold

_WORDS_AT_ONCE = 300_000
_PAST_THE_END = -1
_NEVER = 1e-99
_LEAST_SINGLES = 100
_DEFAULT_DISCOUNTS = (0.5, 1.0, 1.5)


class _Counted(NamedTuple):
    words: Ints
    counts: Ints
    prefixes: Ints  # Index, in the order below, of each n-gram without its last word.
    suffixes: Ints  # And without its first.


def estimate(
    sentences: Iterable[Sequence[str]],
    order: int = 3,
    key: Callable[[str], str] = fold,
    open_vocabulary: bool = False,
    name: str = "The text",
) -> NGram:
    """Words with the same `key` are one word, which keeps its commonest spelling.

    With `open_vocabulary`, UNKNOWN is as likely as all the words seen once, if those are many.
    """
    spellings, windows, counts = _windows(sentences, order, name)
    frequencies = np.bincount(windows[:, 0], counts, len(spellings))
    vocabulary, by_key = list(MARKERS), dict[str, int]()
    numbers = np.r_[np.arange(len(spellings)), _PAST_THE_END].astype(np.int32)
    for index in (np.argsort(-frequencies[len(MARKERS) :], kind="stable") + len(MARKERS)).tolist():
        numbers[index] = by_key.setdefault(key(spellings[index]), len(vocabulary))
        if numbers[index] == len(vocabulary):
            vocabulary.append(spellings[index])
    windows, counts = _merged(numbers[windows], counts)
    singles = int((np.bincount(windows[:, 0], counts) == 1).sum()) if open_vocabulary else 0
    singles *= singles >= _LEAST_SINGLES
    vocabulary += [UNKNOWN] * bool(singles)
    return NGram(tuple(vocabulary), _smooth(_count(windows, counts, len(vocabulary)), singles))


def _windows(
    sentences: Iterable[Sequence[str]], order: int, name: str
) -> tuple[list[str], Ints, Ints]:
    """The spellings, each distinct run of `order` of their numbers, and how often it occurs.

    The text is counted a piece at a time, so memory goes by the n-grams and not by its length.
    """
    numbers = defaultdict[str, int](itertools.count(len(MARKERS)).__next__)
    windows: Ints = np.zeros((0, order), np.int32)
    counts: Ints = np.zeros(0, np.int64)
    ending, remaining = (END, *[_PAST_THE_END] * (order - 1)), iter(sentences)
    while True:
        piece, size = Counter[tuple[str, ...]](), 0
        for words in map(tuple, remaining):
            size += (len(words) + order) * (words not in piece)
            piece[words] += 1
            if size > max(_WORDS_AT_ONCE, len(windows) // 2):
                break
        if not piece:
            return [*MARKERS, *numbers], windows, counts
        padded = (n for words in piece for n in (BEGIN, *map(numbers.__getitem__, words), *ending))
        fresh = sliding_window_view(np.fromiter(padded, np.int32), order)
        times = np.repeat([*piece.values()], [len(words) + order + 1 for words in piece])
        starts = np.flatnonzero(fresh[:, 0] != _PAST_THE_END)
        windows, counts = _merged(np.r_[windows, fresh[starts]], np.r_[counts, times[starts]])
        is_new = np.logical_or.accumulate(np.diff(windows, axis=0) != 0, axis=1)
        check_size(int(np.count_nonzero(is_new & (windows[1:] != _PAST_THE_END))), name)


def _merged(windows: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """In order, and each once."""
    if not len(windows):
        return windows, counts
    order = np.lexsort(windows.T[::-1])
    windows = windows[order]
    firsts = np.flatnonzero(np.r_[True, np.diff(windows, axis=0).any(axis=1)])
    return windows[firsts], np.add.reduceat(counts[order], firsts)


def _count(windows: Ints, counts: Ints, size: int) -> list[_Counted]:
    nothing, unigrams = np.zeros(size, int), np.bincount(windows[:, 0], counts, size).astype(int)
    orders = [_Counted(np.arange(size)[:, None], unigrams, nothing, nothing)]
    lower_codes = np.arange(size)
    gram_at = windows[:, 0].astype(np.int64)
    for column in range(1, windows.shape[1]):
        kept = windows[:, column] != _PAST_THE_END
        if not kept.any():
            break
        windows, counts, prefixes = windows[kept], counts[kept], gram_at[kept]
        codes, first, gram_at = np.unique(prefixes * size + windows[:, column], True, True)
        words, prefixes = windows[first, : column + 1], prefixes[first]
        suffixes = np.searchsorted(lower_codes, orders[-1].suffixes[prefixes] * size + words[:, -1])
        orders.append(_Counted(words, np.add.reduceat(counts, first), prefixes, suffixes))
        lower_codes = codes
    return orders


def _smooth(orders: list[_Counted], unknown_count: int) -> tuple[Grams, ...]:
    lower: Floats = np.array([1 / (len(orders[0].words) - 1)])
    probabilities, backoffs = [], []
    for n, grams in enumerate(orders, 1):
        counts = grams.counts.copy()
        if n < len(orders):
            # A lower order counts the distinct words that precede it, where any can.
            preceding = np.bincount(orders[n].suffixes, minlength=len(counts))
            counts = np.where(grams.words[:, 0] == BEGIN, counts, preceding)
        if n == 1:
            counts[BEGIN] = 0
            counts[-1] += unknown_count
        discounts = _discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(grams.prefixes, counts, len(lower))
        freed = np.bincount(grams.prefixes, discounts, len(lower))
        backoff = np.divide(freed, totals, out=np.ones(len(lower)), where=totals > 0)
        chances = (counts - discounts) / totals[grams.prefixes]
        lower = chances + backoff[grams.prefixes] * lower[grams.suffixes]
        probabilities.append(lower)
        backoffs.append(backoff)
    probabilities[0][BEGIN] = _NEVER
    backoffs = [*backoffs[1:], np.ones(len(lower))]
    return tuple(
        Grams(grams.words.astype(np.int32), *(-np.log([chances, backoff])).astype(np.float32))
        for grams, chances, backoff in zip(orders, probabilities, backoffs, strict=True)
    )


def _discounts(counts: Ints) -> Floats:
    """For counts of 0, 1, 2 and more. Little text gives no usable estimate."""
    seen = np.bincount(np.minimum(counts, 5), minlength=5)[1:5]
    if seen.all():
        times = np.arange(1, 4)
        estimates = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
        if (estimates > 0).all():
            return np.array([0, *estimates])
    return np.array([0, *_DEFAULT_DISCOUNTS])
