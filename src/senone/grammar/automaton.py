"""Turns a parsed grammar into a deterministic automaton over whole words and tags."""

import graphlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from senone.grammar.nodes import AnyOrder, Choice, GrammarError, Node, Repeat, Rule, Series, Tag
from senone.text.folding import fold
from senone.text.reader import Token, bound
from senone.text.words import is_unspaced

MAX_PIECES = 1_000_000
_LONGEST_WORD = 200
_START, _END = 0, 1
_NOTHING = Token("", ((),))

Symbol = str | Tag
_Arcs = defaultdict[int, list[tuple[Symbol, int]]]  # The symbol "" is passed without a step.


@dataclass(frozen=True)
class Grammar:
    """Starts in state 0. An arc is (source, symbol, target); symbols number words, then tags."""

    vocabulary: tuple[str, ...]  # Word 0 is empty, since a label of 0 is no label.
    tags: tuple[Tag, ...]  # In the order of the file.
    arcs: tuple[tuple[int, int, int], ...]
    finals: tuple[int, ...]
    initialisms: tuple[int, ...] = ()  # The words that may also be said as their letters.


def build(root: Node, read: Callable[[str], list[Token]]) -> Grammar:
    """`read` gives the tokens of text that has no spaces."""
    _size(root, {}, "the grammar")
    pieces = _Pieces(root)
    initialisms: set[str] = set()

    @cache
    def tokens_of(text: str) -> list[Token]:
        """An initialism stays one word, so that results spell it as the grammar does."""
        tokens = read(text)
        initialisms.update(token.written for token in tokens if token.is_initialism)
        return [token.without_letters() for token in tokens]

    arcs, finals = _determinize(_whole_words(pieces.arcs, tokens_of))
    silent = defaultdict(list)
    for source, symbol, target in arcs:
        if isinstance(symbol, Tag):
            silent[source].append(target)
    try:
        graphlib.TopologicalSorter(silent).prepare()
    except graphlib.CycleError:
        raise GrammarError(
            "it repeats a tag with no word. Make the repeated part say one"
        ) from None
    used = dict.fromkeys(symbol for _, symbol, _ in arcs)
    words = ("", *(symbol for symbol in used if isinstance(symbol, str)))
    tags = tuple(tag for tag in pieces.tags if tag in used)
    numbers = {symbol: number for number, symbol in enumerate((*words, *tags))}
    spelt = {fold(word) for word in initialisms}
    return Grammar(
        vocabulary=words,
        tags=tags,
        arcs=tuple((source, numbers[symbol], target) for source, symbol, target in arcs),
        finals=finals,
        initialisms=tuple(number for number, word in enumerate(words) if fold(word) in spelt),
    )


def _too_large(name: str) -> GrammarError:
    return GrammarError(
        f"{name} is too large: written out, it has over {MAX_PIECES:,} pieces. "
        "Shorten its lists, ranges or permutations"
    )


def _size(node: Node, known: dict[int, int], name: str) -> int:
    """Refuses before any work is done."""
    if isinstance(node, str | Tag):
        return 1
    if id(node) not in known:
        known[id(node)] = 1  # What a rule's reference to itself costs.
        if isinstance(node, Rule):
            size = _size(node.body, known, name := node.name)
        elif isinstance(node, Repeat):
            size = _size(node.item, known, name)
        else:
            size = sum(_size(item, known, name) for item in node.items)
            size <<= min(len(node.items), 32) - 1 if isinstance(node, AnyOrder) else 0
        if size > MAX_PIECES:
            raise _too_large(name)
        known[id(node)] = size + 1
    return known[id(node)]


class _Pieces:
    """An automaton whose arcs carry pieces of text, from _START to _END."""

    def __init__(self, root: Node) -> None:
        self.arcs: _Arcs = defaultdict(list)
        self.tags: dict[Tag, None] = {}
        self._states = itertools.count(_END + 1)
        self._open: dict[Rule, tuple[int, int]] = {}
        self._add(Series([root, " "]), _START, _END)

    def _add(self, node: Node, source: int, target: int) -> None:
        if isinstance(node, str | Tag):
            self.arcs[source].append((node, target))
            if isinstance(node, Tag):
                self.tags[node] = None
        elif isinstance(node, Choice):
            for item in node.items:
                self._add(item, source, target)
        elif isinstance(node, Series):
            items = node.items or [""]
            inner = [next(self._states) for _ in items[1:]]
            for item, before, after in zip(items, [source, *inner], [*inner, target], strict=True):
                self._add(item, before, after)
        elif isinstance(node, AnyOrder):  # A state for each set of items already said.
            inner = [next(self._states) for _ in range((1 << len(node.items)) - 2)]
            states = [source, *inner, target]
            for said, (index, item) in itertools.product(range(len(states)), enumerate(node.items)):
                if not said >> index & 1:
                    self._add(item, states[said], states[said | 1 << index])
        elif isinstance(node, Repeat):
            before, after = next(self._states), next(self._states)
            self._add(node.item, before, after)
            self._add("", source, before)
            self.arcs[after] += ("", before), ("", target)
        else:
            self._add_rule(node, source, target)

    def _add_rule(self, rule: Rule, source: int, target: int) -> None:
        if rule in self._open:
            entry, end = self._open[rule]
            if end != target:
                raise GrammarError(
                    f"{rule.name} has left recursion, or is nested in itself. A rule may refer to "
                    "itself only as its last item"
                )
        else:
            self._open[rule] = (entry := next(self._states)), target
            self._add(rule.body, entry, target)
            del self._open[rule]
        self._add("", source, entry)


def _whole_words(pieces: _Arcs, read: Callable[[str], list[Token]]) -> _Arcs:
    """A state becomes one for each unfinished word that reaches it, with the tags inside that."""
    Place = tuple[int, str, tuple[Tag, ...]]
    numbers: dict[Place, int] = {(_START, "", ()): _START, (_END, "", ()): _END}
    waiting = list(numbers)
    states = itertools.count(len(numbers))
    spellings: dict[str, str] = {}
    arcs: _Arcs = defaultdict(list)

    def connect(start: int, symbol: Token | Tag, end: int) -> None:
        if isinstance(symbol, Tag):
            arcs[start].append((symbol, end))
            return
        for reading in symbol.readings:
            *words, last = [spellings.setdefault(fold(word), word) for word in reading] or [""]
            source = start
            for word in words:
                arcs[source].append((word, source := next(states)))
            arcs[source].append((last, end))

    while waiting:
        state, begun, held = place = waiting.pop()
        for piece, target in pieces[state]:
            symbols: list[Token | Tag] = []
            rest, tags = begun, (*held, piece) if isinstance(piece, Tag) else held
            if isinstance(piece, str):
                # A script with no spaces would otherwise make each sentence one long word.
                *finished, rest = bound(begun + piece + " " * is_unspaced(piece[-1:])).split(" ")
                for text in finished:
                    symbols += read(text)
                    symbols += tags
                    tags = ()
            if len(rest) > _LONGEST_WORD or len(tags) > _LONGEST_WORD:
                raise GrammarError(f"the word {rest[:30]}... never ends. Put a space in its rule")
            if not rest:
                symbols, tags = [*symbols, *tags], ()
            if (reached := (target, rest, tags)) not in numbers:
                numbers[reached] = next(states)
                waiting.append(reached)
            source = numbers[place]
            for symbol in symbols[:-1]:
                connect(source, symbol, source := next(states))
            connect(source, symbols[-1] if symbols else _NOTHING, numbers[reached])
        if len(numbers) > MAX_PIECES:
            raise _too_large("the grammar")
    return arcs


def _determinize(arcs: _Arcs) -> tuple[list[tuple[int, Symbol, int]], tuple[int, ...]]:
    work = 0

    def close(states: Iterable[int]) -> frozenset[int]:
        nonlocal work
        waiting = list(found := set(states))
        while waiting:
            fresh = {target for symbol, target in arcs[waiting.pop()] if symbol == ""} - found
            found |= fresh
            waiting += fresh
        if (work := work + len(found)) > 4 * MAX_PIECES:
            raise _too_large("the grammar")
        return frozenset(found)

    sets = [close([_START])]
    numbers = {sets[0]: 0}
    result: list[tuple[int, Symbol, int]] = []
    for number, members in enumerate(sets):  # The list grows meanwhile.
        onward = defaultdict(list)
        for symbol, target in (arc for member in sorted(members) for arc in arcs[member]):
            if symbol != "":
                onward[symbol].append(target)
        for symbol, targets in onward.items():
            if (reached := close(targets)) not in numbers:
                numbers[reached] = len(sets)
                sets.append(reached)
            result.append((number, symbol, numbers[reached]))
    return result, tuple(number for number, members in enumerate(sets) if _END in members)
