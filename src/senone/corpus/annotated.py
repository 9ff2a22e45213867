"""Recordings with a TextGrid or an ELAN file: tiers are speakers, and intervals are utterances."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from senone.audio.clips import Clip
from senone.base.files import read_lines
from senone.corpus.records import Reading, Utterance
from senone.errors import SenoneError
from senone.formats.elan import Elan
from senone.formats.textgrid import Interval, Tier, parse_textgrid
from senone.text.folding import fold

# Tiers that say something about the speech, and are not the speech. Capitals would be initials.
_COMMENTARY = re.compile(
    r"(?<![A-Za-z])((?i:notes?|comments?|translations?|gloss(es)?|phones?|phonemes?|segments?"
    r"|syllables?|tones?|morph(eme)?s?|gestures?|silences|confidence|segnum|ref)"
    r"|gls|lit|pos|ft|ge|mb|nt)(?![A-Za-z])"
)
# Tiers that describe or divide a whole text, as FLEx writes them. Speakers' tiers hang below.
_OUTLINE = re.compile(r"(?<![a-z])(interlinear-text|titles?|paragraphs?)(?![a-z])", re.IGNORECASE)
_WORDS = re.compile(r"(.* - )?words?( \(aligned\))*|.*_word-txt-.*", re.IGNORECASE)
_GENERIC = re.compile(
    r"default|text|tx|transcri\w+|ortho\w*|utterances?|sentences?|speech|words?", re.I
)
_SIDE = re.compile(r"(?:(left|ch(?:annel)?.?[1a])|right|ch(?:annel)?.?[2b])(?: channel)?", re.I)
_PAUSES = {"sil", "sp", "spn", "pau"}
_WORD_PAUSE = 0.3
_COMPARED_LETTERS, _SAME_TEXT = 4000, 0.7


class Annotation(NamedTuple):
    path: Path
    tiers: Sequence[Tier]
    speakers: Mapping[str, str] = {}  # By tier, as are the families.
    families: Mapping[str, str] = {}


def textgrid_annotation(path: Path, encoding: str | None) -> Annotation:
    return Annotation(path, parse_textgrid("\n".join(read_lines(path, encoding)), str(path)))


def elan_annotation(path: Path, elan: Elan, audio: Path) -> Annotation:
    """With the times of `audio`, which is one of its media or a copy of one."""
    named = [
        medium
        for part in ("name", "stem")
        for medium in elan.media
        if fold(getattr(audio, part))
        in (fold(getattr(PurePosixPath(p), part)) for p in medium.places)
    ]
    origin = next((medium.origin for medium in (*named, *elan.media)), 0.0)
    tiers = [
        Tier(
            name,
            tuple(Interval(round(a + origin, 6), round(b + origin, 6), t) for a, b, t in spans),
        )
        for name, spans, _ in elan.tiers
    ]
    speakers, families = {}, {}
    for name, *_ in tiers:
        line = [name]
        while (parent := elan.parents.get(line[-1])) and parent not in line:
            if _OUTLINE.search(parent):
                break
            line.append(parent)
        families[name] = line[-1]
        speakers[name] = next(filter(None, map(elan.participants.get, line)), line[-1])
    return Annotation(path, tiers, speakers, families)


def annotated_utterances(
    audio: Path, annotation: Annotation, folder: str | None, reading: Reading, has_plain_text: bool
) -> list[Utterance]:
    """There are none if a text file is the better transcript."""
    filled = [tier for tier in annotation.tiers if tier.intervals and not tier.is_points]
    if reading.tiers:
        patterns = [fold(pattern) for pattern in reading.tiers]
        spoken = [
            tier
            for tier in filled
            if any(fold(tier.name) == p or fnmatchcase(fold(tier.name), p) for p in patterns)
        ]
    else:
        speech = [t for t in filled if not (_COMMENTARY.search(t.name) or _OUTLINE.search(t.name))]
        spoken = _guess(speech, annotation.families, has_plain_text)
    kept, utterances = tuple(annotation.tiers), []
    for tier in spoken:
        who, channel = annotation.speakers.get(tier.name, tier.name), _channel(tier.name, audio)
        utterances += [
            Utterance(
                str(audio),
                Clip(audio, max(start, 0), round(end - max(start, 0), 6), channel),
                " ".join(text.split()),
                folder if _GENERIC.fullmatch(who) else who,
                tiers=kept,
                tier=tier.name,
                source=annotation.path,
            )
            for start, end, text in (_join(tier) if _WORDS.fullmatch(tier.name) else tier.intervals)
            if end > max(start, 0)
        ]
    return utterances


def _channel(tier: str, audio: Path) -> int | None:
    """A tier that is named after a side of a stereo recording is heard on that side."""
    if side := _SIDE.fullmatch(tier):
        with suppress(SenoneError):
            return (0 if side[1] else 1) if Clip(audio).channel_count() == 2 else None
    return None


def _guess(tiers: list[Tier], families: Mapping[str, str], has_plain_text: bool) -> list[Tier]:
    """Of several views of the same speech, only the first is taken."""
    sentences = [tier for tier in tiers if not _WORDS.fullmatch(tier.name)]
    spoken: list[Tier] = []
    for tier in sentences if sentences or has_plain_text else tiers:
        if not any(
            families.get(tier.name, tier.name) == families.get(other.name, other.name)
            or _is_same_speech(tier, other)
            for other in spoken
        ):
            spoken.append(tier)
    return spoken


def _is_same_speech(tier: Tier, other: Tier) -> bool:
    """It has the other's boundaries, or else says the same thing at the same time."""
    spans = {interval[:2] for interval in tier.intervals}
    if 2 * len(spans.intersection(interval[:2] for interval in other.intervals)) > len(spans):
        return True
    ours, theirs = _during(tier, other), _during(other, tier)
    if 2 * len(ours) <= len(tier.intervals):
        return False
    texts = (re.sub(r"\W", "", fold("".join(part)))[:_COMPARED_LETTERS] for part in (ours, theirs))
    return bool(Levenshtein.normalized_similarity(*texts) > _SAME_TEXT)


def _during(tier: Tier, other: Tier) -> list[str]:
    """The texts of the intervals that are mostly within the other's."""
    edges = np.maximum.accumulate(np.ravel([interval[:2] for interval in other.intervals]))
    covered = np.r_[0, np.cumsum(np.diff(edges) * (np.arange(len(edges) - 1) % 2 == 0))]
    spans = np.array([interval[:2] for interval in tier.intervals])
    inside = 2 * np.diff(np.interp(spans, edges, covered)) > np.diff(spans)
    return [
        interval.text for interval, (is_in,) in zip(tier.intervals, inside, strict=True) if is_in
    ]


def _join(words: Tier) -> list[Interval]:
    """Make utterances of a tier that has an interval for each word."""
    joined: list[Interval] = []
    for word in words.intervals:
        if word.text.strip() in _PAUSES:
            continue
        if joined and word.start - joined[-1].end < _WORD_PAUSE:
            joined[-1] = Interval(joined[-1].start, word.end, f"{joined[-1].text} {word.text}")
        else:
            joined.append(word)
    return joined
