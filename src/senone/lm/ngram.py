"""A back-off n-gram model as arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.base.arrays import Floats, Ints
from senone.base.parallel import memory_size
from senone.base.tensorfile import Tensors
from senone.errors import SenoneError

BEGIN, END = 0, 1
MARKERS = ("<s>", "</s>")
UNKNOWN = "<unk>"
MAX_ORDER = 8
_LEAST_OPEN_WORDS = 200  # Fewer are a list of commands, and too few to learn spelling from.
_MOST_UNKNOWN_COST = 12.0
_TYPES = tuple(map(np.dtype, ("int32", "float32", "float32")))
_NGRAMS_PER_GIB = 300_000  # Compiling the graph is what takes the memory.


def check_size(ngrams: int, name: str) -> None:
    if ngrams > (most := _NGRAMS_PER_GIB * memory_size() >> 30):
        raise SenoneError(
            f"{name}: has over {most:,} different n-grams, which is the limit for this machine's "
            "memory. Use less text, or a pruned ARPA model."
        )


class Grams(NamedTuple):
    """The n-grams of one length. Costs are negative natural logarithms."""

    words: Ints  # (count, n)
    costs: Floats
    backoff_costs: Floats


@dataclass(frozen=True)
class NGram:
    vocabulary: tuple[str, ...]  # As the user spells them, after MARKERS.
    orders: tuple[Grams, ...]

    def __post_init__(self) -> None:
        if self.vocabulary[:2] != MARKERS or not 1 <= len(self.orders) <= MAX_ORDER:
            raise ValueError("the language model has no sentence markers or no n-grams")
        for n, (words, costs, backoff_costs) in enumerate(self.orders, 1):
            if not (
                words.shape == (len(words), n)
                and costs.shape == backoff_costs.shape == (len(words),)
                and ((words >= 0) & (words < len(self.vocabulary))).all()
                and np.isfinite([costs, backoff_costs]).all()
            ):
                raise ValueError(f"the language model's {n}-grams are inconsistent")

    @property
    def is_open(self) -> bool:
        """Whether it expects words that are not in its vocabulary."""
        words, costs, _ = self.orders[0]
        return len(words) >= _LEAST_OPEN_WORDS and any(
            self.vocabulary[word].lower() == UNKNOWN
            for word in words[costs < _MOST_UNKNOWN_COST, 0].tolist()
        )

    def tensors(self) -> Tensors:
        """All but the vocabulary, for storing."""
        return {
            f"lm.{index}.{name}": array.astype(kind)
            for index, grams in enumerate(self.orders)
            for name, array, kind in zip(Grams._fields, grams, _TYPES, strict=True)
        }

    @staticmethod
    def from_tensors(vocabulary: tuple[str, ...], tensors: Tensors) -> NGram:
        orders = [
            Grams(*(tensors[f"lm.{index}.{name}"] for name in Grams._fields))
            for index in range(MAX_ORDER)
            if f"lm.{index}.words" in tensors
        ]
        if any(tuple(array.dtype for array in grams) != _TYPES for grams in orders):
            raise ValueError("the language model's arrays have the wrong types")
        return NGram(vocabulary, tuple(orders))

    def table(self) -> dict[tuple[int, ...], tuple[float, float]]:
        """Each n-gram's cost and back-off cost."""
        return {
            tuple(gram): (cost, backoff)
            for grams in self.orders
            for gram, cost, backoff in zip(*(array.tolist() for array in grams), strict=True)
        }
