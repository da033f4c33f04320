"""The query of `to_sql` gives what `predict` does, on three real databases."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pg8000.dbapi
import pytest
import sqlglot
from numpy.testing import assert_allclose
from shell import leanfit
from using_cases import CASES, NEW, ODD, fitted

from leanfit import Classifier, Regressor, load_model

pytestmark = pytest.mark.filterwarnings("ignore::leanfit.errors.DataWarning")
TYPES = {"f": "double precision", "i": "bigint", "b": "boolean", "M": "timestamp"}
SAMPLES = Path(__file__).parent / "samples"


def connect(dialect):
    if dialect != "postgres":
        return {"duckdb": duckdb, "sqlite": sqlite3}[dialect].connect(":memory:")
    if not (socket := os.environ.get("LEANFIT_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL server was started: run the tests under .ci/postgres")
    return pg8000.dbapi.connect("leanfit", database="postgres", unix_sock=socket)


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def answer(dialect, query, rows, table="new_rows", types=None):
    """Put the rows in a table of a new session, and run the query."""
    with closing(connect(dialect)) as connection:
        cursor = connection.cursor()
        if dialect != "sqlite":
            cursor.execute("SET TIME ZONE 'America/Chicago'")
        kinds = {name: TYPES.get(rows[name].dtype.kind, "text") for name in rows} | (types or {})
        columns = ", ".join(f"{quote(name)} {kind}" for name, kind in kinds.items())
        cursor.execute(f"CREATE TEMPORARY TABLE {quote(table)} ({columns})")
        cells = [
            None if pd.isna(cell) else str(cell) if isinstance(cell, pd.Timestamp) else cell
            for row in rows.astype(object).itertuples(index=False)
            for cell in row
        ]
        marks = ", ".join(["%s" if dialect == "postgres" else "?"] * rows.shape[1])
        values = ", ".join([f"({marks})"] * len(rows))
        cursor.execute(f"INSERT INTO {quote(table)} VALUES {values}", cells)
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[one[0] for one in cursor.description])


def assert_predicts(model, dialect, rows, **options):
    found = answer(dialect, model.to_sql(dialect=dialect), rows, **options)
    wanted = model.predict(rows)
    if isinstance(model, Classifier):
        assert found.pop("prediction").tolist() == wanted.tolist()
        if not hasattr(model, "predict_proba"):
            return
        assert list(found) == [f"probability_{label}" for label in model.classes_]
        wanted = model.predict_proba(rows)
    assert_allclose(found.to_numpy().reshape(wanted.shape), wanted, rtol=1e-10, atol=1e-10)


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def dialect(request):
    return request.param


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_term_and_link(dialect, name):
    assert_predicts(fitted(name), dialect, NEW)


def test_no_exposure_predicts_nothing_and_an_unknown_one_null(dialect):
    model, rows = fitted("exposure"), NEW[:3].assign(**{ODD: [0, np.nan, -1]})
    found = answer(dialect, model.to_sql(dialect=dialect), rows)["prediction"]
    assert_allclose(found, [0, np.nan, np.nan], atol=1e-300)


def test_version_1_files(dialect):
    rows = pd.read_csv(SAMPLES / "v1-predictions.csv", parse_dates=["sold"])
    for name in ("prices", "bands"):
        assert_predicts(load_model(SAMPLES / f"v1-{name}.json"), dialect, rows)


def test_probabilities_that_underflow(dialect):
    rows = NEW.assign(**{ODD: np.resize([-1e9, 1e9], len(NEW))})
    assert_predicts(fitted("three"), dialect, rows)
    X = pd.DataFrame({"x": np.arange(8.0)})
    assert_predicts(Classifier(alpha=0.1).fit(X, X["x"] > 3), dialect, (X - 4) * 1e9)


@pytest.mark.parametrize("frequency", ["MS", "D", "h", "17min"])
def test_dates_of_each_type_and_each_cycle(dialect, frequency):
    moments = pd.Series(pd.date_range("1969-01-01", periods=800, freq=frequency))
    y = moments.dt.month % 3 + moments.dt.day_of_week**2 + np.cos(moments.dt.hour)
    X = moments.to_frame("when")
    model = Regressor(penalty="ridge", alpha=0.01).fit(X, y)
    assert len(model.terms_) > 6
    X = X[::7]
    assert_predicts(model, dialect, X)
    assert_predicts(model, dialect, X, types={"when": "text"})
    assert_predicts(model, dialect, X.assign(when=X["when"].dt.floor("D")), types={"when": "date"})
    zoned = X.assign(when=X["when"].dt.tz_localize("Etc/GMT-9"))
    assert_predicts(model, dialect, zoned, types={"when": "timestamptz"})


def test_a_files_missing_codes_and_texts_among_numbers(dialect, tmp_path):
    rng, n = np.random.default_rng(0), 300
    rows = pd.DataFrame(
        {
            "given": np.where(rng.random(n) < 0.1, -7, rng.normal(size=n)),
            "guessed": np.where(rng.random(n) < 0.1, -9999, rng.normal(size=n)),
            "rooms": rng.choice(["1", "2", "2.5", "4", "5", "6", "7", "8+", "NA"], n),
            "day": rng.choice(pd.date_range("2020-01-01", periods=3), n),
            "y": rng.normal(size=n),
        }
    )
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    flags = "--target y --missing -7 --categorical day --alpha 0.1 --out"
    saved = tmp_path / "model.json"
    assert leanfit(f"fit {file} {flags}", saved).status == 0
    assert {"given=missing", "guessed=missing", "rooms=8+"} <= set(load_model(saved).terms_)
    wanted = [float(row["prediction"]) for row in leanfit("predict", saved, file).rows]
    query = leanfit("export", saved, "--sql", dialect).out
    assert_allclose(answer(dialect, query, rows)["prediction"], wanted, atol=1e-10)


@pytest.mark.parametrize("words", [("no", "yes"), ("No", "Yes"), ("F", "T"), ("N", "Y")])
def test_yes_and_no_match_where_the_database_holds_them_as_booleans(words):
    X = pd.DataFrame({"member": np.resize([*words, "unsure"], 12)})
    model = Regressor(alpha=0.1).fit(X, np.arange(12) % 3)
    found = answer("duckdb", model.to_sql(), pd.DataFrame({"member": [False, True]}))
    assert_allclose(found["prediction"], model.predict(X[:2]))
    assert_predicts(model, "duckdb", X)


def test_more_terms_than_a_parser_nests(dialect):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 50))).add_prefix("c")
    model = Regressor(degree=2, basis="monomial", interactions=True, alpha=1).fit(X, X["c0"])
    assert len(model.selected_terms_) > 1000
    assert_predicts(model, dialect, X)


def test_names_stay_text_and_kept_columns_come_first(dialect):
    table, rows = 'x"; DROP TABLE t; --', NEW.assign(prediction="kept", v1=range(len(NEW)))
    query = fitted("plain").to_sql(table, dialect, keep=["prediction", "v1", ODD])
    assert [type(one) for one in sqlglot.parse(query, dialect=dialect)] == [sqlglot.exp.Select]
    found = answer(dialect, query, rows, table)
    assert list(found) == ["prediction_2", "v1", ODD, "prediction"]
    assert (
        found.iloc[:, :3].to_numpy().tolist() == rows[["prediction", "v1", ODD]].to_numpy().tolist()
    )


@pytest.mark.parametrize(
    "rows", [NEW.drop(columns="age"), NEW.assign(age="$1,200"), NEW.assign(sold="soon")]
)
def test_a_column_that_is_absent_or_unreadable_is_an_error_and_never_a_guess(dialect, rows):
    with pytest.raises((duckdb.Error, sqlite3.Error, pg8000.dbapi.DatabaseError)):
        answer(dialect, fitted("plain").to_sql(dialect=dialect), rows)


def test_words_run_on_duckdb_and_are_refused_by_name_elsewhere():
    rng = np.random.default_rng(0)
    words = ["late", "Late!", "très", "good", "not", "it's", "bus", "very", "\\", "5%", "42"]
    texts = [" ".join(rng.choice(words, rng.integers(3, 12))) for _ in range(300)]
    X, y = pd.DataFrame({"review": texts}), [text.count("not good") for text in texts]
    model = Regressor(penalty="lasso", alpha=1e-3).fit(X, y)
    assert "review:not good" in model.selected_terms_
    assert_predicts(
        model,
        "duckdb",
        pd.DataFrame({"review": [*texts[:40], "", None, "new", "not", "not new bus new"]}),
    )
    with pytest.raises(ValueError, match="sqlite cannot express the terms 'review:"):
        model.to_sql(dialect="sqlite")


def test_the_forms_of_words_run_on_duckdb():
    rng = np.random.default_rng(0)
    common = ["The", "old", "ΟΔΟΣ", "οδος", "İz", "ÉTÉ", "1974", "!"]
    rare = ["".join(own) for own in rng.choice(list("bcdkलिαγ"), (150, 6))]
    endings = rng.choice(["ing", "ियों", "ΙΚΟΣ"], 150)
    texts = [
        " ".join([*rng.choice(common, rng.integers(1, 6)), word + ending])
        for word, ending in zip(rare, endings, strict=True)
    ]
    X = pd.DataFrame({"title": [*texts, None, None, None]})
    model = Regressor(penalty="ridge", alpha=1e-3, text="title").fit(X, rng.normal(size=153))
    forms = "-ing", "-ικος", "(first) the", "(CAPITALS)", "(3 words)", "(no words)"
    assert {f"title:{form}" for form in forms} <= set(model.selected_terms_)
    odd = ["", "ing", "ΟΔΟΣ. Σ ΟΔΟΣ'Α", "E\u0301TE\u0301 going", "old " * 200, "(no words)"]
    assert_predicts(model, "duckdb", pd.DataFrame({"title": [*X.title[100:], *odd]}))


@pytest.mark.parametrize("other", ["bigquery", "mysql", "snowflake"])
def test_other_dialects_are_written(other):
    query = fitted("three").to_sql("a.b", other)
    assert sqlglot.parse_one(query, dialect=other).find(sqlglot.exp.Table).db == "a"


def test_refusals():
    with pytest.raises(ValueError, match="Did you mean 'duckdb'"):
        fitted("plain").to_sql(dialect="duckbd")
    with pytest.raises(ValueError, match="oracle cannot express the dates of 'sold'"):
        fitted("plain").to_sql(dialect="oracle")
    with pytest.raises(ValueError, match="not a table's name"):
        fitted("plain").to_sql("a..b")
    X = pd.DataFrame({"a": [1, 2, 4.0], "A": [3, 1, 2.0]})
    with pytest.raises(ValueError, match="cannot tell the columns 'a' and 'A' apart"):
        Regressor(alpha=1).fit(X, X["a"]).to_sql()
