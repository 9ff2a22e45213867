"""Aligns a corpus, and writes the results."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Literal

from senone.alignment.aligner import Aligned, Aligner
from senone.audio.clips import Clip
from senone.base.files import PathLike, check_writable, write_atomically
from senone.base.parallel import each
from senone.base.progress import Track, quietly
from senone.corpus import Corpora, Utterance, read_corpus
from senone.errors import SenoneError, refuse_if_most_failed, some
from senone.formats.ctm import ctm_lines
from senone.formats.textgrid import Interval, Tier, format_textgrid
from senone.formats.transcript import NOTHING
from senone.model.file import as_model
from senone.model.model import Model
from senone.text.words import fold

_log = logging.getLogger(__name__)

Style = Literal["textgrid", "ctm", "jsonl"]
Results = list[tuple[Utterance, Aligned]]

DOUBTFUL = 0.1
_MARK = "\n! Aligned by senone.\n"  # A comment, to Praat, which drops it when it saves.


def align(
    model: Model | PathLike,
    corpus: Corpora,
    output: PathLike | None = None,
    *,
    format: Style = "textgrid",
    encoding: str | None = None,
    tiers: Sequence[str] = (),
    track: Track = quietly,
) -> Results:
    """Time the words and phones of each transcript, and write them in the folder `output`.

    Beside them goes doubtful.tsv, which lists the likeliest to be mistranscribed first.
    """
    if format not in ("textgrid", "ctm", "jsonl"):
        raise SenoneError(f"{format} is not a format of alignments. Give textgrid, ctm or jsonl.")
    utterances = read_corpus(corpus, encoding, tiers=tiers)
    transcribed = [utterance for utterance in utterances if utterance.text is not None]
    if not transcribed:
        raise SenoneError(f"{corpus}: has no transcripts. Put a .txt file beside each recording.")
    if len(transcribed) < len(utterances):
        _log.warning("No transcript for %s", some([u.place for u in utterances if u.text is None]))
    names = _output_names([utterance.clip.path for utterance in transcribed])
    if output is not None:
        check_writable(Path(output, "doubtful.tsv"))
        for name in names.values() if format == "textgrid" else ():
            _check_replaceable(Path(output, f"{name}.TextGrid"))
    aligner = Aligner(as_model(model))
    results, faults = [], dict[int, str]()
    done = each(lambda utterance: aligner(utterance.clip, utterance.text or ""), transcribed)
    for utterance, aligned in track(done, "Aligning", len(transcribed)):
        if isinstance(aligned, SenoneError):
            faults[id(utterance)] = str(aligned)
        else:
            results.append((utterance, aligned))
    refuse_if_most_failed(faults.values(), len(transcribed))
    for fault in faults.values():
        _log.warning("Left out %s", fault)
    if aligner.pronouncer.guessed:
        _log.warning("Guessed how to say %s", some(sorted(aligner.pronouncer.guessed), 20))
    if output is not None:
        if format == "jsonl":
            _write_rows(Path(output, "alignments.jsonl"), utterances, results, faults)
        else:
            _write(results, Path(output), format, names)
        ranking = _ranking(results).encode(errors="backslashreplace")
        write_atomically(Path(output, "doubtful.tsv"), ranking)
    return results


def _output_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Below their common folder, without extensions unless that is all that tells two apart."""
    absolute = {path: Path(os.path.abspath(path)) for path in paths}  # noqa: PTH100 (it resolves ..)
    root = os.path.commonpath([own.parent for own in absolute.values()])
    names: dict[Path, str] = {}
    taken: set[str] = set()
    for own in dict.fromkeys(absolute.values()):
        relative = own.relative_to(root)
        name = relative.with_suffix("").as_posix()
        while fold(name) in taken:
            name += "_" + relative.suffix[1:]
        names[own] = name
        taken.add(fold(name))
    return {path: names[own] for path, own in absolute.items()}


def _check_replaceable(path: Path) -> None:
    if path.is_file() and not path.read_bytes().endswith(_MARK.encode()):
        raise SenoneError(
            f"{path}: exists, and may hold your own work. Choose another folder for the output."
        )


def _write(results: Results, folder: Path, style: Style, names: dict[Path, str]) -> None:
    if style == "textgrid":
        by_file = defaultdict(list)
        for pair in results:
            by_file[names[pair[0].clip.path]].append(pair)
        for name, own in by_file.items():
            write_atomically(
                folder / f"{name}.TextGrid", (_textgrid(own) + _MARK).encode(), sync=False
            )
    else:
        for unit in ("words", "phones"):
            lines = [
                line
                for utterance, own in results
                for line in ctm_lines(
                    names[utterance.clip.path],
                    own.phones if unit == "phones" else map(astuple, own.transcript.words),
                    utterance.clip.offset,
                )
            ]
            write_atomically(folder / f"{unit}.ctm", "".join(lines).encode())


def _write_rows(
    path: Path, utterances: list[Utterance], results: Results, faults: dict[int, str]
) -> None:
    """A row for every utterance, aligned or not."""
    aligned, lines = {id(utterance): own for utterance, own in results}, []
    for utterance in utterances:
        if own := aligned.get(id(utterance)):
            row = own.transcript.fields() | {"phones": [phone._asdict() for phone in own.phones]}
        else:
            row = NOTHING.fields() | {
                "phones": [],
                "error": faults.get(id(utterance), "No transcript."),
            }
        lines.append(json.dumps(utterance.fields() | row, ensure_ascii=False) + "\n")
    write_atomically(path, "".join(lines).encode(errors="backslashreplace"))


def _textgrid(results: Results) -> str:
    """The user's tiers, and then three for each speaker."""
    clip, tiers = results[0][0].clip, list(results[0][0].tiers)
    by_speaker = defaultdict(list)
    for utterance, aligned in sorted(results, key=lambda pair: pair[0].clip.offset):
        by_speaker[utterance.speaker].append((utterance.clip.offset, aligned))
    for speaker, own in by_speaker.items():
        made = defaultdict[str, list[Interval]](list)
        for offset, aligned in own:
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
    lines = ["confidence\tfile\tstart\tdoubtful words\tunwritten speech\n"]
    for utterance, own in sorted(
        results, key=lambda pair: (pair[1].confidence, pair[1].transcript.confidence)
    ):
        offset = utterance.clip.offset
        cells = (
            f"{own.confidence:.3f}",
            " ".join(utterance.name.split()),
            f"{offset:g}",
            ", ".join(
                f"{w.word} ({w.start + offset:.2f})"
                for w in own.transcript.words
                if w.confidence < DOUBTFUL
            ),
            ", ".join(f"{start + offset:.2f}-{end + offset:.2f}" for start, end in own.unwritten),
        )
        # A spreadsheet would run a cell that looks like a formula.
        lines.append(
            "\t".join("'" * cell.startswith(tuple("=+-@")) + cell for cell in cells) + "\n"
        )
    return "".join(lines)
