"""Turns scores into timed words, by searching a language model's graph."""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

from senone.errors import SenoneError, some
from senone.features import FRAMES_PER_SECOND
from senone.graph.arcs import Graph
from senone.graph.expand import expand
from senone.graph.labels import BOUNDARY_BITS, BOUNDARY_MASK, WORD_START
from senone.graph.sentences import sentence_graph
from senone.hmm import Topology, Tree
from senone.lm import MARKERS, NGram
from senone.model import Decoding
from senone.pronouncer import Pronouncer
from senone.search import Limits, Path, Search
from senone.text import join_words

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Word:
    """Times are in seconds. `confidence`, in 0..1, ranks words; it is not a probability."""

    word: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Transcript:
    text: str
    confidence: float  # The mean of the words', or 0 if there are none.
    words: tuple[Word, ...]


class Language(NamedTuple):
    """A decoding graph, and the words that its labels stand for."""

    graph: Graph
    vocabulary: tuple[str, ...]
    warnings: list[str]

    def warn(self) -> None:
        for warning in self.warnings:
            _log.warning("%s", warning)


def compile_language(
    lm: NGram,
    pronouncer: Pronouncer,
    phones: tuple[str, ...],
    tree: Tree,
    topology: Topology,
    pause_probability: float,
) -> Language:
    numbers = {phone: number for number, phone in enumerate(phones)}
    spoken, unspeakable = {}, []
    for index, word in enumerate(lm.vocabulary[len(MARKERS) :], len(MARKERS)):
        if variants := pronouncer(word):
            spoken[index] = {
                tuple(numbers[phone] for phone in variant): pronouncer.cost(word, variant)
                for variant in variants
            }
        elif not word.startswith("<"):
            unspeakable.append(word)
    if not spoken:
        raise SenoneError(
            f"No word of the language model ({some(unspeakable) or 'none'}) can be pronounced. "
            "Give one in the language and script that the model was trained on."
        )
    warnings = []
    if pronouncer.guessed:
        warnings.append(
            f"Guessed how to say these language-model words: {some(pronouncer.guessed)}"
        )
    if unspeakable:
        warnings.append(f"Cannot say, so will not recognise: {some(unspeakable)}. Spell them out.")
    sentences = sentence_graph(lm, spoken, pause_probability)
    if not len(sentences.phones):
        raise SenoneError("The language model allows no sentence. Build it again.")
    return Language(expand(sentences, tree, topology), lm.vocabulary, warnings)


class Decoder:
    """Read-only. Each thread needs its own `search()`."""

    def __init__(
        self, language: Language, decoding: Decoding, nats_per_score: float, stride: int
    ) -> None:
        scale = decoding.lm_weight / nats_per_score
        self._graph = language.graph.weigh(scale, decoding.word_penalty)
        self._limits = Limits(round(decoding.beam * scale))
        self._vocabulary = language.vocabulary
        self._nats_per_score = nats_per_score
        self._stride = stride

    def search(self) -> Search:
        return Search(self._graph, self._limits)

    def read(self, path: Path, seconds: float = math.inf) -> Transcript:
        """The words on `path`, through audio that lasts `seconds`."""
        steps, misfits = path.steps.tolist(), path.misfits.tolist()
        words = []
        opened, word = None, 0
        for index, label in enumerate([*path.labels.tolist(), BOUNDARY_MASK]):
            if boundary := label & BOUNDARY_MASK:
                if word and opened is not None and steps[index] > steps[opened]:
                    start, end = (
                        min(seconds, steps[at] * self._stride / FRAMES_PER_SECOND)
                        for at in (opened, index)
                    )
                    misfit = (misfits[index] - misfits[opened]) % (1 << 32) * self._nats_per_score
                    fit = round(math.exp(-misfit / (steps[index] - steps[opened])), 3)
                    words.append(Word(self._vocabulary[word], start, end, fit))
                opened, word = index if boundary == WORD_START else None, 0
            word = label >> BOUNDARY_BITS or word
        confidence = round(sum(word.confidence for word in words) / max(len(words), 1), 3)
        return Transcript(join_words([word.word for word in words]), confidence, tuple(words))
