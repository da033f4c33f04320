"""The published tables in ../shared/data, as jobs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import workloads
from scipy import sparse

from race.jobs import Job

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data"
_FEWEST_ROWS = 50
# The file, the loss, the target, and the columns that are not features.
TABLES = {
    "ames": ("ames.csv.gz", "squared", "SalePrice", ["Order", "PID"]),
    "spam": ("spam.csv.gz", "logistic", "spam", ["test"]),
    "riboflavin": ("riboflavin.csv.gz", "squared", "y", []),
    "movie-reviews": ("movie_review.svm.gz", "logistic", None, []),
    "digits": ("digits-train.csv", "multinomial", "digit", []),
}


def at_defaults(name: str, every: int = 1) -> Job:
    """The table itself, and the terms that leanfit makes of it, for a peer that needs numbers.

    `every` thins the rows, for a quick run.
    """
    from sklearn.datasets import load_svmlight_file

    from leanfit import Regressor

    file, loss, target, others = TABLES[name]
    if target is None:
        X, y = load_svmlight_file(FOLDER / file)
        return Job(sparse.csc_matrix(X[::every]), 1.0 * (y[::every] > 0), loss)
    table = pd.read_csv(FOLDER / file, keep_default_na=False, na_values=[""])
    table = table[:: min(every, len(table) // _FEWEST_ROWS)].drop(columns=others)
    y = table.pop(target).to_numpy(dtype=float)
    X = Regressor(alpha=1.0).fit(table, y).term_matrix(table)
    return Job(sparse.csc_matrix(X) if sparse.issparse(X) else X, y, loss, table=table)


def on_equal_terms(job: Job, seed: int) -> Job:
    """The lasso on standardized terms, over the range of alphas that glmnet would choose."""
    job = replace(job, standardize=True, table=None)
    (n_rows, n_terms), scales = job.X.shape, job.scales()
    targets = job.y[:, None] if job.loss == "squared" else np.equal.outer(job.y, np.unique(job.y))
    slopes = np.abs(job.X.T @ (targets - targets.mean(axis=0))).max(axis=1) / n_rows
    largest = np.max(slopes[scales > 0] / scales[scales > 0])
    shares = np.geomspace(1, 1e-2 if n_rows < n_terms else 1e-4, workloads.GRID_SIZE)
    fold_of_row = np.random.default_rng(seed).permutation(n_rows) % workloads.FOLDS
    return replace(job, alphas=largest * shares, fold_of_row=fold_of_row)
