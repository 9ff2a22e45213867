"""Reads a corpus, whatever its layout, as a list of utterances."""

from pathlib import Path

from senone.audio import SUFFIXES, Clip
from senone.corpus.folder import read_folder
from senone.corpus.manifest import read_manifest
from senone.corpus.records import Utterance
from senone.errors import SenoneError
from senone.files import PathLike, naming

__all__ = ["Utterance", "read_corpus"]

_MANIFEST_SUFFIXES = {".jsonl", ".json", ".ndjson", ".manifest"}


def read_corpus(
    source: PathLike, encoding: str | None = None, transcripts: bool = True
) -> list[Utterance]:
    """Read a folder or a manifest. Any other file is taken as one untranscribed recording.

    Without `transcripts`, a folder's text files are not opened.
    """
    path = Path(source)
    with naming(path, "read"):
        if path.suffix.lower() not in SUFFIXES:  # A missing recording is reported in its turn.
            path.stat()
    if path.is_dir():
        utterances = read_folder(path, encoding, transcripts)
    elif _MANIFEST_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:]):
        utterances = read_manifest(path, encoding)
    else:
        utterances = [Utterance(str(source), Clip(path))]
    if not utterances:
        raise SenoneError(
            f"{path}: holds no recordings. Give a folder of audio files, or a .jsonl manifest."
        )
    return utterances
