"""Folders of audio, with each transcript in a file beside its recording."""

from pathlib import Path

from senone.audio.clips import Clip
from senone.base.files import read_lines
from senone.corpus.annotated import read_annotated
from senone.corpus.paths import is_audio, walk
from senone.corpus.reading import Reading
from senone.corpus.records import Utterance
from senone.formats.textgrid import Tier
from senone.text.words import fold

ANNOTATIONS = (".textgrid", ".eaf")
_PLAIN = (".lab", ".txt", ".normalized.txt")
_BEST_COPIES = (".wav", ".flac", ".sph", ".aiff", ".aif", ".ogg", ".opus", ".mp3")


def read_folder(root: Path, reading: Reading) -> list[Utterance]:
    """The folder that a recording is in names its speaker."""
    utterances: list[Utterance] = []
    for path, files in walk(root):
        speaker = None if path == root else path.relative_to(root).as_posix()
        folder = Folder(files if reading.transcripts else [], reading)
        for audio in filter(is_audio, files):
            if not folder.is_spare_copy(audio):
                utterances += folder.read(audio, speaker)
    return utterances


class Folder:
    """Finds the transcripts among some files."""

    def __init__(self, files: list[Path], reading: Reading) -> None:
        self._reading = reading
        self._exact = {path.name: path for path in files}
        self._folded = {fold(path.name): path for path in files}
        self._listed = {  # LibriSpeech has one file for each chapter.
            name: text
            for path in files
            if path.name.endswith(".trans.txt")
            for name, text in read_keyed(path, reading.encoding).items()
        }

    def best_copy(self, stem: str) -> Path | None:
        return self._find([stem], _BEST_COPIES)

    def is_spare_copy(self, audio: Path) -> bool:
        """As is a video or an MP3 beside its WAV, with one transcript for both."""
        shared = self._find([audio.stem], ANNOTATIONS + _PLAIN) and not self._find(
            [audio.name], _PLAIN
        )
        best = self.best_copy(audio.stem)
        return bool(shared and best and best.suffix.lower() != audio.suffix.lower())

    def read(self, audio: Path, speaker: str | None) -> list[Utterance]:
        name, stems = str(audio), [audio.name, audio.stem]
        if audio.stem in self._listed:
            return [
                Utterance(name, Clip(audio), self._listed[audio.stem], audio.stem.split("-")[0])
            ]
        plain, annotation = self._find(stems, _PLAIN), self._find(stems, ANNOTATIONS)
        tiers: tuple[Tier, ...] = ()
        if annotation:
            found, tiers = read_annotated(
                audio, annotation, speaker, self._reading, plain is not None
            )
            if found:
                return found
        text = " ".join(read_lines(plain, self._reading.encoding)).strip() if plain else None
        return [Utterance(name, Clip(audio), text, speaker, tiers=tiers)]

    def _find(self, stems: list[str], suffixes: tuple[str, ...]) -> Path | None:
        names = (stem + suffix for stem in stems for suffix in suffixes)
        found = (self._exact.get(name) or self._folded.get(fold(name)) for name in names)
        return next(filter(None, found), None)


def read_keyed(path: Path, encoding: str | None) -> dict[str, str]:
    """Lines of a key and the rest."""
    pairs = (line.split(maxsplit=1) for line in read_lines(path, encoding) if line.strip())
    return {key: "".join(rest).strip() for key, *rest in pairs}
