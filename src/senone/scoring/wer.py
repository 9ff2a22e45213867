"""Word and character error rates, and how many intents are right."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from senone.text.folding import fold
from senone.text.words import join_words, split_words

_NOTHING = ""
_FEW_ERRORS = 64  # The band that is searched first, and doubled as needed.


class Confusion(NamedTuple):
    said: str  # Empty for an insertion.
    heard: str  # Empty for a deletion.
    times: int


class IntentScore(NamedTuple):
    """Counts of utterances. One that should be rejected is right if it is."""

    utterances: int
    accepted: int  # The intent and every labelled slot are right.
    exact: int  # And there is no other slot.
    rejected: int  # Of those that have an intent.
    false_accepts: int  # Of those that have none.


@dataclass(frozen=True)
class Score:
    utterances: int
    words: int
    substitutions: int
    deletions: int
    insertions: int
    characters: int
    character_errors: int
    confusions: tuple[Confusion, ...]  # Commonest first.
    intents: IntentScore | None = None

    @property
    def word_errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        """In percent."""
        return 100 * self.word_errors / max(self.words, 1)

    @property
    def cer(self) -> float:
        """In percent. The space between two words counts as a character."""
        return 100 * self.character_errors / max(self.characters, 1)


def score(
    pairs: Iterable[tuple[str, str]], known: Container[str] = (), language: str | None = None
) -> Score:
    """Compare (reference, hypothesis) texts, without regard to case or punctuation.

    `known` is as for `split_words`. Scripts without spaces are scored by character.
    """
    spellings = {_NOTHING: _NOTHING}
    mistakes = Counter[tuple[str, str]]()
    utterances = words = characters = character_errors = 0
    for texts in pairs:
        said, heard = (_folded_words(text, known, language, spellings) for text in texts)
        mistakes.update(
            (
                _NOTHING if kind == "insert" else said[at],
                _NOTHING if kind == "delete" else heard[to],
            )
            for kind, at, to in _edits(said, heard)
        )
        said_letters, heard_letters = join_words(said), join_words(heard)
        character_errors += Levenshtein.distance(
            said_letters, heard_letters, score_hint=_FEW_ERRORS
        )
        utterances += 1
        words += len(said)
        characters += len(said_letters)
    return Score(
        utterances,
        words,
        substitutions=sum(times for pair, times in mistakes.items() if all(pair)),
        deletions=sum(times for (_, heard), times in mistakes.items() if not heard),
        insertions=sum(times for (said, _), times in mistakes.items() if not said),
        characters=characters,
        character_errors=character_errors,
        confusions=tuple(
            Confusion(spellings[said], spellings[heard], times)
            for (said, heard), times in mistakes.most_common()
        ),
    )


def right_words(said: list[str], heard: list[str]) -> list[bool]:
    """Whether each word that was heard was said there."""
    edits = _edits([*map(fold, said)], [*map(fold, heard)])
    wrong = {to for kind, _, to in edits if kind != "delete"}
    return [index not in wrong for index in range(len(heard))]


_Command = tuple[str | None, Mapping[str, Any]]


def score_intents(pairs: Iterable[tuple[_Command, _Command]]) -> IntentScore:
    """Compare (reference, hypothesis) intents with their slots."""
    counts = [0] * len(IntentScore._fields)
    for (intent, slots), (heard, heard_slots) in pairs:
        wanted, found = (
            {name: _comparable(value) for name, value in values.items()}.items()
            for values in (slots, heard_slots)
        )
        outcome = IntentScore(
            1,
            intent == heard and wanted <= found,
            intent == heard and wanted == found,
            intent is not None and heard is None,
            intent is None and heard is not None,
        )
        counts = [count + more for count, more in zip(counts, outcome, strict=True)]
    return IntentScore(*counts)


def _comparable(value: object) -> str:
    """A label of "5" or 5.0 matches the number 5."""
    return fold(" ".join(str(value).split())).removesuffix(".0")


def _edits(said: list[str], heard: list[str]) -> list[tuple[str, int, int]]:
    edits = Levenshtein.editops(said, heard, score_hint=_FEW_ERRORS)
    return [(edit.tag, edit.src_pos, edit.dest_pos) for edit in edits]


def _folded_words(
    text: str, known: Container[str], language: str | None, spellings: dict[str, str]
) -> list[str]:
    words = split_words(text, known, by_character=True)
    folded = [fold(word, language) for word in words]
    for key, word in zip(folded, words, strict=True):
        spellings.setdefault(key, word)
    return folded
