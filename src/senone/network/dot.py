"""The steps of the network that differ between CPUs: dot products, and finding non-zero inputs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from senone.simd import I8, I32, Emitter, address, broadcast, call, emitted, shuffle

QUAD = 4  # Inputs in one dot product.
SCAN = 16  # Inputs searched at once for those that are not zero.
_I64 = ir.IntType(64)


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
# CPUs interleave within each 16 bytes, so `dot_rows` needs a row's units in this order.
ROW_ORDER = [byte // 4 % 4 * _LANES + byte // 16 * 4 + byte % 4 for byte in range(PANEL)]


class _Arguments:
    """Reads from the arrays among an operation's arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self._context, self._builder = context, builder
        self._types, self._values = signature.args, values

    def pointer(self, array: int, index: Any, kind: Any) -> Any:
        place = self._types[array], self._values[array]
        return address(self._context, self._builder, *place, index, kind)

    def read(self, array: int, index: Any, kind: Any, further: int = 0) -> Any:
        pointer = self.pointer(array, self._builder.add(index, _I64(further)), kind)
        return self._builder.load(pointer, align=1, typ=kind)


def _accumulate(builder: Any, sums: Any, quad: Any, registers: list[Any]) -> Any:
    spread = broadcast(builder, quad, _LANES)
    parts = [
        INSTRUCTIONS.dot(
            builder, shuffle(builder, sums, [*range(at, at + _LANES)]), spread, weights
        )
        for at, weights in zip(range(0, PANEL, _LANES), registers, strict=True)
    ]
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
        arrays = _Arguments(context, builder, signature, values)
        registers = [arrays.read(3, values[4], _REGISTER, part * PANEL) for part in range(QUAD)]
        return _accumulate(builder, values[0], arrays.read(1, values[2], I32), registers)

    return sums(sums, inputs, types.intp, weights, types.intp), emit


@emitted
def dot_rows(
    typing: Any, sums: Any, inputs: Any, offsets: Any, at: Any, weights: Any, weight_at: Any
) -> tuple[Any, Emitter]:
    """As `dot`, for four listed inputs whose rows of weights are at their listed `offsets`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = _Arguments(context, builder, signature, values)
        offsets = (builder.zext(arrays.read(2, values[3], I32, n), _I64) for n in range(QUAD))
        a, b, c, d = (arrays.read(4, builder.add(values[5], at), _REGISTER) for at in offsets)
        pairs = zip(_interleave(builder, a, b, 8), _interleave(builder, c, d, 8), strict=True)
        registers = [quads for ab, cd in pairs for quads in _interleave(builder, ab, cd, 16)]
        return _accumulate(builder, values[0], arrays.read(1, values[3], I32), registers)

    return sums(sums, inputs, offsets, types.intp, weights, types.intp), emit


@emitted
def list_nonzero(
    typing: Any,
    tape: Any,
    at: Any,
    first_offset: Any,
    pitch: Any,
    inputs: Any,
    offsets: Any,
    count: Any,
) -> tuple[Any, Emitter]:
    """Append the non-zero ones of SCAN inputs, and their rows' offsets, to lists of `count`.

    Rows are `pitch` apart. Returns the new count, but may write SCAN entries whatever it keeps.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays, count = _Arguments(context, builder, signature, values), values[6]
        first, pitch = (builder.trunc(own, I32) for own in values[2:4])

        def append(value: Any, offset: Any) -> None:
            builder.store(value, arrays.pointer(4, count, value.type), align=1)
            builder.store(offset, arrays.pointer(5, count, offset.type), align=1)

        if _LANES != SCAN:
            for index in range(SCAN):
                value = arrays.read(0, values[1], I8, index)
                append(value, builder.add(first, builder.mul(pitch, I32(index))))
                count = builder.add(
                    count, builder.zext(builder.icmp_signed("!=", value, I8(0)), _I64)
                )
            return count
        scanned = arrays.read(0, values[1], ir.VectorType(I8, SCAN))
        mask = builder.icmp_signed("!=", scanned, scanned.type(None))
        rows = builder.add(
            broadcast(builder, first, SCAN),
            builder.mul(broadcast(builder, pitch, SCAN), _REGISTER([*range(SCAN)])),
        )
        kept, kept_rows = (
            call(
                builder,
                "llvm.x86.avx512.mask.compress.v16i32",
                _REGISTER,
                all_,
                _REGISTER(None),
                mask,
            )
            for all_ in (builder.zext(scanned, _REGISTER), rows)
        )
        append(builder.trunc(kept, scanned.type), kept_rows)
        return builder.add(
            count, builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(SCAN)), _I64))
        )

    return types.intp(tape, types.intp, types.intp, types.intp, inputs, offsets, types.intp), emit
