"""Finds the audio files that a corpus names."""

import itertools
import os
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from senone.audio.clips import SUFFIXES
from senone.base.files import naming
from senone.text.words import fold

_AUDIO_FOLDERS = ("clips", "wavs", "wav", "audio")


class AudioFinder:
    """A name is relative to `folder`, or else to its audio subfolder or to a folder above it.

    It may lack its extension, or differ in case or Unicode form, as names do between systems.
    """

    def __init__(self, folder: Path) -> None:
        self._folders = [folder, *(folder / name for name in _AUDIO_FOLDERS)]
        self._above = list(folder.absolute().parents)
        self._listing = cache(_listing)

    def __call__(self, name: str) -> Path:
        """If there is no such file, where it should be."""
        name = name.replace("\\", "/")
        paths = [folder / name for folder in self._folders]
        for path in itertools.chain(paths, (folder / name for folder in self._above)):
            if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises for a name that is too long)
                return path
        for path in paths:
            for form in ("NFC", "NFD"):
                folder = Path(unicodedata.normalize(form, str(path.parent)))
                if found := self._listing(folder).get(fold(path.name)):
                    return found
        return paths[0]


def _listing(folder: Path) -> dict[str, Path]:
    try:
        files = sorted(path for path in folder.iterdir() if is_audio(path))
    except (OSError, ValueError):
        return {}
    return {fold(name): path for path in files for name in (path.stem, path.name)}


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def walk(folder: Path, visited: set[str] | None = None) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder and its files, without hidden ones. Follows links, but enters a folder once."""
    visited = set() if visited is None else visited
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    with naming(folder, "list"):
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    yield folder, [path for path in entries if not path.is_dir()]
    for path in filter(Path.is_dir, entries):
        yield from walk(path, visited)
