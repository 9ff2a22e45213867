"""Reads a corpus, whatever its layout, as a list of utterances."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from senone.audio import Clip
from senone.corpus.folder import read_beside, read_folder
from senone.corpus.manifest import read_manifest
from senone.corpus.paths import is_audio, walk
from senone.corpus.records import Command, MachineLabel, Utterance
from senone.corpus.table import is_table, read_table
from senone.corpus.toolkits import read_kaldi, read_sphinx, sphinx_lists
from senone.errors import SenoneError, some
from senone.files import PathLike, naming

__all__ = ["Command", "Corpora", "MachineLabel", "Utterance", "read_corpora", "read_corpus"]

_log = logging.getLogger(__name__)

Corpora = PathLike | Iterable[PathLike]

_MANIFESTS = {".jsonl", ".json", ".ndjson", ".manifest"}
_TABLES = {".csv", ".tsv", ".tab"}
_MAIN_LISTS = ("metadata", "train", "validated")


def read_corpus(
    source: PathLike,
    encoding: str | None = None,
    transcripts: bool = True,
    by_machine: bool = False,
) -> list[Utterance]:
    """Read a folder, a manifest, a table or one recording.

    Without `transcripts`, a folder is only its audio files, and the files beside them are not
    opened. With `by_machine`, every transcript is marked as a recogniser's.
    """
    path = Path(source)
    with naming(path, "read"):
        if not is_audio(path):  # A missing recording is reported in its turn.
            path.stat()
    if path.is_dir():
        utterances = _read_folder(path, encoding, transcripts, by_machine)
    else:
        utterances = _read_file(path, encoding, transcripts, by_machine)
    if not utterances:
        raise SenoneError(
            f"{path}: holds no recordings. Give a folder of audio files, or a .jsonl manifest."
        )
    if by_machine:
        return [replace(u, machine=u.machine or MachineLabel(path.name)) for u in utterances]
    return utterances


def read_corpora(
    corpora: Corpora, encoding: str | None, transcripts: bool = True, by_machine: bool = False
) -> list[Utterance]:
    paths = [corpora] if isinstance(corpora, str | os.PathLike) else list(corpora)
    utterances = []
    for path in paths:
        own = read_corpus(path, encoding, transcripts, by_machine)
        if len(paths) > 1 and Path(path).is_dir():  # Each is a folder of speakers, or is one.
            own = [replace(u, speaker=str(Path(path, u.speaker or ""))) for u in own]
        utterances += own
    return utterances


def _read_file(
    path: Path, encoding: str | None, transcripts: bool, by_machine: bool
) -> list[Utterance]:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if not is_audio(path):
        if suffixes & _MANIFESTS:
            return read_manifest(path, encoding, by_machine)
        if suffixes & _TABLES:
            return read_table(path, encoding, by_machine)
        if suffixes & {".fileids", ".transcription"}:
            return read_sphinx(path, encoding)
        if path.name == "wav.scp":
            return read_kaldi(path.parent, encoding)
    if transcripts and is_audio(path) and path.is_file():
        return list(read_beside([path], next(walk(path.parent))[1], None, encoding))
    return [Utterance(str(path), Clip(path))]


def _read_folder(
    root: Path, encoding: str | None, transcripts: bool, by_machine: bool
) -> list[Utterance]:
    if (root / "wav.scp").is_file():
        return read_kaldi(root, encoding)
    utterances = read_folder(root, encoding, transcripts)
    if utterances and (not transcripts or any(u.text is not None for u in utterances)):
        return utterances
    lists = _lists(root, encoding)
    if lists:
        _log.info("%s: reading %s.", root, some([str(own.relative_to(root)) for own in lists]))
    return [u for own in lists for u in _read_file(own, encoding, True, by_machine)] or utterances


def _lists(root: Path, encoding: str | None) -> list[Path]:
    """The files that describe a folder whose recordings have no transcripts beside them."""
    if lists := sphinx_lists(root):
        return lists
    for folder, files in walk(root):
        found = [
            path
            for path in files
            if path.suffix.lower() == ".jsonl"
            or path.name == "wav.scp"
            or (path.suffix.lower() in _TABLES and is_table(path, encoding))
        ]
        main = [path for name in _MAIN_LISTS for path in found if path.stem.lower() == name]
        if len(found) > 1 and not main:
            names = some([path.name for path in found])
            raise SenoneError(f"{folder}: has several lists of recordings ({names}). Name one.")
        lists += (main or found)[:1]
        if lists and folder == root:
            break
    # A folder of splits is read for training, so its test split must stay out.
    return [path for path in lists if path.parent.name.startswith("train")] or lists
