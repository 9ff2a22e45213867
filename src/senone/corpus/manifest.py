"""JSON Lines manifests."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from senone.audio.clips import Clip
from senone.base.files import read_lines
from senone.corpus.paths import AudioFinder
from senone.corpus.records import Command, MachineLabel, Utterance
from senone.errors import SenoneError

T = TypeVar("T")
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e7)]
_Path = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]


class Row(msgspec.Struct):
    """A manifest's line, or a table's. Other tools have their own names for some fields."""

    audio_filepath: _Path | None = None
    text: str | None = None
    file_name: _Path | None = None
    path: _Path | None = None
    transcript: str | None = None
    speaker_id: str | int | None = None
    transcription: str | None = None
    sentence: str | None = None
    speaker: str | int | None = None
    offset: _Seconds | None = None
    duration: _Seconds | None = None
    intent: str | int | msgspec.UnsetType | None = msgspec.UNSET
    slots: dict[str, Any] | None = None
    machine: str | bool | None = None
    confidence: Any = None
    words: Any = None

    def __post_init__(self) -> None:
        self.audio_filepath = self.audio_filepath or self.file_name or self.path
        self.speaker = self.speaker_id if self.speaker is None else self.speaker
        if self.audio_filepath is None:
            raise ValueError("It has no audio_filepath")
        texts = (self.text, self.transcription, self.transcript, self.sentence)
        self.text = next((text for text in texts if text is not None), None)


def read_manifest(path: Path, encoding: str | None, by_machine: bool) -> list[Utterance]:
    lines = [line.strip() for line in read_lines(path, encoding)]
    if next(filter(None, lines), "").startswith("["):  # The same rows, saved as one JSON array.
        rows = _decode("\n".join(lines), list[Row], str(path))
    else:
        rows = [_decode(line, Row, f"{path}, line {n}") for n, line in enumerate(lines, 1) if line]
    return utterances_of(rows, path, by_machine)


def utterances_of(rows: list[Row], source: Path, by_machine: bool) -> list[Utterance]:
    uses = Counter(row.audio_filepath for row in rows)
    find = AudioFinder(source.parent)
    utterances = []
    for row in rows:
        name = row.audio_filepath or ""
        # Otherwise a duration only describes the file, and is often rounded.
        duration = row.duration if uses[name] > 1 or row.offset is not None else None
        speaker = "" if row.speaker is None else str(row.speaker).strip()
        unset = row.intent is msgspec.UNSET
        utterances.append(
            Utterance(
                name,
                Clip(find(name), row.offset or 0, duration),
                row.text,
                speaker or None,
                None
                if unset
                else Command(
                    None if row.intent in (None, "") else str(row.intent), row.slots or {}
                ),
                _label(row, source) if row.machine or by_machine else None,
            )
        )
    return utterances


_Chance = Annotated[float, msgspec.Meta(ge=0, le=1.001)]


class _Word(msgspec.Struct):
    """With the names that Whisper, Vosk and WhisperX give a confidence."""

    word: str
    confidence: _Chance | None = None
    probability: _Chance | None = None
    conf: _Chance | None = None
    score: _Chance | None = None


def _label(row: Row, source: Path) -> MachineLabel:
    try:
        confidence = msgspec.convert(row.confidence, _Chance | None, strict=False)
        words = msgspec.convert(row.words or [], list[_Word], strict=False)
    except msgspec.ValidationError as error:
        raise SenoneError(
            f"{source}, the row for {row.audio_filepath}: {error}. A confidence is from 0 to 1, "
            'and words are as in [{"word": "hello", "confidence": 0.9}].'
        ) from None
    scored = [
        (
            own.word,
            [c for c in (own.confidence, own.probability, own.conf, own.score) if c is not None],
        )
        for own in words
    ]
    return MachineLabel(confidence, tuple((word, own[0]) for word, own in scored if own))


def _decode(text: str, kind: type[T], place: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise SenoneError(
            f"{place}: {error}. Each line must be one object, such as "
            '{"audio_filepath": "a.wav", "text": "hello"}.'
        ) from None
