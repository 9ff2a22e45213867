"""Finds the audio files that a corpus names."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from senone.audio.clips import SUFFIXES
from senone.base.files import naming
from senone.text.folding import fold

_AUDIO_FOLDERS = ("clips", "wavs", "wav", "audio", "audios", "recordings", "flac", "mp3")
_SAMPLED_NAMES = 200


class AudioFinder:
    """Finds the files of a list that is in `folder`. One base serves all of its relative `names`.

    A name may lack its extension, or differ in case or Unicode form, as names do between systems.
    """

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._listing = cache(_listing)
        relative = [name for name in names if not Path(name).is_absolute()]
        sample = relative[:: len(relative) // _SAMPLED_NAMES + 1]

        def best(bases: list[Path], least: int) -> Path | None:
            counts = {
                base: sum(self._in(base, name) is not None for name in sample)
                for base in bases
                if base.is_dir()
            }
            return max(
                (b for b in counts if counts[b] >= least), key=counts.__getitem__, default=None
            )

        below = [folder / form for name in _AUDIO_FOLDERS for form in (name, name.title())]
        # A bare name is found above by chance too easily, so there it takes all of several.
        are_bare = not any("/" in name.replace("\\", "/") for name in sample)
        self._base = (
            best([folder, *below], 1)
            or best(list(folder.absolute().parents), max(len(sample), 2) if are_bare else 1)
            or folder
        )

    def __call__(self, name: str) -> Path:
        """If there is no such file, where it should be."""
        return self._in(self._base, name) or self._base / name.replace("\\", "/")

    def _in(self, base: Path, name: str) -> Path | None:
        path = base / name.replace("\\", "/")
        if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises for a name that is too long)
            return path
        for form in ("NFC", "NFD"):
            folder = unicodedata.normalize(form, str(path.parent))
            if found := self._listing(folder).get(fold(path.name)):
                return found
        return None


def _listing(folder: str) -> dict[str, Path]:
    try:
        files = sorted(path for path in Path(folder).iterdir() if is_audio(path))
    except OSError, ValueError:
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
