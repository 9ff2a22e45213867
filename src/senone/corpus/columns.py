"""What the keys of a manifest, or the headings of a table, mean.

One that looks like a time, a channel or a split is understood or refused. Others are passed over.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

# The headings of each field, best first, without case, spaces or punctuation.
_HEADINGS = {
    "audio": "audiofilepath path filepath filename wavfilename audiofilename audiopath audiofile "
    "audio file wav wavpath wavfile recording",
    "text": "text sentence transcription transcript normalizedtext normalizedtranscription wrd",
    "speaker": "speaker speakerid speakername clientid spkid spk",
    "channel": "channel channelid channelindex channelselector channelnumber channelno channelnum "
    "audiochannel chan chn ch",
    "split": "split subset set partition datasplit datasetsplit splitname dataset fold group "
    "type usage mode phase purpose",
    **{name: name for name in ("confidence", "intent", "slots", "machine", "words")},
}
_ROLES = {
    "start": "start|begin|beginning|beg|onset|from|tmin|xmin",
    "end": "end|ending|stop|to|finish|until|tmax|xmax",
    "offset": "offset",
    "duration": "duration|dur",
    "length": "length|len",
    "span": "time|times|timestamps?|timecodes?|timerange|timespan|span|interval|t[012]?",
}
# These are times only when both are there.
_PAIRS = ("in out", "timein timeout", "inpoint outpoint", "st et", "st ed", "stime etime")
_FLAG = re.compile(r"(?:is|in|for)?(test|train|dev|val|eval)(?:ing|id|idation|uation)?(?:set)?")
_SAMPLES = 0.0
_UNITS = {
    r"(hh)?mmss(ms|msec|s+|m+|f+)?|ssms(ec)?|s|secs?|seconds?|": 1.0,
    r"ms|msecs?|millis?|millisec(ond)?s?": 1e-3,
    r"cs|centisec(ond)?s?": 1e-2,
    r"us|microsec(ond)?s?": 1e-6,
    r"mins?|minutes?": 60.0,
    r"h|hrs?|hours?": 3600.0,
    r"samples?|smp": _SAMPLES,
}
_FILLER = "(?:timestamp|time|segment|seg|utterance|utt|clip|audio|speech|of|at|in)"
_TIME_HEADINGS = [  # Compiled on first use: most commands read no list.
    (role, unit, rf"(?:{_FILLER}|t)*(?:{words}){_FILLER}*(?:{units})")
    for role, words in _ROLES.items()
    for units, unit in _UNITS.items()
]
_CLOCK = re.compile(r"\d+(:\d\d?){1,3}([.,;]\d+)?")
_RANGE = re.compile(r"[\[(]?([\d:.,]+?)\s*(?:-->|[-–—]|, |to)\s*([\d:.,]+)[\])]?")
_CELL_UNIT = re.compile(r"\s*([a-z]+)\.?$")
_MOST_SECONDS = 1e7
_TOLERANCE = 0.051  # Between two columns that give the same time, each rounded.


def _squashed(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


class Columns:
    """Reads rows that have these `headings`. Raises ValueError with the cause and the cure."""

    def __init__(self, headings: Iterable[str]) -> None:
        headings = list(headings)
        plain = {heading: _squashed(re.sub(r"[(\[].*", "", heading)) for heading in headings}
        self.fields = {
            field: found
            for field, names in _HEADINGS.items()
            if (found := [h for name in names.split() for h in headings if plain[h] == name])
        }
        self._times: dict[str, list[tuple[str, float]]] = {}
        self._doubtful: list[tuple[str, str]] = []  # With the role that each may have.
        pairs = (pair.split() for pair in _PAIRS)
        roles = {
            name: role
            for pair in pairs
            if set(pair) <= set(plain.values())
            for name, role in zip(pair, ("start", "end"), strict=True)
        }
        for heading in headings:
            squashed = _squashed(heading)
            role = roles.get(plain[heading])
            self._classify(heading, squashed.replace(plain[heading], role, 1) if role else squashed)
        # Headings such as is_test, with the split that each stands for.
        self.flags = {h: match[1] for h in headings if (match := _FLAG.fullmatch(plain[h]))}
        if offsets := self._times.pop("offset", None):
            # A phonetician's offset is where a sound ends, and an engineer's where a clip starts.
            has_onset = any("onset" in _squashed(h) for h, _ in self._times.get("start", ()))
            self._times.setdefault("end" if has_onset else "start", []).extend(offsets)
        lengths = self._times.pop("length", None)
        if lengths and self._times.keys() & {"start", "end", "duration"} == {"start"}:
            self._times["duration"] = lengths

    @property
    def has_starts(self) -> bool:
        return bool(self._times.keys() & {"start", "span"})

    @property
    def has_ends(self) -> bool:
        return bool(self._times.keys() & {"end", "duration", "span"})

    def get(self, row: Mapping[str, Any], field: str) -> Any:
        for heading in self.fields.get(field, ()):
            if (value := row.get(heading)) is not None:
                return value
        return None

    def times(
        self, row: Mapping[str, Any], sample_rate: Callable[[], int]
    ) -> tuple[float | None, float | None]:
        """The start and the duration, in seconds. A duration may come without a start."""
        start, end, duration = (
            self._time(row, role, sample_rate) for role in ("start", "end", "duration")
        )
        for heading, unit in self._times.get("span", ()) if start is None else ():
            if pair := _pair(row.get(heading)):
                start, end = (_seconds(heading, part, unit, sample_rate) for part in pair)
            elif _looks_like_time(row.get(heading)):
                raise _unclear(heading, row[heading])
        known = {"start": start, "end": duration if end is None else end}
        for heading, role in self._doubtful:
            # A length alone only describes the file.
            matters = (
                known["end"] is None and start is not None
                if role == "duration"
                else (role == "channel" or known[role] is None)
            )
            if matters and _looks_like_time(row.get(heading)):
                raise _unclear(heading, row[heading])
        if end is None:
            return start, duration
        start = start or 0.0
        if end < start:
            raise ValueError(f"it ends at {end:g} s, before its start at {start:g} s. Correct it")
        if duration is not None and abs(end - start - duration) > _TOLERANCE and duration < end:
            raise ValueError(
                f"its start, end and duration disagree ({start:g}, {end:g} and {duration:g} s). "
                "Put their units in their names, as in start_ms or start_samples"
            )
        return start, round(end - start, 6)

    def _classify(self, heading: str, squashed: str) -> None:
        for role, unit, pattern in _TIME_HEADINGS:
            if re.fullmatch(pattern, squashed):
                self._times.setdefault(role, []).append((heading, unit))
                return
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
        for role, names in _ROLES.items():
            if role != "span" and any(re.fullmatch(names, word) for word in words):
                same = {"offset": "start", "length": "duration"}
                self._doubtful.append((heading, same.get(role, role)))
        if words[-1:] in (["samples"], ["frames"]):
            self._doubtful.append((heading, "duration"))
        is_count = {"num", "n", "count", "of", "layout", "mask"} & set(words)
        if "channel" in words and not is_count and "channel" not in self.fields:
            self._doubtful.append((heading, "channel"))
        if "split" in words and "split" not in self.fields:
            self.fields["split"] = [heading]

    def _time(
        self, row: Mapping[str, Any], role: str, sample_rate: Callable[[], int]
    ) -> float | None:
        found = {
            heading: _seconds(heading, value, unit, sample_rate)
            for heading, unit in self._times.get(role, ())
            if (value := row.get(heading)) not in (None, "") and not _is_other(heading, value)
        }
        if len(found) > 1 and max(found.values()) - min(found.values()) > _TOLERANCE:
            raise ValueError(
                f"{' and '.join(found)} give different times. Name the columns start and end"
            )
        return next(iter(found.values()), None)


def _is_other(heading: str, value: object) -> bool:
    """`from` and `to` are also used of people and languages, and `in` and `out` of texts."""
    return _squashed(heading) in ("from", "to", "in", "out") and not re.search(
        r"^\s*[\d.]", str(value)
    )


def _unclear(heading: str, value: object) -> ValueError:
    return ValueError(
        f"{heading!r} ({value}) may pick out a part of the audio, but it is not clear how. Name it "
        "start, end or duration, in seconds, or channel; or if it is none of those, remove it"
    )


def _pair(value: object) -> tuple[Any, ...] | None:
    if isinstance(value, list):
        return tuple(value) if len(value) == 2 and all(map(_looks_like_time, value)) else None
    match = _RANGE.fullmatch(value.strip()) if isinstance(value, str) else None
    return match.groups() if match and all(map(_looks_like_time, match.groups())) else None


def _looks_like_time(value: object) -> bool:
    """Not a date, in words or as seconds since 1970."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return False
    try:
        return (
            bool(_CLOCK.fullmatch(str(value))) or abs(_number(str(value), 1)) < 100 * _MOST_SECONDS
        )
    except ValueError:
        return False


def _seconds(heading: str, value: object, unit: float, sample_rate: Callable[[], int]) -> float:
    if isinstance(value, str):
        cell = value.strip().lower()
        if suffix := _CELL_UNIT.search(cell):
            named = (size for names, size in _UNITS.items() if re.fullmatch(names, suffix[1]))
            cell, unit = cell[: suffix.start()], next(named, math.nan)
        try:
            number = _number(cell, unit)
        except ValueError:
            number = math.nan
        unit = 1 if ":" in cell else unit
    else:
        number = (
            value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
        )
    seconds = number / sample_rate() if unit == _SAMPLES else number * unit
    if not 0 <= seconds <= _MOST_SECONDS:
        frames = ", without a count of frames" * (str(value).count(":") > 2 or ";" in str(value))
        raise ValueError(f"its {heading} is {value!r}. Give seconds, as 3.5 or 1:02:03.5{frames}")
    return round(seconds, 6)


def _number(cell: str, unit: float) -> float:
    """Also with a decimal comma, with its thousands grouped, or as 1:02:03.5."""
    # A mark before three digits groups them if a decimal mark follows, or in small units.
    is_small = unit < 1 and ":" not in cell
    grouping = r"\s|[.,'’](?=\d{3}[.,'’])|['’]" + r"|,(?=\d{3}$)" * is_small
    parts = re.sub(grouping, "", cell).replace(",", ".").split(":")
    if len(parts) > 3:
        raise ValueError
    return float(sum(float(part) * 60**power for power, part in enumerate(reversed(parts))))
