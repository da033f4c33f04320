"""A small table is described when that is first needed, and as if it had been at the fit."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest

from leanfit import Regressor
from leanfit.estimators import base


def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    X[:, 3] = 2 * X[:, 2]
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=400) / 3, rng.uniform(1, 2, 400)


@pytest.mark.parametrize("is_frame", [False, True])
def test_later_changes_to_the_rows_change_nothing(is_frame, tmp_path, monkeypatch):
    def saved(name):
        X, y, weights = rows()
        given = pd.DataFrame(X, copy=False).assign(kind=list("ab") * 200) if is_frame else X
        model = Regressor().fit(given, y, weights)
        X[:], y[:], weights[:] = 0, 0, 1
        model.save(tmp_path / name)
        assert len(model._fitted.copies) == len(model._fitted.advice) == 1
        return (tmp_path / name).read_text()

    deferred = saved("deferred.json")
    monkeypatch.setattr(base, "_MOST_COPIED", 0)
    assert deferred == saved("at-once.json")


def test_neither_a_pickle_nor_a_described_model_holds_the_rows():
    X, y, _ = rows()
    model = Regressor().fit(X, y)
    copied = weakref.ref(model._describe.__self__.table)
    packed = pickle.dumps(model)
    gc.collect()
    assert copied() is None
    assert X[7, 1].tobytes() not in packed
    assert pickle.loads(packed)._fitted.copies == (("x2", "x3"),)
