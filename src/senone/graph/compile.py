"""Compiles a language model or a grammar into the graph that one acoustic model searches."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from senone.errors import SenoneError, some
from senone.grammar import Grammar, Tag
from senone.graph.arcs import Graph
from senone.graph.phones import PhoneGraph
from senone.graph.sentences import Speller, VariantCosts, grammar_graph, sentence_graph
from senone.hmm.phones import PLACE_BITS, placed
from senone.lexicon.pronouncer import Pronouncer
from senone.lm import MARKERS, UNKNOWN, NGram, estimate
from senone.text.folding import fold
from senone.text.words import letters

_log = logging.getLogger(__name__)

_LETTER_ORDER = 5
_MOST_SPELLINGS = 20_000

Expand = Callable[[PhoneGraph], Graph]


class DecodingGraph(NamedTuple):
    """The graph's labels number the words or letters of `vocabulary`, and then `tags`."""

    graph: Graph
    vocabulary: tuple[str, ...]
    warnings: list[str]
    tags: tuple[Tag, ...] = ()  # Only a grammar has any.

    def warn(self) -> None:
        for warning in self.warnings:
            _log.warning("%s", warning)


def check_one_source(lm: object, grammar: object) -> None:
    if lm is not None and grammar is not None:
        raise SenoneError("There is both a language model and a grammar. Give only one.")


def compile_graph(
    source: NGram | Grammar, pronouncer: Pronouncer, pause_probability: float, expand: Expand
) -> DecodingGraph:
    """`expand` turns phones into the acoustic model's states."""
    kind = "grammar" if isinstance(source, Grammar) else "language model"
    vocabulary = source.vocabulary
    spoken, warnings = _pronounce(vocabulary, pronouncer, kind)
    if isinstance(source, Grammar):
        for index in source.initialisms:
            spelt = map(pronouncer.number, pronouncer.by_letters(vocabulary[index]))
            spoken[index] = dict.fromkeys(spelt, 0.0) | dict(spoken.get(index, {}))
        sentences, tags = grammar_graph(source, spoken), source.tags
    else:
        speller, tags = None, ()
        # Where words are single characters, there is nothing to spell.
        has_spellings = (
            sum(len(min(variants)) > 1 for variants in spoken.values()) > len(spoken) / 2
        )
        if pronouncer.spells and has_spellings and (unknown := _unknown_word(source)):
            speller = _speller(unknown, spoken)
            vocabulary += _written_letters(speller, vocabulary, spoken, pronouncer)
        sentences = sentence_graph(source, spoken, pause_probability, speller)
    if not len(sentences.phones):
        raise SenoneError(f"The {kind} allows no sentence that can be said. {' '.join(warnings)}")
    return DecodingGraph(expand(sentences), vocabulary, warnings, tags)


def _pronounce(
    vocabulary: Sequence[str], pronouncer: Pronouncer, kind: str
) -> tuple[dict[int, VariantCosts], list[str]]:
    spoken: dict[int, VariantCosts] = {}
    unspeakable = []
    for index, word in enumerate(vocabulary):
        if variants := pronouncer(word):
            spoken[index] = {
                pronouncer.number(phones): pronouncer.cost(word, phones) for phones in variants
            }
        elif word and not word.startswith("<"):
            unspeakable.append(word)
    if not spoken:
        raise SenoneError(
            f"No word of the {kind} ({some(unspeakable) or 'none'}) can be pronounced. "
            "Give one in the language and script that the model was trained on."
        )
    warnings = []
    if guessed := [word for word in vocabulary if word in pronouncer.guessed]:
        warnings.append(f"Guessed how to say these words of the {kind}: {some(guessed)}")
    if unspeakable:
        warnings.append(f"Cannot say, so will not recognise: {some(unspeakable)}. Spell them out.")
    return spoken, warnings


def _unknown_word(lm: NGram) -> int:
    """Its number, or 0 if the model expects no new words."""
    if not lm.is_open:
        return 0
    return [word.lower() for word in lm.vocabulary].index(UNKNOWN)


def _speller(unknown: int, spoken: dict[int, VariantCosts]) -> Speller:
    """Each known word counts once, since new words resemble rare ones more than common ones."""
    spellings = [[*map(str, placed(phones))] for variants in spoken.values() for phones in variants]
    ngram = estimate(spellings[:: len(spellings) // _MOST_SPELLINGS + 1], _LETTER_ORDER, key=str)
    return Speller(unknown, ngram, [*map(int, ngram.vocabulary[len(MARKERS) :])])


def _written_letters(
    speller: Speller,
    vocabulary: Sequence[str],
    spoken: dict[int, VariantCosts],
    pronouncer: Pronouncer,
) -> tuple[str, ...]:
    """Each as the known words mostly write it in that place, so that a Greek word ends in ς."""
    forms = defaultdict[int, Counter[str]](Counter)
    for index, variants in spoken.items():
        typed, phones = letters(vocabulary[index].lower()), next(iter(variants))
        if len(typed) == len(phones):
            for phone, letter in zip(placed(phones), typed, strict=True):
                if fold(letter) == fold(pronouncer.phones[phone >> PLACE_BITS]):
                    forms[phone][letter] += 1
    written = [
        max(
            forms[phone],
            key=forms[phone].__getitem__,
            default=pronouncer.phones[phone >> PLACE_BITS],
        )
        for phone in speller.phones
    ]
    shouts = sum(map(str.isupper, vocabulary)) > len(vocabulary) / 2
    return tuple(map(str.upper, written) if shouts else written)
