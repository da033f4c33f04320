"""Vector primitives, and SciPy's BLAS and LAPACK made callable from cached kernels.

Matrices here are row-major, which Fortran sees as their transposes.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from leanfit.arrays import Floats, Singles
from leanfit.compiler import inner_kernel, kernel

# Linking by name keeps addresses, which change from run to run, out of the cached code.
for _routine in ("dgemm", "dsyrk", "dpotrf", "dsyev", "dsytrd", "dormtr"):
    _library = "blas" if _routine in ("dgemm", "dsyrk") else "lapack"
    _address = get_cython_function_address(f"scipy.linalg.cython_{_library}", _routine)
    binding.add_symbol(f"leanfit_{_routine}", _address)

_PLAIN, _TRANSPOSED, _LOWER, _LEFT, _VECTORS = map(ord, "NTLLV")


@intrinsic(prefer_literal=True)
def _fortran(_: Any, name: Any, arguments: Any) -> Any:
    """Call a routine with every argument by reference, and integers as 32 bits.

    This returns what it leaves in the last, which must be an integer: LAPACK's status.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = []
        unpacked = cgutils.unpack_tuple(builder, values[1])
        for kind, value in zip(signature.args[1], unpacked, strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                wanted = types.float64 if isinstance(kind, types.Float) else types.int32
                pointer = cgutils.alloca_once_value(
                    builder, context.cast(builder, value, kind, wanted)
                )
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        symbol = f"leanfit_{name.literal_value}"
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)
        return builder.load(builder.bitcast(pointers[-1], ir.IntType(32).as_pointer()))

    return types.int32(name, arguments), generate


@inner_kernel
def dot(a: Floats, b: Floats, start: int, stop: int) -> float:
    total = 0.0
    for i in range(np.uint64(start), np.uint64(stop)):  # unsigned indices vectorize
        total += a[i] * b[i]
    return total


@inner_kernel
def dot_singles(left: Singles, right: Singles) -> float:
    """Return the product of two whole vectors, summed in single precision."""
    total = np.float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return float(total)


@inner_kernel
def add_scaled(scale: float, source: Floats, target: Floats, start: int, stop: int) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        target[i] += scale * source[i]


@inner_kernel
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inner_kernel
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@kernel
def add_column_products(rows: Floats, count: int, scale: float, out: Floats) -> None:
    """Add `scale * A.T @ A` to the upper triangle of `out`, for `A = rows[:count]`."""
    width = rows.shape[1]
    _fortran("dsyrk", (_LOWER, _PLAIN, width, count, scale, rows, width, 1.0, out, out.shape[1]))


@kernel
def add_row_products(rows: Floats, count: int, scale: float, out: Floats) -> None:
    """Add `scale * A @ A.T` to the upper triangle of `out`, for `A = rows[:, :count]`."""
    height, stride = rows.shape
    _fortran(
        "dsyrk", (_LOWER, _TRANSPOSED, height, count, scale, rows, stride, 1.0, out, out.shape[1])
    )


@kernel
def multiply_transposed(left: Floats, right: Floats, out: Floats) -> None:
    """Write `left @ right.T` to the leading columns of `out`."""
    inner = left.shape[1]
    shape = (_TRANSPOSED, _PLAIN, len(right), len(left), inner)
    _fortran("dgemm", shape + (1.0, right, inner, left, inner, 0.0, out, out.shape[1]))  # noqa: RUF005


@inner_kernel
def multiply_few(few: Any, many: Any, first: int, out: Any) -> None:
    """Write `few @ many.T` to the columns of `out` from `first` on, in either precision.

    BLAS would first copy all of `many`, which takes as long as its products with a few rows.
    """
    zero, last, last_few = out.dtype.type(0), len(many) - 1, len(few) - 1
    for j in range(0, len(many), 3):
        j1, j2 = min(j + 1, last), min(j + 2, last)
        x, y, z = many[j], many[j1], many[j2]
        for k in range(0, len(few), 3):
            k1, k2 = min(k + 1, last_few), min(k + 2, last_few)
            a, b, c = few[k], few[k1], few[k2]
            ax = ay = az = bx = by = bz = cx = cy = cz = zero
            for i in range(len(x)):
                ax, ay, az = ax + a[i] * x[i], ay + a[i] * y[i], az + a[i] * z[i]
                bx, by, bz = bx + b[i] * x[i], by + b[i] * y[i], bz + b[i] * z[i]
                cx, cy, cz = cx + c[i] * x[i], cy + c[i] * y[i], cz + c[i] * z[i]
            out[k, first + j], out[k, first + j1], out[k, first + j2] = ax, ay, az
            out[k1, first + j], out[k1, first + j1], out[k1, first + j2] = bx, by, bz
            out[k2, first + j], out[k2, first + j1], out[k2, first + j2] = cx, cy, cz


@kernel
def cholesky(matrix: Floats, size: int) -> bool:
    """Overwrite the upper triangle of `matrix[:size, :size]` with U, where it equals `U.T @ U`."""
    return bool(_fortran("dpotrf", (_LOWER, size, matrix, max(1, matrix.shape[1]), 0)) == 0)


@kernel
def diagonalize(matrix: Floats) -> None:
    """Overwrite the leading square, given by its upper triangle, with rows of eigenvectors."""
    size, width = matrix.shape
    values, work = np.empty(size), np.empty(64 * size)
    _fortran("dsyev", (_VECTORS, _LOWER, size, matrix, width, values, work, len(work), 0))


@kernel
def tridiagonalize(matrix: Floats, diagonal: Floats, beside: Floats, factors: Floats) -> None:
    """Reduce a symmetric matrix to tridiagonal form, and leave the reflections in it."""
    size, work = len(matrix), np.empty(64 * len(matrix))
    _fortran("dsytrd", (_LOWER, size, matrix, size, diagonal, beside, factors, work, len(work), 0))


@kernel
def apply_reflections(matrix: Floats, factors: Floats, rows: Floats, inverse: bool) -> None:
    """Multiply each of `rows` by the Q that `tridiagonalize` found, or by its inverse."""
    size, work = len(matrix), np.empty(64 * (len(rows) + 66))
    form = (_LEFT, _LOWER, _TRANSPOSED if inverse else _PLAIN, size, len(rows))
    _fortran("dormtr", form + (matrix, size, factors, rows, size, work, len(work), 0))  # noqa: RUF005


@inner_kernel
def solve_factored(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector[:size]` with x, where `U.T @ U @ x` equals it."""
    solve_lower(factor, size, vector)
    solve_upper(factor, size, vector)


@inner_kernel
def solve_lower(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector[:size]` with x, where `U.T @ x` equals it."""
    for first in range(0, size, 4):
        _eliminate(factor, first, size, vector)


@inner_kernel
def divide_rows(factor: Floats, size: int, rows: Floats, count: int) -> None:
    """Act as `solve_lower` on each of `rows[:count]`. BLAS would first copy the whole factor."""
    for first in range(0, size, 4):
        for row in range(count):
            _eliminate(factor, first, size, rows[row])


@inner_kernel
def _eliminate(factor: Floats, first: int, size: int, x: Floats) -> None:
    """Solve for four unknowns, and take them out of the later equations in one walk."""
    i, end = np.uint64(first), np.uint64(min(first + 4, size))
    for row in range(i, end):
        total = x[row]
        for k in range(i, row):
            total -= x[k] * factor[k, row]
        x[row] = total * (1 / factor[row, row])  # so that the division need not wait for the total
    if first + 4 < size:
        a, b, c, d = x[first], x[first + 1], x[first + 2], x[first + 3]
        p, q, r, s = factor[first], factor[first + 1], factor[first + 2], factor[first + 3]
        for k in range(end, np.uint64(size)):
            x[k] -= a * p[k] + b * q[k] + c * r[k] + d * s[k]


@inner_kernel
def solve_upper(factor: Floats, size: int, x: Floats) -> None:
    """Overwrite `x[:size]` with y, where `U @ y` equals it."""
    for first in range((size - 1) // 4 * 4, -1, -4):
        end = min(first + 4, size)
        if end < size:
            p, q, r, s = factor[first], factor[first + 1], factor[first + 2], factor[first + 3]
            a = b = c = d = 0.0
            for k in range(np.uint64(end), np.uint64(size)):
                a, b, c, d = a + p[k] * x[k], b + q[k] * x[k], c + r[k] * x[k], d + s[k] * x[k]
            x[first], x[first + 1] = x[first] - a, x[first + 1] - b
            x[first + 2], x[first + 3] = x[first + 2] - c, x[first + 3] - d
        for row in range(end - 1, first - 1, -1):
            total = x[row]
            for k in range(row + 1, end):
                total -= factor[row, k] * x[k]
            x[row] = total * (1 / factor[row, row])


@kernel
def mirror_upper(matrix: Floats) -> None:
    """Copy the upper triangle to the lower, in tiles that stay in cache."""
    size = len(matrix)
    for first in range(0, size, 16):
        for i in range(first, size):
            for j in range(first, min(first + 16, i)):
                matrix[i, j] = matrix[j, i]
