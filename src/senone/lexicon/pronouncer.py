"""Finds pronunciations: in the lexicon, else by guessing; as letters if there is no lexicon."""

from collections.abc import Sequence
from functools import cached_property

import regex

from senone.lexicon.g2p import LetterToSound, base_letter
from senone.lexicon.lexicon import MAX_WORD_LENGTH, Lexicon, Pronunciation
from senone.text.words import fold, letters

_SPEAKABLE = regex.compile(r"[^\p{N}<\[]*\p{L}.*")  # Not 42, 3rd, a symbol or a <tag>.


class Pronouncer:
    """`phones`, if given, are all that a trained model knows."""

    def __init__(self, lexicon: Lexicon, phones: Sequence[str] | None = None) -> None:
        self.phones = tuple(phones or ())
        self._phones = None if phones is None else {phone: n for n, phone in enumerate(phones)}
        self._lexicon = lexicon
        self.guessed: dict[str, Pronunciation] = {}

    def __call__(self, word: str) -> list[Pronunciation]:
        """Empty if the word cannot be spoken."""
        key = fold(word)
        if key.startswith("<") and key.endswith(">"):
            return []
        if listed := self._listed(key):
            return listed
        if len(key) > MAX_WORD_LENGTH or not _SPEAKABLE.fullmatch(key):
            return []
        if self.spells:
            found = self._spell(key)
        elif not (found := self.guessed.get(word, ())) and (found := self._guesser.guess(key)):
            self.guessed[word] = found
        return [found] if found else []

    @property
    def spells(self) -> bool:
        """Whether the phones are letters."""
        return not self._lexicon.text

    def number(self, pronunciation: Pronunciation) -> tuple[int, ...]:
        assert self._phones is not None
        return tuple(self._phones[phone] for phone in pronunciation)

    def cost(self, word: str, pronunciation: Pronunciation) -> float:
        """In nats: how much rarer this is than the word's commonest pronunciation."""
        return self._lexicon.costs(fold(word)).get(pronunciation, 0.0)

    def _listed(self, key: str) -> list[Pronunciation]:
        variants = self._lexicon.entries.get(key, [])
        return [v for v in variants if self._phones is None or self._phones.keys() >= set(v)]

    def _spell(self, key: str) -> Pronunciation:
        if self._phones is None:
            return letters(key)
        nearest = [c if c in self._phones else base_letter(c) for c in letters(key)]
        if any(c.isalnum() and c not in self._phones for c in nearest):
            return ()
        return tuple(c for c in nearest if c in self._phones)

    @cached_property
    def _guesser(self) -> LetterToSound:
        return LetterToSound(self._lexicon, self._phones)
