"""Turns the search's best path into timed words, their confidences and their meaning."""

import json
import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.decoding.rejection import DEFAULT_SENSITIVITY, Rejection
from senone.formats.transcript import NOTHING, Transcript, Word
from senone.grammar import Meaning, Tag
from senone.graph.compile import DecodingGraph
from senone.graph.labels import BOUNDARY_BITS, BOUNDARY_MASK, WORD_START
from senone.model.model import Decoding, Model
from senone.search import Limits, Path, Search, best_path, confidence
from senone.text.words import join_words

_GRAMMAR_BEAM = 30.0  # In points. It is wide, since a grammar offers few ways out.
_LEAST_TOKENS, _TOKENS_PER_BRANCH = 384, 12


@dataclass
class _Span:
    """A word or a pause."""

    is_word: bool
    start: int  # In steps.
    acoustic_cost: int
    steps: int = 0
    text: str = ""
    margin: float = math.inf


class Decoder:
    """Read-only. Each thread needs its own `search()`."""

    def __init__(
        self,
        compiled: DecodingGraph,
        decoding: Decoding,
        nats_per_score: float,
        step_seconds: float,
        sensitivity: float = DEFAULT_SENSITIVITY,
    ) -> None:
        self.vocabulary, self.tags = compiled.vocabulary, compiled.tags
        self._scale = scale = decoding.lm_weight / nats_per_score
        self._step_seconds = step_seconds
        self._weights = decoding.confidence
        self.rejection = None
        if compiled.tags:
            point = decoding.scores_per_point(nats_per_score)
            self.graph = compiled.graph.weigh(point)
            # The pools are as small as a microcontroller needs, so that it gives the same results.
            states = len(self.graph.first_arcs) // 2
            branches = self.graph.most_arcs
            tokens = min(
                max(states // 16, _TOKENS_PER_BRANCH * branches, _LEAST_TOKENS), Limits.tokens
            )
            self.limits = Limits(round(_GRAMMAR_BEAM * point), tokens, 4 * tokens)
            self.rejection = Rejection.of(decoding.leeway, sensitivity, point, step_seconds)
        else:
            self.graph = compiled.graph.weigh(scale, decoding.word_penalty)
            self.limits = Limits(round(decoding.beam * scale))

    @staticmethod
    def of(
        model: Model, compiled: DecodingGraph, sensitivity: float = DEFAULT_SENSITIVITY
    ) -> Decoder:
        scale = model.network.nats_per_score
        return Decoder(compiled, model.decoding, scale, model.step_seconds, sensitivity)

    def search(self) -> Search:
        return Search(self.graph, self.limits)

    def best_path(self, blocks: Iterable[Ints]) -> Path:
        """Through the scores of a whole utterance."""
        return best_path(self.graph, self.limits, blocks)

    def read(
        self,
        path: Path,
        seconds: float = math.inf,
        partial: bool = False,
        speech_steps: int | None = None,
    ) -> Transcript:
        """The words on `path`, through audio that lasts `seconds`. If `partial`, none is rejected.

        `speech_steps` is how many steps sounded like speech: by default, those of the words.
        """
        spans, tags = self._spans(path)
        spoken = [span for span in spans if span.text]
        if not spoken:
            return NOTHING
        if self.rejection and not partial:
            fits = [(span.is_word, span.steps, span.acoustic_cost) for span in spans]
            if speech_steps is None:
                speech_steps = sum(span.steps for span in spoken)
            if not (path.complete and self.rejection.accepts(fits, speech_steps)):
                return NOTHING
        chances = confidence.chances(self._evidence(spoken), self._weights).round(3).tolist()
        words = [
            Word(
                unicodedata.normalize("NFC", span.text),
                min(seconds, round(span.start * self._step_seconds, 6)),
                min(seconds, round((span.start + span.steps) * self._step_seconds, 6)),
                chance,
            )
            for span, chance in zip(spoken, chances, strict=True)
        ]
        transcript = Transcript.of(words)
        return (
            _interpret(transcript, tags) if tags and path.complete and not partial else transcript
        )

    def evidence(self, path: Path) -> Floats:
        """For `confidence.calibrate`: a row for each word that `read` gives."""
        return self._evidence([span for span in self._spans(path)[0] if span.text])

    def _evidence(self, spoken: list[_Span]) -> Floats:
        table = np.array(
            [(span.margin, span.acoustic_cost, span.steps) for span in spoken]
        ).reshape(-1, 3)
        margins, acoustic_costs, steps = table.T
        return confidence.evidence(
            margins / self._scale, acoustic_costs / self._scale, steps * self._step_seconds
        )

    def _spans(self, path: Path) -> tuple[list[_Span], list[tuple[Tag, int]]]:
        """Also the tags, each with the number of words before it."""
        vocabulary, margins = self.vocabulary, iter(path.margins.tolist())
        spans: list[_Span] = []
        tags, words = [], 0
        labels = [*path.labels.tolist(), BOUNDARY_MASK]
        for label, step, acoustic_cost in zip(
            labels, path.steps.tolist(), path.acoustic_costs.tolist(), strict=True
        ):
            if boundary := label & BOUNDARY_MASK:
                if spans:
                    spans[-1].steps = step - spans[-1].start
                    spans[-1].acoustic_cost = (acoustic_cost - spans[-1].acoustic_cost) % (1 << 32)
                spans.append(_Span(boundary == WORD_START, step, acoustic_cost))
            if number := label >> BOUNDARY_BITS:
                margin = next(margins)
                if number >= len(vocabulary):
                    tags.append((self.tags[number - len(vocabulary)], words))
                elif spans:  # A word that is spelt out has a label for each letter.
                    words += not spans[-1].text
                    spans[-1].text += vocabulary[number]
                    spans[-1].margin = min(spans[-1].margin, margin)
        return [span for span in spans if span.steps], tags


def _interpret(transcript: Transcript, tags: list[tuple[Tag, int]]) -> Transcript:
    intent, opened = None, []
    slots: dict[str, Any] = {}
    for tag, position in tags:
        if tag.meaning == Meaning.INTENT:
            intent = tag.name
        elif tag.meaning == Meaning.VALUE:
            slots[tag.name] = json.loads(tag.value)
        elif tag.meaning == Meaning.DEFAULT:
            slots.setdefault(tag.name, json.loads(tag.value))
        elif tag.meaning == Meaning.OPEN:
            opened.append(position)
        elif said := transcript.words[opened.pop() : position]:
            slots[tag.name] = join_words([word.word for word in said])
    return replace(transcript, intent=intent, slots=slots)
