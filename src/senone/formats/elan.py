"""ELAN's .eaf format."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from senone.base.files import naming
from senone.errors import SenoneError
from senone.formats.textgrid import Interval, Tier

_DEEPEST = 32


def read_elan(path: Path) -> tuple[list[Tier], dict[str, str], dict[str, str]]:
    """Every tier, and by name each one's speaker and the top tier of its family."""
    try:
        with naming(path, "read"):
            root = ElementTree.parse(path).getroot()
        times = _times(root)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise SenoneError(f"{path}: not a whole ELAN file ({error}). Save it again.") from None
    annotations = {own.get("ANNOTATION_ID"): own for own in root.iterfind("TIER/ANNOTATION/*")}
    elements = {own.get("TIER_ID", ""): own for own in root.iterfind("TIER")}
    tiers, speakers, tops = [], {}, {}
    for name, element in elements.items():
        texts: dict[tuple[float, float], list[str]] = {}
        for annotation in element.iterfind("ANNOTATION/*"):
            timed = _ancestor(annotation, "ANNOTATION_REF", annotations)
            start, end = (times.get(timed.get(f"TIME_SLOT_REF{n}", "")) for n in (1, 2))
            text = (annotation.findtext("ANNOTATION_VALUE") or "").strip()
            if text and start is not None and end is not None:
                texts.setdefault((start, end), []).append(text)
        tiers.append(
            Tier(name, tuple(Interval(*own, " ".join(texts[own])) for own in sorted(texts)))
        )
        top = _ancestor(element, "PARENT_REF", dict(elements.items()))
        tops[name] = top.get("TIER_ID", "")
        speakers[name] = top.get("PARTICIPANT") or tops[name]
    return tiers, speakers, tops


def _ancestor(element: Element, link: str, by_id: dict[str | None, Element]) -> Element:
    for _ in range(_DEEPEST):
        if (parent := by_id.get(element.get(link, ""))) is None:
            break
        element = parent
    return element


def _times(root: Element) -> dict[str, float]:
    """Of each slot, in seconds of the audio file."""
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    media.sort(key=lambda own: not own.get("MIME_TYPE", "").startswith("audio"))
    origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
    times = {
        slot.attrib["TIME_SLOT_ID"]: (int(slot.attrib["TIME_VALUE"]) + origin) / 1000
        for slot in root.iter("TIME_SLOT")
        if "TIME_VALUE" in slot.attrib
    }
    # Slots that only subdivide an annotation have no time, and share its span evenly.
    for tier in root.iterfind("TIER"):
        following = {
            own.attrib["TIME_SLOT_REF1"]: own.attrib["TIME_SLOT_REF2"]
            for own in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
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
                    own: round(times[first] + n * step, 6) for n, own in enumerate(chain[:-1], 1)
                }
    return times
