"""Reads a list of recordings in any format, and chooses among those that a folder holds."""

import itertools
from contextlib import suppress
from pathlib import Path

from senone.corpus.kaldi import read_kaldi
from senone.corpus.manifest import read_manifest
from senone.corpus.paths import walk
from senone.corpus.records import Reading, Utterance
from senone.corpus.rows import list_lines
from senone.corpus.sphinx import read_sphinx
from senone.corpus.splits import HELD_OUT, kind_of, kind_of_folder, wanted_among
from senone.corpus.table import is_table, read_table
from senone.errors import SenoneError, some

_MANIFESTS = {".jsonl", ".json", ".ndjson", ".manifest"}
_TABLES = {".csv", ".tsv", ".tab"}
_WHOLE_CORPUS = ("validated", "metadata")  # Best first.


def read_list(path: Path, reading: Reading) -> list[Utterance] | None:
    """None if it is not one."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if suffixes & _MANIFESTS:
        return read_manifest(path, reading)
    if suffixes & _TABLES or (".txt" in suffixes and is_table(path, reading.encoding)):
        return read_table(path, reading)
    if suffixes & {".fileids", ".transcription"}:
        return read_sphinx(path, reading.encoding)
    return read_kaldi(path.parent, reading.encoding) if path.name == "wav.scp" else None


def choose_lists(root: Path, reading: Reading, must_choose: bool) -> tuple[list[Path], list[Path]]:
    """Those that describe a folder whose transcripts are not beside its audio, and the others."""
    wanted = reading.split or "train"
    if every := sorted([*root.glob("etc/[!.]*.fileids"), *root.glob("[!.]*.fileids")]):
        chosen = _of_split({path: kind_of(path.stem) for path in every}, wanted) or every
        return chosen, [path for path in every if path not in chosen]
    chosen = []
    for folder, files in walk(root):
        every += (found := [path for path in files if _is_list(path, reading.encoding)])
        best = _best_of(found, wanted, reading.encoding)
        if found and not best and must_choose:
            names = some([path.name for path in found])
            raise SenoneError(f"{folder}: has several lists of recordings ({names}). Name one.")
        chosen += best
        if chosen and folder == root:
            break
    kinds = {path: kind_of_folder(path.parent, root) or kind_of(path.stem) for path in chosen}
    if chosen and not (chosen := _of_split(kinds, wanted)):
        raise SenoneError(
            f"{root}: has no list for {wanted}, but {some([*map(str, kinds)])}. Name one."
        )
    return chosen, [path for path in every if path not in chosen]


def held_out_in_lists(root: Path, reading: Reading) -> dict[tuple[Path, float], str]:
    """The split of each file, and start, that a list in `root` such as test.csv sets aside."""
    held = {}
    for path in next(walk(root))[1]:
        if (kind := kind_of(path.stem)) in HELD_OUT:
            with suppress(SenoneError):
                for utterance in (
                    _is_list(path, reading.encoding) and read_list(path, reading)
                ) or ():
                    held[utterance.clip.path, utterance.clip.offset] = str(kind)
    return held


def _is_list(path: Path, encoding: str | None) -> bool:
    suffix = path.suffix.lower()
    is_listed = suffix == ".jsonl" or path.name == "wav.scp"
    return is_listed or (suffix in _TABLES and is_table(path, encoding))


def _best_of(lists: list[Path], wanted: str, encoding: str | None) -> list[Path]:
    """Of those in one folder. Nothing if that is unclear."""
    if len(lists) < 2:
        return lists
    lists = [path for path in lists if _has_rows(path, encoding)] or lists
    kinds = {path: kind_of(path.stem) for path in lists}
    options = (
        [path for path in lists if path.stem.lower() == wanted][:1],
        [path for path in lists if kinds[path] == wanted],
        [path for path in lists if kinds[path] == "dev" and wanted == "test"],
        *([path for path in lists if path.stem.lower() == name][:1] for name in _WHOLE_CORPUS),
        [path for path in lists if kinds[path] not in HELD_OUT],
    )
    return next((found for found in options if len(found) == 1), [])


def _has_rows(path: Path, encoding: str | None) -> bool:
    """Common Voice leaves its splits with only a heading where a language has little speech."""
    filled = filter(str.strip, list_lines(path, encoding))
    return len(list(itertools.islice(filled, 2))) > (path.suffix.lower() in _TABLES)


def _of_split(kinds: dict[Path, str | None], wanted: str) -> list[Path]:
    taken = wanted_among(kinds.values(), wanted)
    return [path for path, kind in kinds.items() if kind in taken]
