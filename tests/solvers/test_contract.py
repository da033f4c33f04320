"""Every solver, forced, on every loss, penalty and storage that it applies to, against the oracle.

The cases come from the registries, so a new loss, penalty or solver joins by being registered.
"""

import warnings
from dataclasses import replace
from functools import cache, partial, reduce

import numpy as np
import oracle
import pytest
from oracle import CoxObjective, Objective, draw, estimator
from scipy import sparse

from leanfit import Survival
from leanfit.fitting import final_model
from leanfit.losses import LOSSES
from leanfit.penalties import KINDS
from leanfit.problem.design import InMemory
from leanfit.problem.matrix import SplitMatrix
from leanfit.problem.streamed import Passes, Streamed
from leanfit.solvers import select
from leanfit.solvers.smoothing import certified

METHODS = list(dict.fromkeys(select.METHODS))
# Best subset is not convex, and has a search and tests of its own.
PENALTIES = {kind.name: kind for kind in KINDS if kind.axis != "size"}
TASKS = {
    "squared": "regression",
    "squared-signs": "one-against-rest",
    "squared-targets": "regression",
    "logistic": "logistic",
    "multinomial": "multinomial",
    **{name: name for name in oracle.LOSSES},
}
VARIANTS = [(name, variant) for name in (*LOSSES, "cox") for variant in ("free", "bounded")]
# Only a quadratic loss has solvers that take no free terms.
VARIANTS += [(name, "plain") for name, loss in LOSSES.items() if loss.is_quadratic]
N_ROWS, N_NUMBERS, N_LEVELS = 120, 4, 3
ROWS = np.arange(N_ROWS)
FOLDS = [(np.delete(ROWS, ROWS[k::3]), ROWS[k::3]) for k in range(2)]
TRAINS = [ROWS, *(train for train, _ in FOLDS)]
CODES = np.random.default_rng(0).integers(-1, N_LEVELS, N_ROWS)
SAMPLE_WEIGHT = np.random.default_rng(1).uniform(0.3, 3, N_ROWS)
CVXPY_ERROR = 1e-6


def sparse_design(rows):
    design = InMemory(replace(rows, X=sparse.csr_array(rows.X)))
    assert design.is_sparse
    return design


def coded_design(rows):
    numbers, levels = np.split(np.arange(N_NUMBERS + N_LEVELS), [N_NUMBERS])
    X = SplitMatrix.of_codes(rows.X[:, :N_NUMBERS].copy(), numbers, [(CODES, levels)])
    return InMemory(replace(rows, X=X))


def streamed_design(rows):
    batches = rows[:50], rows[50:]
    passes = Passes(lambda measure, merge: reduce(merge, map(measure, batches)))
    return Streamed(passes, lambda batch: [batch], *rows.X.shape)


STORAGES = InMemory, sparse_design, coded_design, streamed_design


def settings_of(penalty, variant):
    """Return settings with unequal factors and groups. Unless they are plain, one term is free."""
    kind, first = PENALTIES[penalty], 1.5 * (variant == "plain")
    settings = {"lower": -0.15, "upper": 0.25} if variant == "bounded" else {}
    if kind.axis == "nothing":
        return {"penalty": penalty, **settings}
    assert penalty in oracle.NAMED, f"the oracle lacks the penalty {penalty}"
    own = {"factors": [first, 1, 2, 1, 1, 0.5, 1]}
    if hasattr(kind, "groups"):
        own = {"groups": [0, 1, 1, 2, 3, 3, 3], "factors": [first, 1, 2, 0.5]}
    return {"penalty": kind(**own), "alpha": [0.06, 0.01], **settings}


def least_of(objective, alpha):
    """CVXPY may pass a bound by a trace, and so go below the true minimum."""
    return objective(objective.by_cvxpy(alpha).clip(objective.lower, objective.upper), alpha)


@cache
def case(loss, penalty, variant):
    """Return the problem that an estimator makes, and each fit's objective and its least values."""
    assert loss in (*TASKS, "cox"), f"the oracle lacks the loss {loss}"
    X, y = draw(TASKS.get(loss, "regression"), N_ROWS, N_NUMBERS, noise=1.5)
    make, objective_of = partial(estimator, TASKS.get(loss)), Objective
    if loss == "squared-targets":
        y = np.column_stack([y, X[:, 3] - np.roll(y, 1) / 2])
    if loss == "cox":  # with tied times, and few events, since CVXPY is slow over risk sets
        y = np.column_stack([np.ceil(y.max() + 1 - y), ROWS % 7 == 0])
        make, objective_of = Survival, CoxObjective
    X = np.column_stack([X, CODES[:, None] == np.arange(N_LEVELS)])
    model, seen = make(cv=FOLDS, **settings_of(penalty, variant)), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(final_model, "fit_warnings", lambda *given: seen.append(given[1]) or [])
        model.fit(X, y, SAMPLE_WEIGHT)
    solver, alphas = seen[-1].solver, seen[-1].paths[0].alphas
    assert solver.problem.loss.name == loss
    objectives = [objective_of(model, X[rows], y[rows], SAMPLE_WEIGHT[rows]) for rows in TRAINS]
    with warnings.catch_warnings(action="ignore"):
        least = [[least_of(one, alpha) for alpha in alphas] for one in objectives]
    return solver.problem, solver.regularizer, alphas, objectives, np.array(least)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(("loss", "variant"), VARIANTS)
def test_each_solver_reaches_the_optimum_in_each_storage(loss, penalty, variant, monkeypatch):
    given, regularizer, alphas, objectives, least = case(loss, penalty, variant)
    offered = [method for method in METHODS if method.is_for_row_sums == given.loss.is_row_sum]
    for storage in STORAGES[: None if given.loss.is_row_sum else -1]:  # risk sets do not stream
        problem = replace(given, design=storage(given.in_memory.rows))
        able = [method for method in offered if method.applies(problem, regularizer)]
        assert able, f"no solver applies to {storage.__name__}"
        for method in able:
            monkeypatch.setattr(select, "METHODS", [method])
            solver, where = select.Solver(problem, regularizer), (storage.__name__, method.__name__)
            paths = solver.solve(np.tile(alphas, (len(TRAINS), 1)))
            assert max(path.gaps.max() for path in paths) <= problem.tol, where
            for fit, path in enumerate(certified(problem, paths)):
                points = np.dstack([path.coefs(problem.n_terms), path.intercepts])
                objective, null = objectives[fit], problem.null_objectives[fit]
                assert ((objective.lower <= points) & (points <= objective.upper)).all(), where
                excess = (np.array(list(map(objective, points, alphas))) - least[fit]) / null
                assert (excess >= -CVXPY_ERROR).all(), where
                assert (excess <= path.gaps + 1e-11).all(), where


def test_every_solver_meets_some_case():
    cases = [case("squared", penalty, "plain")[:2] for penalty in PENALTIES]
    cases.append(case("cox", "lasso", "free")[:2])
    assert all(any(method.applies(*one) for one in cases) for method in METHODS)
