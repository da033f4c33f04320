"""adelie's own cross-validation takes neither folds nor alphas, and runs on one core.

So this does as that does, holding rows out by a weight of 0, but with a process for each core.
"""

import multiprocessing

import adelie
import numpy as np
from scipy import sparse
from serving import CORES, serve

_job = None  # inherited by the forked processes, so that X is not copied


def fit(job):
    global _job
    _job = job
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        whole = pool.apply_async(path, [np.arange(len(job.y))])
        sums = pool.map(summed_errors, job.splits, chunksize=1)
        reached = min(map(len, sums))
        return whole.get(), sum(each[:reached] for each in sums) / len(job.y)


def path(train):
    weights = np.zeros(len(_job.y))
    weights[train] = 1 / len(train)
    family = adelie.glm.gaussian if _job.loss == "squared" else adelie.glm.binomial
    state = adelie.grpnet(
        adelie.matrix.sparse(_job.X) if sparse.issparse(_job.X) else _job.X,
        family(_job.y, weights=weights),
        alpha=_job.l1_ratio,
        lmda_path=_job.alphas,
        early_exit=False,
        progress_bar=False,
    )
    return state.lmdas, state.betas, state.intercepts


def summed_errors(split):
    train, test = split
    _, coefs, intercepts = path(train)
    used, y = np.unique(coefs.indices), _job.y[test, None]
    z = _job.X[np.ix_(test, used)] @ coefs[:, used].toarray().T + intercepts
    return np.sum((y - z) ** 2 if _job.loss == "squared" else np.logaddexp(0, z) - y * z, axis=0)


def describe(fitted):
    (alphas, coefs, intercepts), errors = fitted
    return alphas, coefs.toarray(), intercepts, errors.min(), np.nan


serve(adelie.__version__, fit, describe, order="F")
