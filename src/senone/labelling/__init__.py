"""Transcribes a corpus with a teacher, and writes a manifest of machine labels."""

from senone.labelling.manifest import label

__all__ = ["label"]
