"""scikit-learn refits on all rows at the chosen alpha only."""

import warnings

import numpy as np
import sklearn
from serving import serve
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV, LogisticRegressionCV

warnings.simplefilter("ignore", ConvergenceWarning)  # the objective shows how far it got


def fit(job):
    if job.loss == "squared":
        model = ElasticNetCV(l1_ratio=job.l1_ratio, alphas=job.alphas, cv=job.splits, n_jobs=-1)
    else:
        # saga is its one solver for the lasso that leaves the intercept free.
        model = LogisticRegressionCV(
            Cs=1 / (len(job.y) * job.alphas),
            l1_ratios=[job.l1_ratio],
            solver="saga",
            scoring="neg_log_loss",
            cv=job.splits,
            n_jobs=-1,
            use_legacy_attributes=False,
        )
    return model.fit(job.X, job.y), len(job.y)


def describe(fitted):
    model, n_rows = fitted
    if isinstance(model, ElasticNetCV):
        alpha, errors = model.alpha_, model.mse_path_.mean(axis=1)
    else:
        alpha, errors = 1 / (n_rows * model.C_), -model.scores_.mean(axis=0)
    return [alpha], model.coef_, model.intercept_, errors.min(), np.nan


serve(sklearn.__version__, fit, describe, order="F")
