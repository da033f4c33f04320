"""A line of numbers that kernels hold in vector registers, often a lane for each of several fits.

Lines have arithmetic, so a kernel reads as if it served one fit. Numbers mix with them, and a
comparison gives a mask, for `where`, `&`, `|`, `^`, `~` and `any_lane`.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from leanfit.arrays import Floats
from leanfit.compiler import kernel

Line = Any
_Role = Literal["line", "mask", "array", "index", "flag", "number", "nothing"]
# LLVM breaks a vector into scalars in every loop unless its length is a power of two, so a line
# is held in parts.
_WIDTHS = 4, 4, 4
LANES = sum(_WIDTHS)  # ten folds and the final fit, in three 256-bit registers
SINGLE_LANES = 8  # a line of so many is in single precision, and takes one register


def zeros() -> Line:
    """Return a line of zeros."""


def load(lines: Floats, index: Any) -> Line:
    """Return one of the lines of a contiguous array, whatever its shape."""


def store(lines: Floats, index: Any, line: Line) -> None:
    """Overwrite what `load` would return."""


def add_scaled(total: Line, scale: float, line: Line) -> Line:
    """Return `total + scale * line`."""


def where(mask: Line, chosen: Line, other: Line) -> Line:
    """Choose in each lane."""


def greater(left: Line, right: Line) -> Line:
    """Return the maximum in each lane, or `right` where either is NaN."""


def lesser(left: Line, right: Line) -> Line:
    """Return the minimum in each lane, or `right` where either is NaN."""


def any_lane(mask: Line) -> Any:
    """Return whether a mask holds in some lane."""


def square_root(line: Line) -> Line:
    """Return the root in each lane."""


def lane_sum(line: Line) -> Any:
    """Return the sum of the lanes."""


@kernel
def zero_lines(count: int) -> Floats:
    """Return `count` lines of zeros as one flat array, aligned for vector loads."""
    raw = np.zeros(count * LANES + 4)
    start = (4 - np.int64(raw.ctypes.data) // 8 % 4) % 4
    return raw[start : start + count * LANES]


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Begin to bring an entry of a contiguous array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # to read, and to keep, as data
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


def _transpose_square(_: Any, source: Any, read: Any, target: Any, written: Any) -> Any:
    """Copy four runs of four numbers as their transpose. Each place is (first, stride)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, lanes = ir.VectorType(ir.DoubleType(), 4), ir.VectorType(ir.IntType(32), 4)

        def places(at: int) -> list[Any]:
            data = context.make_array(signature.args[at])(context, builder, values[at]).data
            first, stride = cgutils.unpack_tuple(builder, values[at + 1])
            offsets = (builder.add(first, builder.mul(stride, stride.type(k))) for k in range(4))
            return [(data, (offset, vector)) for offset in offsets]

        def mixed(left: Any, right: Any, *orders: list[int]) -> list[Any]:
            return [builder.shuffle_vector(left, right, lanes(order)) for order in orders]

        a, b, c, d = (_load(builder, *place) for place in places(0))
        pairs, halves = ([0, 4, 2, 6], [1, 5, 3, 7]), ([0, 1, 4, 5], [2, 3, 6, 7])
        (a, b), (c, d) = mixed(a, b, *pairs), mixed(c, d, *pairs)
        (a, c), (b, d) = mixed(a, c, *halves), mixed(b, d, *halves)
        for place, run in zip(places(2), (a, b, c, d), strict=True):
            _store(builder, *place, run)
        return context.get_dummy_value()

    place = types.UniTuple(types.int64, 2)
    return types.void(source, place, target, place), generate


prefetch: Any = intrinsic(_prefetch)
transpose_square: Any = intrinsic(_transpose_square)


def _number(widths: tuple[int, ...]) -> tuple[Any, Any]:
    """Return Numba's and LLVM's type of the numbers in a line with parts so wide."""
    is_single = widths == (SINGLE_LANES,)
    return (types.float32, ir.FloatType()) if is_single else (types.float64, ir.DoubleType())


class _Line(types.Type):
    def __init__(self, widths: tuple[int, ...], role: _Role) -> None:
        element = ir.IntType(1) if role == "mask" else _number(widths)[1]
        self.widths = widths
        self.parts = ir.LiteralStructType([ir.VectorType(element, width) for width in widths])
        super().__init__(name=f"{role}{widths}")


@register_model(_Line)
class _LineModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Line) -> None:
        super().__init__(manager, kind, kind.parts)


def define_lines(widths: tuple[int, ...], zeros: Any, load: Any) -> None:
    """Let kernels call two functions as `zeros` and `load`, for lines with parts so wide."""
    _define(zeros, [], "line", None, widths)
    _define(load, ["array", "index"], "line", _load, widths)


def converter(source: tuple[int, ...], target: tuple[int, ...]) -> Any:
    """Return what turns a line into one of the other precision. Spare lanes are 0.

    No line may have more than two parts, or a part wider than its first.
    """

    def generate(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        def chosen(pair: list[Any], places: Iterable[int]) -> Any:
            both, order = [*pair, pair[0].type(None)][:2], list(places)
            return builder.shuffle_vector(*both, ir.VectorType(ir.IntType(32), len(order))(order))

        kind, element = _number(target)
        cast, parts = builder.fptrunc if kind == types.float32 else builder.fpext, []
        for at, width in enumerate(source):
            own = cast(builder.extract_value(values[0], at), ir.VectorType(element, width))
            parts.append(chosen([own], (min(lane, width) for lane in range(source[0]))))
        ends = pairwise(accumulate(target, initial=0))
        return cgutils.make_anonymous_struct(builder, [chosen(parts, range(*one)) for one in ends])

    def convert(_: Any, line: Any) -> Any:
        return _Line(target, "line")(_Line(source, "line")), generate

    return intrinsic(convert)


def _define(
    function: Any, takes: list[_Role], returns: _Role, build: Any, fixed: tuple[int, ...] = ()
) -> None:
    """Let kernels call `function`, whose code `build` makes for each part of the operands."""

    def widths_of(kinds: Any) -> tuple[int, ...]:
        return next((kind.widths for kind in kinds if isinstance(kind, _Line)), fixed)

    def result(*kinds: Any) -> Any:
        widths = widths_of(kinds)
        plain = {"flag": types.boolean, "number": _number(widths)[0], "nothing": types.void}
        return plain.get(returns, _Line(widths, returns)) if widths else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not takes:
            return signature.return_type.parts(None)
        widths, parts = widths_of(signature.args), []
        for at in range(len(widths)):
            operands = zip(values, signature.args, takes, strict=True)
            parts.append(
                build(builder, *(_part(context, builder, widths, at, *o) for o in operands))
            )
        if returns == "nothing":
            return context.get_dummy_value()
        if returns == "flag":
            return reduce(builder.or_, parts)
        if returns == "number":
            return reduce(builder.fadd, parts)
        return cgutils.make_anonymous_struct(builder, parts)

    # Numba reads a typer's parameters, and so wants no starred one.
    typers = lambda: result(), lambda a: result(a), lambda a, b: result(a, b)
    type_callable(function)(lambda _: (*typers, lambda a, b, c: result(a, b, c))[len(takes)])
    forms: list[Any] = [[types.Any] * len(takes)]
    if not function.__module__.startswith("leanfit"):  # an operator, which other types have too
        pairs = [(_Line, _Line), (_Line, types.Number), (types.Number, _Line)]
        forms = pairs if len(takes) == 2 else [[_Line]]
    for form in forms:
        lower_builtin(function, *form)(lower)


def _part(
    context: Any, builder: Any, widths: tuple[int, ...], at: int, value: Any, kind: Any, role: _Role
) -> Any:
    """Return one part of an operand. An array becomes a pointer, and an index an offset from it."""
    own, element = _number(widths)
    vector, index = ir.VectorType(element, widths[at]), ir.IntType(32)
    if role == "array":
        assert (kind.dtype, kind.layout) == (own, "C")
        return context.make_array(kind)(context, builder, value).data
    if role == "index":
        line = context.cast(builder, value, kind, types.int64)
        start = builder.mul(line, line.type(sum(widths)))
        return builder.add(start, line.type(sum(widths[:at]))), vector
    if isinstance(kind, _Line):
        return builder.extract_value(value, at)
    number = context.cast(builder, value, kind, own)
    first = builder.insert_element(vector(None), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, widths[at])(None))


def _address(builder: Any, data: Any, index: Any) -> Any:
    offset, vector = index
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(_address(builder, data, index), align=4)


def _store(builder: Any, data: Any, index: Any, line: Any) -> Any:
    return builder.store(line, _address(builder, data, index), align=4)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _add_scaled(builder: Any, total: Any, scale: Any, line: Any) -> Any:
    return _arithmetic("fadd")(builder, total, _arithmetic("fmul")(builder, scale, line))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _root(builder: Any, vector: Any) -> Any:
    name = f"llvm.sqrt.v{vector.type.count}{vector.type.element.intrinsic_name}"
    kind = ir.FunctionType(vector.type, [vector.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [vector])


def _sum(builder: Any, vector: Any) -> Any:
    count, index = vector.type.count, ir.IntType(32)
    while count := count // 2:
        order = ir.VectorType(index, count)
        halves = (order(list(range(first, first + count))) for first in (0, count))
        vector = builder.fadd(*[builder.shuffle_vector(vector, vector, half) for half in halves])
    return builder.extract_element(vector, index(0))


_PAIR: list[_Role] = ["line", "line"]
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _form in _name, f"i{_name}":
        _define(getattr(operator, _form), _PAIR, "line", _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), _PAIR, "mask", _comparison(_sign))
for _name in "and_", "or_", "xor":
    _define(getattr(operator, _name), ["mask", "mask"], "mask", getattr(ir.IRBuilder, _name))
_define(operator.invert, ["mask"], "mask", ir.IRBuilder.not_)
_define(operator.neg, ["line"], "line", ir.IRBuilder.fneg)
_define(abs, ["line"], "line", lambda builder, a: _extreme(">")(builder, a, builder.fneg(a)))
_define(greater, _PAIR, "line", _extreme(">"))
_define(lesser, _PAIR, "line", _extreme("<"))
_define(where, ["mask", *_PAIR], "line", ir.IRBuilder.select)
_define(any_lane, ["mask"], "flag", _any)
_define(square_root, ["line"], "line", _root)
_define(lane_sum, ["line"], "number", _sum)
_define(add_scaled, ["line", *_PAIR], "line", _add_scaled)
_define(store, ["array", "index", "line"], "nothing", _store)
define_lines(_WIDTHS, zeros, load)
