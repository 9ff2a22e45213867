"""Recognition of audio as it arrives."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from senone.audio.conversion import Converter
from senone.audio.pcm import Pcm, PcmDecoder
from senone.base.arrays import Ints
from senone.decoding.decoder import Decoder
from senone.decoding.endpoint import DEFAULT_PAUSE, Endpointer, Endpointing
from senone.errors import SenoneError
from senone.features import FeatureStream
from senone.formats.transcript import Transcript
from senone.model.model import Model
from senone.network import NetworkStream, Program

Chunk = NDArray[Any] | bytes | bytearray | memoryview


class Engine(NamedTuple):
    """The read-only parts of a recogniser."""

    model: Model
    program: Program
    decoder: Decoder


class HasEngine(Protocol):
    engine: Engine


class Stream:
    """Made by `Recognizer.stream`, for one thread. Any division into chunks gives the same results.

    A chunk is an array as for `transcribe`, or bytes of 16-bit little-endian mono samples. Times
    count from the start of the stream.
    """

    def __init__(self, engine: Engine, sample_rate: int, pause: float | None) -> None:
        self._model, self._sample_rate = engine.model, sample_rate
        self._decoder = self._next_decoder = engine.decoder
        self._search = engine.decoder.search()
        self._network = NetworkStream(engine.program)
        self._finds_ends = pause is not None
        self._endpointing = Endpointing.of(engine.model, DEFAULT_PAUSE if pause is None else pause)
        self._restart()

    def push(self, chunk: Chunk) -> list[Transcript]:
        """The utterances that end in this chunk."""
        return list(self._feed(chunk))

    def finish(self) -> list[Transcript]:
        """The utterances that remain. The stream is then ready for new audio."""
        return list(self._drain())

    def listen(self, chunks: Iterable[Chunk]) -> Iterator[Transcript]:
        """Yield each utterance as it ends. A `switch` in the loop applies from that very point."""
        for chunk in chunks:
            yield from self._feed(chunk)
        yield from self._drain()

    def partial(self) -> Transcript:
        """The words of the current utterance so far. They may yet change, or be rejected."""
        return self._read(partial=True)

    def switch(self, recognizer: HasEngine) -> None:
        """From the next utterance on, use the grammar of another recogniser of the same model."""
        if not recognizer.engine.model.sounds_like(self._model):
            raise SenoneError("A stream cannot change its model. Make both recognisers from one.")
        self._next_decoder = recognizer.engine.decoder
        if self._finds_ends and not self._endpointer.heard_speech:
            self._begin(self._first_step + self._endpointer.steps)

    def _restart(self) -> None:
        self._bytes = PcmDecoder(Pcm(self._sample_rate))
        self._converter = Converter(self._sample_rate, self._model.front_end.sample_rate)
        self._features = FeatureStream(self._model.front_end)
        self._waiting = deque[Ints]()
        self._scores: Ints = np.zeros((0, 0), np.int32)
        self._samples = 0
        self._begin(0)

    def _begin(self, step: int) -> None:
        self._first_step = step
        self._endpointer = Endpointer(self._endpointing)
        if self._next_decoder is self._decoder:
            self._search.start()
        else:
            self._decoder, self._search = self._next_decoder, self._next_decoder.search()

    def _feed(self, chunk: Chunk) -> Iterator[Transcript]:
        if isinstance(chunk, bytes | bytearray | memoryview):
            chunk = self._bytes.push(chunk)
        self._waiting.extend(self._converter.push(chunk))
        return self._catch_up()

    def _drain(self) -> Iterator[Transcript]:
        self._waiting.extend(self._converter.finish())
        yield from self._catch_up()
        self._scores = self._network.whole(self._features.finish())
        last = [*self._catch_up(), *self._results()]
        self._restart()
        yield from last

    def _catch_up(self) -> Iterator[Transcript]:
        """What is left to do is kept on `self`, since a caller may stop at any result."""
        while len(self._scores) or self._waiting:
            if not len(self._scores):
                samples = self._waiting.popleft()
                self._samples += len(samples)
                self._scores = self._network.push(self._features.push(samples))
            yield from self._advance()

    def _advance(self) -> list[Transcript]:
        """Search the waiting scores, up to the first place where an utterance may end."""
        scores, endpointer = self._scores, self._endpointer
        needed = self._finds_ends or self._decoder.rejection
        flags = self._endpointing.is_speech(scores).tolist() if needed else ()
        ends = (
            n
            for n, is_speech in enumerate(flags, 1)
            if endpointer.step(is_speech) and self._finds_ends
        )
        end = next(ends, None)
        self._search.advance(scores[:end])
        self._scores = scores[end or len(scores) :]
        if not (end and (endpointer.must_end or self._search.could_finish())):
            return []
        results = self._results()
        self._begin(self._first_step + endpointer.steps)
        return results

    def _results(self) -> list[Transcript]:
        """Nothing, if a stretch between two ends of speech held none."""
        result = self._read(partial=False)
        spoke = not self._finds_ends or self._endpointer.heard_speech
        return [result] if result.words or spoke else []

    def _read(self, partial: bool) -> Transcript:
        start = self._first_step * self._model.step_seconds
        seconds = self._samples / self._model.front_end.sample_rate - start
        result = self._decoder.read(
            self._search.finish(), seconds, partial, self._endpointer.speech_steps
        )
        return (
            replace(result, words=tuple(w.later(start) for w in result.words)) if start else result
        )
