"""CSV and TSV files with a row for each utterance."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from senone.audio.clips import Clip
from senone.corpus.columns import Columns
from senone.corpus.records import Reading, Utterance
from senone.corpus.rows import list_lines, utterances_of
from senone.errors import SenoneError

_TITLE_ROWS = 20
_MOST_LINES_IN_A_CELL = 100


class _Header(NamedTuple):
    lines: int  # Up to the first row: 0 if the table has no headings.
    separator: str
    headings: list[str]


def is_table(path: Path, encoding: str | None) -> bool:
    """Whether it lists recordings with their text."""
    found = _header(path, encoding)
    return found is not None and "text" in Columns(found.headings).fields


def read_table(path: Path, reading: Reading) -> list[Utterance]:
    if not (header := _header(path, reading.encoding)):
        raise SenoneError(
            f"{path}: no column has a heading such as path, file_name or audio. Add a first row "
            "that names the columns: path, text and, if you have it, speaker."
        )
    utterances = utterances_of(lambda: _rows(path, reading.encoding, header), path, reading)
    if not (columns := Columns(header.headings)).has_starts and not columns.has_ends:
        texts: dict[Clip, str | None] = {}
        for utterance in utterances:
            if texts.setdefault(utterance.clip, utterance.text) != utterance.text:
                raise SenoneError(
                    f"{path}: has several texts for {utterance.name}, and no times. Name their "
                    "columns start and end."
                )
    return utterances


def _rows(
    path: Path, encoding: str | None, header: _Header
) -> Iterator[tuple[int, dict[str, str | None]]]:
    """An empty cell is None."""
    skipped, separator, headings = header
    width, fields = len(headings) * bool(skipped), Columns(headings).fields
    ends_in_text = fields.get("text", [None])[0] == headings[-1]
    lines = itertools.islice(enumerate(list_lines(path, encoding), 1), skipped, None)
    for number, cells in _records(lines, separator, width):
        if not any(cells) or cells == headings:
            continue
        if width and any(cells[width:]):
            if not ends_in_text:
                raise SenoneError(
                    f"{path}, line {number}: has more cells than the heading. Put quotes around "
                    f"text that holds {separator!r}."
                )
            cells[width - 1 :] = [f"{separator} ".join(filter(None, cells[width - 1 :]))]
        row: dict[str, str | None] = {}
        for heading, cell in zip(
            headings, itertools.chain(cells, itertools.repeat("")), strict=False
        ):
            if cell.strip() or heading not in fields.get("intent", ()):
                row.setdefault(heading, cell.strip() or None)
        yield number, row


def _header(path: Path, encoding: str | None) -> _Header | None:
    lines = list(itertools.islice(list_lines(path, encoding), _TITLE_ROWS))
    candidates = [
        (len(columns.fields) + columns.has_starts, _Header(number, separator, cells))
        for number, line in enumerate(lines, 1)
        for separator in "\t,;|"
        if "audio" in (columns := Columns(cells := _cells(line[:10_000], separator))).fields
    ]
    if candidates:
        return max(candidates, key=lambda candidate: candidate[0])[1]
    if (bars := lines[0].count("|")) in (1, 2):  # LJSpeech's layout, whose last column is spoken.
        _, text, *last = lines[0].split("|")
        if last and " " in text.strip() and " " not in last[0].strip():
            return _Header(0, "|", ["path", "text", "speaker"])
        return _Header(0, "|", ["path", *["written"] * (bars - 1), "text"])
    return None


def _cells(line: str, separator: str) -> list[str]:
    """Quotes that do not enclose whole cells are text, as in Common Voice."""
    try:
        return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(separator)
        return [
            cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells
        ]


def _records(
    lines: Iterator[tuple[int, str]], separator: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may span lines, unless its first line is a whole row with a stray quote."""
    ahead = deque(itertools.islice(lines, _MOST_LINES_IN_A_CELL))
    while ahead:
        number, line = ahead[0]
        cells, length = _cells(line, separator), 1
        if line.count('"') % 2:
            rest = (f"{text}\n" for _, text in ahead)
            reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=True)
            with suppress(csv.Error):
                joined, inner = next(reader), itertools.islice(ahead, 1, reader.line_num)
                if len(joined) == width and not any(
                    _is_row(text, separator, width) for _, text in inner
                ):
                    cells, length = joined, reader.line_num
        yield number, cells
        for _ in range(length):
            ahead.popleft()
        ahead.extend(itertools.islice(lines, length))


def _is_row(line: str, separator: str, width: int) -> bool:
    cells = line.split(separator)
    return len(cells) >= width and any(re.search(r"\.\w{2,4}\"?$", cell.strip()) for cell in cells)
