"""Finds when each word and phone of a transcript is said, to the nearest frame."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.alignment.forced import Acoustics, ForcedAlignment, force_align
from senone.audio.clips import Clip
from senone.base.arrays import Floats, Ints
from senone.features import FRAMES_PER_SECOND, FeatureStream
from senone.formats.transcript import Transcript, Word
from senone.graph.transcript import entry_for
from senone.hmm.phones import BEGINS_WORD, PLACE_BITS
from senone.hmm.topology import NO_LOOP, State
from senone.lexicon.pronouncer import Pronouncer
from senone.model.model import Model
from senone.network import NetworkStream, Program, pack
from senone.text.reader import Reader
from senone.text.words import continues_sound

_LEAST_FRAMES = 0.1


class Phone(NamedTuple):
    phone: str
    start: float
    end: float
    confidence: float  # That of its word.


@dataclass(frozen=True)
class Aligned:
    """Times are from the start of the clip. A word that was not found has confidence 0."""

    transcript: Transcript
    phones: tuple[Phone, ...]
    unwritten: tuple[tuple[float, float], ...]  # Speech that the transcript lacks.
    confidence: float  # Low if any part of the transcript looks wrong.


class Aligner:
    """Threads may share one."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.pronouncer = Pronouncer(model.lexicon, model.phones, model.language)
        self.unspeakable: dict[str, list[str]] = {}  # With the letters that the model lacks.
        self._reader = Reader(model.lexicon.entries, model.language)
        self._program = pack(model.network)
        # Each of a phone's first frames is the start of some step that hears the phone begin.
        stride = model.network.stride
        slow = (*[State(0, NO_LOOP)] * (stride - 1), State(0, 1))
        topology = model.topology if stride == 1 else slow
        self._acoustics = Acoustics.of(model.network, model.tree, topology, model.decoding, 1)

    def __call__(self, clip: Clip, text: str) -> Aligned:
        model, pronouncer = self._model, self.pronouncer
        tokens = [*map(pronouncer.sayable, written := self._reader(text))]
        for token, sayable in zip(written, tokens, strict=True):
            if not sayable.readings:
                self.unspeakable[token.written] = pronouncer.missing_letters(token.written)
        owners = np.flatnonzero([bool(token.readings) for token in tokens])
        entries = [
            entry_for(tokens[index], lambda word: [*map(pronouncer.number, pronouncer(word))])
            for index in owners
        ]

        def scores() -> Iterator[Ints]:
            with clip.read(model.front_end.sample_rate) as (_, blocks):
                yield from every_frame(
                    self._program, _features(FeatureStream(model.front_end), blocks)
                )

        forced = force_align(entries, scores, self._acoustics)
        # What turns out to be a note is no word of the transcript.
        is_word = np.ones(len(tokens), bool)
        for index, reading in zip(owners, forced.readings, strict=True):
            is_word[index] = bool(tokens[index].readings[reading])
        words = [token.written for token in itertools.compress(tokens, is_word)]
        return self._read(forced, words, np.where(is_word, is_word.cumsum() - 1, -1)[owners])

    def _read(self, forced: ForcedAlignment, written: list[str], owners: Ints) -> Aligned:
        """`owners` has the place in `written` of each of the alignment's words, or -1."""
        alignment, words, unwritten, confidences, _ = forced
        # A step is labelled by its middle frame.
        edges = alignment.edges + _delay(self._model.network.stride)
        edges = np.minimum(edges, alignment.frames)
        edges[0] = 0
        chances = np.zeros(len(written))
        chances[owners[owners >= 0]] = confidences[owners >= 0]
        spans = np.full((len(written), 2), -1.0)
        found: list[tuple[int, str, int, int]] = []
        for index in np.flatnonzero(words >= 0).tolist():
            word, (start, end) = owners[words[index]], edges[index : index + 2].tolist()
            spans[word] = start if spans[word, 0] < 0 else spans[word, 0], end
            name = self._model.phones[alignment.phones[index] >> PLACE_BITS]
            # Where letters are the units, a diacritic or a tone is one, but is no sound of its own.
            is_inner = self.pronouncer.spells and not alignment.phones[index] & BEGINS_WORD
            if is_inner and continues_sound(found[-1][1], name):
                _, before, start, _ = found.pop()
                name = before + name
            found.append((word, name, start, end))
        noises = [(int(edges[at]), int(edges[at + 1])) for at in np.flatnonzero(unwritten)]
        _place_missing(spans, noises, alignment.frames)
        limits, sure = spans.tolist(), chances.round(3).tolist()
        phones = [
            Phone(
                name, *_seconds(max(start, limits[word][0]), min(end, limits[word][1])), sure[word]
            )
            for word, name, start, end in found
        ]
        transcript = Transcript.of(
            [
                Word(word, *_seconds(*span), chance)
                for word, span, chance in zip(written, limits, sure, strict=True)
            ]
        )
        overall = min(forced.confidence, float(chances.min(initial=1)))
        return Aligned(
            transcript, tuple(phones), tuple(_seconds(*span) for span in noises), round(overall, 3)
        )


def _delay(stride: int) -> int:
    return (stride - 1) // 2


def _seconds(start: float, end: float) -> tuple[float, float]:
    return round(start / FRAMES_PER_SECOND, 6), round(end / FRAMES_PER_SECOND, 6)


def _features(stream: FeatureStream, blocks: Iterable[Ints]) -> Iterator[Ints]:
    yield from map(stream.push, blocks)
    yield stream.finish()


def every_frame(program: Program, features: Iterable[Ints]) -> Iterator[Ints]:
    """The scores of a step starting at each frame, from a run of the network for each phase."""
    stride = program.network.stride
    streams = [NetworkStream(program) for _ in range(stride)]
    held: list[Ints] = [np.zeros((0, program.network.widths[-1]), np.int32)] * stride
    seen = 0

    def interleave(fresh: list[Ints], last: bool) -> Ints:
        joined = [np.concatenate(pair) for pair in zip(held, fresh, strict=True)]
        ready = None if last else min(map(len, joined))
        scores = np.empty(
            (sum(len(phase_scores[:ready]) for phase_scores in joined), joined[0].shape[1]),
            np.int32,
        )
        for phase, phase_scores in enumerate(joined):
            scores[phase::stride], held[phase] = phase_scores[:ready], phase_scores[ready:]
        return scores

    for block in features:
        yield interleave(
            [stream.push(block[max(n - seen, 0) :]) for n, stream in enumerate(streams)], False
        )
        seen += len(block)
    yield interleave([stream.finish() for stream in streams], True)


def _place_missing(spans: Floats, unwritten: list[tuple[int, int]], frames: int) -> None:
    """Words that were not found share the unwritten speech in their place, or else a sliver."""
    missing = np.flatnonzero(spans[:, 0] < 0)
    for run in np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1) if len(missing) else ():
        before, after = run[0] - 1, run[-1] + 1
        low = spans[before, 1] if before >= 0 else 0
        high = spans[after, 0] if after < len(spans) else max(frames, _LEAST_FRAMES)
        if not any(low <= start < high for start, _ in unwritten):
            high = min(high, low + len(run))
        if high == low and before >= 0:
            spans[before, 1] = low = max(low - 1, (spans[before, 0] + low) / 2)
        elif high == low:
            spans[after, 0] = high = min(high + 1, (spans[after, 1] + high) / 2)
        edges = np.linspace(low, high, len(run) + 1)
        spans[run, 0], spans[run, 1] = edges[:-1], edges[1:]
