"""Reads a corpus, whatever its layout, as a list of utterances."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from senone.audio.clips import Clip
from senone.base.files import PathLike, naming
from senone.corpus.folder import ANNOTATIONS, Folder, read_folder
from senone.corpus.manifest import read_manifest
from senone.corpus.paths import is_audio, walk
from senone.corpus.reading import Reading
from senone.corpus.records import Command, MachineLabel, Utterance
from senone.corpus.table import is_table, read_table
from senone.corpus.toolkits import read_kaldi, read_sphinx
from senone.errors import SenoneError, some

__all__ = ["Command", "Corpora", "MachineLabel", "Utterance", "read_corpus"]

_log = logging.getLogger(__name__)

Corpora = PathLike | Iterable[PathLike]

_MANIFESTS = {".jsonl", ".json", ".ndjson", ".manifest"}
_TABLES = {".csv", ".tsv", ".tab"}


def read_corpus(source: Corpora, encoding: str | None = None, **options: Any) -> list[Utterance]:
    """Read folders, manifests, tables or recordings. The `options` are those of `Reading`."""
    paths = [Path(own) for own in ([source] if isinstance(source, str | os.PathLike) else source)]
    reader, utterances = _Reader(Reading(encoding, **options)), []
    for path in paths:
        own = reader.read(path)
        if len(paths) > 1 and path.is_dir():  # Each is a folder of speakers, or is one.
            own = [replace(u, speaker=str(path / (u.speaker or ""))) for u in own]
        utterances += own
    used = dict.fromkeys(utterance.tier for utterance in utterances if utterance.tier is not None)
    every = {id(utterance.tiers): utterance.tiers for utterance in utterances}.values()
    if others := dict.fromkeys(t.name for tiers in every for t in tiers if t.name not in used):
        _log.info(
            "The speech is taken from the tiers %s, and not from %s. To choose, give --tier.",
            some(used) or "(none)",
            some(others),
        )
    return utterances


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._beside = cache(lambda folder: Folder(next(walk(folder))[1], reading))

    def read(self, path: Path) -> list[Utterance]:
        with naming(path, "read"):
            if not is_audio(path):  # A missing recording is reported in its turn.
                path.stat()
        if not (utterances := self._folder(path) if path.is_dir() else self._file(path)):
            raise SenoneError(
                f"{path}: holds no recordings. Give a folder of audio files, or a .jsonl manifest."
            )
        if self._reading.by_machine:
            return [replace(u, machine=u.machine or MachineLabel()) for u in utterances]
        return utterances

    def _file(self, path: Path) -> list[Utterance]:
        reading, suffixes = self._reading, {suffix.lower() for suffix in path.suffixes[-2:]}
        if is_audio(path):
            if reading.transcripts and path.is_file():
                return self._beside(path.parent).read(path, None)
        elif suffixes & _MANIFESTS:
            return read_manifest(path, reading.encoding, reading.by_machine)
        elif suffixes & _TABLES or (".txt" in suffixes and is_table(path, reading.encoding)):
            return read_table(path, reading.encoding, reading.by_machine)
        elif suffixes & {".fileids", ".transcription"}:
            return read_sphinx(path, reading.encoding)
        elif path.name == "wav.scp":
            return read_kaldi(path.parent, reading.encoding)
        elif path.suffix.lower() in ANNOTATIONS:
            if audio := self._beside(path.parent).best_copy(path.stem):
                return self._file(audio)
            raise SenoneError(f"{path}: has no recording beside it. Put {path.stem}.wav there.")
        return [Utterance(str(path), Clip(path))]

    def _folder(self, root: Path) -> list[Utterance]:
        if (root / "wav.scp").is_file():
            return read_kaldi(root, self._reading.encoding)
        utterances = read_folder(root, self._reading)
        transcribed = sum(utterance.text is not None for utterance in utterances)
        if utterances and (not self._reading.transcripts or 2 * transcribed > len(utterances)):
            return utterances
        lists = self._lists(root, must_choose=not transcribed)
        listed = [utterance for own in lists for utterance in self._file(own)]
        if transcribed and sum(utterance.text is not None for utterance in listed) <= transcribed:
            return utterances
        if lists:
            _log.info("%s: reading %s.", root, some([str(own.relative_to(root)) for own in lists]))
        return listed or utterances

    def _lists(self, root: Path, must_choose: bool) -> list[Path]:
        """The files that describe a folder whose recordings have no transcripts beside them."""
        split = self._reading.split
        if lists := sorted([*root.glob("etc/[!.]*.fileids"), *root.glob("[!.]*.fileids")]):
            return [path for path in lists if path.stem.endswith(split)] or lists
        for folder, files in walk(root):
            found = [
                path
                for path in files
                if path.suffix.lower() == ".jsonl"
                or path.name == "wav.scp"
                or (path.suffix.lower() in _TABLES and is_table(path, self._reading.encoding))
            ]
            main = [
                p
                for name in ("metadata", split, "validated")
                for p in found
                if p.stem.lower() == name
            ]
            if main or len(found) == 1:
                lists.append((main or found)[0])
            elif found and must_choose:
                names = some([path.name for path in found])
                raise SenoneError(f"{folder}: has several lists of recordings ({names}). Name one.")
            if lists and folder == root:
                break
        return [path for path in lists if path.parent.name.startswith(split)] or lists
