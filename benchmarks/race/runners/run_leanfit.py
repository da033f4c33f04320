from serving import serve

import leanfit
from leanfit import Classifier, Regressor, penalties


def fit(job):
    estimator = Regressor if job.loss == "squared" else Classifier
    if job.alphas is None:
        return estimator().fit(job.table, job.y)
    penalty = "lasso" if job.l1_ratio == 1 else penalties.Elastic(job.l1_ratio)
    model = estimator(penalty=penalty, alpha=job.alphas, cv=job.splits, standardize=job.standardize)
    return model.fit(job.X, job.y)


def describe(model):
    path, validation = model.path_, model.validation_
    return path.alphas, path.coefs, path.intercepts, validation.errors.min(), validation.worst_gap


serve(leanfit.__version__, fit, describe, order="C")
