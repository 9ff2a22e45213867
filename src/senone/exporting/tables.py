"""The tables and sizes of one model and its grammars, as the C runtime wants them."""

import json
from collections.abc import Sequence

import numpy as np

from senone.base.arrays import Ints
from senone.decoding.decoder import Decoder
from senone.decoding.rejection import Rejection
from senone.exporting.source import Source
from senone.features import FRAMES_PER_SECOND, MAX_FEATURE, normalize, spectrum, tables
from senone.grammar import Meaning, Tag
from senone.graph import labels
from senone.graph.arcs import COST, LABEL, SENONE, TARGET
from senone.model.model import Model
from senone.network import Network
from senone.text.words import is_unspaced

PANEL = 16
_GRAMMAR_TEXT, _FREE_TEXT = 512, 1 << 16

Sizes = dict[str, int]


def front_end(source: Source, model: Model) -> Sizes:
    rate = model.front_end.sample_rate
    own = tables.tables(rate)
    source.array("senone_reversed_bits", own.reversed_bits, np.uint8, True)
    source.array("senone_rising_bands", own.rising_band, np.int8, True)
    source.array("senone_shape", model.front_end.shape, np.int16, True)
    constants = {"cosines": own.cosines, "sines": own.sines, "rising_weights": own.rising_weight}
    size = source.size
    for directive, form in (("#if SENONE_HAS_MULTIPLIER", int), ("#else", _terms)):
        source.lines.append(directive)
        source.size = size
        for name, values in constants.items():
            source.array(f"senone_{name}", [*map(form, values.tolist())], np.int32, True)
    source.lines.append("#endif")
    window, hop = 2 * len(own.cosines), rate // FRAMES_PER_SECOND
    return {
        "SAMPLE_RATE": rate,
        "WINDOW": window,
        "HOP": hop,
        "MARGIN": (window - hop) // 2,
        "BANDS": model.network.bands,
        **{name: getattr(tables, name) for name in ("TWIDDLE_BITS", "MEL_BITS")},
        **{name: getattr(spectrum, name) for name in ("LOG_BITS", "GAIN_BITS")},
        **{
            name: value
            for name, value in vars(normalize).items()
            if name[0].isupper() and isinstance(value, int) and "LOG" not in name
        },
        **{name.upper(): value for name, value in model.front_end.tracking._asdict().items()},
    }


def _terms(value: int) -> int:
    """Its shortest form in signed binary digits, packed as senone_internal.h says."""
    packed = shift = 0
    while value:
        shift += 1
        if value & 1:
            digit = 2 - (value & 3)
            packed, value = packed << 8 | shift << 1 | (digit < 0), value - digit
        value >>= 1
    return packed


def input_bits(network: Network) -> list[int]:
    return [MAX_FEATURE.bit_length()] + [network.levels.k + 1] * (len(network.layers) - 1)


def layers(source: Source, network: Network) -> Sizes:
    addresses, widths, bits = [], network.widths, input_bits(network)
    for index, layer in enumerate(network.layers):
        padding = ((0, -layer.units % PANEL), (0, 0))
        stored = (np.pad(layer.weights, padding).astype(int) + 128).astype(np.uint8)
        panels = stored.reshape(-1, PANEL, stored.shape[1]).transpose(0, 2, 1)
        addresses.append(
            source.struct(
                "senone_layer",
                f"layer_{index}",
                weights=source.array(f"weights_{index}", panels.copy().view("<u4"), np.uint32),
                thresholds=source.array(
                    f"thresholds_{index}", np.pad(layer.thresholds.T, padding), np.int32
                ),
                inputs=stored.shape[1],
                width=widths[index],
                panels=len(panels),
                context=len(layer.taps) // 2,
                input_bits=bits[index],
                levels=0 if layer is network.layers[-1] else len(layer.thresholds),
            )
        )
    source.pointers("senone_layer", "senone_layers", addresses, True)
    inputs = [layer.weights.shape[1] for layer in network.layers]
    return {
        "PANEL": PANEL,
        "LAYERS": len(inputs),
        "STEP_WIDTH": widths[0],
        "ALL_INPUTS": sum(inputs),
        "MAX_WIDTH": -(-max(widths[1:-1], default=1) // PANEL) * PANEL,
        "MAX_LISTED": max(count * own for count, own in zip(inputs, bits, strict=True)),
        "SENONES": widths[-1],
        "PADDED_SENONES": -(-widths[-1] // PANEL) * PANEL,
    }


def index_type(decoders: Sequence[Decoder]) -> type:
    graphs = [decoder.graph for decoder in decoders]
    largest = max(max(len(g.arcs), len(g.first_arcs), int(g.arcs[:, LABEL].max())) for g in graphs)
    return np.uint16 if largest < 1 << 16 else np.uint32


def cost_type(decoders: Sequence[Decoder]) -> type:
    largest = max(int(np.abs(decoder.graph.arcs[:, COST]).max()) for decoder in decoders)
    return np.int16 if largest < 1 << 15 else np.int32


def grammars(source: Source, decoders: Sequence[Decoder]) -> Sizes:
    kinds = index_type(decoders), cost_type(decoders)
    addresses = [_grammar(source, f"grammar_{n}", own, *kinds) for n, own in enumerate(decoders)]
    source.pointers("struct senone_grammar", "senone_grammars", addresses, True)
    tags = [decoder.tags for decoder in decoders]
    longest = max(len(word.encode()) for own in decoders for word in own.vocabulary)
    return {
        "GRAMMARS": len(decoders),
        "MAX_TOKENS": max(decoder.limits.tokens for decoder in decoders),
        "MAX_TRACES": max(decoder.limits.traces for decoder in decoders),
        "MAX_STATES": max(len(decoder.graph.first_arcs) // 2 for decoder in decoders),
        "MAX_TEXT": max(_GRAMMAR_TEXT, 32 * longest) if all(tags) else _FREE_TEXT,
        "MAX_SLOTS": max(
            len({t.name for t in own if t.meaning not in (Meaning.INTENT, Meaning.OPEN)})
            for own in tags
        )
        or 1,
        "MAX_OPEN": max(map(_deepest_capture, decoders)) or 1,
        **{
            name: getattr(labels, name) for name in ("WORD_START", "BOUNDARY_BITS", "BOUNDARY_MASK")
        },
        **{meaning.name: meaning.value for meaning in Meaning},
    }


def _deepest_capture(decoder: Decoder) -> int:
    """The most slots that are ever collecting words at once. Each state has one such number."""
    first_arcs, arcs, *_ = decoder.graph
    if Tag(Meaning.OPEN) not in decoder.tags:
        return 0
    changes = [0] * len(decoder.vocabulary)
    changes += [(t.meaning == Meaning.OPEN) - (t.meaning == Meaning.CLOSE) for t in decoder.tags]
    depths, waiting = {0: 0}, [0]
    while waiting:
        state = waiting.pop()
        for _, target, label, _ in arcs[first_arcs[2 * state] : first_arcs[2 * state + 2]].tolist():
            if target not in depths:
                depths[target] = depths[state] + changes[label >> labels.BOUNDARY_BITS]
                waiting.append(target)
    return max(depths.values())


def _grammar(source: Source, name: str, decoder: Decoder, kind: type, cost_kind: type) -> str:
    arcs = decoder.graph.arcs

    def column(field: str, values: Ints, own_kind: type) -> dict[str, str]:
        return {field: source.array(f"{name}_{field}", values, own_kind)}

    words = [source.string("su"[is_unspaced(word)] + word) for word in decoder.vocabulary]
    tags = [_tag(source, f"{name}_tag_{n}", tag) for n, tag in enumerate(decoder.tags)]
    return source.struct(
        "struct senone_grammar",
        name,
        **column("first_arcs", decoder.graph.first_arcs, kind),
        **column("targets", arcs[:, TARGET], kind),
        **column("labels", arcs[:, LABEL], kind),
        **column("senones", np.maximum(arcs[:, SENONE], 0), np.uint16),
        **column("costs", arcs[:, COST], cost_kind),
        words=source.pointers("char", f"{name}_words", words),
        tags=source.pointers("senone_tag", f"{name}_tags", tags),
        word_count=len(words),
        beam=decoder.limits.beam,
        most_tokens=decoder.limits.tokens,
        most_traces=decoder.limits.traces,
        rejects=int(decoder.rejection is not None),
        **(
            decoder.rejection._asdict()
            if decoder.rejection
            else dict.fromkeys(Rejection._fields, 0)
        ),
    )


def _tag(source: Source, name: str, tag: Tag) -> str:
    fields = {"meaning": str(tag.meaning.value), "name": source.string(tag.name)}
    if tag.value:
        plain = value if isinstance(value := json.loads(tag.value), str) else tag.value
        fields |= {"value": source.string(plain), "json": source.string(tag.value)}
    return source.struct("senone_tag", name, **fields)
