"""Finds pronunciations: in the lexicon, else by guessing; as letters if there is no lexicon."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice, product

import regex

from senone.lexicon.g2p import LetterToSound, base_letter
from senone.lexicon.lexicon import MAX_WORD_LENGTH, Lexicon, Pronunciation
from senone.text.folding import fold, fold_case
from senone.text.reader import Token, letter_names
from senone.text.words import letters

_MOST_VARIANTS = 4
_SPEAKABLE = regex.compile(r"[^\p{N}<\[]*\p{L}.*")  # Not 42, 3rd, a symbol or a <tag>.


class Pronouncer:
    """`phones`, if given, are all that a trained model knows."""

    def __init__(
        self, lexicon: Lexicon, phones: Sequence[str] | None = None, language: str | None = None
    ) -> None:
        self._language = language
        self.phones = tuple(phones or ())
        self._phones = None if phones is None else {phone: n for n, phone in enumerate(phones)}
        self._lexicon = lexicon
        self.guessed: dict[str, Pronunciation] = {}

    def __call__(self, word: str) -> list[Pronunciation]:
        """Empty if the word cannot be spoken."""
        key = self._key(word)
        if key.startswith("<") and key.endswith(">"):
            return []
        if listed := self._listed(key):
            return listed
        if len(key) > MAX_WORD_LENGTH or not _SPEAKABLE.fullmatch(key):
            return []
        if self.spells:
            found = self._spell(word)
        elif not (found := self.guessed.get(word, ())) and (found := self._guesser.guess(key)):
            self.guessed[word] = found
        return [found] if found else []

    @property
    def spells(self) -> bool:
        """Whether the phones are letters."""
        return not self._lexicon.text

    def sayable(self, token: Token) -> Token:
        """With only the readings that can be said, of which there may be none."""
        readings = [words for words in token.readings if all(map(self, words))]
        return (
            token if len(readings) == len(token.readings) else token._replace(readings=(*readings,))
        )

    def by_letters(self, initialism: str) -> list[Pronunciation]:
        """A lexicon may list a letter's name with a stop, to tell "a." from the word "a"."""
        names = (
            self._listed(fold(f"{name}.")) or self(name)
            for name in letter_names(
                initialism if initialism[:-1].isupper() else initialism.upper()
            )
        )
        return [sum(parts, ()) for parts in islice(product(*names), _MOST_VARIANTS)]

    def missing_letters(self, word: str) -> list[str]:
        """Those that make it unspeakable."""
        return [c for c in dict.fromkeys(letters(fold(word))) if c.isalpha() and not self._has(c)]

    def _has(self, letter: str) -> bool:
        return bool(self._spell(letter)) if self.spells else self._guesser.knows(letter)

    def number(self, pronunciation: Pronunciation) -> tuple[int, ...]:
        assert self._phones is not None
        return tuple(self._phones[phone] for phone in pronunciation)

    def cost(self, word: str, pronunciation: Pronunciation) -> float:
        """In nats: how much rarer this is than the word's commonest pronunciation."""
        return self._lexicon.costs(self._key(word)).get(pronunciation, 0.0)

    def _listed(self, key: str) -> list[Pronunciation]:
        variants = self._lexicon.entries.get(key, [])
        return [v for v in variants if self._phones is None or self._phones.keys() >= set(v)]

    def _key(self, word: str) -> str:
        """Where no language says what a capital I is, the lexicon does."""
        key, entries = fold(word, self._language), self._lexicon.entries
        if "I" in word and key not in entries and (dotless := fold(word, "tr")) in entries:
            return dotless
        return key

    def _spell(self, word: str) -> Pronunciation:
        if self._phones is None:
            return letters(fold(word, self._language))
        units = self._unit_of
        typed = letters(fold_case(word, self._language))
        nearest = [units.get(c) or units.get(fold(c)) or units.get(base_letter(c)) for c in typed]
        if any(c.isalnum() and not unit for c, unit in zip(typed, nearest, strict=True)):
            return ()
        return tuple(filter(None, nearest))

    @cached_property
    def _unit_of(self) -> dict[str, str]:
        """A letter's own unit, or else that of another form of it."""
        return {fold(unit): unit for unit in self.phones} | {unit: unit for unit in self.phones}

    @cached_property
    def _guesser(self) -> LetterToSound:
        return LetterToSound(self._lexicon, self._phones)
