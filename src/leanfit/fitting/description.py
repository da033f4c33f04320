"""What a model's summary, plots and file say of its rows, and no prediction depends on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from leanfit.arrays import Floats
from leanfit.data.table import Table
from leanfit.fitting.checks.dependence import NO_DEPENDENCE, Dependence, dependence
from leanfit.fitting.curve_advice import curve_advice
from leanfit.fitting.data import Examples
from leanfit.fitting.distributions import with_distributions
from leanfit.fitting.performance import with_performance
from leanfit.fitting.preparing import used_columns
from leanfit.model.model import Model
from leanfit.threads import cores, parallel_map, thread_count


@dataclass(frozen=True, eq=False)
class Undescribed:
    """A model that predicts, with the rows that it needs before it is shown or saved."""

    model: Model
    examples: Examples
    table: Table  # as it was passed, as are the weights
    sample_weight: Floats

    def described(self) -> Model:
        return self.without_rows()[1]()

    def without_rows(self) -> tuple[Model, Callable[[], Model]]:
        """Take the steps that read the table. Return their model, and a call for the rest."""
        model, table = self.model, self.table
        steps: list[Callable[[], Any]] = [
            partial(curve_advice, model, table),
            partial(dependence_in, self.examples, model),
            partial(with_distributions, model, table, self.sample_weight),
        ]
        with cores(1):
            work = 0 if thread_count() == 1 else table.n_rows * table.n_columns
            advice, (leaks, copies), model = parallel_map(call, steps, work)
        model = replace(model, leaks=leaks, copies=copies, advice=(*model.advice, *advice))
        return model, partial(with_performance, model, self.sample_weight.copy())


def dependence_in(examples: Examples | None, model: Model) -> Dependence:
    """Return the leaks and the copies among the columns that make the model's terms."""
    schema, task = model.encoding.schema, model.task
    if examples is None or task.target_names:
        return NO_DEPENDENCE
    columns, has_classes = used_columns(schema), task.classes is not None
    is_category = np.isin(columns, [one.position for one in schema.categories])
    y = examples.y if has_classes else task.targets(examples.y)
    if examples.follow_up is not None:
        y = examples.follow_up.stop
    return dependence(examples.table, columns, is_category, y, has_classes)
