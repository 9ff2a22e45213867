"""Kaldi's data folders. A command in wav.scp is read for the file that it names, and never run."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from senone.audio.clips import Clip
from senone.corpus.folder import read_keyed
from senone.corpus.paths import AudioFinder
from senone.corpus.records import Utterance
from senone.corpus.rows import channel_number, first_channel
from senone.errors import SenoneError

# Programs, with the arguments that only decode or convert. Any other might change the times.
_FILE = r"(?P<file>[^-\0][^\0]*|-)"
_SOX_FORMAT = (
    r"(?:(?:-[trbec]|--(?:type|rate|bits|encoding|channels))[\0=]?[\w.-]+\0|-[qRGDs2]\0|-V\d?\0)*"
)
_FFMPEG_OPTIONS = (
    r"(?:-(?:v|loglevel|f|ar|ac|ab|b:a|acodec|c:a|sample_fmt|threads)\0\w+\0"
    r"|-(?:y|vn|nostdin|nostats|hide_banner)\0)*"
)
_DECODERS = {
    "cat": rf"{_FILE}\0",
    "flac": rf"(?:(?:-[cdsf]+|--(?:stdout|decode|silent|totally-silent))\0)+{_FILE}\0",
    "mpg123": rf"(?:-[qm]\0|-[wr]\0[\w-]+\0)+{_FILE}\0",
    "lame": rf"(?:--(?:decode|silent|quiet)\0)+{_FILE}\0-\0",
    "opusdec": rf"(?:--(?:quiet|force-wav|rate\0\d+)\0)*{_FILE}\0-\0",
    "sph2pipe": rf"(?:-[pua]\0|-f\0\w+\0|-c\0?(?P<side>[12])\0)*{_FILE}\0",
    "sox": rf"{_SOX_FORMAT}{_FILE}\0{_SOX_FORMAT}-\0"
    r"(?:remix\0(?:-|(?P<side>[1-9]\d?))\0|(?:rate|channels)\0[\w.]+\0|dither\0)*",
    "ffmpeg": rf"{_FFMPEG_OPTIONS}-i\0{_FILE}\0{_FFMPEG_OPTIONS}"
    rf"(?:(?:-map_channel\0(?:0\.0\.)|-af\0pan=(?:mono|1c)\|c0=c)(?P<index>\d+)\0)?"
    rf"{_FFMPEG_OPTIONS}(?:-|pipe:1?)\0",
}


class _Recording(NamedTuple):
    name: str
    channel: int | None = None


def read_kaldi(folder: Path, encoding: str | None) -> list[Utterance]:
    def table(name: str) -> dict[str, str]:
        return read_keyed(folder / name, encoding) if (folder / name).is_file() else {}

    texts, speakers, sides = table("text"), table("utt2spk"), table("reco2file_and_channel")
    recordings = {key: _recording(key, source, folder) for key, source in table("wav.scp").items()}
    find = AudioFinder(folder, (recording.name for recording in recordings.values()))
    paths = {key: find(recording.name) for key, recording in recordings.items()}
    segments = table("segments") or {key: f"{key} 0 -1" for key in recordings}
    fields = (line.split() for line in segments.values())
    numbered = (row for row in fields if len(row) > 3 and row[3].isdecimal() and row[0] in paths)
    first = first_channel({int(row[3]): paths[row[0]] for row in numbered})
    utterances = []
    for key in dict.fromkeys([*segments, *texts]):
        try:
            recording, start_text, end_text, *more = segments[key].split()
            start, end = float(start_text), float(end_text)
            if not (0 <= start < 1e7 and (start <= end < 1e7 or end == -1)):
                raise ValueError
            name, channel = recordings[recording]
            channel = channel_number(more[0], first) if more and channel is None else channel
        except ValueError, KeyError:
            raise SenoneError(
                f"{folder}: the utterance {key} has no recording in wav.scp, or no start, end and "
                "perhaps channel in segments. Correct it, or run Kaldi's fix_data_dir.sh."
            ) from None
        side = str((channel or 0) + 1 if more else 1)
        file_id, side, *_ = [*sides.get(recording, recording).split(), side]
        utterances.append(
            Utterance(
                name,
                Clip(paths[recording], start, None if end < 0 else round(end - start, 6), channel),
                texts.get(key),
                # Kaldi makes each utterance its own speaker where it does not know them.
                speaker=None if speakers.get(key) == key else speakers.get(key),
                source=folder / "text",
                recording=(file_id, side),
            )
        )
    return utterances


def _recording(key: str, source: str, folder: Path) -> _Recording:
    if source.endswith("|"):
        found = _piped(source)
    else:
        is_archive = source in ("", "-") or re.search(r"\.ark:\d+$", source)
        found = None if is_archive else _Recording(source.strip('"'))
    if not found:
        raise SenoneError(
            f"{folder / 'wav.scp'}: {key} is a command or an archive, which senone never runs or "
            "opens, and it does more than decode a file. Put the audio file's own path there; any "
            "rate or format will do."
        )
    return found


def _piped(command: str) -> _Recording | None:
    """None unless the command only decodes one file, and perhaps picks a channel."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        stages = "".join(f"{word}\0" for word in lexer).split("\0|\0")[:-1]
    except ValueError:
        return None
    names, channel = [], None
    for stage in stages:
        program, _, arguments = stage.partition("\0")
        if not (match := re.fullmatch(_DECODERS.get(Path(program).name, "$^"), arguments + "\0")):
            return None
        found = match.groupdict()
        names.append(found["file"])
        if channel is None and (number := found.get("side") or found.get("index")):
            channel = int(number) - bool(found.get("side"))
    is_one_file = names and names[0] != "-" and set(names[1:]) <= {"-", "pipe:0"}
    return _Recording(names[0], channel) if is_one_file else None
