"""Finds when each word and phone of a transcript is said, to the nearest frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.arrays import Ints
from senone.audio import Clip
from senone.features import FRAMES_PER_SECOND, FeatureStream
from senone.forcing import Acoustics, Fitting, force
from senone.hmm import NO_LOOP, PLACE_BITS, State
from senone.model import Model
from senone.network import NetworkStream, Program, pack
from senone.numerals import speak_numbers
from senone.pronouncer import Pronouncer
from senone.text import split_words
from senone.transcript import Transcript, Word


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
    """For one thread."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.pronouncer = Pronouncer(model.lexicon, model.phones)
        self._program = pack(model.network)
        # Each of a phone's first frames is the start of some step that hears the phone begin.
        stride = model.network.stride
        slow = (*[State(0, NO_LOOP)] * (stride - 1), State(0, 1))
        topology = model.topology if stride == 1 else slow
        self._acoustics = Acoustics.of(model.network, model.tree, topology, model.decoding, 1)

    def __call__(self, clip: Clip, text: str) -> Aligned:
        model = self._model
        written, spoken, owners = split_words(text, model.lexicon.entries), [], []
        for index, word in enumerate(written):
            parts = (
                [word]
                if self.pronouncer(word)
                else split_words(speak_numbers(word, model.language))
            )
            variants = [[*map(self.pronouncer.number, self.pronouncer(part))] for part in parts]
            if all(variants):
                spoken += variants
                owners += [index] * len(parts)

        def scores() -> Iterator[Ints]:
            with clip.read(model.front_end.sample_rate) as (_, blocks):
                yield from every_frame(
                    self._program, _features(FeatureStream(model.front_end), blocks)
                )

        return self._read(force(spoken, scores, self._acoustics), written, np.array(owners, int))

    def _read(self, fitting: Fitting, written: list[str], owners: Ints) -> Aligned:
        alignment, words, unwritten, confidences = fitting
        # A step is labelled by its middle frame.
        edges = np.r_[alignment.starts[:, 0], alignment.frames] + _delay(self._model.network.stride)
        edges = np.minimum(edges, alignment.frames)
        edges[0] = 0
        chances = np.zeros(len(written))
        chances[owners] = 1
        np.minimum.at(chances, owners, confidences)
        spans = np.full((len(written), 2), -1)
        phones = []
        for index in np.flatnonzero(words >= 0).tolist():
            word, (start, end) = owners[words[index]], edges[index : index + 2].tolist()
            spans[word] = start if spans[word, 0] < 0 else spans[word, 0], end
            name = self._model.phones[alignment.phones[index] >> PLACE_BITS]
            phones.append(Phone(name, *_seconds(start, end), round(float(chances[word]), 3)))
        noises = [(int(edges[at]), int(edges[at + 1])) for at in np.flatnonzero(unwritten)]
        _place_missing(spans, noises, alignment.frames)
        transcript = Transcript.of(
            [
                Word(word, *_seconds(*span), chance)
                for word, span, chance in zip(
                    written, spans.tolist(), chances.round(3).tolist(), strict=True
                )
            ]
        )
        overall = min(fitting.confidence, float(chances.min(initial=1)))
        return Aligned(
            transcript, tuple(phones), tuple(_seconds(*own) for own in noises), round(overall, 3)
        )


def _delay(stride: int) -> int:
    return (stride - 1) // 2


def _seconds(start: float, end: float) -> tuple[float, float]:
    return start / FRAMES_PER_SECOND, end / FRAMES_PER_SECOND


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
        scores = np.empty((sum(len(own[:ready]) for own in joined), joined[0].shape[1]), np.int32)
        for phase, own in enumerate(joined):
            scores[phase::stride], held[phase] = own[:ready], own[ready:]
        return scores

    for block in features:
        yield interleave(
            [own.push(block[max(n - seen, 0) :]) for n, own in enumerate(streams)], False
        )
        seen += len(block)
    yield interleave([own.finish() for own in streams], True)


def _place_missing(spans: Ints, unwritten: list[tuple[int, int]], frames: int) -> None:
    """Words that were not found share the unwritten speech in their place, or else a frame each."""
    missing = np.flatnonzero(spans[:, 0] < 0)
    for run in np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1) if len(missing) else ():
        first, end = int(run[0]), int(run[-1]) + 1
        low = int(spans[first - 1, 1]) if first else 0
        high = int(spans[end, 0]) if end < len(spans) else frames
        if not any(low <= start < high for start, _ in unwritten):
            high = min(high, low + len(run))
        if first:
            low = max(min(low, high - len(run)), min(int(spans[first - 1, 0]) + 1, low))
            spans[first - 1, 1] = low
        if end < len(spans) and high - low < len(run):
            spans[end, 0] = high = min(low + len(run), max(int(spans[end, 1]) - 1, high))
        edges = np.linspace(low, high, len(run) + 1).round()
        spans[run, 0], spans[run, 1] = edges[:-1], edges[1:]
