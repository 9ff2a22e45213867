"""Keeps a corpus's training speech apart from that which it sets aside for tests."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from senone.corpus.records import Utterance
from senone.errors import SenoneError, some

_log = logging.getLogger(__name__)

_KINDS = {
    "test": r"test|testing|testset|tests|eval|evaluation|heldout|holdout",
    "train": r"train|training|trainset",
    "dev": r"dev|devel|development|devset|val|valid|validation",
}
HELD_OUT = {"dev", "test"}


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str | None:
    """ "train", "dev" or "test", from a name such as TRAIN, dev-clean, eval92 or an4_test."""
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", name).lower())
    kinds = (kind for kind, names in _KINDS.items() for word in words if re.fullmatch(names, word))
    return next(kinds, None)


def kind_of_folder(folder: Path, root: Path) -> str | None:
    """From its name, or that of one above it, below `root`."""
    parts = folder.relative_to(root).parts if folder.is_relative_to(root) else ()
    return next(filter(None, map(kind_of, parts)), None)


def wanted_among(splits: Collection[str | None], wanted: str | None) -> set[str | None]:
    """Which of `splits` to take. It is none of them if that is unclear."""
    present = set(splits)
    if wanted is None or len(present) == 1:
        return present
    # Without one of the others, dev or train is as likely a person or a word.
    if present <= {None, "train"} or present <= {None, "dev"}:
        return present
    if wanted in present:
        return {wanted}
    if not present & {"train", *HELD_OUT}:
        return set()
    return present - HELD_OUT if wanted == "train" else present & HELD_OUT or present - {"train"}


def take_split(utterances: list[Utterance], wanted: str | None, corpus: Path) -> list[Utterance]:
    counts = Counter(utterance.split for utterance in utterances)
    if (taken := wanted_among(counts, wanted)) == counts.keys():
        return utterances
    names = {split: f"{split or 'no split'} ({count:,})" for split, count in counts.items()}
    if not taken:
        raise SenoneError(
            f"{corpus}: has the splits {some(names.values())}, and none is {wanted}. Give a list "
            "or a folder that holds only the one that you want."
        )
    _log.warning(
        f"{corpus}: taking the utterances in {some([names[s] for s in names if s in taken])}, and "
        f"not those in {some([names[s] for s in names if s not in taken])}."
    )
    return [utterance for utterance in utterances if utterance.split in taken]
