"""The layouts of Kaldi and CMU Sphinx."""

import re
from pathlib import Path

from senone.audio.clips import Clip
from senone.base.files import read_lines
from senone.corpus.folder import read_keyed
from senone.corpus.paths import AudioFinder
from senone.corpus.records import Utterance
from senone.errors import SenoneError

_SPHINX_LINE = re.compile(r"(.*?)\s*\(([^()]+)\)\s*")
_SPHINX_MARKUP = re.compile(r"</?s>|\+\+\S+\+\+|(?<=\S)\(\d+\)")


def read_kaldi(folder: Path, encoding: str | None) -> list[Utterance]:
    def table(name: str) -> dict[str, str]:
        return read_keyed(folder / name, encoding) if (folder / name).is_file() else {}

    recordings, texts, speakers = table("wav.scp"), table("text"), table("utt2spk")
    for key, source in recordings.items():
        if source.endswith("|") or source in ("", "-") or re.search(r"\.ark:\d+$", source):
            raise SenoneError(
                f"{folder / 'wav.scp'}: {key} is a command or an archive, which senone never "
                "runs or opens. Put the audio file's own path there; any rate or format will do."
            )
    find = AudioFinder(folder)
    paths = {key: find(source.strip('"')) for key, source in recordings.items()}
    segments = table("segments") or {key: f"{key} 0 -1" for key in recordings}
    utterances = []
    for key in dict.fromkeys([*segments, *texts]):
        try:
            recording, first, last, *_ = segments[key].split()
            start, end = float(first), float(last)
            if not (0 <= start < 1e7 and (start <= end < 1e7 or end == -1)):
                raise ValueError
            clip = Clip(paths[recording], start, None if end < 0 else round(end - start, 6))
        except (ValueError, KeyError):
            raise SenoneError(
                f"{folder}: the utterance {key} has no recording in wav.scp, or no start and end "
                "in segments. Correct it, or run Kaldi's fix_data_dir.sh."
            ) from None
        # Kaldi makes each utterance its own speaker where it does not know them.
        speaker = None if speakers.get(key) == key else speakers.get(key)
        utterances.append(Utterance(recordings[recording], clip, texts.get(key), speaker))
    return utterances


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
    find = AudioFinder(root)
    return [
        Utterance(
            name,
            Clip(find(name)),
            " ".join(_SPHINX_MARKUP.sub("", by_id.get(Path(name).name, text)).split()),
            Path(name).parent.name or None,
        )
        for name, (text, _) in zip(names, pairs, strict=True)
    ]
