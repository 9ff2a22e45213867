"""JSON Lines manifests."""

from pathlib import Path
from typing import Annotated

import msgspec

from senone.audio import Clip
from senone.corpus.records import Utterance
from senone.errors import SenoneError
from senone.files import read_lines

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e7)]


class _Row(msgspec.Struct):
    audio_filepath: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]
    text: str | None = None
    speaker: str | int | None = None
    offset: _Seconds | None = None
    duration: _Seconds | None = None


def read_manifest(path: Path, encoding: str | None) -> list[Utterance]:
    decoder = msgspec.json.Decoder(_Row, strict=False)
    utterances = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            row = decoder.decode(line.strip())
        except (msgspec.DecodeError, RecursionError) as error:
            raise SenoneError(
                f"{path}, line {number}: {error}. Each line must be one object, such as "
                '{"audio_filepath": "a.wav", "text": "hello"}.'
            ) from None
        # Without an offset, a duration only describes the file, and is often rounded.
        duration = None if row.offset is None else row.duration
        clip = Clip(path.parent / row.audio_filepath.replace("\\", "/"), row.offset or 0, duration)
        speaker = "" if row.speaker is None else str(row.speaker).strip()
        utterances.append(Utterance(row.audio_filepath, clip, row.text, speaker or None))
    return utterances
