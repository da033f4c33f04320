import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from encoded import learn, term_matrix, terms_of
from scipy import sparse

from leanfit.data.frames import as_table
from leanfit.data.table import unique_names
from leanfit.errors import InputError
from leanfit.threads import cores

CELLS = {
    "size": [1.5, None, 4.0, 2.0],
    "count": [1, 2, None, 7],
    "colour": ["red", "blue", None, "red"],
    "flag": [True, None, False, True],
    "day": [date(2020, 1, 3), date(2020, 1, 1), None, date(2020, 1, 9)],
    "moment": [datetime(2020, 1, 1, hour, tzinfo=UTC) for hour in (0, 6, 12, 18)],
    "price": [Decimal("1.25"), Decimal("2.50"), Decimal("0.75"), None],
    "wait": [timedelta(days=1), timedelta(hours=12), None, timedelta(0)],
}
TERMS = {
    "size": [1.5, 2, 4, 2],
    "count": [1, 2, 2, 7],
    "colour=red": [1, 0, 0, 1],
    "colour=missing": [0, 0, 1, 0],
    "flag=True": [1, 0, 0, 1],
    "flag=missing": [0, 1, 0, 0],
    "day": [2, 0, 2, 8],
    "moment": [0, 0.25, 0.5, 0.75],
    "price": [1.25, 2.5, 0.75, 1.25],
    "wait": [1, 0.5, 0.5, 0],
    "size=missing": [0, 1, 0, 0],
    "count=missing": [0, 0, 1, 0],
    "day=missing": [0, 0, 1, 0],
    "price=missing": [0, 0, 0, 1],
    "wait=missing": [0, 0, 1, 0],
}
FRAMES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "pandas on Arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.DataFrame,
    "Arrow": pa.table,
    "Arrow batch": pa.record_batch,
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_every_make_of_frame_gives_the_same_terms(make):
    assert list(terms_of(make(CELLS)).items()) == list(TERMS.items())


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_frames_of_numbers(make):
    assert terms_of(make({"a": [1, None, 3], "b": [0.5, 1.5, 2.5]})) == {
        "a": [1, 2, 3],
        "b": [0.5, 1.5, 2.5],
        "a=missing": [0, 1, 0],
    }


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_plain_numbers_become_a_named_matrix(make):
    table = as_table(make({"a": [1, 2], "b": [0.5, 1.5]}))
    assert (table.names, table.matrix.tolist()) == (["a", "b"], [[1, 0.5], [2, 1.5]])


@pytest.mark.parametrize("repeats", [1, 13_000])
@pytest.mark.parametrize(
    "make",
    [
        lambda words: pd.DataFrame({"c": words}),
        lambda words: pd.DataFrame({"c": pd.Categorical(words, ["z", "b", "a"])}),
        lambda words: pl.DataFrame({"c": words}),
        lambda words: pl.DataFrame({"c": words}, {"c": pl.Enum(["z", "b", "a"])}),
        lambda words: pl.DataFrame({"c": words}, {"c": pl.Categorical}),
        lambda words: pa.table({"c": pa.chunked_array([words[:1], words[1:]])}),
        lambda words: pa.table({"c": pa.array(words).dictionary_encode()}),
    ],
)
def test_text_and_categories_with_unused_levels(make, repeats):
    assert terms_of(make(["b", "a", None, "b"] * repeats)) == {
        "c=b": [1, 0, 0, 1] * repeats,
        "c=missing": [0, 0, 1, 0] * repeats,
    }


def test_a_number_among_many_strings_is_a_level():
    X = pd.DataFrame({"c": ["a", "b"] * 30_000 + [7]})
    assert learn(X)[0].term_names == ["c=7", "c=a", "c=b"]


def test_categories_of_numbers_stay_categories():
    X = pd.DataFrame({"c": pd.Categorical([1, 2, 3, None, 1])})
    assert list(terms_of(X)) == ["c=1", "c=2", "c=3", "c=missing"]


def test_time_zones_do_not_move_a_moment():
    X = pd.DataFrame({"t": pd.date_range("2021-03-27", periods=3, tz="UTC")})
    moved = X.assign(t=X.t.dt.tz_convert("Europe/Oslo"))
    assert terms_of(moved, learn(X)[0]) == {"t": [0, 1, 2]}


def test_names_become_unique_strings():
    assert as_table(pd.DataFrame([[1, 2, 3]], columns=[7, "a", "a"])).names == ["7", "a", "a_2"]
    assert as_table(pd.DataFrame([[1, "x", 3]], columns=[7, "a", "a"])).names == ["7", "a", "a_2"]
    assert as_table(pa.table([["x"], [1]], names=["a", "a"])).names == ["a", "a_2"]
    assert unique_names(["a", "a", "a_2", "a"]) == ["a", "a_3", "a_2", "a_4"]


@pytest.mark.parametrize("make", [list, np.array, lambda rows: np.array(rows, dtype=object)])
def test_numbers_beside_text_in_an_array_stay_numbers(make):
    X = make([[1.5, "a"], [2.5, "b"], [4, "a"]])
    assert terms_of(X) == {"x0": [1.5, 2.5, 4], "x1=b": [0, 1, 0]}
    assert not as_table(X).is_named


def test_masked_and_structured_arrays():
    masked = np.ma.masked_equal([[1], [99], [3]], 99)
    assert terms_of(masked) == {"x0": [1, 2, 3], "x0=missing": [0, 1, 0]}
    assert terms_of(np.array([(1, 2.5)], dtype=[("a", int), ("b", float)])) == {
        "a": [1],
        "b": [2.5],
    }


@pytest.mark.parametrize(
    "make",
    [np.asarray, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_matrix],
)
def test_a_plain_matrix_is_never_copied(make):
    X = make(np.random.default_rng(0).random((9, 4)))
    assert learn(X)[0].matrix(as_table(X)) is X


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, ">f8"])
def test_other_types_of_number_are_plain_numbers(dtype):
    X = np.array([[1, 0], [0, 1], [1, 1]], dtype=dtype)
    assert terms_of(X) == {"x0": [1, 0, 1], "x1": [0, 1, 1]}


@pytest.mark.parametrize("layout", ["coo", "lil", "dok", "bsr", "dia", "csc"])
def test_sparse_formats_stay_sparse(layout):
    X = sparse.random_array((6, 5), density=0.5, rng=np.random.default_rng(0)).asformat(layout)
    matrix = learn(X)[0].matrix(as_table(X))
    assert np.array_equal(matrix.toarray(), X.toarray())


def test_a_sparse_frame_stays_sparse():
    X = pd.DataFrame({"a": [0.0, 2.0], "b": [1.0, 0.0]}).astype(pd.SparseDtype(float, 0))
    assert as_table(X).matrix.toarray().tolist() == [[0, 1], [2, 0]]


def test_repeated_sparse_entries_are_summed_without_touching_the_input():
    X = sparse.csr_array(([1.0, 2.0, np.nan, 5.0], [0, 0, 0, 0], [0, 2, 3, 4]), shape=(3, 1))
    before = X.data.tobytes()
    assert term_matrix(learn(X)[0], X).tolist() == [[3, 0], [4, 1], [5, 0]]
    assert X.data.tobytes() == before


@pytest.mark.parametrize("shape", [(7, 3), (40_001, 7), (31, 9_001), (300_001, 1), (1, 140_000)])
@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda X: X[::-1, ::2]])
def test_ranges_are_those_of_numpy(shape, view):
    X = view(np.random.default_rng(0).normal(size=shape))
    X[-1, -1] = np.nan if len(X) > 1 else 0
    with cores(3):
        low, high, has_missing = as_table(X).ranges
    assert np.array_equal(low, np.nanmin(X, axis=0))
    assert np.array_equal(high, np.nanmax(X, axis=0))
    assert np.array_equal(has_missing, np.isnan(X).any(axis=0))


@pytest.mark.parametrize(
    ("X", "phrase"),
    [
        (np.ones(3), "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (np.ones((2, 2, 2)), "3D array"),
        (np.ones((0, 3)), r"0 sample\(s\)"),
        (np.ones((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required."),
        (pd.DataFrame(index=[1, 2]), r"0 feature\(s\)"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (pd.DataFrame({"z": [1j, 2]}), "Complex data not supported"),
        (sparse.csr_array(np.ones((2, 2), complex)), "Complex data not supported"),
        ([[1, 2], [3]], "differ in length"),
        (None, "not a NoneType"),
        ("data.csv", "not a str"),
        (pl.LazyFrame({"a": [1]}), "Collect"),
        (pl.DataFrame({"a": [[1], [2]]}), "Row 0, column 'a' holds a list"),
        (sparse.coo_array((1, 10**9)), "1,000,000,000 columns"),
    ],
)
def test_what_is_not_a_table_is_refused(X, phrase):
    with pytest.raises(InputError, match=phrase):
        as_table(X)


def test_a_column_that_is_not_needed_may_hold_anything():
    table = as_table(pd.DataFrame({"tags": [[1], {}], "x": [1, 2]}), needed={"x"})
    assert (table.names, table.column("x").values.tolist()) == (["tags", "x"], [1, 2])


def test_a_container_in_a_cell_is_a_type_error():
    with pytest.raises(TypeError, match=r"Row 1.*argument must be .* string.* number"):
        as_table(np.array([[1.0], [{"a": 1}]], dtype=object))


def test_an_array_needs_no_library_but_numpy():
    script = """
import sys, numpy as np
from leanfit.features.learning import learn_encoding
from leanfit.data.frames import as_table
from leanfit.data.target import as_target
table = as_table([[1.0, "a"], [None, "b"], [2.0, "a"]])
learn_encoding(table, np.ones(3))[0].matrix(table), as_target([1, 2, 3], None)
print({"scipy", "pandas", "narwhals", "pyarrow", "numba", "sklearn"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_ordered_levels_keep_the_order_of_their_type_in_every_library():
    levels, values = ["low", "mid", "high", "unused"], ["high", "low", None, "mid"]
    frame = pd.DataFrame({"grade": pd.Categorical(values, levels, ordered=True)})
    arrow = pa.concat_tables([pa.Table.from_pandas(frame)] * 2)
    enum = pl.DataFrame({"grade": values}, {"grade": pl.Enum(levels)})
    for ordered in (frame, arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype), enum):
        assert as_table(ordered).columns[0].order == tuple(levels)
    plain = frame.astype(object).astype("category")
    for unordered in (plain, pa.Table.from_pandas(plain), enum.cast(pl.Categorical)):
        assert as_table(unordered).columns[0].order == ()
