"""Cuts a long recording and its one transcript into utterances."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from senone.arrays import Ints
from senone.features import FRAMES_PER_SECOND
from senone.forcing import Fitting
from senone.screening import LONG_FRAMES
from senone.training.dataset import Recording

_WANTED_FRAMES, _MOST_FRAMES = 6 * FRAMES_PER_SECOND, 25 * FRAMES_PER_SECOND
_CLEAR_PAUSE, _MARGIN = 15, 40


def is_long(recording: Recording) -> bool:
    return len(recording.frames) > LONG_FRAMES and bool(recording.words)


def cut(recording: Recording, fitting: Fitting) -> list[Recording]:
    """Leaves out the words that were not said, the speech that was not written, and long pauses."""
    alignment, words, unwritten, _ = fitting
    edges = alignment.edges
    spoken = np.flatnonzero(words >= 0)
    firsts = spoken[np.diff(words[spoken], prepend=-1) != 0]
    lasts = spoken[np.diff(words[spoken], append=-1) != 0]
    numbers, flaws = words[firsts], np.r_[0, unwritten.cumsum()]
    broken = (np.diff(numbers) > 1) | (flaws[firsts[1:]] > flaws[lasts[:-1]])
    return list(
        pieces(recording, numbers, edges[firsts], edges[lasts + 1], np.flatnonzero(broken) + 1)
    )


def pieces(
    recording: Recording, numbers: Ints, starts: Ints, ends: Ints, breaks: Ints
) -> Iterator[Recording]:
    """The words `numbers` run from frames `starts` to `ends`. No piece spans one of `breaks`."""
    pauses = np.r_[starts, len(recording.frames)] - np.r_[0, ends]  # Before each word.
    margins = np.minimum(pauses // 2, _MARGIN)
    margins[breaks] = np.minimum(margins[breaks], 3)
    for first, stop in itertools.pairwise([0, *breaks.tolist(), len(numbers)]):
        while first < stop:
            reach = np.searchsorted(ends, starts[first] + np.array([_WANTED_FRAMES, _MOST_FRAMES]))
            options = np.arange(first + 1, min(stop, max(reach[1], first + 1)) + 1)
            gaps = np.where(options == stop, 4 * _MARGIN, pauses[options])
            good = (gaps >= 4 * _MARGIN) | ((gaps >= _CLEAR_PAUSE) & (options > reach[0]))
            end = int(options[good.argmax() if good.any() else len(gaps) - 1 - gaps[::-1].argmax()])
            start, words = (
                starts[first] - margins[first],
                slice(numbers[first], numbers[end - 1] + 1),
            )
            yield replace(
                recording,
                name=f"{recording.name} at {start / FRAMES_PER_SECOND:.0f} s",
                words=recording.words[words],
                variants=recording.variants[words],
                confidences=recording.confidences[words],
                frames=recording.frames[start : ends[end - 1] + margins[end]],
            )
            first = end
