"""`--test`: scoring a model on rows that the fit never saw."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from leanfit import progress
from leanfit.cli.loading import Roles
from leanfit.errors import InputError
from leanfit.model.data import missing_target_notes
from leanfit.model.model import Model
from leanfit.tables.files import ReadOptions, Source, open_source


@dataclass(frozen=True)
class Tested:
    n_rows: int
    error: float
    error_rate: float | None  # of a classifier
    notes: list[str]


class TestFile:
    """Opened before the fit, so that a wrong path or a missing column is found early."""

    def __init__(self, pattern: str, options: ReadOptions, training: Source, roles: Roles) -> None:
        self._pattern, self._options, self._kinds = pattern, options, training.kinds
        # Text may turn out to be an identifier, which no model needs.
        sure = [
            n for n, kind in training.kinds.items() if kind != "text" and n not in roles.columns
        ]
        source = self._open([roles.target, *sure])
        self.paths = source.paths
        weights = roles.weights if roles.weights in source.header else None
        self._roles = replace(roles, weights=weights, groups=None, time=None)

    def score(self, model: Model) -> Tested:
        progress.report("Scoring the test rows")
        source = self._open([*model.encoding.column_kinds, *self._roles.columns])
        data = replace(self._roles, classify=model.settings.classify).data(source.read())
        has_target = ~np.isnan(data.target.values)
        scored = np.flatnonzero(has_target & (data.weights > 0))
        rows, rate = (data.table, data.target, data.weights), None
        try:
            error = model.error_on(*rows)
        except InputError as fault:
            raise InputError(f"In the test file {source.name}: {fault}") from fault
        if model.task.classes is not None:
            rate = replace(model, task=replace(model.task, scoring="error-rate")).error_on(*rows)
        notes = [
            *(note for note in data.table.notes if note not in model.notes),
            *missing_target_notes(int((~has_target).sum())),
            *model.encoding.surprises(data.table.take(scored)),
        ]
        return Tested(len(scored), error, rate, [f"{source.name}: {note}" for note in notes])

    def _open(self, names: Iterable[str]) -> Source:
        kinds = {name: self._kinds[name] for name in names}
        return open_source([self._pattern], self._options, kinds=kinds)
