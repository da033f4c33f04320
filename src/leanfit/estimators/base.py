"""What the two estimators share: scikit-learn's conventions, around a `Model`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import Tags

from leanfit.arrays import Floats, Matrix
from leanfit.atomic import StrPath
from leanfit.data.frames import as_table, is_dask
from leanfit.data.table import Table
from leanfit.data.vectors import check_indexes
from leanfit.errors import DataWarning, InputError
from leanfit.fitting.data import Data, splits_of
from leanfit.fitting.settings import PENALTIES, Settings
from leanfit.hints import forgetting
from leanfit.model.effects import NO_MEANS, Explanation, explain, importances
from leanfit.model.model import Model
from leanfit.model.parameters import SharedParameters
from leanfit.model.surprises import surprises
from leanfit.model.views import PathView, ValidationView
from leanfit.report.brief import Brief
from leanfit.report.progress_display import watching_in_python
from leanfit.report.summary import Summary
from leanfit.threads import cores

_MOST_COPIED = 500_000  # cells; describing so small a table is a large share of its fit


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator, SharedParameters):
    """An estimator's parameters are its fields, which it inherits from `model.parameters`."""

    _classifies: ClassVar[bool]

    verbose: bool | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit every candidate, choose by validation, and keep the winner's fit on all rows.

        `X` is an array, a sparse matrix or a data frame, or one of Dask's. A weight of k means k
        copies of a row. Rows of one group are always held out together.
        """
        from leanfit.fitting.fit import fit_undescribed

        with watching_in_python(self.verbose):
            if is_dask(X):
                from leanfit.streaming.dask_calls import fit_on_dask

                return self._adopt(fit_on_dask(self._settings(), X, y, sample_weight, groups))
            settings, data = self._job(X, y, sample_weight, groups)
            table = data.table
            if table.is_sparse or table.n_rows * table.n_columns > _MOST_COPIED:
                with cores(settings.n_jobs):
                    return self._adopt(*fit_undescribed(settings, data).without_rows())
            own = table.take(np.arange(table.n_rows))  # the caller's may change after the fit
            found = fit_undescribed(settings, replace(data, table=own, weights=data.weights.copy()))
        return self._adopt(found.model, found.described)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a number or a label for each row. A data frame's columns are matched by name.

        For a Dask array or frame, this and the other predictions are lazy Dask arrays.
        """
        return self._predicted(X, self._predicting.task.predictions)

    def explain(self, X: Any) -> Explanation:
        """Return what each column adds to each row's linear predictor, against an average row."""
        if is_dask(X):
            raise InputError("explain needs its rows in memory. Call .compute() on some of them.")
        model, table = self._fitted, as_table(X)
        explanation = explain(model, table)
        for message in [*model.encoding.surprises(table), *[NO_MEANS] * (model.term_means is None)]:
            warnings.warn(message, DataWarning, stacklevel=2)
        return explanation

    def term_matrix(self, X: Any) -> Matrix:
        """Return the terms made from `X`, a column for each of `terms_`."""
        table = self._new_rows(X)
        matrix = self._fitted.encoding.matrix(table)
        return matrix.astype(np.float64) if matrix is table.matrix else matrix

    def at(self, alpha: float) -> Self:
        """Return the model at another of `path_.alphas`, or for best subset of `path_.sizes`."""
        return copy(self).set_params(hints=self.hints)._adopt(self._fitted.at(alpha))

    def summary(self) -> Summary:
        """Return what was chosen, the errors to expect, and notes."""
        return Summary.of(self._fitted)

    def save(self, path: StrPath) -> None:
        """Write the fitted model as JSON, for `load_model` and `leanfit predict`."""
        from leanfit.model.file import save_model

        save_model(self._fitted, path)

    def to_sql(self, table: str = "new_rows", dialect: str = "duckdb", keep: Any = ()) -> str:
        """Return a SELECT that gives the columns of `leanfit predict` from those of `table`.

        The columns named in `keep`, such as a key, are copied beside them.
        """
        from leanfit.model.query import to_sql

        return to_sql(self._fitted, table, dialect, [keep] if isinstance(keep, str) else list(keep))

    def report(self, path: StrPath) -> None:
        """Write the errors, curves and weights as one HTML file that stands alone."""
        from leanfit.report.html import write_report

        write_report(Brief.of(self._fitted), path)

    @property
    def terms_(self) -> list[str]:
        return list(self._fitted.encoding.term_names)

    @property
    def selected_terms_(self) -> list[str]:
        names = self._fitted.encoding.term_names
        return [names[j] for j in self._fitted.fit.columns]

    @property
    def importances_(self) -> dict[str, float]:
        """The standard deviation of each column's effect in training, largest first."""
        return importances(self._fitted)

    def __getstate__(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return super().__getstate__()
        _ = self._fitted  # which lets go of the training rows
        return super().__getstate__() | {"hints": forgetting(self.hints)}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """Once fitted, a summary takes the place of scikit-learn's diagram in a notebook."""
        from leanfit.report.notebook import notebook_view

        diagram = super()._repr_html_  # an AttributeError under set_config(display="text")
        if not self.__sklearn_is_fitted__():
            return diagram
        return lambda: notebook_view(self._fitted, repr(self))

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        html = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **html}

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    @property
    def _fitted(self) -> Model:
        """The whole model. What is left of its description is made when it is first needed."""
        if describe := vars(self).get("_describe"):
            self.__dict__.update(_model=describe(), _describe=None)
        return self._predicting

    @property
    def _predicting(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _settings(self) -> Settings:
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        del given["verbose"]
        return Settings(classify=self._classifies, **given)

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Settings, Data]:
        settings = self._settings()
        settings.check()
        data = Data.of(X, y, self._classifies, sample_weight, groups)
        if getattr(y, "shape", ())[1:] == (1,):
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
                DataConversionWarning,
                stacklevel=3,
            )
        if hasattr(settings.cv, "split") and not isinstance(settings.cv, str):
            settings = replace(settings, cv=splits_of(settings, X, data.target, groups))
        return settings, data

    def _adopt(self, model: Model, describe: Callable[[], Model] | None = None) -> Self:
        self._model, encoding = model, model.encoding
        self._describe = describe
        coefs, intercepts = model.fit.coefs(encoding.n_terms)[0], model.fit.intercepts[0]
        is_by_output = self._classifies or len(coefs) > 1
        self.coef_: Floats = coefs.copy() if is_by_output else coefs[0].copy()
        self.intercept_: Any = intercepts.copy() if is_by_output else float(intercepts[0])
        is_named = PENALTIES[model.penalty.name] == model.penalty
        self.penalty_ = model.penalty.name if is_named else model.penalty
        self.alpha_, self.degree_ = model.alpha, encoding.degree
        self.relax_ = model.relax
        self.gap_ = float(model.path.gaps[model.point])
        self.loss_, self.path_ = model.task.loss, PathView(model)
        self.validation_ = model.validated and ValidationView(model, model.validated)
        self.n_features_in_ = encoding.schema.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if encoding.is_named:
            self.feature_names_in_ = np.array(encoding.column_names, dtype=object)
        if model.task.classes is not None:
            self.classes_ = model.task.classes[model.task.sorted_order]
        return self

    def _new_rows(self, X: Any) -> Table:
        encoding = self._predicting.encoding
        return as_table(X, needed=encoding.column_kinds if encoding.is_named else None)

    def _predicted(self, X: Any, finish: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Return `finish` of the linear predictor, which is outputs × rows."""
        if is_dask(X):
            from leanfit.streaming.dask_calls import predict_on_dask

            return predict_on_dask(self._fitted, X, finish)
        model, table = self._predicting, self._new_rows(X)
        predictor = model.predictor(table)
        for surprise in surprises(model, table, predictor):
            warnings.warn(surprise, DataWarning, stacklevel=3)
        return finish(predictor)

    def _score(self, X: Any, y: Any, sample_weight: Any, metric: Callable[..., float]) -> float:
        if is_dask(X):
            from leanfit.streaming.dask_calls import score_on_dask

            return score_on_dask(self._fitted, X, y, sample_weight)
        check_indexes(X, y=y, sample_weight=sample_weight)
        data = Data.of(self._new_rows(X), y, self._classifies, sample_weight)
        truth, classes = data.target.values, data.target.classes
        used = np.flatnonzero(~data.target.is_missing)
        truth = truth[used] if classes is None else classes[truth[used].astype(np.intp)]
        return metric(truth, self.predict(data.table)[used], sample_weight=data.weights[used])
