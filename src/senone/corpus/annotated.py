"""Recordings with a TextGrid or an ELAN file: tiers are speakers, and intervals are utterances."""

import re
from pathlib import Path
from xml.etree import ElementTree

from senone.audio import Clip
from senone.corpus.records import Utterance
from senone.errors import SenoneError
from senone.files import naming, read_lines
from senone.textgrid import Interval, Tier, parse_textgrid

# Tiers that say something about the speech, and are not the speech.
_COMMENTARY = re.compile(
    r"(?<![a-z])(notes?|comments?|translations?|gloss(es)?|phones?|phonemes?|segments?|syllables?"
    r"|tones?|morphemes?|gestures?|pos|ref|ft|ge|mb|nt)(?![a-z])",
    re.IGNORECASE,
)
_WORDS = re.compile(r"(.* - )?words?", re.IGNORECASE)
_GENERIC = re.compile(r"default|text|tx|transcri\w+|utterances?|sentences?|speech|words?", re.I)
_WORD_PAUSE = 0.3


def read_annotated(
    audio: Path, annotation: Path, folder: str | None, encoding: str | None
) -> list[Utterance]:
    if annotation.suffix.lower() == ".eaf":
        tiers, speakers = _read_elan(annotation)
    else:
        tiers = parse_textgrid("\n".join(read_lines(annotation, encoding)), str(annotation))
        speakers = {tier.name: tier.name for tier in tiers if not tier.is_points}
    used = [tier for tier in tiers if tier.name in speakers and tier.intervals]
    spoken = [tier for tier in used if not _COMMENTARY.search(tier.name)] or used[:1]
    spoken = [tier for tier in spoken if not _WORDS.fullmatch(tier.name)] or [*map(_join, spoken)]
    kept = tuple(tiers)
    return [
        Utterance(
            str(audio),
            Clip(audio, max(start, 0), round(end - max(start, 0), 6)),
            " ".join(text.split()),
            folder if _GENERIC.fullmatch(speakers[tier.name]) else speakers[tier.name],
            tiers=kept,
        )
        for tier in spoken
        for start, end, text in tier.intervals
        if end > max(start, 0)
    ] or [Utterance(str(audio), Clip(audio), None, folder, tiers=kept)]


def _join(words: Tier) -> Tier:
    """Make utterances of a tier that has an interval for each word."""
    joined: list[Interval] = []
    for word in words.intervals:
        if joined and word.start - joined[-1].end < _WORD_PAUSE:
            joined[-1] = Interval(joined[-1].start, word.end, f"{joined[-1].text} {word.text}")
        else:
            joined.append(word)
    return words._replace(intervals=tuple(joined))


def _read_elan(path: Path) -> tuple[list[Tier], dict[str, str]]:
    """Every tier, and the speaker of each one that holds a transcript."""
    try:
        with naming(path, "read"):
            root = ElementTree.parse(path).getroot()
        times = {
            slot.attrib["TIME_SLOT_ID"]: int(slot.attrib["TIME_VALUE"]) / 1000
            for slot in root.iter("TIME_SLOT")
            if "TIME_VALUE" in slot.attrib
        }
        media = root.findall("HEADER/MEDIA_DESCRIPTOR")
        media.sort(key=lambda own: not own.get("MIME_TYPE", "").startswith("audio"))
        origin = int(media[0].get("TIME_ORIGIN", 0)) / 1000 if media else 0
    except (ElementTree.ParseError, KeyError, ValueError, LookupError) as error:
        raise SenoneError(f"{path}: not a whole ELAN file ({error}). Save it again.") from None
    annotations = {own.get("ANNOTATION_ID"): own for own in root.iterfind("TIER/ANNOTATION/*")}

    def span(annotation: ElementTree.Element) -> tuple[float, float] | None:
        for _ in range(32):  # An annotation without times refers to its parent.
            annotation = annotations.get(annotation.get("ANNOTATION_REF", ""), annotation)
        start, end = (times.get(annotation.get(f"TIME_SLOT_REF{n}", "")) for n in (1, 2))
        return None if start is None or end is None else (start + origin, end + origin)

    elements, tiers = root.findall("TIER"), []
    for element in elements:
        texts: dict[tuple[float, float], list[str]] = {}
        for annotation in element.iterfind("ANNOTATION/*"):
            text = (annotation.findtext("ANNOTATION_VALUE") or "").strip()
            if text and (place := span(annotation)):
                texts.setdefault(place, []).append(text)
        intervals = tuple(Interval(*place, " ".join(texts[place])) for place in sorted(texts))
        tiers.append(Tier(element.get("TIER_ID", ""), intervals))
    filled = {tier.name for tier in tiers if tier.intervals}
    speakers = {}
    for top in elements:
        if top.get("PARENT_REF") is None:
            # Where the top tier only numbers the utterances, the text is in its first other child.
            family = [
                top,
                *(own for own in elements if own.get("PARENT_REF") == top.get("TIER_ID")),
            ]
            names = [name for own in family if (name := own.get("TIER_ID", "")) in filled]
            for name in ([name for name in names if not _COMMENTARY.search(name)] or names)[:1]:
                speakers[name] = top.get("PARTICIPANT") or top.get("TIER_ID", "")
    return tiers, speakers
