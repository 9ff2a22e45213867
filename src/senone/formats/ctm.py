"""NIST's CTM format: a line for each timed word."""

from collections.abc import Iterable, Iterator


def ctm_lines(
    name: str, items: Iterable[tuple[str, float, float, float]], offset: float
) -> Iterator[str]:
    """Each item is a label, a start, an end and a confidence. Fields cannot hold spaces."""
    for label, start, end, confidence in items:
        recording, token = ("_".join(field.split()) for field in (name, label))
        yield f"{recording} 1 {start + offset:.2f} {end - start:.2f} {token} {confidence:.3f}\n"
