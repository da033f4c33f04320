"""Part three: the columns and terms that move the prediction most."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.model.distributions import is_category
from leanfit.model.effects import leading_parts, part_importances, term_effects
from leanfit.report import wording
from leanfit.report.brief.evidence import Evidence
from leanfit.report.effects import effects
from leanfit.report.text import counted, short

_LONG_SCALE = 100  # a standard deviation from which one unit is too small a step to quote
_SMALL_TURN = 0.1  # of a curve's whole swing
_CALENDAR = "varies with the calendar"
_COMMON = 0.02  # the share of rows below which a level is too rare to stand for its column


@dataclass(frozen=True)
class Driver:
    """A column, or a pair of columns."""

    name: str
    importance: float
    how: str  # which way it moves the prediction, in a few words


@dataclass(frozen=True)
class LeadingTerm:
    name: str
    coef: list[float]  # by output
    effect: float  # the largest coefficient in size, times the term's standard deviation


@dataclass(frozen=True)
class Drivers:
    evidence: Evidence

    def __len__(self) -> int:
        return len(self._leading)

    def columns(self, count: int) -> list[Driver]:
        """Return the most important columns, largest first."""
        names, stds = (
            self.evidence.model.encoding.parts.names,
            part_importances(self.evidence.model),
        )
        return [Driver(names[k], float(stds[k]), self._how(k)) for k in self._leading[:count]]

    def terms(self, count: int) -> list[LeadingTerm]:
        """Return the terms of the largest effect, largest first."""
        fit, names = self.evidence.model.fit, self.evidence.model.encoding.term_names
        return [
            LeadingTerm(names[fit.columns[k]], fit.coef[0, :, k].tolist(), float(self._effects[k]))
            for k in np.argsort(-self._effects, kind="stable")[:count]
        ]

    @property
    def legend(self) -> str:
        model = self.evidence.model
        moved = wording.what_is_moved(model)
        said = [f"Importance is the standard deviation of what a column adds to {moved}."]
        if model.task.is_survival:
            said.append("Multiples are hazard ratios.")
        if model.term_means is None:
            said.append("From a version 1 file, it treats a column's terms as uncorrelated.")
        if self.evidence.gain in ("none", "unclear"):
            said.append("With no clear gain over a constant, these may be noise.")
        return " ".join(said)

    @cached_property
    def _leading(self) -> list[int]:
        return leading_parts(self.evidence.model)

    @cached_property
    def _effects(self) -> Floats:
        return term_effects(self.evidence.model)

    @cached_property
    def _parts(self) -> Ints:
        model = self.evidence.model
        return model.encoding.parts.of_term[model.fit.columns]

    def _how(self, part: int) -> str:
        model = self.evidence.model
        encoding, parts = model.encoding, model.encoding.parts
        name = parts.names[part]
        used = np.flatnonzero(self._parts == part)
        used = used[np.argsort(-self._effects[used], kind="stable")]
        terms, coef = model.fit.columns[used], model.fit.coef[0][:, used]
        column, *others = (j for j in parts.columns[part].tolist() if j >= 0)
        schema, labels = encoding.schema, [self._label(name, j) for j in terms.tolist()]
        if others:
            return "a joint effect"
        # A number's own term has no label, and those of its missing values and codes follow a "=".
        is_curved = schema.places[column] >= 0 and any(
            label and not encoding.term_names[j].startswith(f"{name}=")
            for label, j in zip(labels, terms.tolist(), strict=True)
        )
        if is_curved:
            return self._shape(part)
        if len(coef) > 1:
            return self._between_outputs(labels[0], coef[:, 0])
        if is_category(schema, column) and (contrast := self._between_levels(part, column)):
            return contrast
        if column in schema.texts:  # a word's term is no count, so its weight alone means little
            ways = {"raised by": coef[0] > 0, "lowered by": coef[0] < 0}
            return ", ".join(f"{w} {labels[on.argmax()]!r}" for w, on in ways.items() if on.any())
        unit = "day" * (column in schema.dates)
        return ", ".join(
            f"{wording.change(model, value)} if {label}"
            if label
            else self._per_unit(k, value, unit)
            for label, k, value in zip(labels[:2], used.tolist(), coef[0].tolist(), strict=False)
        )

    def _per_unit(self, k: int, coef: float, unit: str) -> str:
        """Describe the k-th used term's weight, for a round step if one unit is a tiny one."""
        std = self._effects[k] / abs(coef)
        step = 10 ** int(np.log10(std)) if std >= _LONG_SCALE else 1
        per = counted(step, unit or "unit") if step > 1 else unit or "unit"
        return f"{wording.change(self.evidence.model, step * coef)} per {per}"

    def _shape(self, part: int) -> str:
        """Describe a curve over the central rows, ignoring turns that are small beside it."""
        curve, *week = effects(self.evidence.model, [part])
        if week or len(curve.values) > 1:
            return _CALENDAR if week else "a curve"
        values, slack = curve.values[0], _SMALL_TURN * np.ptp(curve.values)

        def rises(part: Floats) -> bool:
            return bool((np.maximum.accumulate(part) - part).max() <= slack)

        if rises(values) or rises(-values):
            return "rises" if rises(values) else "falls"
        for sign, up, down in ((1, "rises", "falls"), (-1, "falls", "rises")):
            turn = int((sign * values).argmax())
            if rises(sign * values[: turn + 1]) and rises(-sign * values[turn:]):
                return f"{up}, then {down}"
        is_date = curve.scales[0].column in self.evidence.model.encoding.schema.dates
        return _CALENDAR if is_date else "a curve that turns more than once"

    def _label(self, column: str, term: int) -> str:
        """Return what a term's name adds to its column's: a level or a word, or nothing."""
        name = self.evidence.model.encoding.term_names[term]
        is_own = name == f"clip({column})"  # a learned curve's straight part
        return "" if is_own else short(name.removeprefix(column).lstrip("=: "), 16)

    def _between_levels(self, part: int, column: int) -> str:
        """Describe a category by its extremes, since only differences between levels matter."""
        model = self.evidence.model
        encoding, levels = model.encoding, model.encoding.schema.category_at[column].levels
        coefs = dict(zip(model.fit.columns.tolist(), model.fit.coef[0, 0].tolist(), strict=True))
        terms, name = np.flatnonzero(encoding.parts.of_term == part), encoding.schema.name(column)
        by_name = {encoding.term_names[j]: coefs.get(j, 0.0) for j in terms.tolist()}
        coef = np.array([by_name.get(f"{name}={level}", 0.0) for level in levels])
        compared = np.arange(len(levels))
        if known := model.distribution_of(part):
            points = known.scales[0].points
            common = points[(known.shares >= _COMMON) & ~np.isnan(points)].astype(np.intp)
            compared = common if len(set(coef[common])) > 1 else compared
        if len(set(coef[compared])) < 2:
            return ""
        high, low = compared[coef[compared].argmax()], compared[coef[compared].argmin()]
        change = wording.change(model, coef[high] - coef[low])
        most = 14 if short(levels[high], 14) != short(levels[low], 14) else 40
        return f"{short(levels[high], most)} {change} against {short(levels[low], most)}"

    def _between_outputs(self, label: str, coef: Floats) -> str:
        names = wording.output_names(self.evidence.model.task)
        up, down = (short(names[k], 14) for k in (coef.argmax(), coef.argmin()))
        ways = [f"raises {up}"] * bool(coef.max() > 0) + [f"lowers {down}"] * bool(coef.min() < 0)
        return f"{label} {', '.join(ways)}".strip()
