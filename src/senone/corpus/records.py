"""What every corpus reader takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from senone.audio.clips import Clip
from senone.formats.textgrid import Tier


@dataclass(frozen=True)
class Reading:
    """How a corpus is to be read."""

    encoding: str | None = None  # Of text files that are not Unicode.
    transcripts: bool = True  # If not, a folder is only its audio files.
    by_machine: bool = False  # Mark every transcript as a recogniser's.
    tiers: Sequence[str] = ()  # Patterns for the names of the tiers that hold the speech.
    split: str | None = "train"  # Which to take from a corpus that has several. None takes all.


class Command(NamedTuple):
    intent: str | None  # None for speech that a grammar should reject.
    slots: dict[str, Any]


class MachineLabel(NamedTuple):
    """How sure the recogniser that wrote a transcript was, if it said."""

    confidence: float | None = None
    words: tuple[tuple[str, float], ...] = ()

    def reaches(self, confidence: float) -> bool:
        """A label that comes with no confidence passes, to be judged by how it aligns."""
        if self.confidence is not None:
            return self.confidence >= confidence
        return sum(chance for _, chance in self.words) >= confidence * len(self.words)


@dataclass(frozen=True, slots=True)
class Utterance:
    name: str  # The audio's path as the user wrote it.
    clip: Clip
    text: str | None = None  # None if untranscribed; empty if nothing is said.
    speaker: str | None = None
    command: Command | None = None
    machine: MachineLabel | None = None
    tiers: tuple[Tier, ...] = field(default=(), compare=False, repr=False)  # The user's own.
    tier: str | None = field(default=None, compare=False)  # The one that it came from.
    source: Path | None = field(default=None, compare=False)  # The list or transcript that has it.
    split: str | None = field(default=None, compare=False)
    fault: str | None = None  # Why its transcript cannot be read.
    recording: tuple[str, str] | None = None  # Its file's id and channel, if the corpus has them.

    def fields(self) -> dict[str, Any]:
        """What names it in a JSON object."""
        part = {"offset": self.clip.offset, "duration": self.clip.duration}
        is_whole = not self.clip.offset and self.clip.duration is None
        channel = {} if self.clip.channel is None else {"channel": self.clip.channel}
        return {"audio_filepath": self.name} | ({} if is_whole else part) | channel

    @property
    def place(self) -> str:
        """For messages."""
        return f"{self.name} at {self.clip.offset:g} s" if self.clip.offset else self.name
