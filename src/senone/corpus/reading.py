"""How a corpus is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    encoding: str | None = None  # Of text files that are not Unicode.
    transcripts: bool = True  # If not, a folder is only its audio files.
    by_machine: bool = False  # Mark every transcript as a recogniser's.
    tiers: Sequence[str] = ()  # Patterns for the names of the tiers that hold the speech.
    split: str = "train"  # Which to take from a folder that lists several.
