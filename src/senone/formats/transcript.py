"""What recognition and alignment return."""

from dataclasses import dataclass, field, replace
from typing import Any

from senone.text.words import join_words


@dataclass(frozen=True)
class Word:
    """Times are in seconds. `confidence` is the chance that the word is right."""

    word: str
    start: float
    end: float
    confidence: float

    def later(self, seconds: float) -> Word:
        return replace(self, start=round(self.start + seconds, 6), end=round(self.end + seconds, 6))


@dataclass(frozen=True)
class Transcript:
    """Only a grammar gives an `intent` and `slots`. What it rejects has no intent and no words."""

    text: str
    confidence: float  # The mean of the words', or 0 if there are none.
    words: tuple[Word, ...]
    intent: str | None = None
    slots: dict[str, Any] = field(default_factory=dict, hash=False)

    @staticmethod
    def of(words: list[Word]) -> Transcript:
        confidence = round(sum(word.confidence for word in words) / max(len(words), 1), 3)
        return Transcript(join_words([word.word for word in words]), confidence, tuple(words))

    def fields(self, with_intent: bool = False) -> dict[str, Any]:
        """As a JSON object."""
        meaning = {"intent": self.intent, "slots": self.slots} if with_intent else {}
        words = [vars(word) for word in self.words]
        return {"text": self.text, "confidence": self.confidence, "words": words} | meaning


NOTHING = Transcript("", 0.0, ())
