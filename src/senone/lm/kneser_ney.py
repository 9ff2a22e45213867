"""Interpolated, modified Kneser-Ney estimation (Chen and Goodman, 1998)."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.lm.ngram import BEGIN, END, MARKERS, UNKNOWN, Grams, NGram
from senone.text.words import fold

_NEVER = 1e-99
_LEAST_SINGLES = 100
_DEFAULT_DISCOUNTS = (0.5, 1.0, 1.5)


class _Counted(NamedTuple):
    words: Ints
    counts: Ints
    prefixes: Ints  # Index, in the order below, of each n-gram without its last word.
    suffixes: Ints  # And without its first.


def estimate(
    sentences: Sequence[Sequence[str]],
    order: int = 3,
    key: Callable[[str], str] = fold,
    open_vocabulary: bool = False,
) -> NGram:
    """Words with the same `key` are one word, which keeps its commonest spelling.

    With `open_vocabulary`, UNKNOWN is as likely as all the words seen once, if those are many.
    """
    vocabulary = list(MARKERS)
    by_key: dict[str, int] = {}
    by_spelling = {}
    for spelling, _ in Counter(word for words in sentences for word in words).most_common():
        by_spelling[spelling] = by_key.setdefault(key(spelling), len(vocabulary))
        if by_spelling[spelling] == len(vocabulary):
            vocabulary.append(spelling)
    tokens = np.fromiter(
        (n for words in sentences for n in (BEGIN, *map(by_spelling.__getitem__, words), END)), int
    )
    singles = int((np.bincount(tokens) == 1).sum()) if open_vocabulary else 0
    singles *= singles >= _LEAST_SINGLES
    vocabulary += [UNKNOWN] * bool(singles)
    return NGram(tuple(vocabulary), _smooth(_count(tokens, len(vocabulary), order), singles))


def _count(tokens: Ints, size: int, order: int) -> list[_Counted]:
    nothing = np.zeros(size, int)
    orders = [_Counted(np.arange(size)[:, None], np.bincount(tokens, None, size), nothing, nothing)]
    starts = np.arange(len(tokens))
    gram_at = tokens.copy()
    for n in range(2, order + 1):
        starts = starts[tokens[starts + n - 2] != END]
        if not len(starts):
            break
        codes = gram_at[starts] * size + tokens[starts + n - 1]
        _, first, numbers, counts = np.unique(codes, True, True, True)
        at = starts[first]
        orders.append(
            _Counted(tokens[at[:, None] + np.arange(n)], counts, gram_at[at], gram_at[at + 1])
        )
        gram_at[starts] = numbers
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
