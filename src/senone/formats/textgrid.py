"""Praat's TextGrid format."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from senone.errors import SenoneError

# Praat reads only strings, flags and free-standing numbers, so the long and short forms are one.
_TOKEN = re.compile(
    r'"((?:[^"]|"")*)"|![^\n]*|\[[^\]\n]*\]|(?<![^\s=])([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?!\S)',
    re.IGNORECASE,
)


class Interval(NamedTuple):
    start: float
    end: float
    text: str


class Tier(NamedTuple):
    name: str
    intervals: tuple[Interval, ...]  # In order, without the empty ones. A point has no length.
    is_points: bool = False


def parse_textgrid(text: str, name: str) -> list[Tier]:
    tokens = (match for match in _TOKEN.finditer(text) if match.lastindex)
    position = 0

    def take(group: int) -> str:
        nonlocal position
        match = next(tokens, None)
        position = match.start() if match else len(text)
        if match is None or match.lastindex != group:
            raise ValueError
        return match[group].replace('""', '"')

    try:
        if not take(1).startswith("ooTextFile") or take(1) != "TextGrid":
            raise ValueError
        take(2), take(2)
        tiers = []
        for _ in range(0 if "<absent>" in text[:200] else int(take(2))):
            is_points, title = take(1) != "IntervalTier", take(1)
            take(2), take(2)
            intervals = []
            for _ in range(int(take(2))):
                start = float(take(2))
                intervals.append(Interval(start, start if is_points else float(take(2)), take(1)))
            kept = tuple(interval for interval in intervals if is_points or interval.text.strip())
            tiers.append(Tier(title, kept, is_points))
    except ValueError:
        line = text.count("\n", 0, position) + 1
        raise SenoneError(
            f"{name}, line {line}: not a whole TextGrid. In Praat, save it again as a text file."
        ) from None
    return tiers


def format_textgrid(tiers: Sequence[Tier], seconds: float) -> str:
    """The long form. Gaps become empty intervals, and an overlap goes to the earlier interval."""
    spans = [interval for tier in tiers for interval in tier.intervals]
    first = min([0.0, *(interval.start for interval in spans)])
    last = max([seconds, 0.001, *(interval.end for interval in spans)])
    extent = f"xmin = {_number(first)}", f"xmax = {_number(last)}"
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += "tiers? <exists>", f"size = {len(tiers)}", "item []:"
    for number, tier in enumerate(tiers, 1):
        kind, items = ("TextTier", "points") if tier.is_points else ("IntervalTier", "intervals")
        intervals = tier.intervals if tier.is_points else _fill(tier.intervals, first, last)
        head = f'class = "{kind}"', f"name = {_string(tier.name)}", *extent
        lines += f"    item [{number}]:", *(" " * 8 + line for line in head)
        lines.append(f"        {items}: size = {len(intervals)}")
        for index, (start, end, text) in enumerate(intervals, 1):
            if tier.is_points:
                body = [f"number = {_number(start)}", f"mark = {_string(text)}"]
            else:
                body = [
                    f"xmin = {_number(start)}",
                    f"xmax = {_number(end)}",
                    f"text = {_string(text)}",
                ]
            lines += f"        {items} [{index}]:", *(" " * 12 + line for line in body)
    return "\n".join(lines) + "\n"


def _fill(intervals: Sequence[Interval], time: float, last: float) -> list[Interval]:
    filled = []
    for start, end, text in intervals:
        if start > time:
            filled.append(Interval(time, time := start, ""))
        if end > time:
            filled.append(Interval(time, time := end, text))
        elif filled:  # It has no room of its own, but its text must not be lost.
            filled[-1] = filled[-1]._replace(text=f"{filled[-1].text} {text}".strip())
    return filled + [Interval(time, last, "")] * (last > time)


def _number(value: float) -> str:
    shortest = repr(float(value))
    return f"{value:.20f}".rstrip("0") if "e" in shortest else shortest  # Some readers lack 5e-05.


def _string(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
