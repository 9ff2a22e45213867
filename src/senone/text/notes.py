"""Finds what a transcript holds that is not speech: notes, time stamps and speakers' names."""

from collections.abc import Container, Iterator
from enum import Enum, auto
from typing import NamedTuple

import regex

from senone.text.folding import fold


class Said(Enum):
    SURELY = auto()
    PROBABLY = auto()
    PROBABLY_NOT = auto()
    NEVER = auto()


class Passage(NamedTuple):
    text: str
    said: Said = Said.SURELY
    kind: str = ""  # Of what may not be speech, for reports.


_CLOCK = r"\d{1,2}:\d\d"
_STAMP = rf"#?{_CLOCK}:\d\d(?:[-.,:]\d{{1,3}})?#?"
_LINE_START = rf"(?<=^[\s>*–—-]*(?:[\[(]?(?:{_STAMP}|{_CLOCK})[\])]?[\s–—-]*)?)"
_ROLE = r"(?i:speaker|spk|interviewer|interviewee|participant|respondent|moderator)[ _]?\d*"
_CAPITALS = r"\p{Lu}[\p{Lu}\d_.'-]*(?: [\p{Lu}\d][\p{Lu}\d_.'-]*){0,2}"
_NAME = r"\p{Lu}[\p{L}\d.'-]*(?: [\p{Lu}\d][\p{L}\d.'-]*){0,2}"
_LABEL_END = rf"(?:\s*[\[(](?:{_STAMP}|{_CLOCK})[\])])? ?:(?=\s+\S)"
# The long patterns are compiled on first use, which most commands never reach.
_NOTE = (
    r"(?m)(?P<bracket>\[[^\[\]]*\])|(?P<tag><[^<>\s]*>)"
    r"|(?<!\S)(?P<brace>\{[^{}]{1,80}\})"
    r"|(?<![\w)])(?P<aside>\(\([^()]{1,80}\)\)|\([^()]{1,60}\)|\*[^*\s][^*]{0,40}\*|（[^（）]{1,20}）)(?!\p{Ll})"
    rf"|(?<![\w:])(?P<stamp>{_STAMP}|(?<=^\s*{_ROLE}\s+){_CLOCK})(?![\w:])"
    rf"|^\s*(?P<minutes>{_CLOCK})(?=\s|$)"
    rf"|{_LINE_START}(?P<label>(?:{_ROLE}|{_CAPITALS}){_LABEL_END}|{_ROLE}(?=\s+{_CLOCK}[:\d]*\s*$))"
    rf"|(?<=\p{{Ll}}[.?!…]\s+)(?P<label>(?:{_ROLE}|{_CAPITALS}){_LABEL_END})"
    rf"|{_LINE_START}(?P<name>{_NAME}{_LABEL_END})"
)
_MAY_HAVE_NOTES = regex.compile(r"[\[<{(*:（]")
_SOUND = (
    r"(?i)\b(?:laugh|cough|sigh|chuckl|giggl|sneez|sniff|breath|inhal|exhal|clears|crying|sob|gasp"
    r"|inaudib|unintellig|indistinct|unclear|crosstalk|overlap|pause|silence|noise|music|applause"
    r"|rires?\b|risas?\b|lacht|lachen|hustet|смех)|^[\d.:,\s]*[.:][\d.:,\s]*$"
)
_KINDS = {
    "bracket": "[notes]",
    "tag": "<tags>",
    "brace": "{notes}",
    "aside": "(notes)",
    "stamp": "time stamps",
    "minutes": "time stamps",
    "label": "speaker labels",
    "name": "speaker labels",
}
_MOST_WORDS_IN_A_NOTE = 4


def passages(text: str, known: Container[str] = ()) -> Iterator[Passage]:
    """All of `text`, in order. What begins with a `known` word, marks and all, is speech."""
    done = 0
    for match in regex.finditer(_NOTE, text) if _MAY_HAVE_NOTES.search(text) else ():
        group = next(name for name, found in match.groupdict().items() if found is not None)
        is_word = group not in ("bracket", "tag") and fold(match[group].split()[0]) in known
        if is_word and not match[group].split()[0].isalnum():
            continue
        if (said := _how_likely(group, match[group], text)) != Said.SURELY:
            yield Passage(text[done : match.start()])
            yield Passage(match[group], said, _KINDS[group])
            done = match.end()
    yield Passage(text[done:])


def _how_likely(group: str, found: str, text: str) -> Said:
    if group == "aside":
        words = (inner := found.strip("()*（）")).split()
        if len(words) > _MOST_WORDS_IN_A_NOTE:
            return Said.PROBABLY_NOT if found.startswith("((") else Said.SURELY
        if regex.search(_SOUND, inner):
            return Said.NEVER
        is_note = found.startswith("((") or (
            len(words) == 1 and found[0] != "*" and inner.islower()
        )
        return Said.PROBABLY_NOT if is_note else Said.PROBABLY
    if group == "minutes":  # Or a time of day, which is said.
        if found in map(str.strip, text.splitlines()):
            return Said.NEVER if found != text.strip() else Said.SURELY
        return Said.PROBABLY_NOT if found.startswith("0") or "\n" in text else Said.SURELY
    if group == "name":  # Or the first words of a sentence, such as "Note:".
        return Said.PROBABLY_NOT if "\n" in text else Said.PROBABLY
    return Said.NEVER
