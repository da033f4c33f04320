"""What the user asked for, checked once and in one place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from leanfit.arrays import Floats
from leanfit.errors import Either, InputError, Parameter, suggest
from leanfit.features.bases import Basis, Legendre, Monomial, Rank
from leanfit.features.schema import check_degree
from leanfit.fitting.survival_data import check_survival
from leanfit.hints import Hint, Invariant
from leanfit.losses import FOR_NUMBERS, AnyLoss, for_classes
from leanfit.losses.cox import Cox
from leanfit.model.parameters import AMOUNTS, Parameters
from leanfit.penalties import KINDS, L1, L2, PENALTIES, Elastic, Penalty
from leanfit.penalties.combinations import blends_of, check_combination

if TYPE_CHECKING:
    from leanfit.solvers.amounts import AmountName
    from leanfit.validation.scoring import Scoring

_BASES: dict[str, Basis] = {"legendre": Legendre(), "monomial": Monomial(), "rank": Rank()}


@dataclass(kw_only=True, eq=False)
class Settings(Parameters):
    """The parameters of one fit, with what follows from them. Change them only by `replace`."""

    classify: bool = False
    survival: bool = False
    always_validate: bool = False  # even where there is nothing to choose

    def check(self) -> None:
        """Refuse whatever is wrong before the data are looked at."""
        _one_of("select", self.select, ("best", "1se"))
        _one_of("clean", self.clean, (None, "prune", "relabel", "auto"))
        self.loss_for(2 * self.classify)
        _one_of("target_transform", self.target_transform, (None, "log"))
        _one_of("interactions", self.interactions, ("auto", True, False))
        scorings = ("error-rate", "auc") if self.classify else ("mae",)
        _one_of("scoring", self.scoring, (None, *(("c-index",) if self.survival else scorings)))
        if self.survival:
            check_survival(self, any(one.axis == "size" for one in self.penalties))
        for name in ("standardize", "fit_intercept", "penalize_intercept"):
            _one_of(name, getattr(self, name), (True, False))
        if not isinstance(self.class_weight, Mapping):
            _one_of("class_weight", self.class_weight, (None, "balanced"), "a mapping by class")
        if not (isinstance(self.tol, Real) and 0 < float(self.tol) < 1):
            raise InputError(
                Parameter("tol", self.tol), " is out of range. Give a number between 0 and 1."
            )
        if self.n_jobs is not None and not (_is_whole(self.n_jobs) and self.n_jobs):
            raise InputError(
                Parameter("n_jobs", self.n_jobs),
                " is no count of cores. Give 1 or more",
                Either(", or None.", "."),
            )
        self._check_cv()
        self._check_conflicts()
        self._check_loss()
        _ = self.named_basis, self.seed, self.hint_list

    @cached_property
    def amount(self) -> tuple[AmountName, Floats] | None:
        """Return the amount that was given, with its values strongest first."""
        given = [name for name in AMOUNTS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(
                Parameter(given[0]),
                " and ",
                Parameter(given[1]),
                " each say how much to regularize. Give only one of them.",
            )
        if not given:
            return None
        values = _amounts(given[0], getattr(self, given[0]))
        return given[0], values[::-1].copy() if given[0] in AMOUNTS[:2] else values

    @cached_property
    def penalties(self) -> list[Penalty]:
        """Return the penalties to try, simplest first."""
        found: list[Penalty] = []
        for given in self._given_penalties:
            if isinstance(given, str) and given == "auto":
                is_free = self.amount is None and self.cv is not None
                plain = [L1(), Elastic(), L2()] if is_free else [L2()]
                found += [L1()] if self.blends else plain
            else:
                found.append(given if isinstance(given, Penalty) else PENALTIES[given])
        return sorted(dict.fromkeys(found), key=lambda one: KINDS.index(type(one)))

    @cached_property
    def blends(self) -> tuple[float, ...]:
        """Return the γ of the relaxed fits to try, or none."""
        return blends_of(self.relax)

    @property
    def bound_names(self) -> list[str]:
        """Return the parameters that gave bounds."""
        return [name for name in ("lower", "upper", "monotone") if getattr(self, name) is not None]

    @cached_property
    def degrees(self) -> list[int] | None:
        """Return the degrees in ascending order, or None for "auto"."""
        if isinstance(self.degree, str) and self.degree == "auto":
            return None
        degrees = _as_list(self.degree)
        if not degrees or not all(map(_is_whole, degrees)):
            raise InputError(
                Parameter("degree", self.degree),
                " is not a degree. Give a whole number, a list of them, or 'auto'.",
            )
        for degree in degrees:
            check_degree(degree)
        return sorted(set(map(int, degrees)))

    @cached_property
    def named_basis(self) -> Basis | None:
        """Return the basis, or None for "auto"."""
        if isinstance(self.basis, Basis):
            return self.basis
        _one_of("basis", self.basis, ("auto", *_BASES), "a value from leanfit.bases")
        return _BASES.get(self.basis)

    @cached_property
    def hint_list(self) -> list[Hint]:
        hints = [] if self.hints is None else _as_list(self.hints)
        if strays := [hint for hint in hints if not isinstance(hint, Hint)]:
            raise InputError(
                f"hints holds {strays[0]!r}, which is not a hint. "
                "Give Mirror, Jitter or Invariant from leanfit.hints."
            )
        return hints

    def kept(self) -> Parameters:
        """Return the parameters that a model keeps: with no splits, generator or `Invariant`."""
        given = {field.name: getattr(self, field.name) for field in fields(Parameters)}
        hints = [hint for hint in self.hint_list if not isinstance(hint, Invariant)]
        given.update(
            cv=self.cv if isinstance(self.cv, str | Real | None) else "auto",
            random_state=self.seed,
            hints=self.hints if len(hints) == len(self.hint_list) else hints,
        )
        return Parameters(**given)

    @cached_property
    def seed(self) -> int:
        state = self.random_state
        if _is_whole(state) and state >= 0:
            return int(state)
        if state is None or isinstance(state, np.random.RandomState | np.random.Generator):
            return int.from_bytes((state or np.random.default_rng()).bytes(4))
        raise InputError(
            Parameter("random_state", state), " is not a seed. Give a whole number from 0."
        )

    @property
    def is_penalty_auto(self) -> bool:
        return all(isinstance(given, str) and given == "auto" for given in self._given_penalties)

    def loss_for(self, n_classes: int) -> AnyLoss:
        """Return the loss for so many classes, or with 0 for numbers."""
        if self.survival:
            _one_of("ties", self.ties, ("efron", "breslow"))
            return Cox(self.ties)  # type: ignore[arg-type]
        if n_classes:
            _one_of("loss", self.loss or "logistic", ("logistic", "squared"))
            return for_classes(self.loss or "logistic", n_classes)
        if isinstance(self.loss, AnyLoss) and not self.loss.n_classes:
            return self.loss
        _one_of("loss", self.loss or "squared", (*FOR_NUMBERS,), "a value from leanfit.losses")
        return FOR_NUMBERS[self.loss or "squared"]

    @property
    def score(self) -> Scoring:
        default = "error-rate" if self.classify and self.loss_for(2).is_quadratic else "loss"
        return self.scoring or default  # type: ignore[return-value]

    @property
    def validates(self) -> bool:
        if not (isinstance(self.cv, str) and self.cv == "auto"):
            return self.cv is not None
        is_one_amount = len(self.amount[1]) == 1 if self.amount else self._is_unpenalized
        return self.always_validate or self._has_rivals or not is_one_amount

    @property
    def _has_rivals(self) -> bool:
        has_degrees = self.degrees is None or len(self.degrees) > 1
        return (
            len(self.penalties) > 1 or len(self.blends) > 1 or has_degrees or self.clean == "auto"
        )

    @property
    def _is_unpenalized(self) -> bool:
        return all(penalty.axis == "nothing" for penalty in self.penalties)

    @cached_property
    def _given_penalties(self) -> list[Any]:
        given = _as_list(self.penalty)
        if not given:
            raise InputError("penalty is an empty list. Name at least one.")
        for penalty in given:
            if type(penalty) not in KINDS:
                _one_of("penalty", penalty, ("auto", *PENALTIES), "a value from leanfit.penalties")
        return given

    def _check_cv(self) -> None:
        cv = self.cv
        if isinstance(cv, Real):
            is_sound = cv >= 2 if _is_whole(cv) else 0 < float(cv) < 1  # type: ignore[operator]
        elif isinstance(cv, str):
            is_sound = cv in ("auto", "loo")
        else:
            is_splitter = hasattr(cv, "split") and not isinstance(cv, type)
            is_sound = cv is None or is_splitter or isinstance(cv, Iterable)
        if not is_sound:
            raise InputError(
                Parameter("cv", cv),
                " is not a way to validate. Give 'auto', 'loo', 2 or more folds, a share "
                "to hold out between 0 and 1, a splitter, a list of (train, test) rows, or None.",
            )

    def _check_loss(self) -> None:
        loss = self.loss_for(2 * self.classify)
        if self.target_transform and loss.link.is_multiplicative:
            raise InputError(
                Parameter("loss", loss.name),
                " already models the logarithm of the mean. Drop ",
                Parameter("target_transform"),
                ".",
            )
        if not loss.is_self_concordant and any(one.axis == "size" for one in self.penalties):
            raise InputError(
                "Best subset cannot prove its answer under ",
                Parameter("loss", loss.name),
                ", which is mostly straight. Use the lasso.",
            )

    def _check_conflicts(self) -> None:
        if self.penalize_intercept and not self.fit_intercept:
            raise InputError(
                Parameter("penalize_intercept"),
                " needs an intercept, and ",
                Either("fit_intercept is off", "--no-fit-intercept leaves it out"),
                ". Drop one of them.",
            )
        if self.classify and self.target_transform:
            raise InputError(
                Parameter("target_transform"),
                " is for regression, and this target is classes. Drop it.",
            )
        if not self.classify and self.class_weight is not None:
            raise InputError(
                Parameter("class_weight"), " is for classes, and this is a regression. Drop it."
            )
        if self.clean == "auto" and self.cv is None:
            raise InputError(
                "With ",
                Parameter("cv", None),
                " nothing can tell whether cleaning helps. Give ",
                Parameter("clean", "prune"),
                " or ",
                Parameter("clean", "relabel"),
                ", or let validation tell.",
            )
        amount = self.amount[0] if self.amount else None
        check_combination(self.penalties, amount, self.bound_names, bool(self.blends))
        if len(self.blends) > 1 and self.cv is None:
            raise InputError(
                "With ",
                Parameter("cv", None),
                " nothing can choose how far to relax. Let validation choose, or give one γ: ",
                Either("relax=[0].", "--relax-to 0."),
            )
        if self._has_rivals and self.cv is None:
            raise InputError(
                "With ",
                Parameter("cv", None),
                " nothing can choose among several penalties or degrees. "
                "Give one of each, or let validation choose.",
            )
        if self.scoring == "auc" and isinstance(self.cv, str) and self.cv == "loo":
            raise InputError(
                Parameter("scoring", "auc"),
                " ranks held-out rows against each other, and ",
                Parameter("cv", "loo"),
                " holds out one at a time. Give ",
                Parameter("cv"),
                " a number of folds.",
            )
        if self.amount is not None:
            self._check_amount(*self.amount)

    def _check_amount(self, name: AmountName, values: Floats) -> None:
        if self._is_unpenalized and (name not in AMOUNTS[:2] or values.any()):
            raise InputError(
                Parameter("penalty", "none"),
                " takes no ",
                Parameter(name),
                ". Drop it, or name a penalty.",
            )
        for penalty in self.penalties:
            penalty.check_amount(name, values)


def _amounts(name: str, given: Any) -> Floats:
    values = _as_list(given)
    kinds = set(map(type, values))
    if not kinds or bool in kinds or not all(issubclass(kind, Real) for kind in kinds):
        raise InputError(
            Parameter(name, given), " is not an amount. Give a number, or a list of numbers."
        )
    numbers = np.array(sorted(set(map(float, values))))
    if not (is_sound := np.isfinite(numbers) & (numbers >= 0)).all():
        raise InputError(
            Parameter(name, numbers[~is_sound][0], "g"),
            " is out of range: an amount cannot be negative, "
            "infinite or missing. Give a finite number, 0 or more.",
        )
    return numbers


def _as_list(given: Any) -> list[Any]:
    if hasattr(given, "tolist"):
        given = given.tolist()
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _one_of(name: str, value: Any, allowed: tuple[Any, ...], other: str = "") -> None:
    if isinstance(value, str | bool | np.bool_ | int | None) and value in allowed:
        return
    words = [word for word in allowed if isinstance(word, str)]
    guess = suggest(value, words) if isinstance(value, str) and words else ""
    choices = ", ".join(map(repr, allowed)) + (f", or {other}" if other else "")
    raise InputError(
        Parameter(name, value),
        f" is not known. {guess + ' ' if guess.endswith('?') else ''}Choose from ",
        Either(f"{choices}.", f"{', '.join(map(repr, words))}."),
    )
