"""The phone graph of all the sentences that a language model or a grammar allows."""

import math
from array import array
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

import kaldifst
import numpy as np

from senone.grammar import Grammar, Meaning
from senone.graph.labels import BOUNDARY_BITS, PAUSE_START, WORD_START
from senone.graph.phones import EPSILON, FINISH, PhoneGraph
from senone.hmm.phones import BEGINS_WORD, ENDS_WORD, SILENCE, placed
from senone.lm import BEGIN, END, MARKERS, NGram

VariantCosts = Mapping[tuple[int, ...], float]  # Of each of a word's pronunciations.

_IMPOSSIBLE_COST = 200.0  # ARPA files write a probability of zero as 10^-99.
_FINAL_SYMBOL = -1
_TIE_COST, _MOST_TIE_COST = 0.05, 0.5


class Speller(NamedTuple):
    """Spells out the words that a language model lacks, in place of its word `unknown`."""

    unknown: int
    letters: NGram  # Its letters are labelled in order, after the last word.
    phones: list[int]  # Of each letter, placed.


def sentence_graph(
    lm: NGram,
    pronunciations: Mapping[int, VariantCosts],
    pause_probability: float,
    speller: Speller | None,
) -> PhoneGraph:
    """Words are numbered as in `lm`. Those without a pronunciation are left out."""
    first_letter = len(lm.vocabulary)
    backoff = first_letter + (len(speller.phones) if speller else 0)
    lexicon = _Lexicon(pronunciations, pause_probability, [backoff])
    words = kaldifst.StdVectorFst()
    words.start, no_history = _add_ngram(words, lm, pronunciations, backoff)
    if speller:
        lexicon.add_letters(speller.phones, first_letter, backoff)
        letters = range(len(MARKERS), len(speller.letters.vocabulary))
        ends = {n for n, phone in zip(letters, speller.phones, strict=True) if phone & ENDS_WORD}
        shift = first_letter - len(MARKERS)
        start, _ = _add_ngram(words, speller.letters, letters, backoff, shift, ends, no_history)
        cost = lm.orders[0].costs[lm.orders[0].words[:, 0] == speller.unknown][0]
        words.add_arc(no_history, kaldifst.StdArc(backoff, 0, cost, start))
    return _compose(lexicon.fst, words)


def grammar_graph(grammar: Grammar, pronunciations: Mapping[int, VariantCosts]) -> PhoneGraph:
    """Sentences are equally likely, but one that has two intents gets the earlier."""
    first_tag = len(grammar.vocabulary)
    intents = [n for n, tag in enumerate(grammar.tags, first_tag) if tag.meaning == Meaning.INTENT]
    step = min(_TIE_COST, _MOST_TIE_COST / len(intents))
    costs = {symbol: rank * step for rank, symbol in enumerate(intents)}
    words = kaldifst.StdVectorFst()
    for _ in range(1 + max(target for _, _, target in grammar.arcs)):
        words.add_state()
    words.start = 0
    for source, symbol, target in grammar.arcs:
        words.add_arc(source, kaldifst.StdArc(symbol, symbol, costs.get(symbol, 0), target))
    for state in grammar.finals:
        words.set_final(state, 0)
    kaldifst.minimize_encoded(words)
    tags = range(first_tag, first_tag + len(grammar.tags))
    return _compose(_Lexicon(pronunciations, 0.5, tags).fst, words)


def _compose(lexicon: Any, words: Any) -> PhoneGraph:
    kaldifst.arcsort(lexicon, "olabel")
    kaldifst.arcsort(words, "ilabel")
    fst = kaldifst.StdVectorFst(kaldifst.compose(lexicon, words))
    if fst.num_states:
        kaldifst.determinize_star(fst)
        kaldifst.minimize_encoded(fst)
    return _read_back(fst)


class _Lexicon:
    """Phones to words. Even input symbols are phones, and odd ones only keep paths apart."""

    def __init__(
        self,
        pronunciations: Mapping[int, VariantCosts],
        pause_probability: float,
        silent: Iterable[int],
    ) -> None:
        self.fst = fst = kaldifst.StdVectorFst()
        fst.start = self._after = after = fst.add_state()
        self._before = before = fst.add_state()
        fst.set_final(before, 0)
        self._add(after, 0, 0, -math.log1p(-pause_probability), before)
        self._add(after, _symbol(SILENCE), 0, -math.log(pause_probability), before)
        for word in silent:
            self._add(before, 2 * word + 1, word, 0, before)
        spoken = [
            (word, phones) for word, variants in pronunciations.items() for phones in variants
        ]
        homophones = Counter(phones for _, phones in spoken)
        used = Counter[tuple[int, ...]]()
        for word, phones in spoken:
            symbols = [_symbol(phone) for phone in placed(phones)]
            # Determinisation must know the word by its end, to put its label inside it.
            if homophones[phones] > 1:
                used[phones] += 1
                symbols.append(2 * used[phones] + 1)
            source, label, cost = before, word, pronunciations[word][phones]
            for position, symbol in enumerate(symbols, 1):
                target = fst.add_state() if position < len(symbols) else after
                self._add(source, symbol, label, cost, target)
                source, label, cost = target, 0, 0

    def add_letters(self, phones: list[int], first: int, backoff: int) -> None:
        inside = self.fst.add_state()
        self._add(inside, 1, backoff, 0, inside)
        for letter, phone in enumerate(phones, first):
            source = self._before if phone & BEGINS_WORD else inside
            self._add(
                source, _symbol(phone), letter, 0, self._after if phone & ENDS_WORD else inside
            )

    def _add(self, source: int, symbol: int, word: int, cost: float, target: int) -> None:
        self.fst.add_arc(source, kaldifst.StdArc(symbol, word, cost, target))


def _symbol(phone: int) -> int:
    return 2 * (phone + 1)


def _add_ngram(
    fst: Any,
    lm: NGram,
    spoken: Container[int],
    backoff: int,
    shift: int = 0,
    exits: Container[int] = (),
    exit_state: int | None = None,
) -> tuple[int, int]:
    """Returns the first state and the one with no history. Labels are words plus `shift`.

    With an `exit_state`, the words in `exits` lead to it, and no state is final.
    """
    table = {
        gram: costs
        for gram, costs in lm.table().items()
        if all(word in spoken for word in gram[gram[0] == BEGIN : len(gram) - (gram[-1] == END)])
    }
    table.setdefault((END,), (0.0, 0.0))
    states = {history: fst.add_state() for history in dict.fromkeys(gram[:-1] for gram in table)}

    def settle(history: tuple[int, ...], cost: float) -> tuple[float, int]:
        """Back off at once from a history that no n-gram continues."""
        while history not in states:
            if len(history) < len(lm.orders):
                cost += table.get(history, (0.0, 0.0))[1]
            history = history[1:]
        return cost, states[history]

    for gram, (cost, _) in table.items():
        if (word := gram[-1]) == END:
            if exit_state is None:
                fst.set_final(states[gram[:-1]], cost)
        elif word != BEGIN and cost < _IMPOSSIBLE_COST:
            onward = (cost, exit_state) if word in exits else settle(gram, cost)
            fst.add_arc(states[gram[:-1]], kaldifst.StdArc(word + shift, word + shift, *onward))
    for history, state in states.items():
        if history and (cost := table.get(history, (0.0, 0.0))[1]) < _IMPOSSIBLE_COST:
            fst.add_arc(state, kaldifst.StdArc(backoff, 0, *settle(history[1:], cost)))
    return settle((BEGIN,), 0)[1], states[()]


def _read_back(fst: Any) -> PhoneGraph:
    rows = array("d")
    for state in range(fst.num_states):
        for arc in kaldifst.ArcIterator(fst, state):
            rows.extend((state, arc.nextstate, arc.ilabel, arc.olabel, arc.weight.value))
        if math.isfinite(cost := fst.final(state).value):
            rows.extend((state, state, _FINAL_SYMBOL, 0, cost))
    table = np.frombuffer(rows).reshape(-1, 5)
    sources, targets, symbols, words = table[:, :4].T.astype(np.int32, order="C")
    phones = np.where((symbols == 0) | (symbols % 2 == 1), EPSILON, symbols // 2 - 1)
    boundaries = np.where(phones == SILENCE, PAUSE_START, WORD_START * (phones & BEGINS_WORD))
    labels = words << BOUNDARY_BITS | boundaries * (phones >= 0)
    phones[symbols == _FINAL_SYMBOL] = FINISH
    return PhoneGraph(fst.start, sources, targets, phones, labels, table[:, 4].astype(np.float32))
