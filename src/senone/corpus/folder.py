"""Folders of audio, with each transcript in a .txt or .lab file beside its recording."""

import os
from collections.abc import Iterator
from pathlib import Path

from senone.audio import SUFFIXES, Clip
from senone.corpus.records import Utterance
from senone.files import naming, read_lines
from senone.text import fold

_TRANSCRIPT_SUFFIXES = (".lab", ".txt")


def read_folder(root: Path, encoding: str | None, transcripts: bool) -> list[Utterance]:
    """The folder that a recording is in names its speaker."""
    utterances = []
    for folder, files in _walk(root, set()):
        exact = {path.name: path for path in files}
        folded = {fold(path.name): path for path in files}
        for audio in files:
            if audio.suffix.lower() not in SUFFIXES:
                continue
            names = [
                stem + end for stem in (audio.stem, audio.name) for end in _TRANSCRIPT_SUFFIXES
            ]
            found = [*filter(None, map(exact.get, names)), *map(folded.get, map(fold, names))]
            transcript = next(filter(None, found), None) if transcripts else None
            text = " ".join(read_lines(transcript, encoding)).strip() if transcript else None
            speaker = None if folder == root else folder.relative_to(root).as_posix()
            utterances.append(Utterance(str(audio), Clip(audio), text, speaker))
    return utterances


def _walk(folder: Path, visited: set[str]) -> Iterator[tuple[Path, list[Path]]]:
    """Follows links, but enters each folder once."""
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    with naming(folder, "list"):
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    yield folder, [path for path in entries if not path.is_dir()]
    for path in filter(Path.is_dir, entries):
        yield from _walk(path, visited)
