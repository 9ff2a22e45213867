"""Turns the rows of a manifest or a table into utterances."""

import itertools
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from senone.audio.clips import Clip
from senone.base.files import iterate_lines
from senone.corpus.columns import Columns
from senone.corpus.paths import AudioFinder
from senone.corpus.records import Command, MachineLabel, Reading, Utterance
from senone.corpus.splits import kind_of
from senone.errors import SenoneError

MAX_LIST_BYTES, MAX_LIST_LINES = 512 << 20, 2_000_000
_SIDES = {"a": 0, "l": 0, "left": 0, "b": 1, "r": 1, "right": 1}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MIXED = ("", "-1", "mono", "stereo", "both", "all", "mix", "mixed", "average", "[0, 1]")

Rows = Callable[[], Iterable[tuple[int, Mapping[str, Any]]]]  # Gives each, with its line's number.
_Chance = Annotated[float, msgspec.Meta(ge=0, le=1.001)]


class _Word(msgspec.Struct):
    """With the names that Whisper, Vosk and WhisperX give a confidence."""

    word: str
    confidence: _Chance | None = None
    probability: _Chance | None = None
    conf: _Chance | None = None
    score: _Chance | None = None


@dataclass
class _Survey:
    """What a first pass over the rows finds, which is needed to read any one of them."""

    find: AudioFinder
    uses: Counter[str]
    first_channel: int


def list_lines(path: Path, encoding: str | None) -> Iterator[str]:
    return iterate_lines(path, encoding, MAX_LIST_BYTES, MAX_LIST_LINES)


def utterances_of(rows: Rows, source: Path, reading: Reading) -> list[Utterance]:
    columns_for = lru_cache(64)(Columns)

    def each(read: Callable[[Mapping[str, Any], Columns], Any]) -> Iterator[Any]:
        for line, row in rows():
            try:
                yield read(row, columns_for(tuple(row)))
            except (ValueError, OverflowError) as error:
                raise SenoneError(f"{source}, line {line}: {error}.") from None

    uses, numbered, are_open = Counter[str](), dict[int, str](), True
    for name, channel, is_open in each(
        lambda row, columns: (
            _audio_name(row, columns),
            str(columns.get(row, "channel")),
            not columns.has_ends,
        )
    ):
        uses[name] += 1
        are_open &= is_open
        if channel.isdecimal():
            numbered[int(channel)] = name
    find = AudioFinder(source.parent, uses)
    first = first_channel({number: find(name) for number, name in numbered.items()})
    survey = _Survey(find, uses, first)
    utterances = list(each(lambda row, columns: _utterance(row, columns, survey, source, reading)))
    return (
        _ended_by_the_next(utterances) if are_open and len(uses) < len(utterances) else utterances
    )


def first_channel(files: Mapping[int, Path]) -> int:
    """0, unless a list's channels can only be counted from 1. `files` has one for each number."""
    if files and min(files) == 1:
        with suppress(SenoneError):
            return int(max(files) == Clip(files[max(files)]).channel_count())
    return 0


def channel_number(value: object, first: int) -> int | None:
    """From 0, or None for all."""
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if (text := "" if value is None else str(value).strip().lower().removesuffix(".0")) in _MIXED:
        return None
    if text not in _SIDES and not text.isdecimal():
        raise ValueError(
            f"its channel is {value!r}. Give a number from 0, or left or right. If it is no "
            "channel of the audio, rename it"
        )
    return _SIDES[text] if text in _SIDES else max(int(text) - first, 0)


def _audio_name(row: Mapping[str, Any], columns: Columns) -> str:
    name = columns.get(row, "audio")
    name = name.get("path") if isinstance(name, dict) else name  # As Hugging Face writes it.
    if not (isinstance(name, str) and name and "\0" not in name):
        raise ValueError("it has no audio_filepath. Give the name of its audio file")
    return name


def _utterance(
    row: Mapping[str, Any], columns: Columns, survey: _Survey, source: Path, reading: Reading
) -> Utterance:
    path = survey.find(name := _audio_name(row, columns))
    start, duration = columns.times(row, lambda: Clip(path).measure()[0])
    channel = channel_number(columns.get(row, "channel"), survey.first_channel)
    if start is None and survey.uses[name] == 1:  # A duration then only describes the file.
        clip = Clip(path, channel=channel, listed_seconds=duration or None)
    else:
        clip = Clip(path, start or 0, duration, channel)
    if isinstance(text := columns.get(row, "text"), list | dict | bool):
        raise ValueError(f"its text is {text!r}. Give one string")
    speaker = columns.get(row, "speaker")
    by_machine = str(columns.get(row, "machine")).lower() not in ("none", "false", "no", "0", "")
    return Utterance(
        name,
        clip,
        text=None if text is None else str(text),
        speaker=None if speaker is None else sys.intern(str(speaker).strip()) or None,
        command=_command(row, columns),
        machine=_label(row, columns) if by_machine or reading.by_machine else None,
        source=source,
        split=_split(row, columns),
    )


def _split(row: Mapping[str, Any], columns: Columns) -> str | None:
    """`set` and the like also name other things, so only their values show that they are splits."""
    for heading in columns.fields.get("split", ()):
        value = str(row.get(heading) or "").strip()
        if value and "split" in heading.lower():
            return kind_of(value) or sys.intern(value)
        if " " not in value and (kind := kind_of(value)):
            return kind
    flags = {
        kind_of(split): is_set
        for heading, split in columns.flags.items()
        if (is_set := _TRUTHS.get(str(row.get(heading)).lower())) is not None
    }
    unset = "test" if "train" in flags else None
    return next((split for split, is_set in flags.items() if is_set), unset)


def _command(row: Mapping[str, Any], columns: Columns) -> Command | None:
    if not any(heading in row for heading in columns.fields.get("intent", ())):
        return None
    intent, slots = columns.get(row, "intent"), columns.get(row, "slots") or {}
    with suppress(ValueError):
        slots = json.loads(slots) if isinstance(slots, str) else slots
    if not isinstance(slots, dict):
        raise ValueError(f'its slots are {slots!r}. Write them as in {{"size": "large"}}')
    return Command(None if intent in (None, "") else str(intent), slots)


def _label(row: Mapping[str, Any], columns: Columns) -> MachineLabel:
    words = columns.get(row, "words")
    try:
        confidence = msgspec.convert(columns.get(row, "confidence"), _Chance | None, strict=False)
        scored = msgspec.convert(
            words if isinstance(words, list) else [], list[_Word], strict=False
        )
    except msgspec.ValidationError as error:
        raise ValueError(
            f'{error}. A confidence is from 0 to 1, and words are as in [{{"word": "hello", '
            '"confidence": 0.9}]'
        ) from None
    pairs = (
        (
            sys.intern(w.word),
            [c for c in (w.confidence, w.probability, w.conf, w.score) if c is not None],
        )
        for w in scored
    )
    return MachineLabel(confidence, tuple((word, chances[0]) for word, chances in pairs if chances))


def _ended_by_the_next(utterances: list[Utterance]) -> list[Utterance]:
    """Where a list gives only the starts of a file's parts, each runs up to the next."""
    starts = defaultdict(set)
    for utterance in utterances:
        starts[utterance.name, utterance.clip.channel].add(utterance.clip.offset)
    following = {
        (*key, start): end
        for key, times in starts.items()
        for start, end in itertools.pairwise(sorted(times))
    }
    return [
        replace(u, clip=replace(u.clip, duration=round(end - u.clip.offset, 6)))
        if (end := following.get((u.name, u.clip.channel, u.clip.offset)))
        else u
        for u in utterances
    ]
