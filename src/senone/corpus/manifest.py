"""JSON Lines manifests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from senone.base.files import read_lines
from senone.corpus.records import Reading, Utterance
from senone.corpus.rows import list_lines, utterances_of
from senone.errors import SenoneError

_NESTS = ("audio", "clip", "segment", "span", "interval", "time", "times", "timestamp", "timing")


def read_manifest(path: Path, reading: Reading) -> list[Utterance]:
    def rows() -> Iterator[tuple[int, dict[str, Any]]]:
        lines = enumerate(map(str.strip, list_lines(path, reading.encoding)), 1)
        for index, (number, line) in enumerate(pair for pair in lines if pair[1]):
            if not index and line.startswith("["):  # The same rows, saved as one JSON array.
                text = "\n".join(read_lines(path, reading.encoding))
                yield from enumerate(map(_flat, _decode(text, list[dict[str, Any]], str(path))), 1)
                return
            yield number, _flat(_decode(line, dict[str, Any], f"{path}, line {number}"))

    return utterances_of(rows, path, reading)


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """The keys of an object that describes the clip count as the row's own."""
    for key in _NESTS:
        if isinstance(inner := row.get(key), dict):
            row = inner | row
    return row


def _decode[T](text: str, kind: type[T], place: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise SenoneError(
            f"{place}: {error}. Each line must be one object, such as "
            '{"audio_filepath": "a.wav", "text": "hello"}.'
        ) from None
