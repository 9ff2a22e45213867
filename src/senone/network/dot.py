"""Dot products of bytes, in the best instructions that the CPU has."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from senone.base.simd import I8, I32, I64, Arguments, Emitter, broadcast, call, emitted, shuffle

QUAD = 4  # Inputs in one dot product.
_I16 = ir.IntType(16)
_SHORTS = ir.VectorType(_I16, 16)

_Reader = Callable[[int, Any], Any]


def _as_bytes(builder: Any, vector: Any) -> Any:
    size = vector.type.count * vector.type.element.width // 8
    return builder.bitcast(vector, ir.VectorType(I8, size))


def _vnni(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return call(builder, name, sums.type, sums, inputs, weights)


def _multiply_pairs(builder: Any, inputs: Any, weights: Any) -> Any:
    """The 16-bit sum of two products cannot saturate, because inputs have 7 bits."""
    operands = _as_bytes(builder, inputs), _as_bytes(builder, weights)
    return call(builder, "llvm.x86.avx2.pmadd.ub.sw", _SHORTS, *operands)


def _add_pairs(builder: Any, shorts: Any, factors: Any) -> Any:
    return call(builder, "llvm.x86.avx2.pmadd.wd", ir.VectorType(I32, 8), shorts, factors)


def _avx2(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    pairs = _multiply_pairs(builder, inputs, weights)
    return builder.add(sums, _add_pairs(builder, pairs, _SHORTS([1] * 16)))


def _arm(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    operands = _as_bytes(builder, inputs), _as_bytes(builder, weights)
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, *operands)


def _portable(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    def byte(vector: Any, index: int) -> Any:
        lanes = vector.type.count
        top = builder.shl(vector, vector.type([24 - 8 * index] * lanes))
        return builder.ashr(top, vector.type([24] * lanes))

    for index in range(QUAD):
        sums = builder.add(sums, builder.mul(byte(inputs, index), byte(weights, index)))
    return sums


class InstructionSet(NamedTuple):
    name: str
    needs: frozenset[str]
    lanes: int  # Of one register.
    tile: int  # Steps whose sums fit in the registers together.
    dot: Callable[[Any, Any, Any, Any], Any]


_BEST_FIRST = (
    InstructionSet("avx512-vnni", frozenset({"+avx512vnni", "+avx512bw"}), 16, 4, _vnni),
    InstructionSet("avx-vnni", frozenset({"+avxvnni", "+avx2"}), 8, 2, _vnni),
    InstructionSet("avx2", frozenset({"+avx2"}), 8, 2, _avx2),
    InstructionSet("arm-dotprod", frozenset({"+dotprod"}), 4, 4, _arm),
    InstructionSet("portable", frozenset(), 4, 2, _portable),
)


def _best_instruction_set() -> InstructionSet:
    # These are the features that numba compiles for and keys its cache on. Any other instruction
    # would abort the process.
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return next(known for known in _BEST_FIRST if known.needs <= set(features.split(",")))


INSTRUCTIONS = _best_instruction_set()
_LANES = INSTRUCTIONS.lanes
_REGISTER = ir.VectorType(I32, _LANES)
PANEL = QUAD * _LANES  # Units computed together: a register holds one weight for each.
_ADDS_IN_16_BITS = INSTRUCTIONS.dot is _avx2
BURST = 16 if _ADDS_IN_16_BITS else QUAD  # The most inputs that `dot_rows` takes.
MAX_BURST_INPUT = (1 << 15) // 128 // BURST  # With any larger, their sum could overflow.
# CPUs interleave within each 16 bytes, so `dot_rows` needs a row's units in this order.
ROW_ORDER = [
    (byte // 8 % 2 * 2 + byte % 2) * _LANES + byte // 16 * 4 + byte // 2 % 4
    if _ADDS_IN_16_BITS
    else byte // 4 % 4 * _LANES + byte // 16 * 4 + byte % 4
    for byte in range(PANEL)
]


def _accumulate(builder: Any, sums: Any, quad: Any, registers: list[Any]) -> Any:
    spread = broadcast(builder, quad, _LANES)
    parts = [
        INSTRUCTIONS.dot(
            builder, shuffle(builder, sums, [*range(at, at + _LANES)]), spread, weights
        )
        for at, weights in zip(range(0, PANEL, _LANES), registers, strict=True)
    ]
    return _join(builder, parts)


def _join(builder: Any, parts: list[Any]) -> Any:
    low, high = (shuffle(builder, parts[at], [*range(2 * _LANES)], parts[at + 1]) for at in (0, 2))
    return shuffle(builder, low, [*range(PANEL)], high)


def _interleave(builder: Any, first: Any, second: Any, bits: int) -> list[Any]:
    count, group = 32 * _LANES // bits, 128 // bits
    first, second = (
        builder.bitcast(v, ir.VectorType(ir.IntType(bits), count)) for v in (first, second)
    )
    masks = (
        [at // group * group + half + at % group // 2 + at % 2 * count for at in range(count)]
        for half in (0, group // 2)
    )
    return [builder.bitcast(shuffle(builder, first, mask, second), _REGISTER) for mask in masks]


@emitted
def dot(
    typing: Any, sums: Any, inputs: Any, input_at: Any, weights: Any, weight_at: Any
) -> tuple[Any, Emitter]:
    """Add to a panel's `sums` the products of four inputs with (PANEL, QUAD) weights."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = Arguments(context, builder, signature, values)
        registers = [arrays.read(3, values[4], _REGISTER, part * PANEL) for part in range(QUAD)]
        return _accumulate(builder, values[0], arrays.read(1, values[2], I32), registers)

    return sums(sums, inputs, types.intp, weights, types.intp), emit


def _add_rows(builder: Any, sums: Any, row: _Reader, inputs: _Reader, count: int) -> Any:
    a, b, c, d = (row(index, _REGISTER) for index in range(QUAD))
    pairs = zip(_interleave(builder, a, b, 8), _interleave(builder, c, d, 8), strict=True)
    registers = [quads for ab, cd in pairs for quads in _interleave(builder, ab, cd, 16)]
    return _accumulate(builder, sums, inputs(0, I32), registers)


def _add_rows_in_16_bits(builder: Any, sums: Any, row: _Reader, inputs: _Reader, count: int) -> Any:
    """AVX2 takes as long to widen products as to make them, so it first adds some up."""
    halves = [_SHORTS(None)] * 2
    for index in range(0, count, 2):
        spread = broadcast(builder, inputs(index, _I16), _SHORTS.count)
        pairs = _interleave(builder, row(index, _REGISTER), row(index + 1, _REGISTER), 8)
        halves = [
            builder.add(half, _multiply_pairs(builder, spread, weights))
            for half, weights in zip(halves, pairs, strict=True)
        ]
    parts = [
        _add_pairs(builder, half, _SHORTS(chosen * _LANES))
        for half in halves
        for chosen in ([1, 0], [0, 1])
    ]
    return builder.add(sums, _join(builder, parts))


@emitted
def dot_rows(
    typing: Any, count: Any, sums: Any, inputs: Any, offsets: Any, at: Any, weights: Any, base: Any
) -> tuple[Any, Emitter]:
    """As `dot`, for QUAD or BURST listed inputs, whose weights are at their listed `offsets`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = Arguments(context, builder, signature, values)

        def row(index: int, kind: Any) -> Any:
            offset = builder.zext(arrays.read(3, values[4], I32, index), I64)
            return arrays.read(5, builder.add(values[6], offset), kind)

        def listed(index: int, kind: Any) -> Any:
            return arrays.read(2, values[4], kind, index)

        add = _add_rows_in_16_bits if _ADDS_IN_16_BITS else _add_rows
        return add(builder, values[1], row, listed, count.literal_value)

    return sums(count, sums, inputs, offsets, types.intp, weights, types.intp), emit
