"""CSV and TSV files with a row for each utterance."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from senone.base.files import read_lines
from senone.corpus.manifest import Row, utterances_of
from senone.corpus.records import Utterance
from senone.errors import SenoneError

# The headings of each field, best first, without case, spaces or punctuation.
_HEADINGS = {
    "audio_filepath": "audiofilepath path filepath filename wavfilename audiopath audiofile audio "
    "file wav wavpath recording",
    "text": "text sentence transcription transcript normalizedtext normalizedtranscription wrd",
    "speaker": "speaker speakerid speakername clientid spkid spk",
    "offset": "offset start starttime begin begintime",
    "duration": "duration",
    "end": "end endtime stop",
    "confidence": "confidence",
    "intent": "intent",
}
_TIMES = ("offset", "duration", "end")
_MILLISECONDS = re.compile(r"(?<![a-z.])(ms|msec|millis\w*)\W*$", re.IGNORECASE)
_UNIT = re.compile(r"\(.*|[\W_](hh:mm:)?(ss\.)?(m?s|m?secs?|(milli)?seconds)\W*$|[\W_]")
_TITLE_ROWS = 20


def is_table(path: Path, encoding: str | None) -> bool:
    """Whether it lists recordings with their text."""
    found = _header(read_lines(path, encoding))
    return found is not None and "text" in found[2]


def read_table(path: Path, encoding: str | None, by_machine: bool) -> list[Utterance]:
    lines = read_lines(path, encoding)
    if not (found := _header(lines)):
        raise SenoneError(
            f"{path}: no column has a heading such as path, file_name or audio. Add a first row "
            "that names the columns: path, text and, if you have it, speaker."
        )
    skipped, separator, columns = found
    headings = _cells(lines[skipped - 1], separator) if skipped else []
    width = len(headings)
    units = {
        name: 1e-3 if _MILLISECONDS.search(headings[at]) else 1
        for name, at in columns.items()
        if name in _TIMES
    }
    rows = []
    for number, cells in _records(lines, skipped, separator, width):
        if not any(cells) or cells == headings:
            continue
        place = f"{path}, line {number}"
        if width and any(cells[width:]):
            if columns.get("text") != width - 1:
                raise SenoneError(
                    f"{place}: has more cells than the heading. Put quotes around text that "
                    f"holds {separator!r}."
                )
            cells[width - 1 :] = [f"{separator} ".join(filter(None, cells[width - 1 :]))]
        fields = {name: cells[at].strip() for name, at in columns.items() if at < len(cells)}
        rows.append(_row({name: cell for name, cell in fields.items() if cell}, units, place))
    texts: dict[str | None, str | None] = {}
    for row in rows if not units else ():
        if texts.setdefault(row.audio_filepath, row.text) != row.text:
            raise SenoneError(
                f"{path}: has several texts for {row.audio_filepath}, and no times. Name their "
                "columns start and end."
            )
    return utterances_of(rows, path, by_machine)


def _header(lines: list[str]) -> tuple[int, str, dict[str, int]] | None:
    """The lines up to the first row, the separator, and each field's column."""
    candidates = []
    for number, line in enumerate(lines[:_TITLE_ROWS], 1):
        for separator in "\t,;|":
            cells = [_UNIT.sub("", own.lower()) for own in _cells(line, separator)]
            columns = {
                field: cells.index(found[0])
                for field, names in _HEADINGS.items()
                if (found := [name for name in names.split() if name in cells])
            }
            if "audio_filepath" in columns:
                candidates.append((number, separator, columns))
    if candidates:
        return max(candidates, key=lambda candidate: len(candidate[2]))
    if (bars := lines[0].count("|")) in (1, 2):  # LJSpeech's layout, whose last column is spoken.
        _, text, *last = lines[0].split("|")
        names_speaker = last and " " in text.strip() and " " not in last[0].strip()
        return (
            0,
            "|",
            {"audio_filepath": 0}
            | ({"text": 1, "speaker": 2} if names_speaker else {"text": bars}),
        )
    return None


def _cells(line: str, separator: str) -> list[str]:
    """Quotes that do not enclose whole cells are text, as in Common Voice."""
    try:
        return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(separator)
        return [own[1:-1] if len(own) > 1 and own[0] == own[-1] == '"' else own for own in cells]


def _records(
    lines: list[str], start: int, separator: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may span lines, unless its first line is a whole row with a stray quote."""
    while start < len(lines):
        cells, length = _cells(lines[start], separator), 1
        if lines[start].count('"') % 2:
            rest = (f"{line}\n" for line in lines[start : start + 100])
            reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=True)
            try:
                joined = next(reader)
                inner = lines[start + 1 : start + reader.line_num]
                if len(joined) == width and not any(
                    _is_row(own, separator, width) for own in inner
                ):
                    cells, length = joined, reader.line_num
            except csv.Error:
                pass
        yield start + 1, cells
        start += length


def _is_row(line: str, separator: str, width: int) -> bool:
    cells = line.split(separator)
    return len(cells) >= width and any(re.search(r"\.\w{2,4}\"?$", cell.strip()) for cell in cells)


def _row(fields: dict[str, str], units: dict[str, float], place: str) -> Row:
    try:
        numbers = {
            name: round(_number(fields[name], units[name]), 6) for name in fields.keys() & units
        }
        if "end" in numbers:
            numbers["duration"] = round(numbers["end"] - numbers.setdefault("offset", 0), 6)
        return msgspec.convert(fields | numbers, Row)
    except ValueError as error:
        raise SenoneError(f"{place}: {error}. Give a file name, and times in seconds.") from None


def _number(cell: str, unit: float) -> float:
    """Also with a decimal comma, with its thousands grouped, or as 1:02:03.5."""
    # A mark before three digits groups them if a decimal mark follows, or in milliseconds.
    cell = re.sub(r"\s|[.,](?=\d{3}[.,])" + r"|,(?=\d{3}$)" * (unit < 1), "", cell)
    parts = cell.replace(",", ".").split(":")
    return unit * float(sum(float(part) * 60**power for power, part in enumerate(reversed(parts))))
