"""Recognition: audio through the front end, the network and the search."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from senone.audio.clips import Clip
from senone.audio.conversion import from_array
from senone.base.arrays import Ints
from senone.base.files import PathLike
from senone.base.progress import Track, quietly
from senone.decoding.decoder import Decoder
from senone.decoding.endpoint import DEFAULT_PAUSE
from senone.decoding.graph_cache import graph_of
from senone.decoding.rejection import DEFAULT_SENSITIVITY
from senone.decoding.stream import Engine, Stream
from senone.errors import SenoneError
from senone.formats.transcript import Transcript
from senone.grammar import GrammarSource, read_grammar
from senone.graph.compile import check_one_source
from senone.lm import read_lm
from senone.model.file import as_model
from senone.model.model import Model
from senone.network import pack

if TYPE_CHECKING:
    from senone.scoring.wer import Score

_log = logging.getLogger(__name__)

_WIDEST_BEAM = 100


class Recognizer:
    """Recognises speech with a model, or the path or name of one. Threads may share a recogniser.

    `lm` is an ARPA or text file to use in place of the model's own language model, or `grammar` the
    sentences to listen for: a file, a list of files or of phrases, or a dict in Home Assistant's
    format. `encoding` is that of a file that is not Unicode. Speech outside a grammar is rejected;
    a higher `sensitivity`, up to 1, rejects less. A `beam` narrower than
    the model's own searches a language model faster, and makes more errors.
    """

    def __init__(
        self,
        model: Model | PathLike,
        *,
        lm: PathLike | None = None,
        grammar: GrammarSource | None = None,
        sensitivity: float = DEFAULT_SENSITIVITY,
        beam: float | None = None,
        encoding: str | None = None,
    ) -> None:
        check_one_source(lm, grammar)
        model = as_model(model)
        if beam is not None:
            if grammar is not None or not 1 <= beam <= _WIDEST_BEAM:
                raise SenoneError(
                    f"A beam is from 1 to {_WIDEST_BEAM}, and a grammar takes none. Leave it out."
                )
            model = dataclasses.replace(model, decoding=replace(model.decoding, beam=float(beam)))
        sentences = None
        if lm is not None:
            ngram = read_lm(lm, model.lexicon.entries, encoding, model.language)
            model = dataclasses.replace(model, lm=ngram)
        if grammar is not None:
            sentences = read_grammar(grammar, model.lexicon.entries, model.language, encoding)
        compiled = graph_of(model, sentences)
        if lm is not None or sentences:  # Training has warned of the model's own.
            compiled.warn()
        self.model = model
        self.has_grammar = sentences is not None
        self.engine = Engine(model, pack(model.network), Decoder.of(model, compiled, sensitivity))
        self._idle: list[Stream] = []
        self._warned_of_bandwidth = False

    def transcribe(
        self, source: PathLike | Clip | NDArray[Any], sample_rate: int | None = None
    ) -> Transcript:
        """Recognise an audio file, or an array of shape (time,) or (time, channels).

        An array holds int16, int32 or floats in -1..1, at `sample_rate`: by default, the model's.
        """
        rate = self.model.front_end.sample_rate
        if isinstance(source, np.ndarray):
            source_rate = rate if sample_rate is None else sample_rate
            blocks = from_array(source, source_rate, rate)
            return self._recognize(blocks, source_rate, "The audio")
        if not isinstance(source, Clip | str | os.PathLike):
            raise SenoneError(
                f"Cannot transcribe {type(source).__name__}. Pass a path or a numpy array."
            )
        clip = source if isinstance(source, Clip) else Clip(Path(source))
        with clip.read(rate) as (source_rate, blocks):
            return self._recognize(blocks, source_rate, str(clip.path))

    def stream(self, sample_rate: int | None = None, pause: float | None = DEFAULT_PAUSE) -> Stream:
        """Listen to live audio, in which `pause` seconds of quiet end an utterance.

        With `pause=None` there is one utterance, which `finish` ends.
        """
        rate = self.model.front_end.sample_rate if sample_rate is None else sample_rate
        stream = Stream(self.engine, rate, pause)
        self._check_bandwidth(rate, "The audio")
        return stream

    def evaluate(
        self,
        corpus: PathLike,
        *,
        encoding: str | None = None,
        tiers: Sequence[str] = (),
        track: Track = quietly,
    ) -> "Score":  # noqa: UP037  Unquoted, it would make inspect.signature fail.
        """Transcribe a corpus, and score the result against its transcripts and intents."""
        from senone.scoring.evaluate import evaluate  # It would slow every start.

        return evaluate(
            self.transcribe, self.model, self.has_grammar, corpus, encoding, tiers, track
        )

    def _recognize(self, blocks: Iterable[Ints], source_rate: int, name: str) -> Transcript:
        self._check_bandwidth(source_rate, name)
        try:
            stream = self._idle.pop()
        except IndexError:
            stream = self.stream(pause=None)
        (transcript,) = stream.listen(blocks)
        self._idle.append(stream)
        return transcript

    def _check_bandwidth(self, source_rate: int, name: str) -> None:
        rate = self.model.front_end.sample_rate
        if source_rate < rate and not self._warned_of_bandwidth:
            self._warned_of_bandwidth = True
            _log.warning(
                "%s is sampled at %d Hz, below the model's %d Hz, so expect more errors. "
                "A model trained on such audio will do better.",
                name,
                source_rate,
                rate,
            )
