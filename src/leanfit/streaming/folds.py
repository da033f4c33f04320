"""Folds that follow from the seed and each row's position, or its group, and from nothing else."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from leanfit.arrays import Floats, Ints
from leanfit.features.sample import scrambled
from leanfit.fitting.settings import Settings
from leanfit.problem.folds import Folds
from leanfit.validation import schemes
from leanfit.validation.schemes import Layout, Scheme
from leanfit.validation.splits import from_splits

_FEW = 1_000
_UNITS_A_SET = 20  # on average; a hash then leaves a set empty once in 500 million times
_NO_ROWS = np.zeros(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Dealer:
    """Gives a *unit*, which is a row's position or its group's key, the block of its interval."""

    starts: NDArray[np.integer]  # ascending
    row_blocks: Ints  # by interval
    salt: int | None = None  # with one, the intervals are of the units' hashes

    def blocks_of(self, units: Ints) -> Ints:
        keys = units if self.salt is None else scrambled(units ^ self.salt)
        return self.row_blocks[np.searchsorted(self.starts[1:], keys, side="right")]


def is_listed(settings: Settings) -> bool:
    """Return whether `cv` lists each split's rows, which are then the units even among groups."""
    return not isinstance(settings.cv, str | Real | None)


def most_known_units(settings: Settings) -> float:
    """Return how many units are remembered and dealt evenly, where a hash would be uneven."""
    cv = settings.cv
    if is_listed(settings):
        return np.inf
    if not isinstance(cv, Real):
        return _FEW
    least_share = 1 / float(cv) if isinstance(cv, Integral) else min(float(cv), 1 - float(cv))
    return max(_FEW, _UNITS_A_SET / least_share)


def streamed_scheme(
    settings: Settings, known: Ints | None, n_passed: int, is_grouped: bool
) -> tuple[Scheme, Dealer]:
    """`known` holds all the units, ascending, or is None where there are too many."""
    rng = np.random.default_rng(settings.seed)
    if not settings.validates:
        return schemes.unvalidated(0), Dealer(np.zeros(1, np.intp), np.zeros(1, np.intp))
    if known is None:
        scheme, shares = _hashed_scheme(settings.cv, is_grouped)
        starts = (np.cumsum([0, *shares[:-1]]) * 2.0**64).astype(np.uint64)
        return scheme, Dealer(starts, np.arange(len(shares)), int(rng.integers(2**63)))
    layout = Layout(len(known), groups=np.arange(len(known)) if is_grouped else None)
    if is_listed(settings):
        scheme = from_splits(settings.cv, n_passed, known, layout, settings.seed)
    else:
        scheme = schemes.shuffled(settings.cv, layout, rng)
        if is_grouped and _is_share(settings.cv):
            scheme = replace(scheme, name=_held_out_name(settings.cv, is_grouped))
    return replace(scheme, row_blocks=_NO_ROWS), Dealer(known, scheme.row_blocks)


def _hashed_scheme(cv: str | float, is_grouped: bool) -> tuple[Scheme, Floats]:
    """Return the scheme, and each row block's share of the units."""
    if not _is_share(cv):
        count = schemes.USUAL_FOLDS if isinstance(cv, str) else int(cv)
        name = f"{count}-fold cross-validation" + " by group" * is_grouped
        return schemes.partition(_NO_ROWS, count, name, not is_grouped), np.full(count, 1 / count)
    share, count = float(cv), schemes.MOST_PARTS
    row_blocks = np.eye(count + 1)  # the first trains, and the rest are parts of the held-out set
    folds = Folds(
        np.array([np.ones(count + 1), row_blocks[0]]), row_blocks[1:], np.ones(count, np.intp)
    )
    scheme = schemes.in_halves(folds, _NO_ROWS, _held_out_name(share, is_grouped), not is_grouped)
    return scheme, np.append(1 - share, np.full(count, share / count))


def _is_share(cv: object) -> bool:
    return isinstance(cv, Real) and not isinstance(cv, Integral)


def _held_out_name(share: float, is_grouped: bool) -> str:
    return (
        f"validation on a held-out {100 * share:.3g}% of the {'groups' if is_grouped else 'rows'}"
    )
