"""What must hold for the C runtime to give Python's results, and the results that it must give."""

from collections.abc import Sequence

import numpy as np
import regex

from senone.base.arrays import Ints
from senone.base.fixedpoint import MAX_VECTOR_K
from senone.decoding.decoder import Decoder
from senone.errors import SenoneError
from senone.exporting.tables import PANEL
from senone.features import MAX_FEATURE, FeatureStream
from senone.graph.arcs import COST
from senone.model.model import Model
from senone.network import Network, NetworkStream, Tap, pack

_MAX_INPUTS = (1 << 16) // PANEL  # Rows of a panel are found by 16-bit offsets.
_MAX_SENONES = (1 << 16) - PANEL
_MAX_COST = 1 << 30  # The search's stand-in for infinity.
_WORD = (1 << 32) - 1


def check_network(network: Network) -> None:
    if not network.levels.vectorised:
        raise SenoneError(
            "This model cannot be exported: its activations are not powers of two up to "
            f"2^{MAX_VECTOR_K}, so it needs a multiplier. Leave out the quantize settings."
        )
    for index, layer in enumerate(network.layers):
        reach = len(layer.taps) // 2
        if layer.taps != tuple(Tap(index, offset) for offset in range(-reach, reach + 1)):
            raise SenoneError(
                f"This model cannot be exported: layer {index} skips a layer or a step."
            )
        if layer.weights.shape[1] > _MAX_INPUTS or layer.units > _MAX_SENONES:
            raise SenoneError(
                f"This model cannot be exported: layer {index} has over {_MAX_INPUTS:,} inputs or "
                f"{_MAX_SENONES:,} units. Train a smaller one, as with --recipe tiny."
            )


def largest_sum(network: Network, decoders: Sequence[Decoder]) -> int:
    """The largest magnitude that any input can give an accumulator. Refuses if one could overflow.

    Inputs are never negative, so a unit's extremes are its positive weights, or its negative
    ones, all at the largest input. The runtime sums modulo 2^32, so only the results must fit.
    """
    largest = 0
    for index, layer in enumerate(network.layers):
        top, weights = network.levels.one if index else MAX_FEATURE, layer.weights.astype(np.int64)
        highest, lowest = (top * own(weights, 0).sum(axis=1) for own in (np.maximum, np.minimum))
        largest = max(largest, int(highest.max()), -int(lowest.min()))
    offsets = network.layers[-1].thresholds[0]
    gap = int((highest - offsets).max() - (lowest - offsets).min())
    for decoder in decoders:
        # A token within the beam takes an arc and a gap, and another beam makes that a cutoff.
        worst = 2 * decoder.limits.beam + gap + 2 * int(np.abs(decoder.graph.arcs[:, COST]).max())
        if max(worst, largest) >= _MAX_COST:
            raise SenoneError("This model cannot be exported: its scores could overflow 32 bits.")
        if any(regex.search(r"[\u1100-\u11ff]", word) for word in decoder.vocabulary):
            raise SenoneError(
                "This model cannot be exported with its language model, which spells out Hangul. "
                "Give a --grammar."
            )
    return largest


def self_test_vector(model: Model, decoder: Decoder) -> list[int]:
    """A checksum of each stage, on the sound that senone_self_test.c makes."""
    random, wave, samples = 1, 0, []
    for time in range(model.front_end.sample_rate):
        random ^= random << 13 & _WORD
        random ^= random >> 17
        random ^= random << 5 & _WORD
        wave += ((random >> 16) - 32768 - wave) >> (time >> 9 & 3)
        samples.append(wave >> (time >> 10 & 7))
    features = FeatureStream(model.front_end).push(np.array(samples, np.int16))
    scores = NetworkStream(pack(model.network)).push(features)
    search = decoder.search()
    search.advance(scores)
    return [_checksum(features), _checksum(scores), search.finish().cost & _WORD]


def _checksum(values: Ints) -> int:
    total = 0
    for value in values.ravel().tolist():
        total = ((total << 5 | total >> 27) + value) & _WORD
    return total
