"""Which sets of terms are tried, and under which penalties.

`degree="auto"` offers curves of a high degree, with and without some products, and makes each term
pay by its degree. That lets the data take as much of each curve as they can afford, as a smoothing
spline does, and predicts better than any one cut-off. Beside those, which share one smoothness, it
offers curves and pairs that each learn their own (`fitting/curves/`).
"""

from __future__ import annotations

from leanfit.features.bases import Legendre, Rank, Words
from leanfit.features.encoding import Encoding
from leanfit.fitting.preparing import HIGHEST_AUTO_DEGREE, Prepared
from leanfit.fitting.settings import Settings
from leanfit.model.task import Task
from leanfit.penalties import L1, L2, Penalty, by_degree, by_degree_squared
from leanfit.solvers.base import MOST_GRAM_TERMS

_GRADED_DEGREES = (2, 3, 5, 8, HIGHEST_AUTO_DEGREE)
_FLAT_DEGREES = (2, 3, 5)  # where every term pays alike, more would only overfit
_MOST_NUMBERS = 500
_MANY_WORDS = 500
_FEW_TERMS = 150  # with no more than these, the lower degrees are cheap enough to try too
_MANY_ROWS = 1_000
_COSTLY = 2e7  # operations for one Hessian
_CURVES_SHARE = 0.6  # of the room; products get what is left
_MOST_ADDED = 1.5e7  # entries in memory, beside learned curves
# The limits within which curves are learned.
_FEWEST_ROWS = 300
_MOST_CURVES, _MOST_PLAIN_TERMS, _MOST_FITS = 120, 1_200, 31
_MOST_JOINT_ROWS = 50_000  # since the final fit's terms are then all held


def expansions(settings: Settings, prepared: Prepared) -> list[Encoding]:
    """Simplest first."""
    plain, basis, products = prepared.encoding, settings.named_basis, settings.interactions
    n_held = prepared.n_rows * len(prepared.signs) if prepared.examples else 0
    if settings.degrees is None:
        wanted = [plain, *_richer(settings, prepared, n_held)]
    else:
        is_crossed = products != "auto" and bool(products)
        wanted = [
            plain.expand(basis or (Legendre() if degree > 1 else None), degree, is_crossed, n_held)
            for degree in settings.degrees
        ]
    distinct = {tuple(one.term_names) if len(wanted) > 1 else (): one for one in reversed(wanted)}
    return [one for one in wanted if any(one is kept for kept in distinct.values())]


def without_dear_products(prepared: Prepared, encodings: list[Encoding]) -> list[Encoding]:
    """Return those that are worth their time where learned pairs have gained little."""
    return [one for one in encodings if not (one.has_products and _are_fits_dear(prepared))]


def penalties_for(settings: Settings, prepared: Prepared, encoding: Encoding) -> list[Penalty]:
    """Simplest first."""
    if settings.is_penalty_auto and _is_too_wide_for_ridge(prepared, encoding):
        return [L1()]
    if encoding.degree == 1 or not _is_graded(settings):
        is_open = settings.is_penalty_auto and not settings.blends
        return [L2()] if is_open and _is_wordy(encoding) else settings.penalties
    if is_costly(settings, prepared, encoding):
        return [L1(by_degree)]
    return [L1(by_degree), L2(by_degree_squared)]


def learns_curves(settings: Settings, prepared: Prepared) -> bool:
    """Return whether curves and pairs with a learned smoothness are among the candidates."""
    examples, scheme, plain = prepared.examples, prepared.scheme, prepared.encoding
    if not _is_graded(settings) or settings.named_basis is not None:
        return False
    is_usual = settings.standardize and settings.fit_intercept and not settings.penalize_intercept
    is_bounded = settings.lower is not None or settings.upper is not None
    is_constrained = is_bounded or settings.blends or settings.clean or settings.hints
    rows = examples or prepared.sample
    assert rows is not None
    is_sparse = rows.table.is_sparse or any(block.is_sparse for block in plain.blocks)
    n_distinct = prepared.n_rows if scheme.distinct is None else scheme.distinct.max() + 1
    suits_risk_sets = settings.monotone is None and prepared.n_rows <= _MOST_JOINT_ROWS
    return bool(
        is_usual
        and not (is_constrained or is_sparse)
        and not prepared.task.target_names
        and (prepared.task.loss.is_row_sum or suits_risk_sets)
        and n_distinct >= _FEWEST_ROWS
        and 1 < len(scheme.folds.train) <= _MOST_FITS
        and len(plain.schema.numbers) <= _MOST_CURVES
        and plain.n_terms <= _MOST_PLAIN_TERMS
    )


def is_costly(settings: Settings, prepared: Prepared, encoding: Encoding) -> bool:
    """Whether curves for classes are so many that they get the lasso alone, on a brief grid."""
    loss = prepared.task.loss
    if loss.is_quadratic or encoding.degree == 1 or not _is_graded(settings):
        return False
    return prepared.n_rows * (encoding.n_terms * loss.n_outputs) ** 2 > _COSTLY


def _is_too_wide_for_ridge(prepared: Prepared, encoding: Encoding) -> bool:
    """Return whether ridge would pass the limit on a Hessian, which a joint loss needs."""
    if prepared.task.loss.is_row_sum or encoding.n_terms <= MOST_GRAM_TERMS:
        return False
    return prepared.n_rows > MOST_GRAM_TERMS or not prepared.design(encoding).can_be_dense


def _are_fits_dear(prepared: Prepared) -> bool:
    """Return whether every point of every path takes passes over many rows."""
    return not prepared.task.loss.is_quadratic and prepared.n_rows > _MANY_ROWS


def _is_wordy(encoding: Encoding) -> bool:
    """Return whether the terms are mostly words, on which ridge wins and the lasso is slow."""
    n_words = sum(block.n_terms for block in encoding.blocks if isinstance(block, Words))
    return n_words > max(_MANY_WORDS, encoding.n_terms / 2)


def _is_graded(settings: Settings) -> bool:
    """A penalty or an amount that the user gave is taken at its word."""
    return settings.is_penalty_auto and settings.degrees is None and settings.amount is None


def _richer(settings: Settings, prepared: Prepared, n_held: int) -> list[Encoding]:
    plain, room = prepared.encoding, _room(prepared.task, prepared.n_rows)
    if has_rival := learns_curves(settings, prepared):
        # On a long table those win, and are never held whole.
        room = min(room, int(_MOST_ADDED / max(1, n_held)))
    n_numbers = len(plain.schema.numbers)
    if n_numbers > _MOST_NUMBERS or (plain.schema.density < 1 and n_numbers > room):
        return []
    basis = settings.named_basis or Rank()
    degrees = _GRADED_DEGREES if _is_graded(settings) else _FLAT_DEGREES
    most_terms = plain.n_terms + _CURVES_SHARE * room
    affordable = [d for d in degrees if plain.expand(basis, d, False, 0).n_terms <= most_terms]
    curved = [plain.expand(basis, d, False, n_held) for d in affordable or degrees[:1]]
    # Where the columns have few values, a higher degree adds nothing.
    top = next(one for one in curved if one.n_terms == curved[-1].n_terms)
    is_dear = is_costly(settings, prepared, top) or (has_rival and _are_fits_dear(prepared))
    if _is_graded(settings) and (top.n_terms > _FEW_TERMS or is_dear):
        curved = [top]
    if not settings.interactions:
        return curved
    return [*curved, top.with_products(room + plain.n_terms - top.n_terms)]


def _room(task: Task, n_rows: int) -> int:
    """How many terms may be added while the fit stays a matter of seconds."""
    loss = task.loss
    if loss.is_quadratic:
        return int(min(800, max(100, 5e7 / n_rows)))
    return int(min(600, max(60, (1.5e9 / n_rows) ** 0.5)) / loss.n_outputs**0.75)
