"""What every loss gives to the solvers, to validation and to prediction."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.data.follow_up import FollowUp
from leanfit.errors import InputError, Parameter
from leanfit.losses.elementary import LARGEST_EXPONENT
from leanfit.losses.joint import JointLoss
from leanfit.losses.links import Link
from leanfit.losses.statistics import Predicted

# The share by which a dual may pass a straight loss's bound. Shrinking the whole dual by as much
# makes it feasible, and adds at most this share of the objective to the gap.
DUAL_SLACK = 1e-12
_ROUNDING = 1e-15  # relative, in a residual


def diagonal_product(curvature: Floats, change: Floats, out: Floats) -> None:
    """Multiply by a Hessian whose diagonal is `curvature`, and which is 0 elsewhere."""
    for k in range(len(out)):
        for i in range(out.shape[1]):
            out[k, i] = curvature[k, i] * change[k, i]


def chi_squared(
    parameters: Floats,
    y: Floats,
    sample_weight: Floats,
    predictor: Floats,
    residual: Floats,
    curvature: Floats,
    dual: Floats,
) -> float:
    """Bound the divergence of a self-concordant loss by the chi-squared distance.

    The conjugate's domain holds 0, and whatever is within the curvature of the residual. A dual
    outside those is moved back, which leaves the constraints unmet. By Cauchy-Schwarz that costs at
    most the size of the correction times the last parameter: see `kernels.compiled`.
    """
    total, squares = 0.0, 0.0
    for k in range(len(dual)):
        for i in range(len(y)):
            own, near, weight = dual[k, i], curvature[k, i], sample_weight[i]
            apart = abs(own - residual[k, i])
            far = apart * (LARGEST_EXPONENT + abs(predictor[k, i]))
            charge = apart * (apart / near) if apart < near else apart if apart == near else far
            outside = max(own - max(residual[k, i] + near, 0), min(residual[k, i] - near, 0) - own)
            outside -= _ROUNDING * abs(residual[k, i])
            total += weight * charge if weight > 0 else 0.0
            squares += weight * outside * outside if (weight > 0) & (outside > 0) else 0.0
    return total + parameters[-1] * math.sqrt(squares) if parameters[-1] else total


class Loops(NamedTuple):
    """A loss's loops over a block of rows, as plain functions that are compiled on first use.

    They may call other plain functions. `y`, `sample_weight` and `losses` have a value a row,
    and the other arrays are outputs × rows.

    `evaluate(parameters, y, predictor, losses, residual, curvature)` fills the last three. The
    residual is minus the loss's gradient in the predictor, and the curvature is whatever
    `hessian_product` needs: for one output, the second derivative.

    `hessian_product(curvature, change, out)` multiplies each row's change by its Hessian.

    `divergence(parameters, y, sample_weight, predictor, residual, curvature, dual)` returns an
    upper bound on the loss's part of the duality gap, `Σ sample_weight * (loss(predictor) +
    conjugate(-dual) + dual * predictor)`, which is 0 where the dual is the residual.
    """

    evaluate: Callable[..., None]
    hessian_product: Callable[..., None] = diagonal_product
    divergence: Callable[..., float] = chi_squared


class Loss(msgspec.Struct, frozen=True, tag_field="name"):
    """A convex function of the linear predictor and the target, which never sees the terms.

    A loss is half a deviance, and so is never negative. A predictor is shaped
    `(..., outputs, rows)`. A subclass's tag is its name, to the user and in the model file.
    """

    link: ClassVar[Link]
    loops: ClassVar[Loops]
    error_name: ClassVar[str] = "mean deviance"
    error_per_loss: ClassVar[float] = 2.0  # the reported error over the loss that is minimized
    is_row_sum: ClassVar[bool] = True  # if not, it has no `loops`, and gives `joint` instead
    is_quadratic: ClassVar[bool] = False  # whether it is `(predictor - targets)² / 2`
    # Whether a move of t in a row's predictor changes its curvature by a factor of at most e^t.
    is_self_concordant: ClassVar[bool] = True
    is_smoothed: ClassVar[bool] = False  # whether the loops round off a corner of `errors`
    estimate_precision: ClassVar[float] = 1e-6  # the relative change at which `estimated` settles
    target_words: ClassVar[str] = "a number"  # what each target must be

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def n_classes(self) -> int:
        """The count of classes, or 0 for a target of numbers."""
        return 0

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def parameters(self) -> Floats:
        """The numbers that the loops take."""
        return np.zeros(0)

    @property
    def is_complete(self) -> bool:
        """Whether no setting is left to be estimated."""
        return None not in msgspec.structs.astuple(self)

    @property
    def quantile(self) -> float | None:
        """The share of targets that a prediction aims to cover, if it aims at no mean or centre."""
        return None

    @property
    def is_shift_invariant(self) -> bool:
        """Whether adding one number to every output changes nothing.

        If so, two outputs meet in a row's Hessian as minus the product of their curvatures.
        """
        return False

    def bound(self, follow_up: FollowUp | None) -> Loss:
        """Return the loss as a problem holds it. With a follow-up, y is a position in that."""
        return self

    def joint(self, y: Floats, sample_weight: Floats) -> JointLoss:
        """Return the loss of these rows together, if it is not a sum over them."""
        raise NotImplementedError

    def refuses(self, y: Floats) -> Flags:
        """Return which targets are outside the loss's range. Missing values pass."""
        return np.zeros(y.shape, dtype=bool)

    def estimated(self, rows: Predicted, first: Self | None) -> Self:
        """Return the loss with each setting that is None estimated from a fit's predictions.

        The first call has no fit, and a predictor of just the offset. Later ones get its result.
        """
        return self

    def advice(self, rows: Predicted) -> list[str]:
        """Return a line for each other loss that these predictions suggest."""
        return []

    def surprises(self, predictor: Floats, y: Floats) -> Floats | None:
        """Return how far each target is from its prediction, in standard normal units.

        None means that the loss assumes no distribution, so that the residuals must speak.
        """
        return None

    def smoothing_gaps(self, predictor: Floats, y: Floats) -> Floats:
        """Return each row's Fenchel-Young gap under the unsmoothed loss, at its own residual."""
        raise NotImplementedError

    def unsmoothed_gaps(self, gaps: Floats, smoothing_gaps: Floats, null: float) -> Floats:
        """Return true relative gaps, from a solver's and the means of the `smoothing_gaps`."""
        raise NotImplementedError

    def targets(self, y: Floats) -> Floats:
        """Return what each output's mean aims at, as outputs × rows."""
        return y[None]

    def mean(self, predictor: Floats) -> Floats:
        """Return each output's expected target."""
        return self.link.mean(predictor)

    def null_fit(self, means: Floats, variance: Floats) -> tuple[Floats, Floats | None]:
        """Return the best intercepts with no terms and no offset, and the mean loss there.

        `means` is fits × outputs, of the `targets`, and `variance` is that of y in each fit.
        Where the mean loss has no closed form it is None, and the intercepts need only be a guess.
        """
        return self.link.predictor(means), None

    def labels(self, predictor: Floats) -> Ints:
        """Return the position of each row's predicted class."""
        if self.n_outputs == 1:
            return (predictor[..., 0, :] > 0).astype(np.intp)
        return predictor.argmax(axis=-2)

    def probabilities(self, predictor: Floats) -> Floats:
        """Return the probabilities as `(..., classes, rows)`."""
        if self.n_outputs == 1:
            return self.mean(np.concatenate([-predictor, predictor], axis=-2))
        return self.mean(predictor)

    def errors(self, predictor: Floats, y: Floats) -> Floats:
        """Return each row's reported error."""
        return self.error_per_loss * self.derivatives(predictor, y)[0]

    def derivatives(self, predictor: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's loss, and each output's residual and curvature."""
        return _kernels().derivatives(self, predictor, y)

    def hessian_product(self, curvature: Floats, change: Floats) -> Floats:
        """Multiply changes in the predictor, which may have leading axes, by the rows' Hessians."""
        if self.loops.hessian_product is diagonal_product:
            return curvature * change
        return _kernels().hessian_products(self, curvature, change)

    def hessian_diagonal(self, curvature: Floats) -> Floats:
        """Return the second derivative in each output."""
        return curvature

    def hessians(self, curvature: Floats) -> Floats:
        """Return each row's Hessian in the outputs, as `(..., outputs, outputs, rows)`."""
        if self.n_outputs == 1:
            return curvature[..., None, :]
        return self.hessian_product(curvature[..., None, :, :], np.eye(self.n_outputs)[..., None])

    def summed_hessian(self, curvature: Floats, weights: Floats) -> Floats:
        """Return the weighted sum of the rows' `hessians`."""
        return self.hessians(curvature) @ weights

    def _check(self, setting: str, is_sound: Callable[[float], bool], wanted: str) -> None:
        """Refuse a setting that is out of range, and keep any other as a plain float."""
        value = getattr(self, setting)
        if (
            value is None
            and self.__struct_defaults__[self.__struct_fields__.index(setting)] is None
        ):
            return
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and math.isfinite(value) and is_sound(value)):
            raise InputError(Parameter(setting, value), f" is out of range. Give {wanted}.")
        msgspec.structs.force_setattr(self, setting, float(value))


def _kernels() -> Any:
    from leanfit.losses import kernels  # so that predicting never imports Numba

    return kernels
