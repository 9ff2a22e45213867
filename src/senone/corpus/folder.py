"""Folders of audio, with each transcript in a file beside its recording."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from senone.audio.clips import SUFFIXES, Clip
from senone.base.files import read_lines
from senone.base.outputs import Outputs
from senone.corpus.annotated import annotated_utterances, elan_annotation, textgrid_annotation
from senone.corpus.paths import is_audio, walk
from senone.corpus.records import Reading, Utterance
from senone.corpus.rows import list_lines
from senone.errors import SenoneError
from senone.formats.elan import Medium, read_elan
from senone.formats.textgrid import Tier
from senone.formats.timed_lines import read_cues
from senone.text.folding import fold

_PLAIN = (".lab", ".txt", ".normalized.txt", ".srt", ".vtt")
TRANSCRIPTS = (".textgrid", ".eaf", *_PLAIN)
_BEST_COPIES = (".wav", ".flac", ".sph", ".aiff", ".aif", ".ogg", ".opus", ".mp3", ".m4a")
_COPIES = (*_BEST_COPIES, *sorted(SUFFIXES.difference(_BEST_COPIES)))
_SUBTITLES_IN_A_LANGUAGE = re.compile(r"(.+)\.[a-z]{2,3}(?:-\w+)?(\.srt|\.vtt)", re.IGNORECASE)
_COUNTED_LINE = re.compile(r"\s*(\d+)\s+(\d+)\s+(\S.*)")


def read_folder(root: Path, reading: Reading) -> tuple[list[Utterance], list[Path]]:
    """Also the recordings and transcripts that were passed over. A folder names its speaker."""
    utterances: list[Utterance] = []
    candidates, linked = [], set[str]()
    for path, files in walk(root):
        speaker = None if path == root else path.relative_to(root).as_posix()
        folder = Folder(files if reading.transcripts else [], reading)
        recordings = [audio for audio in files if is_audio(audio) and not folder.is_spare(audio)]
        for audio in dict.fromkeys([*recordings, *folder.elan_files]):
            utterances += folder.read(audio, speaker)
        linked.update(map(os.path.realpath, folder.elan_media))
        candidates += [f for f in files if is_audio(f) or f.suffix.lower() in TRANSCRIPTS]
    if linked:
        utterances = [
            u for u in utterances if u.source or os.path.realpath(u.clip.path) not in linked
        ]
    used = {path for u in utterances for path in (u.clip.path, u.source)}
    return utterances, [path for path in candidates if path not in used and reading.transcripts]


class Folder:
    """Finds the transcripts among some files."""

    def __init__(self, files: list[Path], reading: Reading) -> None:
        self._reading = reading
        self._files = files
        self._outputs = Outputs()
        self._exact = {path.name: path for path in files}
        self._folded = {fold(path.name): path for path in files}
        for path in files:
            if match := _SUBTITLES_IN_A_LANGUAGE.fullmatch(path.name):
                self._folded.setdefault(fold(match[1] + match[2]), path)
        self._listed = {  # LibriSpeech has one file for each chapter.
            name: (text, path)
            for path in files
            if path.name.endswith(".trans.txt")
            for name, text in read_keyed(path, reading.encoding).items()
        }

    def recording_of(self, transcript: Path) -> Path | None:
        linked = (audio for audio, path in self.elan_files.items() if path.name == transcript.name)
        stems = [transcript.stem, Path(transcript.stem).stem]
        return next(linked, None) or self._find(stems, _COPIES)

    def is_spare(self, audio: Path) -> bool:
        """As is a video or an MP3 beside its WAV, with one transcript for both."""
        if self._find([audio.name], _PLAIN) or audio in self.elan_files:
            return False
        stem = Path(audio.stem).stem if is_audio(Path(audio.stem)) else audio.stem  # a.WAV.wav
        best = self._find([stem], _COPIES)
        is_copy = best and (best.suffix.lower() != audio.suffix.lower() or stem != audio.stem)
        return bool(is_copy and self._find([stem], TRANSCRIPTS))

    @cached_property
    def elan_files(self) -> dict[Path, Path]:
        """By recording. One that is linked to no file that is here goes by its own name."""
        found: dict[Path, Path] = {}
        pairs = [
            (fold(audio.stem) != fold(path.stem), rank, path, audio)
            for path, media in self._elan_links.items()
            for rank, audio in enumerate(filter(None, (*media, self._find([path.stem], _COPIES))))
        ]
        # A file that is linked to its namesake has the first claim on it.
        taken = set()
        for _, _, path, audio in sorted(
            pairs, key=lambda pair: (pair[0] or pair[3] not in self._elan_links[pair[2]], pair[1])
        ):
            if path not in taken and audio not in found:
                found[audio] = path
                taken.add(path)
        return found

    @property
    def elan_media(self) -> list[Path]:
        return [audio for media in self._elan_links.values() for audio in media]

    def read(self, audio: Path, speaker: str | None) -> list[Utterance]:
        """A transcript that cannot be read gives an utterance with a fault."""
        name, stems = str(audio), [audio.name, audio.stem]
        if audio.stem in self._listed:
            text, source = self._listed[audio.stem]
            return [Utterance(name, Clip(audio), text, audio.stem.split("-")[0], source=source)]
        plain, textgrid = self._find(stems, _PLAIN), self._find(stems, [".textgrid"])
        elan, reading = self.elan_files.get(audio), self._reading
        tiers: tuple[Tier, ...] = ()
        try:
            annotation = None
            # One that alignment has written says nothing that its transcript does not.
            if textgrid and not ((plain or elan) and self._outputs.is_ours(textgrid)):
                annotation = textgrid_annotation(textgrid, reading.encoding)
            elif elan:
                annotation = elan_annotation(elan, read_elan(elan), audio)
            if annotation:
                if found := annotated_utterances(audio, annotation, speaker, reading, bool(plain)):
                    return found
                tiers = tuple(annotation.tiers)
            if plain:
                return self._read_plain(audio, plain, speaker, tiers)
        except SenoneError as error:
            source = textgrid or elan or plain or audio
            return [Utterance(name, Clip(audio), None, speaker, source=source, fault=str(error))]
        return [Utterance(name, Clip(audio), None, speaker, tiers=tiers)]

    def _read_plain(
        self, audio: Path, path: Path, speaker: str | None, tiers: tuple[Tier, ...]
    ) -> list[Utterance]:
        lines = read_lines(path, self._reading.encoding)
        try:
            cues = read_cues(lines)
        except ValueError as error:
            raise SenoneError(f"{path}: {error}. Correct it.") from None
        if cues is None and path.suffix.lower() in (".srt", ".vtt"):
            raise SenoneError(
                f"{path}: has no line such as 00:00:01,000 --> 00:00:02,500. Add one."
            )
        if cues is None:
            text = "\n".join(self._without_counts(audio, path, lines)).strip()
            return [Utterance(str(audio), Clip(audio), text, speaker, tiers=tiers, source=path)]
        return [
            Utterance(
                str(audio),
                Clip(audio, start, round(end - start, 6)),
                text,
                voice or speaker,
                tiers=tiers,
                source=path,
            )
            for start, end, text, voice in cues
            if end > start
        ] or [Utterance(str(audio), Clip(audio), None, speaker, tiers=tiers, source=path)]

    def _without_counts(self, audio: Path, path: Path, lines: list[str]) -> list[str]:
        """TIMIT and HTK begin each line with its start and end, in samples or in 100 ns."""
        found = [_COUNTED_LINE.fullmatch(line) for line in lines if line.strip()]
        rows = [match for match in found if match and int(match[1]) < int(match[2])]
        if not rows or len(rows) < len(found):
            return lines
        are_times = bool(self._find([path.stem], (".wrd", ".phn")))
        if not are_times:
            with suppress(SenoneError):
                rate, seconds = Clip(audio).measure()
                are_times = any(
                    0.5 < int(rows[-1][2]) / unit / (seconds or 1) < 1.1 for unit in (rate, 1e7)
                )
        return [row[3] for row in rows if row[3] not in ("sil", "sp")] if are_times else lines

    @cached_property
    def _elan_links(self) -> dict[Path, list[Path]]:
        links: dict[Path, list[Path]] = {}
        for path in self._files:
            if path.suffix.lower() == ".eaf":
                links[path] = []
                with suppress(SenoneError):  # It is reported when it is read.
                    media = read_elan(path).media
                    links[path] = [*filter(None, (self._locate(m, path.parent) for m in media))]
        return links

    def _locate(self, medium: Medium, folder: Path) -> Path | None:
        """Files are usually moved together, so one of that name here comes first."""
        names = [PurePosixPath(place) for place in medium.places]
        there = (Path(os.path.normpath(folder / place)) for place in medium.places)
        return (
            self._find([name.name for name in names], [""])
            or next(filter(os.path.isfile, there), None)
            or self._find([name.stem for name in names], _COPIES)
        )

    def _find(self, stems: list[str], suffixes: Iterable[str]) -> Path | None:
        names = (stem + suffix for stem in stems for suffix in suffixes)
        found = (self._exact.get(name) or self._folded.get(fold(name)) for name in names)
        return next(filter(None, found), None)


def read_keyed(path: Path, encoding: str | None) -> dict[str, str]:
    """Lines of a key and the rest."""
    pairs = (line.split(maxsplit=1) for line in list_lines(path, encoding) if line.strip())
    return {key: "".join(rest).strip() for key, *rest in pairs}
