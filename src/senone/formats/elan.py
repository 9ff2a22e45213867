"""ELAN's .eaf format."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from senone.base.files import MAX_TEXT_BYTES, naming
from senone.errors import SenoneError
from senone.formats.textgrid import Interval, Tier

_DEEPEST = 32
_SCHEME = re.compile(r"^file:(//(localhost)?)?(/(?=[A-Za-z]:|\.))?")


class Medium(NamedTuple):
    """A recording that an ELAN file is linked to."""

    places: list[str]  # Where it was when the file was saved: relative to that, and in full.
    origin: float  # The time in it, in seconds, at which the annotations begin.


class Elan(NamedTuple):
    tiers: list[Tier]  # Their times count from a medium's origin.
    participants: dict[str, str]  # By tier, as are the parents.
    parents: dict[str, str]
    media: list[Medium]  # Audio first.


def read_elan(path: Path) -> Elan:
    try:
        with naming(path, "read"):
            if path.stat().st_size > MAX_TEXT_BYTES:
                raise SenoneError(
                    f"{path}: over the limit of {MAX_TEXT_BYTES >> 20} MiB. Split it."
                )
            root = ElementTree.parse(path).getroot()
        times, media = _times(root), _media(root)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise SenoneError(f"{path}: not a whole ELAN file ({error}). Save it again.") from None
    annotations = {note.get("ANNOTATION_ID"): note for note in root.iterfind("TIER/ANNOTATION/*")}
    elements = {tier.get("TIER_ID", ""): tier for tier in root.iterfind("TIER")}
    tiers = []
    for name, element in elements.items():
        texts: dict[tuple[float, float], list[str]] = {}
        for annotation in element.iterfind("ANNOTATION/*"):
            timed = _ancestor(annotation, annotations)
            start, end = (times.get(timed.get(f"TIME_SLOT_REF{n}", "")) for n in (1, 2))
            text = (annotation.findtext("ANNOTATION_VALUE") or "").strip()
            if text and start is not None and end is not None:
                texts.setdefault((start, end), []).append(text)
        tiers.append(
            Tier(name, tuple(Interval(*span, " ".join(texts[span])) for span in sorted(texts)))
        )
    participants, parents = (
        {name: value for name, element in elements.items() if (value := element.get(attribute))}
        for attribute in ("PARTICIPANT", "PARENT_REF")
    )
    return Elan(tiers, participants, parents, media)


def _media(root: Element) -> list[Medium]:
    descriptors = root.findall("HEADER/MEDIA_DESCRIPTOR")
    descriptors.sort(key=lambda descriptor: not descriptor.get("MIME_TYPE", "").startswith("audio"))
    media = []
    for descriptor in descriptors:
        links = (descriptor.get(key) for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
        paths = [_SCHEME.sub("", link).replace("\\", "/") for link in links if link]
        # ELAN writes names as they are, but other programs escape them as in a URL.
        places = list(dict.fromkeys([*paths, *map(unquote, paths)]))
        media.append(Medium(places, int(descriptor.get("TIME_ORIGIN", 0)) / 1000))
    return media


def _ancestor(element: Element, by_id: dict[str | None, Element]) -> Element:
    for _ in range(_DEEPEST):
        if (parent := by_id.get(element.get("ANNOTATION_REF", ""))) is None:
            break
        element = parent
    return element


def _times(root: Element) -> dict[str, float]:
    """Of each slot, in seconds."""
    times = {
        slot.attrib["TIME_SLOT_ID"]: int(slot.attrib["TIME_VALUE"]) / 1000
        for slot in root.iter("TIME_SLOT")
        if "TIME_VALUE" in slot.attrib
    }
    # Slots that only subdivide an annotation have no time, and share its span evenly.
    for tier in root.iterfind("TIER"):
        following = {
            annotation.attrib["TIME_SLOT_REF1"]: annotation.attrib["TIME_SLOT_REF2"]
            for annotation in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
        }
        for first in following.keys() & times.keys():
            chain = [following[first]]
            while (
                chain[-1] not in times and chain[-1] in following and len(chain) <= len(following)
            ):
                chain.append(following[chain[-1]])
            if chain[-1] in times:
                step = (times[chain[-1]] - times[first]) / len(chain)
                times |= {
                    slot: round(times[first] + n * step, 6) for n, slot in enumerate(chain[:-1], 1)
                }
    return times
