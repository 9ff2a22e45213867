"""Recordings with a TextGrid or an ELAN file: tiers are speakers, and intervals are utterances."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from senone.audio.clips import Clip
from senone.base.files import read_lines
from senone.corpus.reading import Reading
from senone.corpus.records import Utterance
from senone.formats.elan import read_elan
from senone.formats.textgrid import Interval, Tier, parse_textgrid
from senone.text.words import fold

# Tiers that say something about the speech, and are not the speech. Capitals would be initials.
_COMMENTARY = re.compile(
    r"(?<![A-Za-z])((?i:notes?|comments?|translations?|gloss(es)?|phones?|phonemes?|segments?"
    r"|syllables?|tones?|morphemes?|gestures?|silences|confidence|segnum|ref)"
    r"|gls|lit|pos|ft|ge|mb|nt)(?![A-Za-z])"
)
_WORDS = re.compile(r"(.* - )?words?( \(aligned\))*", re.IGNORECASE)
_GENERIC = re.compile(
    r"default|text|tx|transcri\w+|ortho\w*|utterances?|sentences?|speech|words?", re.I
)
_PAUSES = {"sil", "sp", "spn", "pau"}
_WORD_PAUSE = 0.3


def read_annotated(
    audio: Path, annotation: Path, folder: str | None, reading: Reading, has_plain_text: bool
) -> tuple[list[Utterance], tuple[Tier, ...]]:
    """The utterances, and every tier. There are none if a text file is the better transcript."""
    if annotation.suffix.lower() == ".eaf":
        tiers, speakers, parents = read_elan(annotation)
    else:
        tiers = parse_textgrid("\n".join(read_lines(annotation, reading.encoding)), str(annotation))
        speakers, parents = {}, {}
    filled = [tier for tier in tiers if tier.intervals and not tier.is_points]
    if reading.tiers:
        spoken = [
            t
            for t in filled
            if any(
                fold(t.name) == fold(own) or fnmatchcase(fold(t.name), fold(own))
                for own in reading.tiers
            )
        ]
    else:
        spoken = _guess(
            [t for t in filled if not _COMMENTARY.search(t.name)], parents, has_plain_text
        )
    kept, utterances = tuple(tiers), []
    for tier in spoken:
        who = speakers.get(tier.name, tier.name)
        utterances += [
            Utterance(
                str(audio),
                Clip(audio, max(start, 0), round(end - max(start, 0), 6)),
                " ".join(text.split()),
                folder if _GENERIC.fullmatch(who) else who,
                tiers=kept,
                tier=tier.name,
            )
            for start, end, text in (_join(tier) if _WORDS.fullmatch(tier.name) else tier.intervals)
            if end > max(start, 0)
        ]
    return utterances, kept


def _guess(tiers: list[Tier], parents: dict[str, str], has_plain_text: bool) -> list[Tier]:
    """A tier with another's boundaries, or in its family, is a second view of the same speech."""
    sentences = [tier for tier in tiers if not _WORDS.fullmatch(tier.name)]
    spoken: list[Tier] = []
    for tier in sentences if sentences or has_plain_text else tiers:
        spans = {own[:2] for own in tier.intervals}
        if not any(
            parents.get(tier.name, tier.name) == parents.get(other.name, other.name)
            or 2 * len(spans.intersection(own[:2] for own in other.intervals)) > len(spans)
            for other in spoken
        ):
            spoken.append(tier)
    return spoken


def _join(words: Tier) -> list[Interval]:
    """Make utterances of a tier that has an interval for each word."""
    joined: list[Interval] = []
    for word in (own for own in words.intervals if own.text.strip() not in _PAUSES):
        if joined and word.start - joined[-1].end < _WORD_PAUSE:
            joined[-1] = Interval(joined[-1].start, word.end, f"{joined[-1].text} {word.text}")
        else:
            joined.append(word)
    return joined
