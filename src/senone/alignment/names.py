"""Gives each recording a name of its own, for the files and the lines that are written about it."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PurePath

from senone.corpus import Utterance
from senone.formats.ctm import ctm_field
from senone.text.folding import fold


def recording_names(paths: Iterable[Path], form: Callable[[str], str] = str) -> dict[Path, str]:
    """Below their common folder, without extensions unless that is all that tells two apart."""
    absolute = {path: Path(os.path.abspath(path)) for path in paths}  # noqa: PTH100 (it resolves ..)
    names: dict[PurePath, str] = {}
    taken: set[str] = set()
    for path, relative in below_common_folder([*dict.fromkeys(absolute.values())]).items():
        name = form(relative.with_suffix("").as_posix())
        while fold(name) in taken:
            name += "_" + relative.suffix[1:]
        names[path] = name
        taken.add(fold(name))
    return {path: names[full] for path, full in absolute.items()}


def below_common_folder(paths: Sequence[PurePath]) -> dict[PurePath, PurePath]:
    """Files on several drives have none, so each drive becomes a folder."""
    parts = [[path.anchor.strip(":\\/"), *path.parent.parts[1:]] for path in paths]
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*parts, strict=False))))
    return {
        path: PurePath(*folder[depth:], path.name)
        for path, folder in zip(paths, parts, strict=True)
    }


def waveforms(utterances: Sequence[Utterance], by_stem: bool = False) -> list[tuple[str, str]]:
    """Each one's file and channel in a CTM: as its corpus names them, if it does.

    `by_stem` leaves out the folders, where the names differ without them.
    """
    names = recording_names((utterance.clip.path for utterance in utterances), ctm_field)
    if by_stem and len(set(stems := [ctm_field(path.stem) for path in names])) == len(names):
        names = dict(zip(names, stems, strict=True))
    return [u.recording or (names[u.clip.path], str((u.clip.channel or 0) + 1)) for u in utterances]
