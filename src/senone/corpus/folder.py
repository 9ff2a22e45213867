"""Folders of audio, with each transcript in a file beside its recording."""

from collections.abc import Iterator
from pathlib import Path

from senone.audio import Clip
from senone.corpus.annotated import read_annotated
from senone.corpus.paths import is_audio, walk
from senone.corpus.records import Utterance
from senone.files import read_lines
from senone.text import fold

_TRANSCRIPT_SUFFIXES = (".TextGrid", ".eaf", ".lab", ".txt", ".normalized.txt")


def read_folder(root: Path, encoding: str | None, transcripts: bool) -> list[Utterance]:
    """The folder that a recording is in names its speaker."""
    utterances: list[Utterance] = []
    for folder, files in walk(root):
        speaker = None if folder == root else folder.relative_to(root).as_posix()
        audio = [*filter(is_audio, files)]
        utterances += read_beside(audio, files if transcripts else [], speaker, encoding)
    return utterances


def read_beside(
    recordings: list[Path], files: list[Path], speaker: str | None, encoding: str | None
) -> Iterator[Utterance]:
    """The utterances in `recordings`, whose transcripts are among `files`."""
    exact = {path.name: path for path in files}
    folded = {fold(path.name): path for path in files}
    listed = {  # LibriSpeech has one file for each chapter.
        name: text
        for path in files
        if path.name.endswith(".trans.txt")
        for name, text in read_keyed(path, encoding).items()
    }
    for audio in recordings:
        names = [stem + end for stem in (audio.stem, audio.name) for end in _TRANSCRIPT_SUFFIXES]
        found = (exact.get(name) or folded.get(fold(name)) for name in names)
        transcript = next(filter(None, found), None)
        if audio.stem in listed:
            yield Utterance(str(audio), Clip(audio), listed[audio.stem], audio.stem.split("-")[0])
        elif transcript and transcript.suffix.lower() in (".textgrid", ".eaf"):
            yield from read_annotated(audio, transcript, speaker, encoding)
        else:
            text = " ".join(read_lines(transcript, encoding)).strip() if transcript else None
            yield Utterance(str(audio), Clip(audio), text, speaker)


def read_keyed(path: Path, encoding: str | None) -> dict[str, str]:
    """Lines of a key and the rest."""
    pairs = (line.split(maxsplit=1) for line in read_lines(path, encoding) if line.strip())
    return {key: "".join(rest).strip() for key, *rest in pairs}
