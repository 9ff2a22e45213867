"""JSON Lines manifests."""

from collections import Counter
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from senone.audio import Clip
from senone.corpus.records import Utterance
from senone.errors import SenoneError
from senone.files import read_lines

T = TypeVar("T")
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e7)]


class _Row(msgspec.Struct):
    audio_filepath: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]
    text: str | None = None
    speaker: str | int | None = None
    offset: _Seconds | None = None
    duration: _Seconds | None = None


def read_manifest(path: Path, encoding: str | None) -> list[Utterance]:
    lines = [line.strip() for line in read_lines(path, encoding)]
    if next(filter(None, lines), "").startswith("["):  # The same rows, saved as one JSON array.
        rows = _decode("\n".join(lines), list[_Row], str(path))
    else:
        rows = [_decode(line, _Row, f"{path}, line {n}") for n, line in enumerate(lines, 1) if line]
    uses = Counter(row.audio_filepath for row in rows)
    return [_utterance(row, path.parent, uses[row.audio_filepath] > 1) for row in rows]


def _decode(text: str, kind: type[T], place: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise SenoneError(
            f"{place}: {error}. Each line must be one object, such as "
            '{"audio_filepath": "a.wav", "text": "hello"}.'
        ) from None


def _utterance(row: _Row, folder: Path, shares_file: bool) -> Utterance:
    # Otherwise a duration only describes the file, and is often rounded.
    duration = row.duration if shares_file or row.offset is not None else None
    clip = Clip(folder / row.audio_filepath.replace("\\", "/"), row.offset or 0, duration)
    speaker = "" if row.speaker is None else str(row.speaker).strip()
    return Utterance(row.audio_filepath, clip, row.text, speaker or None)
