"""Writes a corpus's alignments, and the list of those that look wrong."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Literal

from senone.alignment.aligner import Aligned
from senone.alignment.names import recording_names, waveforms
from senone.audio.clips import Clip
from senone.base.files import check_writable
from senone.base.outputs import Outputs
from senone.corpus import Utterance
from senone.formats.ctm import ctm_lines
from senone.formats.textgrid import Interval, Tier, format_textgrid
from senone.formats.transcript import NOTHING

Style = Literal["textgrid", "ctm", "jsonl"]

DOUBTFUL = 0.1
_NAMES = {"textgrid": (), "ctm": ("words.ctm", "phones.ctm"), "jsonl": ("alignments.jsonl",)}


class Results(list[tuple[Utterance, Aligned]]):
    ranking: Path | None = None  # Where the list of doubtful utterances was written.


class Writer:
    """Making one chooses every file's name, and refuses if one must not be written."""

    def __init__(
        self, folder: Path, style: Style, corpora: Sequence[Path], utterances: Sequence[Utterance]
    ) -> None:
        self._style, self._utterances = style, utterances
        self._outputs = outputs = Outputs([*corpora, *(u.source for u in utterances)])
        self._whole = [outputs.claim(folder / name, corpora) for name in _NAMES[style]]
        self._ranking = outputs.claim(folder / "doubtful.tsv", corpora)
        recordings = (u.clip.path for u in utterances if u.text is not None and style == "textgrid")
        names = recording_names(recordings)
        by_name = {name: path for path, name in names.items()}
        grids = {
            name: outputs.claim(folder / f"{name}.TextGrid", [p]) for name, p in by_name.items()
        }
        self._grids = {path: grids[name] for path, name in names.items()}
        check_writable(self._ranking)
        outputs.report_renamed()

    def write(self, results: Results, faults: Mapping[int, str]) -> None:
        """`faults` are by the id of the utterance."""
        by_grid = defaultdict(list)
        for pair in results if self._grids else ():
            by_grid[self._grids[pair[0].clip.path]].append(pair)
        for path, pairs in by_grid.items():
            self._outputs.write(path, _textgrid(pairs).encode(), sync=False)
        if self._style == "ctm":
            for path, of_phones in zip(self._whole, (False, True), strict=True):
                self._write_whole(path, _ctm(results, of_phones))
        elif self._style == "jsonl":
            self._write_whole(self._whole[0], _rows(self._utterances, results, faults))
        self._write_whole(self._ranking, _ranking(results))
        results.ranking = self._ranking

    def _write_whole(self, path: Path, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        self._outputs.write(path, data, private_as=[*self._whole, *self._grids.values()])


def _ctm(results: Results, of_phones: bool) -> str:
    lines = (
        line
        for waveform, (utterance, aligned) in zip(
            waveforms([u for u, _ in results]), results, strict=True
        )
        for line in ctm_lines(
            waveform,
            aligned.phones if of_phones else map(astuple, aligned.transcript.words),
            utterance.clip.offset,
        )
    )
    return "".join(map(str, sorted(lines)))


def _rows(utterances: Sequence[Utterance], results: Results, faults: Mapping[int, str]) -> str:
    """A row for every utterance, aligned or not."""
    by_id, lines = {id(utterance): aligned for utterance, aligned in results}, []
    for utterance in utterances:
        if aligned := by_id.get(id(utterance)):
            row = aligned.transcript.fields() | {"phones": [p._asdict() for p in aligned.phones]}
        else:
            error = faults.get(id(utterance), "No transcript.")
            row = NOTHING.fields() | {"phones": [], "error": error}
        lines.append(json.dumps(utterance.fields() | row, ensure_ascii=False) + "\n")
    return "".join(lines)


def _side(clip: Clip) -> str | None:
    return None if clip.channel is None else f"channel {clip.channel + 1}"


def _textgrid(results: Sequence[tuple[Utterance, Aligned]]) -> str:
    """The user's tiers, and then three for each speaker."""
    clip, tiers = results[0][0].clip, list(results[0][0].tiers)
    by_speaker = defaultdict(list)
    for utterance, aligned in sorted(results, key=lambda pair: pair[0].clip.offset):
        by_speaker[utterance.speaker or _side(utterance.clip)].append(
            (utterance.clip.offset, aligned)
        )
    for speaker, spoken in by_speaker.items():
        made = defaultdict[str, list[Interval]](list)
        for offset, aligned in spoken:
            for word in aligned.transcript.words:
                span = round(word.start + offset, 6), round(word.end + offset, 6)
                made["words"].append(Interval(*span, word.word))
                made["confidence"].append(Interval(*span, f"{word.confidence:.2f}"))
            for phone, start, end, _ in aligned.phones:
                made["phones"].append(
                    Interval(round(start + offset, 6), round(end + offset, 6), phone)
                )
        for kind in ("words", "phones", "confidence"):
            name = f"{speaker} - {kind}" if len(by_speaker) > 1 else kind
            while any(tier.name == name for tier in tiers):
                name += " (aligned)"
            tiers.append(Tier(name, tuple(made[kind])))
    return format_textgrid(tiers, Clip(clip.path).measure()[1])


def _ranking(results: Results) -> str:
    table = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    table.writerow(("confidence", "file", "start", "doubtful words", "unwritten speech"))
    for utterance, aligned in sorted(
        results, key=lambda pair: (pair[1].confidence, pair[1].transcript.confidence)
    ):
        offset = utterance.clip.offset
        doubtful = (word for word in aligned.transcript.words if word.confidence < DOUBTFUL)
        cells = (
            f"{aligned.confidence:.3f}",
            " ".join(utterance.name.split()),
            f"{offset:g}",
            ", ".join(f"{word.word} ({word.start + offset:.2f})" for word in doubtful),
            ", ".join(
                f"{start + offset:.2f}-{end + offset:.2f}" for start, end in aligned.unwritten
            ),
        )
        # A spreadsheet would run a cell that looks like a formula.
        table.writerow("'" * cell.lstrip('"').startswith(tuple("=+-@")) + cell for cell in cells)
    return text.getvalue()
