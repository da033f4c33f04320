"""What comes beside the table, one value a row: the target, the weights and the groups."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leanfit.arrays import Flags, Floats, Ints
from leanfit.errors import InputError
from leanfit.tables.cells import complex_error, factorize, is_gap, is_number
from leanfit.tables.frames import as_array, eager_frame, holds_categories, is_frame, is_sparse
from leanfit.tables.limits import MAX_CLASSES
from leanfit.tables.table import Column


@dataclass(frozen=True, eq=False)
class Target:
    """`values` holds numbers, or each row's position in the sorted `classes`; NaN if missing."""

    values: Floats
    classes: NDArray[Any] | None
    name: str | None


@dataclass(frozen=True, eq=False)
class _Vector:
    values: NDArray[Any]  # of the rows that have one, in the user's own type
    present: Flags
    name: str | None = None
    is_category: bool = False

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "bfiu"

    def spread(self, values: NDArray[Any]) -> Floats:
        by_row = np.full(len(self.present), np.nan)
        by_row[self.present] = values
        return by_row

    def called(self, role: str) -> str:
        return role if self.name is None else f"{role} {self.name!r}"

    def first_word(self) -> Any:
        """The value that best shows why these are not numbers."""
        for value in self.values:
            try:
                float(value)
            except (TypeError, ValueError):
                return str(value)
        return str(self.values[0])


def as_target(y: Any, classify: bool | None) -> Target:
    """With `classify=None`, a target of text, booleans or two values means classes."""
    if y is None:
        raise InputError(
            "Fitting requires y to be passed, but the target y is None. Give one value a row."
        )
    vector = _vector(y, "y")
    values, called = vector.values, vector.called("The target")
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputError(
            f"{called} holds infinity at position {np.isinf(vector.spread(values)).argmax()}. "
            "Replace it with a finite number, or make it a gap to leave that row out."
        )
    if classify is None:
        is_label = vector.is_category or values.dtype.kind not in "fiuMm"
        classify = is_label or _has_two_values(values)
    if classify:
        classes, codes = _classes(values, called)
        return Target(vector.spread(codes), classes, vector.name)
    if not vector.is_numeric:
        raise InputError(
            f"{called} holds {vector.first_word()!r}, which is not a number. "
            "Convert the target to numbers, or fit a classifier."
        )
    return Target(vector.spread(values), None, vector.name)


def as_weights(sample_weight: Any, n_rows: int, *, allow_all_zero: bool = False) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    if is_number(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    vector = _complete(_vector(sample_weight, "sample_weight"), "weight", n_rows)
    if not vector.is_numeric:
        raise InputError(f"A weight is {vector.first_word()!r}. Give each row a number, 0 or more.")
    weights = vector.values.astype(np.float64)
    if (is_bad := (weights < 0) | np.isinf(weights)).any():
        raise InputError(
            f"{vector.called('The weight')} at position {is_bad.argmax()} is "
            f"{weights[is_bad][0]:g}. A weight cannot be negative or infinite: "
            "give 0 to leave a row out."
        )
    if n_rows and not (allow_all_zero or weights.any()):
        raise no_weight()
    return weights


def no_weight() -> InputError:
    return InputError("Every weight is zero. Give at least one row a positive weight.")


def as_codes(groups: Any, n_rows: int) -> Ints:
    """A code for each row's group, counted from 0, in the labels' order where they have one."""
    if isinstance(groups, list | tuple) and any(isinstance(label, tuple) for label in groups):
        groups = np.fromiter(groups, object, len(groups))
    values = _complete(_vector(groups, "groups"), "group", n_rows).values
    with suppress(TypeError):
        return _sorted_codes(values)[1]
    try:
        return factorize(values.tolist())[1]
    except TypeError as error:
        raise InputError(f"A group has an {error}. Label groups with numbers or text.") from None


def as_keys(groups: Any, n_rows: int) -> Ints:
    """A key for each row's group that depends on its label alone, and so holds across batches."""
    values = _complete(_vector(groups, "groups"), "group", n_rows).values
    if values.dtype.kind in "bfiu":
        return (values.astype(np.float64) + 0.0).view(np.int64)  # the sum turns -0 into 0
    if values.dtype.kind in "Mm":
        return values.astype(f"{values.dtype.kind}8[us]").view(np.int64)
    labels, codes = factorize(values.tolist())
    texts = (str(label).encode(errors="surrogatepass") for label in labels)
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8")[codes]


def _complete(vector: _Vector, noun: str, n_rows: int) -> _Vector:
    if len(vector.present) != n_rows:
        raise InputError(
            f"There are {len(vector.present):,} {noun}s for {n_rows:,} rows. Give one for each row."
        )
    if not vector.present.all():
        raise InputError(
            f"{vector.called(f'The {noun}')} at position {vector.present.argmin()} is missing. "
            f"Give every row a {noun}, or drop that row."
        )
    return vector


def _has_two_values(values: NDArray[Any]) -> bool:
    others = values[values != values[:1]]
    return len(others) > 0 and bool((others == others[0]).all())


def _classes(values: NDArray[Any], called: str) -> tuple[NDArray[Any], Ints]:
    try:
        classes, codes = _sorted_codes(values)
    except TypeError:
        raise InputError(
            f"Unknown label type: {called} mixes labels that cannot be sorted. "
            "Make them all text, or all whole numbers."
        ) from None
    if classes.dtype.kind == "f" and len(classes) > 2 and (classes % 1).any():
        raise InputError(
            f"Unknown label type: continuous. {called} holds fractions, such as "
            f"{classes[classes % 1 != 0][0]:g}. Fit a regression, or give classes as labels."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{called} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Merge the rare ones, or fit a regression if it is a quantity."
        )
    return classes, codes


def _sorted_codes(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
    distinct, codes = factorize(values.tolist())
    labels, order = np.unique(np.fromiter(distinct, object, len(distinct)), return_inverse=True)
    return labels, order[codes]


def _vector(given: Any, role: str) -> _Vector:
    if isinstance(given, Column):
        return _column_vector(given)
    if is_sparse(given):
        raise InputError(f"{role} is sparse. Give a dense array with one value a row.")
    if is_frame(given):
        frame = eager_frame(given)
        _check_shape(frame.shape, role)
        return _series_vector(frame.get_column(frame.columns[0]))
    if hasattr(given, "to_numpy"):
        import narwhals as nw

        if hasattr(given, "to_pylist"):
            import pyarrow as pa

            given = pa.table([given], ["values"])[0]
        series = nw.from_native(given, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return _series_vector(series)
    array = as_array(given, role)
    _check_shape(array.shape, role)
    return _Vector(*_without_gaps(array.ravel(), role))


def _check_shape(shape: tuple[int, ...], role: str) -> None:
    if len(shape) != 1 and shape[1:] != (1,):
        raise InputError(
            f"{role} should be a 1d array, got one of shape {shape}. Give one value a row"
            + (", and fit a model for each target." if role == "y" else ".")
        )


def _column_vector(column: Column) -> _Vector:
    present = ~np.isnan(column.values)
    values: NDArray[Any] = column.values[present]
    if column.kind == "text":
        values = np.array(column.levels, dtype=object)[values.astype(np.intp)]
    elif column.kind == "boolean":
        values = values.astype(bool)
    elif column.kind == "date":
        values = np.round(values * 86_400_000).astype(np.int64).astype("datetime64[ms]")
    elif (np.abs(values) < 2**63).all() and not (values % 1).any():
        values = values.astype(np.int64)
    return _Vector(values, present, column.name)


def _series_vector(series: Any) -> _Vector:
    # Dropping the gaps first keeps integers and booleans from turning into floats and objects.
    present = ~np.asarray(series.is_null().to_numpy(), dtype=bool)
    name = str(series.name) if series.name not in (None, "") else None
    values, is_value = _without_gaps(series.drop_nulls().to_numpy(), name or "The series")
    present[present.copy()] = is_value
    return _Vector(values, present, name, holds_categories(series))


def _without_gaps(values: NDArray[Any], role: str) -> tuple[NDArray[Any], Flags]:
    if values.dtype.kind == "c":
        raise complex_error(role)
    if values.dtype != object:
        present = values == values
        return values[present], present
    present = np.array([isinstance(v, str | np.ndarray) or not is_gap(v) for v in values], bool)
    values = values[present]
    if all(map(is_number, values)):
        numbers = np.array(values.tolist())
        values = numbers.astype(np.float64) if numbers.dtype == object else numbers
    return values, present
