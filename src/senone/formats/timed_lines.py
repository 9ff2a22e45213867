"""Text files whose lines carry times: SRT and WebVTT subtitles, and Audacity's labels."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CLOCK = r"(?:\d+:)?\d+:\d+(?:[.,]\d+)?"
_TIMING = re.compile(rf"\s*({_CLOCK})\s*-+>\s*({_CLOCK})(?:\s.*)?")
_LABEL = re.compile(r"(\d+[.,]\d+)\t(\d+[.,]\d+)(?:\t(.*))?")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]*)>")
_MARKUP = re.compile(r"<rt>.*?</rt>|</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
_WORD_TIME = re.compile(r"<\d[\d:.]+>")


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None = None


def read_cues(lines: Sequence[str]) -> list[Cue] | None:
    """None if the lines are in none of these formats. Raises ValueError for a broken one."""
    filled = [line for line in lines if line.strip()]
    # A line that starts with a backslash is a label's range of frequencies.
    labels = (_LABEL.fullmatch(line) for line in filled if not line.startswith("\\"))
    if filled and _LABEL.fullmatch(filled[0]):
        found = list(labels)
        if None not in found:
            return [Cue(_seconds(m[1]), _seconds(m[2]), m[3]) for m in found if m and m[3]]
    if not any("->" in line and _TIMING.fullmatch(line) for line in lines):
        return None
    # Automatic captions show each line again while the next is spoken.
    rolls, cues, shown = any(map(_WORD_TIME.search, lines)), [], list[str]()
    for start, end, body in _blocks(lines):
        voices = set(_VOICE.findall(" ".join(body)))
        before, shown = shown, [html.unescape(_MARKUP.sub("", line)).strip() for line in body]
        if text := "\n".join(line for line in shown if line and not (rolls and line in before)):
            cues.append(Cue(start, end, text, voices.pop().strip() if len(voices) == 1 else None))
    return cues


def _blocks(lines: Sequence[str]) -> Iterator[tuple[float, float, list[str]]]:
    places = [at for at, line in enumerate(lines) if "-->" in line or _TIMING.fullmatch(line)]
    for at, following in zip(places, [*places[1:], len(lines)], strict=True):
        timing = _TIMING.fullmatch(lines[at])
        if not timing or (end := _seconds(timing[2])) < (start := _seconds(timing[1])):
            raise ValueError(f"line {at + 1} is not a start and a later end")
        body = list(lines[at + 1 : following])
        while body and not body[0].strip() and any(body[1:2]) and not body[1].strip().isdecimal():
            del body[0]
        if "" in body:
            del body[body.index("") :]
        elif body and following < len(lines) and body[-1].strip().isdecimal():
            del body[-1]  # The next cue's number, with no empty line before it.
        yield start, end, body


def _seconds(clock: str) -> float:
    parts = reversed(clock.replace(",", ".").split(":"))
    return round(float(sum(float(part) * 60**power for power, part in enumerate(parts))), 6)
