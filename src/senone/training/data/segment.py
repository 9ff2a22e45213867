"""Cuts long recordings into utterances, and settles how their numbers and the like were said."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from senone.alignment.forced import ForcedAlignment
from senone.base.arrays import Ints
from senone.corpus.validation import LONG_FRAMES, Skips
from senone.features import FRAMES_PER_SECOND
from senone.training.data.dataset import Recording, seconds_of
from senone.training.distributed import Workers

_log = logging.getLogger(__name__)

_WANTED_FRAMES, _MOST_FRAMES = 6 * FRAMES_PER_SECOND, 25 * FRAMES_PER_SECOND
_CLEAR_PAUSE, _MARGIN = 15, 40


def is_long(recording: Recording) -> bool:
    return len(recording.frames) > LONG_FRAMES and bool(recording.words)


def into_utterances(
    recordings: Sequence[Recording],
    aligner: Callable[[Recording], ForcedAlignment],
    workers: Workers,
    skips: Skips | None = None,
) -> list[Recording]:
    """Short ones, each with the plain words that were said in it."""
    short = _cut_long(recordings, aligner, workers, skips)
    unsettled = [recording for recording in short if recording.has_alternatives]
    readings = iter(workers.map(lambda r: aligner(r).readings, unsettled, "Reading numbers"))
    return [r.read_as(next(readings)) if r.has_alternatives else r for r in short]


def _cut_long(
    recordings: Sequence[Recording],
    aligner: Callable[[Recording], ForcedAlignment],
    workers: Workers,
    skips: Skips | None,
) -> list[Recording]:
    """`recordings`, with each long one replaced by its pieces.

    With `skips`, one that loses most of its words is left out whole, and named there.
    """
    if not (long := [recording for recording in recordings if is_long(recording)]):
        return list(recordings)
    pieces_of = {}
    for recording, forced in zip(long, workers.map(aligner, long, "Cutting"), strict=True):
        cuts = _cut(recording, forced)
        if skips is not None and 2 * _word_count(cuts) < len(recording.words):
            skips.add("that do not fit their text", recording.name, seconds_of([recording]))
            cuts = []
        pieces_of[id(recording)] = cuts
    kept = list(itertools.chain(*pieces_of.values()))
    _log.info(
        f"Cut {len(long)} long recordings into {len(kept)} utterances, which hold "
        f"{seconds_of(kept) / 60:.1f} of their {seconds_of(long) / 60:.1f} minutes and "
        f"{_word_count(kept)} of their {_word_count(long)} words."
    )
    if skips is not None:
        skips.report()
        skips.total += len(kept) - sum(map(bool, pieces_of.values()))
    return [piece for whole in recordings for piece in pieces_of.get(id(whole), [whole])]


def _word_count(recordings: Sequence[Recording]) -> int:
    return sum(len(recording.words) for recording in recordings)


def _cut(recording: Recording, forced: ForcedAlignment) -> list[Recording]:
    """Leaves out the words that were not said, the speech that was not written, and long pauses."""
    alignment, words, unwritten, confidences, _ = forced
    edges = alignment.edges
    spoken = np.flatnonzero(words >= 0)
    firsts = spoken[np.diff(words[spoken], prepend=-1) != 0]
    lasts = spoken[np.diff(words[spoken], append=-1) != 0]
    numbers, flaws = words[firsts], np.r_[0, unwritten.cumsum()]
    missing = np.cumsum(confidences == 0)[numbers]
    broken = (np.diff(missing) > 0) | (flaws[firsts[1:]] > flaws[lasts[:-1]])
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
