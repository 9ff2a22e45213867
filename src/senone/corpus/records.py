"""What every corpus reader returns."""

from dataclasses import dataclass

from senone.audio import Clip


@dataclass(frozen=True)
class Utterance:
    name: str  # The audio's path as the user wrote it.
    clip: Clip
    text: str | None = None  # None if untranscribed; empty if nothing is said.
    speaker: str | None = None
