"""The phone graph of all the sentences that a language model allows."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import kaldifst

from senone.graph.labels import BOUNDARY_BITS, PAUSE_START, WORD_START
from senone.graph.phones import EPSILON, FINISH, PhoneArc, PhoneGraph
from senone.hmm import BEGINS_WORD, SILENCE, placed
from senone.lm import BEGIN, END, NGram

Costs = Mapping[tuple[int, ...], float]  # Of each of a word's pronunciations.

_IMPOSSIBLE_COST = 200.0  # ARPA files write a probability of zero as 10^-99.
# Input symbols: 0 is epsilon, positive even ones are phones, and odd ones keep paths apart.
_BACKOFF = 1


def sentence_graph(
    lm: NGram, pronunciations: Mapping[int, Costs], pause_probability: float
) -> PhoneGraph:
    """Words are numbered as in `lm`. Those without a pronunciation are left out."""
    backoff_word = len(lm.vocabulary)
    lexicon = _lexicon_fst(pronunciations, pause_probability, backoff_word)
    grammar = _ngram_fst(lm, pronunciations, backoff_word)
    kaldifst.arcsort(lexicon, "olabel")
    kaldifst.arcsort(grammar, "ilabel")
    fst = kaldifst.StdVectorFst(kaldifst.compose(lexicon, grammar))
    kaldifst.determinize_star(fst)
    kaldifst.minimize_encoded(fst)
    return _read_back(fst)


def _symbol(phone: int) -> int:
    return 2 * (phone + 1)


def _lexicon_fst(
    pronunciations: Mapping[int, Costs], pause_probability: float, backoff_word: int
) -> Any:
    fst = kaldifst.StdVectorFst()

    def add(source: int, symbol: int, word: int, cost: float, target: int) -> None:
        fst.add_arc(source, kaldifst.StdArc(symbol, word, cost, target))

    fst.start = after_word = fst.add_state()
    before_word = fst.add_state()
    fst.set_final(before_word, 0)
    add(after_word, 0, 0, -math.log1p(-pause_probability), before_word)
    add(after_word, _symbol(SILENCE), 0, -math.log(pause_probability), before_word)
    add(before_word, _BACKOFF, backoff_word, 0, before_word)
    spoken = [(word, phones) for word, variants in pronunciations.items() for phones in variants]
    homophones = Counter(phones for _, phones in spoken)
    used = Counter[tuple[int, ...]]()
    for word, phones in spoken:
        symbols = [_symbol(phone) for phone in placed(phones)]
        # Determinisation must know the word by its end, to put its label inside it.
        if homophones[phones] > 1:
            used[phones] += 1
            symbols.append(_BACKOFF + 2 * used[phones])
        source, label, cost = before_word, word, pronunciations[word][phones]
        for position, symbol in enumerate(symbols, 1):
            target = fst.add_state() if position < len(symbols) else after_word
            add(source, symbol, label, cost, target)
            source, label, cost = target, 0, 0
    return fst


def _ngram_fst(lm: NGram, spoken: Mapping[int, Costs], backoff_word: int) -> Any:
    table = {
        gram: costs
        for gram, costs in lm.table().items()
        if all(word in spoken for word in gram[gram[0] == BEGIN : len(gram) - (gram[-1] == END)])
    }
    table.setdefault((END,), (0.0, 0.0))
    fst = kaldifst.StdVectorFst()
    states = {history: fst.add_state() for history in dict.fromkeys(gram[:-1] for gram in table)}

    def settle(history: tuple[int, ...], cost: float) -> tuple[float, int]:
        """Back off at once from a history that no n-gram continues."""
        while history not in states:
            if len(history) < len(lm.orders):
                cost += table.get(history, (0.0, 0.0))[1]
            history = history[1:]
        return cost, states[history]

    _, fst.start = settle((BEGIN,), 0)
    for gram, (cost, _) in table.items():
        if gram[-1] == END:
            fst.set_final(states[gram[:-1]], cost)
        elif gram[-1] != BEGIN and cost < _IMPOSSIBLE_COST:
            arc = kaldifst.StdArc(gram[-1], gram[-1], *settle(gram, cost))
            fst.add_arc(states[gram[:-1]], arc)
    for history, state in states.items():
        if history and (cost := table.get(history, (0.0, 0.0))[1]) < _IMPOSSIBLE_COST:
            fst.add_arc(state, kaldifst.StdArc(backoff_word, 0, *settle(history[1:], cost)))
    return fst


def _read_back(fst: Any) -> PhoneGraph:
    arcs: list[PhoneArc] = []
    for state in range(fst.num_states):
        for arc in kaldifst.ArcIterator(fst, state):
            symbol = arc.ilabel
            phone = symbol // 2 - 1
            boundary = PAUSE_START if phone == SILENCE else WORD_START * (phone & BEGINS_WORD)
            if symbol == 0 or symbol % 2:
                phone, boundary = EPSILON, 0
            label = arc.olabel << BOUNDARY_BITS | boundary
            arcs.append((state, arc.nextstate, phone, label, arc.weight.value))
        if math.isfinite(cost := fst.final(state).value):
            arcs.append((state, state, FINISH, 0, cost))
    return PhoneGraph.from_arcs(fst.start, arcs)
