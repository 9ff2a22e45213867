"""Reads a corpus, whatever its layout, as a list of utterances."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from senone.audio.clips import Clip
from senone.base.files import PathLike, naming
from senone.corpus.paths import is_audio, walk
from senone.corpus.records import Command, MachineLabel, Reading, Utterance
from senone.corpus.splits import kind_of, kind_of_folder, take_split
from senone.errors import SenoneError, some

if TYPE_CHECKING:
    from senone.corpus.folder import Folder

__all__ = ["Command", "Corpora", "MachineLabel", "Utterance", "paths_of", "read_corpus"]

_log = logging.getLogger(__name__)

Corpora = PathLike | Iterable[PathLike]


def paths_of(corpora: Corpora) -> list[Path]:
    return [*map(Path, [corpora] if isinstance(corpora, str | os.PathLike) else corpora)]


def read_corpus(source: Corpora, encoding: str | None = None, **options: Any) -> list[Utterance]:
    """Read folders, manifests, tables or recordings. The `options` are those of `Reading`."""
    paths, reader, utterances = paths_of(source), _Reader(Reading(encoding, **options)), []
    for path in paths:
        found = reader.read(path)
        if len(paths) > 1 and path.is_dir():  # Each is a folder of speakers, or is one.
            found = [replace(u, speaker=str(path / (u.speaker or ""))) for u in found]
        utterances += found
    faults = [utterance.fault for utterance in utterances if utterance.fault]
    if faults and all(utterance.text is None for utterance in utterances):
        raise SenoneError(faults[0])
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
    """The layouts are imported late, so that a command on a lone recording starts sooner."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._beside = cache(self._files_of)

    def read(self, path: Path) -> list[Utterance]:
        with naming(path, "read"):
            if not is_audio(path):  # A missing recording is reported in its turn.
                path.stat()
        if not (utterances := self._folder(path) if path.is_dir() else self._file(path)):
            raise SenoneError(
                f"{path}: holds no recordings. Give a folder of audio files, or a .jsonl manifest."
            )
        utterances = take_split(utterances, self._reading.split, path)
        if self._reading.by_machine:
            return [replace(u, machine=u.machine or MachineLabel()) for u in utterances]
        return utterances

    def _files_of(self, folder: Path) -> Folder:
        from senone.corpus.folder import Folder

        return Folder(next(walk(folder))[1], self._reading)

    def _file(self, path: Path) -> list[Utterance]:
        if is_audio(path):
            if self._reading.transcripts and path.is_file():
                return self._beside(path.parent).read(path, None)
            return [Utterance(str(path), Clip(path))]
        from senone.corpus.folder import TRANSCRIPTS
        from senone.corpus.lists import read_list

        if (listed := read_list(path, self._reading)) is not None:
            return listed
        if path.suffix.lower() in TRANSCRIPTS:
            if not (audio := self._beside(path.parent).recording_of(path)):
                raise SenoneError(f"{path}: has no recording beside it. Put {path.stem}.wav there.")
            return self._beside(path.parent).read(audio, None)
        return [Utterance(str(path), Clip(path))]

    def _folder(self, root: Path) -> list[Utterance]:
        from senone.corpus.folder import read_folder
        from senone.corpus.lists import choose_lists

        reading = self._reading
        if (root / "wav.scp").is_file():
            return self._file(root / "wav.scp")
        utterances, passed_over = read_folder(root, reading)
        transcribed = sum(utterance.source is not None for utterance in utterances)
        if not utterances or (reading.transcripts and 2 * transcribed <= len(utterances)):
            lists, others = choose_lists(root, reading, must_choose=not transcribed)
            listed = [utterance for path in lists for utterance in self._file(path)]
            if listed and (
                not transcribed or sum(u.text is not None for u in listed) > transcribed
            ):
                _report_lists(root, lists, others, len(utterances) - len({u.name for u in listed}))
                is_one_split = all(kind_of(path.stem) or path.parent != root for path in lists)
                return listed if is_one_split else self._with_splits(listed, root)
        if passed_over and utterances:
            _log.info(
                "%s: passing over these, which are second copies or have no recording: %s",
                root,
                some([str(path.relative_to(root)) for path in passed_over]),
            )
        return self._with_splits(utterances, root)

    def _with_splits(self, utterances: list[Utterance], root: Path) -> list[Utterance]:
        """Those that their folders show, or a list of the test set."""
        from senone.corpus.lists import held_out_in_lists

        if not self._reading.split:
            return utterances
        held, in_folder = held_out_in_lists(root, self._reading), cache(kind_of_folder)
        splits = (
            u.split or held.get((u.clip.path, u.clip.offset)) or in_folder(u.clip.path.parent, root)
            for u in utterances
        )
        return [replace(u, split=s) if s else u for u, s in zip(utterances, splits, strict=True)]


def _report_lists(root: Path, lists: list[Path], others: list[Path], unlisted: int) -> None:
    read, unread = (some([str(p.relative_to(root)) for p in paths]) for paths in (lists, others))
    message = f"{root}: reading {read}" + f", and not {unread}" * bool(others) + "."
    if unlisted > 0:
        message += f" That leaves out {unlisted:,} recordings."
    if others:
        message += " To read another list, name it."
    _log.log(logging.WARNING if others or unlisted > 0 else logging.INFO, "%s", message)
