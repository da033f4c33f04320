"""Each row block's means and scatters. For squared loss, they are all that a fit needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leanfit.arrays import Floats, Ints, Matrix, read_only
from leanfit.losses import Loss
from leanfit.problem.design import Design, InMemory, Rows
from leanfit.problem.kernels import grams
from leanfit.problem.kernels import moments as kernels
from leanfit.problem.matrix import SplitMatrix
from leanfit.threads import parallel_map, raise_if_stopped, runs, thread_count

_BUFFER_ROWS = 256
_STEP_WORK = 2e10  # operations between looks at Ctrl-C


@dataclass(frozen=True)
class Moments:
    """The moments of the terms and then the targets. The first axis is the row block."""

    weight: Floats
    origin: Floats
    mean: Floats  # less the origin
    scatter: Floats  # about the mean: the upper triangle of a matrix, or its diagonal alone

    @classmethod
    def empty(cls, n_blocks: int, width: int, *, full: bool) -> Moments:
        shape = (n_blocks, width)
        scatter = np.zeros((*shape, width) if full else shape)
        return cls(np.zeros(n_blocks), np.zeros(shape), np.zeros(shape), scatter)

    def __add__(self, other: Moments) -> Moments:
        weight = self.weight + other.weight
        origin = np.where(self.weight[:, None] > 0, self.origin, other.origin)
        apart = (other.origin - origin) + (other.mean - self.mean)
        share = np.divide(other.weight, weight, out=np.zeros_like(weight), where=weight > 0)
        between = apart * np.sqrt(self.weight * share)[:, None]
        scatter = between[:, :, None] * between[:, None] if self.scatter.ndim == 3 else between**2
        scatter += self.scatter
        scatter += other.scatter
        return Moments(weight, origin, self.mean + apart * share[:, None], scatter)

    def diagonal(self) -> Moments:
        return Moments(self.weight, self.origin, self.mean, self.scatter.diagonal(0, 1, 2).copy())

    def means_and_variances(self, copies: Floats) -> tuple[Floats, Floats]:
        """Return the means and variances for each row of `copies`, from a diagonal."""
        copies, shape = np.ascontiguousarray(copies), (len(copies), self.mean.shape[1])
        means, variances = np.zeros(shape), np.zeros(shape)  # apart, since only one may be kept
        kernels.pool_variances(
            copies, self.weight, self.origin, self.mean, self.scatter, means, variances
        )
        return means, variances

    def means_apart(self, copies: Floats, others: Floats) -> tuple[Floats, Floats]:
        """Act as `means_and_variances`, with the means less those of `others`, to every digit."""
        origins = np.sort(self.origin[self.weight > 0], axis=0)
        near = Moments(
            self.weight, self.origin - origins[len(origins) // 2], self.mean, self.scatter
        )
        means, variances = near.means_and_variances(np.concatenate([copies, others]))
        return means[: len(copies)] - means[len(copies) :], variances[: len(copies)]

    def covariance(self, copies: Floats) -> Floats:
        """Return the covariance matrix of these `copies` of the row blocks."""
        return self.covariances(copies[None])[0]

    def covariances(self, sets: Floats, units: Floats | None = None) -> Floats:
        """Return the `covariance` of each row of `sets`, with the columns times its `units`."""
        sets = np.ascontiguousarray(sets)
        by_set = np.empty((len(sets), 0)) if units is None else units
        out = np.empty((len(sets), *self.scatter.shape[1:]))
        blocks = self.weight, self.origin, self.mean, self.scatter
        work = sets.size * out[0].size
        parallel_map(
            lambda run: kernels.pool_scatters(sets[run], *blocks, by_set[run], out[run]),
            runs(len(sets), work),
            work if len(sets) > 1 else 0,
        )
        return out

    def select(self, kept: Ints) -> Moments:
        """Return the moments of some columns, in ascending order."""
        pairs = (kept[:, None], kept) if self.scatter.ndim == 3 else (kept,)
        parts = self.origin[:, kept], self.mean[:, kept], self.scatter[:, *pairs]
        return Moments(self.weight, *map(np.ascontiguousarray, parts))


def block_moments(design: Design, loss: Loss, n_blocks: int) -> Moments:
    """Return the full moments, from one pass."""
    measure = partial(moments_of, loss=loss, n_blocks=n_blocks)
    if not isinstance(design, InMemory):
        return design.total(measure)
    is_full = not (design.is_sparse or design.is_coded)
    if n_blocks >= thread_count():  # threads take row blocks, so that nothing has to be merged
        return measure(design.rows if is_full else design.split)
    return design.total(measure, split=not is_full)


def moments_of(rows: Rows, loss: Loss, n_blocks: int) -> Moments:
    targets = moment_targets(rows, loss)
    width = rows.X.shape[1] + targets.shape[1]
    moments = Moments.empty(n_blocks, width, full=True)
    step, work = max(4 * width, int(_STEP_WORK / width**2)), float(width**2)
    fill: Callable[[Ints, Moments], None]
    if isinstance(rows.X, np.ndarray):
        fill = partial(_fill_dense, *map(read_only, (rows.X, targets, rows.sample_weight)))
    else:
        X = SplitMatrix.of(rows.X).beside(targets)
        fill = partial(_fill_split, X, rows.sample_weight)
        work = 4 * (len(X.dense_terms) + X.entries_per_row) ** 2

    def fill_block(block: int) -> None:
        members = (rows.row_blocks == block).nonzero()[0]
        whole = Moments(*[part[block : block + 1] for part in vars(moments).values()])
        for start in range(0, len(members), step):
            raise_if_stopped()
            part = Moments.empty(1, width, full=True) if start else whole
            fill(members[start : start + step], part)
            if start:
                for target, value in zip(
                    vars(whole).values(), vars(whole + part).values(), strict=True
                ):
                    target[:] = value

    parallel_map(fill_block, range(n_blocks), work=len(rows) * work)
    return moments


def moment_targets(rows: Rows, loss: Loss) -> Floats:
    """Return rows × targets: what each output of a quadratic loss aims at, and else y itself."""
    return np.ascontiguousarray(loss.targets(rows.y).T if loss.is_quadratic else rows.y[:, None])


def _fill_dense(X: Floats, y: Floats, weights: Floats, members: Ints, out: Moments) -> None:
    buffer = np.empty((min(len(members), _BUFFER_ROWS) + 1, out.mean.shape[1]))
    out.weight[0] = kernels.add_rows(
        X, y, weights, members, buffer, out.origin[0], out.mean[0], out.scatter[0]
    )


def _fill_split(X: SplitMatrix, sample_weight: Floats, members: Ints, out: Moments) -> None:
    own = X[members]
    variances = _variances_of(own, sample_weight[members], np.zeros(len(members), np.intp), 1)
    out.weight[:], out.origin[:], out.mean[:] = variances.weight, variances.origin, variances.mean
    centre, products = variances.origin[0] + variances.mean[0], np.empty((1, *[X.shape[1] + 1] * 2))
    grams.gram(own.parts, centre, sample_weight[members], products)
    sums = products[0, -1, :-1]  # what rounding left of the means
    np.subtract(products[0, :-1, :-1], sums[:, None] * (sums / out.weight[0]), out=out.scatter[0])
    varies = variances.scatter[0] > 0
    out.scatter[0, ~varies] = out.scatter[0, :, ~varies] = 0
    np.fill_diagonal(out.scatter[0], variances.scatter[0])


def block_variances(design: Design, loss: Loss, n_blocks: int) -> Moments:
    """Return the moments' diagonal, from one pass."""
    measure = partial(_variances_of_rows, loss=loss, n_blocks=n_blocks)
    if not isinstance(design, InMemory):
        return design.total(measure)
    is_compressed = design.is_sparse and not design.is_coded
    return measure(replace(design.given, X=design.by_column) if is_compressed else design.given)


def _variances_of_rows(rows: Rows, loss: Loss, n_blocks: int) -> Moments:
    terms, target = (
        _variances_of(X, rows.sample_weight, rows.row_blocks, n_blocks)
        for X in (rows.X, moment_targets(rows, loss))
    )
    parts = zip(list(vars(terms).values())[1:], list(vars(target).values())[1:], strict=True)
    return Moments(target.weight, *map(np.hstack, parts))


def _variances_of(X: Matrix, sample_weight: Floats, row_blocks: Ints, n_blocks: int) -> Moments:
    out = Moments.empty(n_blocks, X.shape[1], full=False)
    by_row = read_only(sample_weight), read_only(row_blocks)
    results = out.origin, out.mean, out.scatter
    if isinstance(X, np.ndarray):
        kernels.dense_variances(read_only(X), *by_row, out.weight, *results)
    elif isinstance(X, SplitMatrix):
        full = _variances_of(X.dense, *by_row, n_blocks)
        out.weight[:] = full.weight
        if len(X.values):
            rest = _variances_of(X.compressed(), *by_row, n_blocks)
        else:
            rest = _variances_of_codes(X, *by_row, full.weight)
        for part, terms in ((full, X.dense_terms), (rest, X.sparse_terms)):
            for result, own in zip(results, (part.origin, part.mean, part.scatter), strict=True):
                result[:, terms] = own
    else:
        X, counts = X.tocsc(), np.bincount(row_blocks, minlength=n_blocks)
        out.weight[:] = np.bincount(row_blocks, sample_weight, n_blocks)
        kernels.sparse_variances(X.indptr, X.indices, X.data, *by_row, out.weight, counts, *results)
    return out


def _variances_of_codes(
    X: SplitMatrix, sample_weight: Floats, row_blocks: Ints, weight: Floats
) -> Moments:
    present = np.zeros((len(weight), len(X.sparse_terms)))
    kernels.count_levels(X.starts, X.indices, sample_weight, row_blocks, present)
    total = np.where(weight > 0, weight, 1)[:, None]
    absent = np.maximum(total - present, 0)
    is_usual = present > absent
    mean = np.where(is_usual, -absent, present) / total
    return Moments(weight, is_usual.astype(float), mean, present * absent / total)
