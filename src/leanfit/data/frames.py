"""Arrays, sparse matrices and data frames of any make to tables."""

from __future__ import annotations

import sys
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leanfit.arrays import Ints, Matrix
from leanfit.data.cells import (
    coded_column,
    complex_error,
    may_be_rounded,
    object_column,
    typed_column,
)
from leanfit.data.limits import MAX_TERMS
from leanfit.data.table import EXACT_BELOW, Column, Table, repeated_names, unique_names
from leanfit.errors import InputError


def as_table(X: Any, *, allow_no_rows: bool = False, needed: Container[str] | None = None) -> Table:
    """Return `X` as a table, with no copy of an array of floats or a CSR or CSC matrix.

    No cell of a numeric matrix is read here: infinity is refused when the table is encoded.
    A data frame's columns that are not `needed` may hold anything, and may come out empty.
    """
    if isinstance(X, Table):
        return X
    if is_sparse(X):
        table = _from_sparse(X)
    elif is_frame(X):
        table = _from_frame(X, needed)
    else:
        table = _from_array(as_array(X, "X"))
    shape = (table.n_rows, table.n_columns)
    if not table.n_rows and not allow_no_rows:
        raise InputError(
            f"X has 0 sample(s) (shape={shape}) while a minimum of 1 is required. Give it rows."
        )
    if not table.n_columns:
        raise InputError(
            f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required. "
            "Give it a column to predict from."
        )
    return table


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def is_dask(X: Any) -> bool:
    # xarray has Dask's protocol even where its values are in memory.
    return hasattr(type(X), "__dask_graph__") and not hasattr(type(X), "dims")


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns")


def as_array(values: Any, role: str) -> NDArray[Any]:
    """Return an array in which numbers beside text, or under a mask, keep their meaning."""
    if hasattr(values, "filled") and np.ma.is_masked(values):
        dtype = np.float64 if values.dtype.kind in "bfiu" else object
        return np.asarray(values.astype(dtype).filled(np.nan))
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {role} differ in length. Make them all as long.") from None
    if array.dtype.kind in "SU" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def eager_frame(X: Any) -> Any:
    """Return a Narwhals frame, whose names are strings and unique."""
    import narwhals as nw

    if nw.dependencies.is_pandas_like_dataframe(X):
        X = X.set_axis(unique_names(map(str, X.columns)), axis="columns")
    elif hasattr(X, "rename_columns"):
        import pyarrow as pa

        X = pa.table(X).rename_columns(unique_names(X.column_names))
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"A {type(X).__name__} does not hold its rows in memory. Collect it into a data frame."
        )
    return frame


def holds_categories(series: Any) -> bool:
    import narwhals as nw

    return series.dtype in (nw.Categorical, nw.Enum)


def _from_sparse(X: Matrix) -> Table:
    _check_shape(X.shape, X)
    if X.dtype.kind == "c":
        raise complex_error("X")
    return Table(X.shape[0], matrix=X if X.format in ("csr", "csc") else X.tocsr())


def _from_array(X: NDArray[Any]) -> Table:
    if X.dtype.names and X.ndim == 1:
        return Table(len(X), tuple(typed_column(name, X[name]) for name in X.dtype.names))
    _check_shape(X.shape, X.item() if X.ndim == 0 else X)
    if X.dtype.kind in "bf" or (X.dtype.kind in "iu" and not may_be_rounded(X)):
        return Table(len(X), matrix=_floats(X))
    columns = tuple(typed_column(f"x{j}", _unquoted(X[:, j])) for j in range(X.shape[1]))
    return Table(len(X), columns, by_position=True)


def _floats(X: NDArray[Any]) -> Matrix:
    return X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)


def _unquoted(values: NDArray[Any]) -> NDArray[Any]:
    """Return as numbers those that NumPy made strings because another column has text."""
    if values.dtype.kind in "SU":
        with suppress(ValueError):
            return values.astype(np.float64)
    return values


def _check_shape(shape: tuple[int, ...], X: Any) -> None:
    if not shape:
        raise InputError(
            f"X must be a table, not a {type(X).__name__}. "
            "Give a two-dimensional array, a sparse matrix or a data frame."
        )
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D array, got a {len(shape)}D array of shape {shape}. Reshape your data "
            "to rows by columns: X.reshape(-1, 1) is one column, and X.reshape(1, -1) one row."
        )
    if shape[1] > MAX_TERMS:
        raise InputError(
            f"X has {shape[1]:,} columns, and the limit is {MAX_TERMS:,} terms. "
            "Drop its empty columns, or hash them into fewer."
        )


def _from_frame(X: Any, needed: Container[str] | None) -> Table:
    if (matrix := _plain_matrix(X)) is not None:
        names = _names(X)
        table = Table(matrix.shape[0], matrix=matrix, matrix_names=unique_names(names))
    else:
        is_pandas = isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ()))
        frame, names = X if is_pandas else eager_frame(X), _names(X)
        every = (one for _, one in X.items()) if is_pandas else frame.iter_columns()
        convert = _pandas_column if is_pandas else _series_column
        empty = np.broadcast_to(np.nan, len(frame))
        columns = (
            convert(name, series)
            if needed is None or name in needed
            else Column(name, "number", empty)
            for name, series in zip(unique_names(names), every, strict=True)
        )
        table = Table(len(frame), tuple(columns))
    return replace(table, repeated=repeated_names(names))


def _names(X: Any) -> list[str]:
    names = X.column_names if hasattr(type(X), "column_names") else X.columns
    return [*map(str, names.tolist() if hasattr(names, "tolist") else names)]


def _plain_matrix(X: Any) -> Matrix | None:
    """Return a frame of plain numbers as its library converts it, which is far quicker if wide."""
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    matrix, has_integers = None, False
    if pandas and isinstance(X, pandas.DataFrame):
        dtypes = set(X.dtypes.tolist())
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
            matrix, has_integers = _floats(X.to_numpy()), any(t.kind != "f" for t in dtypes)
        elif all(isinstance(dtype, pandas.SparseDtype) for dtype in dtypes) and all(
            dtype.kind in "fiu" and dtype.fill_value == 0 for dtype in dtypes
        ):
            matrix = X.sparse.to_coo().tocsr()
    elif polars and isinstance(X, polars.DataFrame):
        dtypes = set(X.dtypes)
        has_integers = any(dtype.is_integer() for dtype in dtypes)
        if dtypes and all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
            matrix = (X if dtypes == {polars.Float32} else X.cast(polars.Float64)).to_numpy()
    elif arrow and isinstance(X, arrow.Table):
        dtypes = set(X.schema.types)
        has_integers = any(map(arrow.types.is_integer, dtypes))
        if dtypes and all(arrow.types.is_floating(t) or arrow.types.is_integer(t) for t in dtypes):
            matrix = np.array([column.to_numpy() for column in X.columns], dtype=np.float64).T
    return None if matrix is None or (has_integers and may_be_rounded(matrix)) else matrix


def _pandas_column(name: str, series: Any) -> Column:
    """Convert the usual types directly, since Narwhals takes longer than a short column does."""
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return typed_column(name, series.to_numpy())
    is_category = isinstance(dtype, pandas.CategoricalDtype)
    is_object = isinstance(dtype, np.dtype) and dtype.kind == "O"
    is_text = is_object and pandas.api.types.infer_dtype(series) == "string"
    if is_text or isinstance(dtype, pandas.StringDtype) or (is_category and not dtype.ordered):
        codes, distinct = pandas.factorize(series.values)
        return coded_column(name, distinct.tolist(), codes, is_category)
    import narwhals as nw

    return _series_column(name, nw.from_native(series, series_only=True))


def _series_column(name: str, series: Any) -> Column:
    import narwhals as nw

    dtype = series.dtype
    if dtype == nw.String or holds_categories(series):
        column = coded_column(name, *_factorized(series), is_category=dtype != nw.String)
        levels = _ordered_levels(series)
        labels = coded_column(name, levels, np.arange(len(levels)), is_category=True)
        return replace(column, order=labels.levels)
    if dtype == nw.Boolean or dtype.is_float() or (dtype.is_numeric() and _fits_floats(series)):
        values = np.asarray(series.cast(nw.Float64).to_numpy(), dtype=np.float64)
        return Column(name, "number" if dtype.is_numeric() else "boolean", values)
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        return typed_column(name, series.to_numpy())
    return object_column(name, series.to_list())


def _ordered_levels(series: Any) -> list[Any]:
    """Return the levels from the lowest up, if the type orders them. Narwhals has no such call."""
    import narwhals as nw

    native = series.to_native()
    if series.implementation.is_pandas_like() and hasattr(native, "cat"):
        return native.cat.categories.to_list() if native.cat.ordered else []
    if series.dtype == nw.Enum:
        return list(series.dtype.categories)
    if series.dtype == nw.Categorical and not series.implementation.is_polars():
        arrow = native if series.implementation.is_pyarrow() else native.array.__arrow_array__()
        return arrow.combine_chunks().dictionary.to_pylist() if arrow.type.ordered else []
    return []


def _fits_floats(series: Any) -> bool:
    present = series.drop_nulls()
    return not len(present) or max(-int(present.min()), int(present.max())) < EXACT_BELOW


def _factorized(series: Any) -> tuple[list[Any], Ints]:
    """Return the distinct values, and each row's position among them or -1, by compiled code."""
    import pyarrow as pa

    if series.implementation.is_pandas_like():  # Arrow has no type for some of its categories
        codes, distinct = series.to_native().factorize()
        return distinct.tolist(), codes
    cells = series.to_arrow()
    encoded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
    codes = encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    return encoded.dictionary.to_pylist(), codes
