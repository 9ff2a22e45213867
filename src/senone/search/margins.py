"""A token's last four words and its last three's margins, a byte each, the latest lowest."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from senone.base.jit import inline
from senone.base.simd import I8, I32, Emitter, broadcast, call, emitted

SAFEST = 0xFF
_BYTES = ir.VectorType(I8, 4)


@inline
def after(word: int, words: int, margins: int) -> tuple[Any, Any]:
    """The two, once a token has passed `word`."""
    return np.int32(words << 8 | (word ^ word >> 8) & 0xFF), np.int32(
        (margins << 8 | SAFEST) & 0xFFFFFF
    )


@emitted
def contest(
    typing: Any, words: Any, margins: Any, rival_words: Any, rival_margins: Any, lead: Any
) -> tuple[Any, Emitter]:
    """The winner's margins, once it has beaten a rival by `lead`, which is at most SAFEST."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words, margins, rival, theirs = (builder.bitcast(own, _BYTES) for own in arguments[:4])
        lead = broadcast(builder, builder.trunc(arguments[4], I8), 4)
        # An extra or a missing word moves the others along by one.
        earlier, later = (
            builder.icmp_signed("==", words, builder.bitcast(move(arguments[2], I32(8)), _BYTES))
            for move in (builder.lshr, builder.shl)
        )
        doubt = builder.select(
            builder.icmp_signed("==", words, rival),
            call(builder, "llvm.uadd.sat.v4i8", _BYTES, lead, theirs),
            builder.select(builder.or_(earlier, later), _BYTES([SAFEST] * 4), lead),
        )
        return builder.bitcast(call(builder, "llvm.umin.v4i8", _BYTES, margins, doubt), I32)

    return types.int32(*[types.int32] * 5), emit
