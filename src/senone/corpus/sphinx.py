"""The layout of CMU Sphinx."""

import re
from pathlib import Path

from senone.audio.clips import Clip
from senone.base.files import read_lines
from senone.corpus.paths import AudioFinder
from senone.corpus.records import Utterance
from senone.errors import SenoneError

_SPHINX_LINE = re.compile(r"(.*?)\s*\(([^()]+)\)\s*")
_SPHINX_MARKUP = re.compile(r"</?s>|\+\+\S+\+\+|(?<=\S)\(\d+\)")


def read_sphinx(path: Path, encoding: str | None) -> list[Utterance]:
    """`path` is a .fileids file or its .transcription."""
    ids, transcription = path.with_suffix(".fileids"), path.with_suffix(".transcription")
    names = [line.strip() for line in read_lines(ids, encoding) if line.strip()]
    lines = [line for line in read_lines(transcription, encoding) if line.strip()]
    if len(lines) != len(names):
        raise SenoneError(
            f"{transcription}: has {len(lines):,} lines for the {len(names):,} of {ids.name}. "
            "Give each recording one."
        )
    pairs = [m.groups() if (m := _SPHINX_LINE.fullmatch(line)) else (line, "") for line in lines]
    by_id = {Path(key).name: text for text, key in pairs}
    if len(by_id) < len(pairs):  # The ids repeat, so only the order tells.
        by_id = {}
    root = path.absolute().parent.parent if path.absolute().parent.name == "etc" else path.parent
    find = AudioFinder(root, names)
    return [
        Utterance(
            name,
            Clip(find(name)),
            " ".join(_SPHINX_MARKUP.sub("", by_id.get(Path(name).name, text)).split()),
            Path(name).parent.name or None,
            source=transcription,
        )
        for name, (text, _) in zip(names, pairs, strict=True)
    ]
