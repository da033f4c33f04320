"""One fit's curves and pairs: first the curves, and then rounds of surfaces on what they leave."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.features.bases import AnyBlock
from leanfit.features.bases.curves import Curve
from leanfit.features.bases.surfaces import Surface
from leanfit.fitting.curves.columns import Columns, components_of, shapes_of, side_of
from leanfit.fitting.curves.pairs import Pair, promising_pairs
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.solvers.evidence import Offer, bounded
from leanfit.solvers.smoothness import JointLearnedRidge, LearnedRidge

# The multiples of the learned penalty that are validated. The learning takes the rows as
# independent, and where they are not, as in groups, a stronger penalty is better.
MULTIPLES = np.array([9, 3, 1, 1 / 3])
_UPDATES = 2  # of the τ, that share one rough fit; but one is enough between rounds
_ROUNDS = 3
_HOPELESS = 0.01  # a relative duality gap, after all of a solve's steps
# In log marginal likelihood: what a pair must promise to be tried, and then gain to be kept.
# The more pairs a table has shown, the likelier is another, so the less it need gain.
_LEAST_PROMISE = 0.1
_LEAST_GAINS = np.array([3, 2.5, 2, 1.5, 1])
_WORTH_A_ROUND = 2e-3  # the gain for each row
_PAIRS_A_ROUND = 24
_FEWEST_CELLS, _MOST_FIRST_CELLS, _MOST_CELLS = 5, 10, 24  # on a side of a surface
# The mean freedom of the rougher half of a curve's terms, or a side's, at which it is made finer.
_CROWDED_CURVE, _CROWDED_SIDE = 0.25, 0.15
_MOST_ADDED_TERMS = 2_000
_HESSIAN_WORK = 4e8  # rows × the square of the blocks
_ALWAYS_AFFORDED = 4  # surfaces, however many rows there are


@dataclass(frozen=True, eq=False)
class Effect:
    """A block, with what has been learned of it."""

    block: AnyBlock
    scales: Floats  # the τ of each of its components
    coef: Floats  # outputs × terms
    freedom: Floats  # by term


@dataclass(frozen=True, eq=False)
class CurvesFit:
    """The terms run block after block, and the path's alphas are the `MULTIPLES`."""

    blocks: list[AnyBlock]
    variances: Floats  # 0 for a term that is dropped
    path: Path
    pairs_gain: float  # in log marginal likelihood, for each row

    def predictor(self, columns: Columns, rows: Ints) -> Floats:
        """Return points × outputs × rows, without any offset."""
        coef, intercepts = self.path.coef, self.path.intercepts
        flat = columns.matrix(self.blocks, rows).predict(coef.reshape(intercepts.size, -1))
        return flat.reshape(*intercepts.shape, len(rows)) + intercepts[..., None]


def learn_curves(
    columns: Columns, problem: Problem, fit: int, repeats: Floats, has_pairs: bool
) -> CurvesFit | None:
    """Learn everything from one fit's training rows. The problem's own terms are not read.

    None means that the coefficients run away, as where a column gives the order of all events.
    """
    rows, ridge = _blank_ridge(problem, fit, repeats)
    learning = _Learning(columns, rows, ridge)
    learning.learn()
    if not ridge.loss.is_quadratic:  # the Hessian is still the constant's
        ridge.refresh()
    learning.learn()
    pairs_gain = learning.grow(has_pairs)
    variances = bounded(learning.variances, ridge.diagonal)
    null = problem.null_objectives[fit]
    points = []
    for multiple in MULTIPLES[::-1]:
        gap = ridge.solve(variances / multiple, problem.tol * null) / null
        if not gap <= max(_HOPELESS, problem.tol):
            return None
        points.append((gap, ridge.coef, ridge.intercepts))
    gaps, coef, intercepts = (np.array(part[::-1]) for part in zip(*points, strict=True))
    path = Path(MULTIPLES, np.arange(len(variances)), coef, intercepts, gaps)
    return CurvesFit(learning.blocks, variances, path, pairs_gain)


def _blank_ridge(problem: Problem, fit: int, repeats: Floats) -> tuple[Ints, LearnedRidge]:
    """Return a fit's training rows, and a ridge on them whose row weights sum to 1."""
    weights, loss = problem.row_weights(fit), problem.loss
    given = replace(problem.in_memory.without_terms().given, sample_weight=weights)
    if loss.is_row_sum:
        rows = np.flatnonzero(weights)
        return rows, LearnedRidge(loss, given[rows], repeats[rows], problem.null_intercepts[fit])
    joint = loss.joint(given.y, weights)
    return joint.rows, JointLearnedRidge(loss, given[joint.rows], repeats[joint.rows], joint)


class _Learning:
    """A ridge and its effects: first one for each of the columns' blocks, and then surfaces."""

    def __init__(self, columns: Columns, rows: Ints, ridge: LearnedRidge) -> None:
        self._columns, self._rows, self._ridge = columns, rows, ridge
        self._refused: dict[tuple[int, int], float] = {}  # pairs, with what they had promised
        self._effects = list(map(self._blank, columns.blocks))
        self._set_terms(self._effects)
        self._take(components_of(self.blocks).first_scales(ridge.diagonal, ridge.n_distinct))

    @property
    def blocks(self) -> list[AnyBlock]:
        return [effect.block for effect in self._effects]

    @property
    def variances(self) -> Floats:
        return np.concatenate([one.scales @ shapes_of(one.block).shapes for one in self._effects])

    def learn(self, n_updates: int = _UPDATES) -> None:
        """Update the τ a few times."""
        scales = np.concatenate([effect.scales for effect in self._effects])
        self._take(self._ridge.learn(components_of(self.blocks), scales, n_updates))

    def grow(self, has_pairs: bool) -> float:
        """Make crowded effects finer and add surfaces, in rounds. Return the pairs' gain a row."""
        gains: list[float] = []
        for _ in range(_ROUNDS):
            pairs = self._pairs() if has_pairs else []
            is_finer = self._refine()
            if not (gain := self._add(pairs, is_finer)) and not is_finer:
                break
            self.learn(1)
            gains.append(gain / self._ridge.n_distinct)
            has_pairs &= is_finer or gains[-1] > _WORTH_A_ROUND
        if gains:  # only the last terms' τ need to settle
            self.learn()
        return sum(gains)

    def _blank(self, block: AnyBlock) -> Effect:
        coef = np.zeros((self._ridge.loss.n_outputs, block.n_terms))
        return Effect(block, np.zeros(len(shapes_of(block).kinds)), coef, coef[0])

    def _set_terms(self, effects: list[Effect]) -> None:
        self._ridge.release()
        blocks, coef = [effect.block for effect in effects], [effect.coef for effect in effects]
        X = self._columns.matrix(blocks, self._rows)
        self._ridge.set_terms(X, np.hstack(coef), self._columns.signs(blocks))

    def _take(self, scales: Floats) -> None:
        """Deal out these τ, and the ridge's coefficients and freedom, among the effects."""
        ends = np.cumsum([(len(one.scales), one.block.n_terms) for one in self._effects], axis=0)
        coef, freedom = self._ridge.coef, self._ridge.freedom
        parts = np.split(coef, ends[:, 1], axis=1), np.split(freedom, ends[:, 1])
        self._effects = list(map(Effect, self.blocks, np.split(scales, ends[:, 0]), *parts))

    def _room(self) -> int:
        """Return how many terms may still be added."""
        n_terms = [sum(one.n_terms for one in own) for own in (self._columns.blocks, self.blocks)]
        return _MOST_ADDED_TERMS + n_terms[0] - n_terms[1]

    def _refine(self) -> bool:
        """Make the crowded effects finer, the freest first, and return whether any was."""
        is_finer = False
        for k in np.argsort([-effect.freedom.sum() for effect in self._effects], kind="stable"):
            effect = self._effects[k]
            finer = _refined(self._columns, effect)
            if 0 < finer.block.n_terms - effect.block.n_terms <= self._room():
                self._effects[k], is_finer = finer, True
        return is_finer

    def _pairs(self) -> list[Pair]:
        """Return the new pairs that are worth trying. A refused one must now promise far more."""
        columns, ridge = self._columns, self._ridge
        surfaces = [block for block in self.blocks if isinstance(block, Surface)]
        most = np.sqrt(_HESSIAN_WORK / ridge.n_distinct) - len(columns.blocks)
        count = min(_PAIRS_A_ROUND, max(int(most), _ALWAYS_AFFORDED) - len(surfaces))
        if count <= 0:
            return []
        sources = np.concatenate([one.sources[:, 0] for one in self.blocks[: len(columns.blocks)]])
        squares = (np.square(ridge.coef).sum(axis=0) * ridge.diagonal)[: len(sources)]
        importances = np.bincount(sources, squares, columns.schema.n_columns).astype(float)
        bars = self._refused | {(one.first.column, one.second.column): np.inf for one in surfaces}
        pairs = promising_pairs(columns, self._rows, ridge, importances)
        return [one for one in pairs if one.gain > _LEAST_PROMISE + 3 * bars.get(one.key, 0)][
            :count
        ]

    def _add(self, pairs: list[Pair], is_finer: bool) -> float:
        """Give the ridge the present effects and the pairs that gain enough; return their gain."""
        ridge, room, tried = self._ridge, self._room(), {}
        for pair in pairs:
            n_cells = int(np.clip(2 + pair.gain ** (1 / 3), _FEWEST_CELLS, _MOST_FIRST_CELLS))
            block = Surface(side_of(pair.first, n_cells), side_of(pair.second, n_cells))
            if block.n_terms <= room:
                tried[pair], room = self._blank(block), room - block.n_terms
        dispersion = ridge.dispersion()
        if tried or is_finer:
            self._set_terms([*self._effects, *tried.values()])
        if not tried:
            return 0.0
        offers = [
            Offer(shapes_of(effect.block).shapes[0], dispersion * pair.unevenness, pair.log_odds)
            for pair, effect in tried.items()
        ]
        counts = len(self._effects) - len(self._columns.blocks) + np.arange(len(offers))
        variances, bars = self.variances, _LEAST_GAINS.take(counts, mode="clip")
        scales, gains = ridge.admit(variances, offers, bars)
        for (pair, effect), scale in zip(tried.items(), scales, strict=True):
            if scale:
                self._effects.append(replace(effect, scales=np.array([scale])))
            else:
                self._refused[pair.key] = pair.gain
        is_kept = np.repeat([True, *(scales > 0)], [len(variances), *(len(s) for s, *_ in offers)])
        ridge.release()
        ridge.keep(self._columns.matrix(self.blocks, self._rows), is_kept)
        return float(gains.sum())


def _refined(columns: Columns, effect: Effect) -> Effect:
    """Return the effect on more knots or cells, wherever its roughest terms are much used."""
    block, freedom = effect.block, effect.freedom

    def is_crowded(by_degree: Floats, least: float) -> bool:
        return len(by_degree) > 1 and bool(by_degree[len(by_degree) // 2 :].mean() > least)

    if type(block) is Curve and is_crowded(freedom, _CROWDED_CURVE):
        curve = columns.finer(block)
        coef = np.pad(effect.coef, [(0, 0), (0, curve.count - block.count)])
        return replace(effect, block=curve, coef=coef)
    if not isinstance(block, Surface):
        return effect
    freedom = freedom.reshape(block.first.n_terms, -1)
    first, second = (
        side_of(side, min(2 * side.n_terms, _MOST_CELLS))
        if is_crowded(own, _CROWDED_SIDE)
        else side
        for side, own in ((block.first, freedom), (block.second, freedom.T))
    )
    coef = np.zeros((len(effect.coef), first.n_terms, second.n_terms))
    coef[:, : freedom.shape[0], : freedom.shape[1]] = effect.coef.reshape(-1, *freedom.shape)
    return replace(effect, block=Surface(first, second), coef=coef.reshape(len(coef), -1))
