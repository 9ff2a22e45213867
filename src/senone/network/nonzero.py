"""Lists the inputs that are not zero, in the best instructions that the CPU has."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from senone.base.simd import (
    I8,
    I32,
    I64,
    Arguments,
    Emitter,
    broadcast,
    call,
    emitted,
    mask_bits,
    shuffle,
)
from senone.network.dot import INSTRUCTIONS

SCAN = 16  # Inputs searched at once.
_BYTES = ir.VectorType(I8, SCAN)

# For each part of a scan: values with the non-zero ones first, their offsets, and how many.
_Found = Iterator[tuple[Any, Any, Any]]


def _offsets(builder: Any, first: Any, pitch: Any, places: Any) -> Any:
    first, pitch = (broadcast(builder, own, places.type.count) for own in (first, pitch))
    return builder.add(first, builder.mul(pitch, places))


def _compressed(builder: Any, scanned: Any, first: Any, pitch: Any) -> _Found:
    wide, mask = ir.VectorType(I32, SCAN), builder.icmp_signed("!=", scanned, _BYTES(None))
    rows = _offsets(builder, first, pitch, wide([*range(SCAN)]))
    values, offsets = (
        call(builder, "llvm.x86.avx512.mask.compress.v16i32", wide, own, wide(None), mask)
        for own in (builder.zext(scanned, wide), rows)
    )
    yield builder.trunc(values, _BYTES), offsets, builder.ctpop(mask_bits(builder, mask))


def _looked_up(builder: Any, scanned: Any, first: Any, pitch: Any) -> _Found:
    """A table gives, for each eight bits, the places of those that are set."""
    eight = ir.VectorType(I8, 8)
    rows = [sorted(range(8), key=lambda place: ~bits >> place & 1) for bits in range(256)]
    table = ir.ArrayType(eight, len(rows))([*map(eight, rows)])
    table = cgutils.global_constant(builder, "set_bits", table)
    mask = mask_bits(builder, builder.icmp_signed("!=", scanned, _BYTES(None)))
    for start in (0, 8):
        bits = builder.and_(builder.lshr(mask, I64(start)), I64(255))
        places = builder.add(builder.load(builder.gep(table, [I64(0), bits])), eight([start] * 8))
        twice = shuffle(builder, places, [*range(8)] * 2)
        values = call(builder, "llvm.x86.ssse3.pshuf.b.128", _BYTES, scanned, twice)
        offsets = _offsets(builder, first, pitch, builder.zext(places, ir.VectorType(I32, 8)))
        yield shuffle(builder, values, [*range(8)]), offsets, builder.ctpop(bits)


def _one_by_one(builder: Any, scanned: Any, first: Any, pitch: Any) -> _Found:
    for index in range(SCAN):
        value = builder.extract_element(scanned, I32(index))
        offset = builder.add(first, builder.mul(pitch, I32(index)))
        yield value, offset, builder.zext(builder.icmp_signed("!=", value, I8(0)), I64)


_FIND = {16: _compressed, 8: _looked_up, 4: _one_by_one}[INSTRUCTIONS.lanes]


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
        arrays, count = Arguments(context, builder, signature, values), values[6]
        first, pitch = (builder.trunc(own, I32) for own in values[2:4])
        for value, offset, found in _FIND(builder, arrays.read(0, values[1], _BYTES), first, pitch):
            builder.store(value, arrays.pointer(4, count, value.type), align=1)
            builder.store(offset, arrays.pointer(5, count, offset.type), align=1)
            count = builder.add(count, found)
        return count

    return types.intp(tape, types.intp, types.intp, types.intp, inputs, offsets, types.intp), emit
