"""A compressed matrix times many vectors, which share each walk over its entries."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from leanfit.arrays import Floats, Ints
from leanfit.kernels.compiler import kernel

LINE = 64  # bytes: the vectors that are multiplied at once fill one cache line for each row


@intrinsic
def _combine_lines(_: Any, places: Any, values: Any, span: Any, lines: Any, out: Any) -> Any:
    """`out[:] = values[span] @ lines[places[span]]`, with the sum held in a vector register."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        place_at, value_at, line_at, out_at = (
            context.make_array(signature.args[k])(context, builder, given[k]).data
            for k in (0, 1, 3, 4)
        )
        lanes, size = 8 * LINE // lines.dtype.bitwidth, lines.dtype.bitwidth // 8
        line = ir.VectorType(context.get_value_type(lines.dtype), lanes)
        zero, index = ir.Constant(line, None), ir.IntType(64)
        total = cgutils.alloca_once_value(builder, zero)
        start, stop = cgutils.unpack_tuple(builder, given[2])
        with cgutils.for_range_slice(builder, start, stop, index(1)) as (at, _):
            place = builder.zext(builder.load(builder.gep(place_at, [at])), index)
            value = builder.load(builder.gep(value_at, [at]))
            first = builder.insert_element(zero, value, index(0))
            everywhere = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
            source = builder.gep(builder.bitcast(line_at, line.as_pointer()), [place])
            part = builder.fmul(
                builder.shuffle_vector(first, zero, everywhere), builder.load(source, align=size)
            )
            builder.store(builder.fadd(builder.load(total), part), total)
        builder.store(builder.load(total), builder.bitcast(out_at, line.as_pointer()), align=size)
        return context.get_dummy_value()

    return types.void(places, values, span, lines, out), generate


def empty_lines(count: int, dtype: Any) -> Any:
    """Room for `count` lines, none of which straddles two of the cache's."""
    raw = np.zeros((count + 1) * LINE, np.uint8)
    return raw[-raw.ctypes.data % LINE :][: count * LINE].view(dtype).reshape(count, -1)


@kernel
def multiply(
    starts: Ints, places: Ints, values: Floats, vectors: Floats, lines: Floats, out: Floats
) -> None:
    """`out[v, j]` is the product of `vectors[v]` with the matrix's compressed run j.

    `lines` is scratch, with a line for each entry of a vector, and one more.
    """
    lanes, total = lines.shape[1], lines[-1]
    for first in range(0, len(vectors), lanes):
        count = min(lanes, len(vectors) - first)
        for i in range(vectors.shape[1]):
            for lane in range(count):
                lines[i, lane] = vectors[np.uint64(first + lane), i]
        for j in range(out.shape[1]):
            _combine_lines(places, values, (starts[j], starts[j + 1]), lines, total)  # type: ignore[call-arg]
            for lane in range(count):
                out[np.uint64(first + lane), j] = total[lane]
