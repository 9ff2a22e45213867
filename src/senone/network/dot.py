"""The one step of the network that differs between CPUs: four multiply-adds per 32-bit lane."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from senone.simd import I8, I32, Emitter, address, broadcast, call, emitted, shuffle

QUAD = 4


def _as_bytes(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(I8, QUAD * vector.type.count))


def _vnni(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return call(builder, name, sums.type, sums, inputs, weights)


def _avx2(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    # The 16-bit sum of two products cannot saturate, because inputs have 7 bits.
    shorts = ir.VectorType(ir.IntType(16), 16)
    operands = _as_bytes(builder, inputs), _as_bytes(builder, weights)
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *operands)
    quads = call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, shorts([1] * 16))
    return builder.add(sums, quads)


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
    panel: int  # Output units computed together: four frames of them fit in the registers.
    dot: Callable[[Any, Any, Any, Any], Any]


_BEST_FIRST = (
    InstructionSet("avx512-vnni", frozenset({"+avx512vnni", "+avx512bw"}), 16, 64, _vnni),
    InstructionSet("avx-vnni", frozenset({"+avxvnni", "+avx2"}), 8, 16, _vnni),
    InstructionSet("avx2", frozenset({"+avx2"}), 8, 16, _avx2),
    InstructionSet("arm-dotprod", frozenset({"+dotprod"}), 4, 16, _arm),
    InstructionSet("portable", frozenset(), 4, 8, _portable),
)


def _best_instruction_set() -> InstructionSet:
    # These are the features that numba compiles for and keys its cache on. Any other instruction
    # would abort the process.
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return next(known for known in _BEST_FIRST if known.needs <= set(features.split(",")))


INSTRUCTIONS = _best_instruction_set()
PANEL = INSTRUCTIONS.panel


@emitted
def dot(
    typing: Any, sums: Any, inputs: Any, input_at: Any, weights: Any, weight_at: Any
) -> tuple[Any, Emitter]:
    """Add to each of a panel's `sums` the products of four inputs with its four weights."""
    lanes = INSTRUCTIONS.lanes
    register = ir.VectorType(I32, lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, inputs, arguments[1], arguments[2], I32)
        quad = builder.load(pointer, align=1, typ=I32)
        spread = broadcast(builder, quad, lanes)
        parts = []
        for first in range(0, PANEL, lanes):
            at = builder.add(arguments[4], arguments[4].type(first * QUAD))
            pointer = address(context, builder, weights, arguments[3], at, register)
            part = shuffle(builder, arguments[0], list(range(first, first + lanes)))
            row = builder.load(pointer, align=1, typ=register)
            parts.append(INSTRUCTIONS.dot(builder, part, spread, row))
        while len(parts) > 1:
            both = list(range(2 * parts[0].type.count))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [shuffle(builder, low, both, high) for low, high in pairs]
        return parts[0]

    return sums(sums, inputs, types.intp, weights, types.intp), emit
