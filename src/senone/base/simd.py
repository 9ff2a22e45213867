"""Vectors of int32, which wrap around, or of float32, for use in kernels.

LLVM maps a vector of any length onto the CPU's registers, so this is portable. Operators take a
vector on the left, and a vector or a scalar on the right.
Indices count elements of a contiguous array as if it were flat.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)

Vector = Any  # For annotating kernels; the values exist only in compiled code.
Emitter = Callable[[Any, Any, Any, Any], Any]


def emitted(typer: Callable[..., tuple[Any, Emitter]]) -> Callable[..., Any]:
    """Define an operation by a function from argument types to a signature and an IR emitter."""
    operation: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return operation


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, like: Any, lanes: int) -> None:
        self.floating = isinstance(like, types.Float)
        self.scalar = types.float32 if self.floating else types.int32
        self.lanes = lanes
        self.llvm = ir.VectorType(ir.FloatType() if self.floating else I32, lanes)
        super().__init__(f"{self.scalar}x{lanes}")


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def shuffle(builder: Any, first: Any, lanes: list[int], second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(I32, len(lanes)), lanes)
    return builder.shuffle_vector(first, first if second is None else second, mask)


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, I32(0))
    return shuffle(builder, single, [0] * lanes)


def mask_bits(builder: Any, mask: Any) -> Any:
    """A comparison of up to 64 lanes, as an integer with a bit for each."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), I64)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, pointee: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


class Arguments:
    """Reads from the arrays among an operation's arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self._context, self._builder = context, builder
        self._types, self._values = signature.args, values

    def pointer(self, array: int, index: Any, kind: Any) -> Any:
        place = self._types[array], self._values[array]
        return address(self._context, self._builder, *place, index, kind)

    def read(self, array: int, index: Any, kind: Any, further: int = 0) -> Any:
        pointer = self.pointer(array, self._builder.add(index, I64(further)), kind)
        return self._builder.load(pointer, align=1, typ=kind)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@emitted
def splat(typing: Any, value: Any, lanes: Any) -> tuple[Any, Emitter]:
    """A vector with `value` in each of its `lanes`, which is a constant."""
    result = VectorType(value, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return broadcast(builder, arguments[0], result.lanes)

    return result(result.scalar, lanes), emit


@emitted
def ramp(typing: Any, lanes: Any) -> tuple[Any, Emitter]:
    """0, 1, 2 and so on."""
    result = VectorType(types.int32, lanes.literal_value)
    return result(lanes), lambda *_: result.llvm([*range(result.lanes)])


@emitted
def prefetch(typing: Any, array: Any, index: Any) -> tuple[Any, Emitter]:
    """Start fetching an element into the second-level cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, array, arguments[0], arguments[1], I8)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@emitted
def load(typing: Any, array: Any, index: Any, lanes: Any) -> tuple[Any, Emitter]:
    """Read `lanes` values, a constant number, from an int32 or float32 array."""
    result = VectorType(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, array, arguments[0], arguments[1], result.llvm)
        return builder.load(pointer, align=1, typ=result.llvm)

    return result(array, types.intp, lanes), emit


@emitted
def store(typing: Any, array: Any, index: Any, vector: Any) -> tuple[Any, Emitter]:
    """Write a vector, truncating integers to the array's type."""
    element = vector.llvm.element if vector.floating else ir.IntType(array.dtype.bitwidth)
    stored = ir.VectorType(element, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[2] if stored == vector.llvm else builder.trunc(arguments[2], stored)
        pointer = address(context, builder, array, arguments[0], arguments[1], stored)
        builder.store(value, pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, vector), emit


@emitted
def store_first(
    typing: Any, array: Any, index: Any, vector: Any, count: Any
) -> tuple[Any, Emitter]:
    """Write at most `count` lanes of a vector to an array of the same type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, array, arguments[0], arguments[1], vector.llvm)
        # A masked store is very slow on some CPUs, whatever its mask.
        with builder.if_else(builder.icmp_signed(">=", arguments[3], I32(vector.lanes))) as cases:
            with cases[0]:
                builder.store(arguments[2], pointer, align=1)
            with cases[1]:
                limit = broadcast(builder, arguments[3], vector.lanes)
                wanted = builder.icmp_signed("<", limit.type([*range(vector.lanes)]), limit)
                name = f"llvm.masked.store.v{vector.lanes}i32.p0"
                call(builder, name, ir.VoidType(), arguments[2], pointer, I32(1), wanted)
        return context.get_dummy_value()

    return types.none(array, types.intp, vector, types.int32), emit


@emitted
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> tuple[Any, Emitter]:
    """`left * right + addend` on floats, in one instruction where the CPU has it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{left.lanes}f32", left.llvm, *arguments)

    return left(left, right, addend), emit


@emitted
def dot(typing: Any, left: Any, right: Any, lanes: Any) -> tuple[Any, Emitter]:
    """The sum of two float vectors' products, taken `lanes` at a time: a constant."""
    part = VectorType(types.float32, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = part.llvm([-0.0] * part.lanes)
        for first in range(0, left.lanes, part.lanes):
            wanted = [*range(first, first + part.lanes)]
            a, b = (shuffle(builder, vector, wanted) for vector in arguments[:2])
            total = call(builder, f"llvm.fmuladd.v{part.lanes}f32", part.llvm, a, b, total)
        name, zero = f"llvm.vector.reduce.fadd.v{part.lanes}f32", ir.FloatType()(-0.0)
        result = call(builder, name, zero.type, zero, total)
        result.fastmath.add("reassoc")
        return result

    return types.float32(left, right, lanes), emit


@emitted
def bit_length(typing: Any, vector: Any) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.ctlz.v{vector.lanes}i32"
        zeros = call(builder, name, vector.llvm, arguments[0], cgutils.false_bit)
        return builder.sub(vector.llvm([32] * vector.lanes), zeros)

    return vector(vector), emit


@emitted
def where_reached(typing: Any, value: Any, limit: Any, yes: Any, no: Any) -> tuple[Any, Emitter]:
    """`yes` in the lanes where `value` is at least `limit`, and `no` in the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed(">=", *arguments[:2]), *arguments[2:])

    return yes(value, limit, yes, no), emit


@emitted
def lanes_within(typing: Any, vector: Any, limit: Any) -> tuple[Any, Emitter]:
    """A bit for each of up to 64 lanes, set if it is at most `limit`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = broadcast(builder, arguments[1], vector.lanes)
        return mask_bits(builder, builder.icmp_signed("<=", arguments[0], limits))

    return types.int64(vector, types.int32), emit


@emitted
def lowest_bit(typing: Any, bits: Any) -> tuple[Any, Emitter]:
    """The position of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, own: builder.cttz(
        own[0], cgutils.true_bit
    )


@emitted
def choose(typing: Any, condition: Any, yes: Any, no: Any) -> tuple[Any, Emitter]:
    """`yes if condition else no`, on integers, where a branch would often be guessed wrong."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    @emitted
    def apply(typing: Any, left: Any, right: Any) -> tuple[Any, Emitter]:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            a, b = arguments
            if not isinstance(right, VectorType):
                b = broadcast(builder, context.cast(builder, b, right, left.scalar), left.lanes)
            return build(builder, a, b)

        return left(left, right), emit

    return apply


def _define(symbol: Any, build: Callable[[Any, Any, Any], Any], floating: bool = False) -> None:
    apply = _lanewise(build)

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures.
        if isinstance(a, VectorType) and a.floating == floating:
            return lambda a, b: apply(a, b)
        return None

    overload(symbol, jit_options={"forceinline": True})(choose)


maximum = _lanewise(lambda ir_, a, b: ir_.select(ir_.icmp_signed(">", a, b), a, b))
minimum = _lanewise(lambda ir_, a, b: ir_.select(ir_.icmp_signed("<", a, b), a, b))
_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.add, ir.IRBuilder.fadd, floating=True)
_define(operator.sub, ir.IRBuilder.fsub, floating=True)
_define(operator.mul, ir.IRBuilder.fmul, floating=True)
_define(operator.truediv, ir.IRBuilder.fdiv, floating=True)
