"""Each column's fitted shape: how the prediction moves with it, while the others stay put."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from leanfit.arrays import Floats
from leanfit.model.model import Model
from leanfit.show import style
from leanfit.show.plots.fits import predictor_at, show_dates
from leanfit.show.plots.labels import PlainNumbers
from leanfit.tables.schema import Schema

_POINTS = 100


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    number: int  # the column's position among the schema's numbers
    x: Floats
    changes: Floats  # outputs × x: the linear predictor, less that at the column's median
    quantiles: Floats  # where the training rows lie; known in the rank basis alone


def shaped_numbers(model: Model) -> list[int]:
    """The numeric columns that the model uses, those whose terms have the most effect first."""
    schema, terms = model.encoding.schema, model.encoding.terms
    varying = np.flatnonzero(schema.high > schema.low).tolist()
    numbers = {schema.name(schema.numbers[k]): k for k in varying}
    effects = np.abs(model.path.weights[model.point]).max(axis=0) * model.spreads
    totals: Counter[int] = Counter()
    for j in np.flatnonzero(effects).tolist():
        columns = terms[int(model.path.columns[j])].columns
        totals.update({numbers[name]: effects[j] for name in columns if name in numbers})
    return [number for number, _ in totals.most_common()]


def shape_of(model: Model, number: int) -> Shape:
    schema = model.encoding.schema
    quantiles = np.array(schema.knots[number].values if schema.knots else [])
    x = np.union1d(np.linspace(schema.low[number], schema.high[number], _POINTS), quantiles)
    predictor = predictor_at(model, {number: np.append(x, schema.fill[number])})
    changes = predictor[:, :-1] - predictor[:, -1:]
    return Shape(schema.name(schema.numbers[number]), number, x, changes, quantiles)


def draw_shape(ax: Axes, shape: Shape, schema: Schema, outputs: list[int]) -> Axes:
    ax.axhline(0, color=style.FAINT, linewidth=1)
    for output, color in zip(outputs, style.PALETTE, strict=False):
        ax.plot(shape.x, shape.changes[output], color=color)
    on_axis = {"transform": ax.get_xaxis_transform(), "color": style.GREY, "linewidth": 0.6}
    ax.vlines(shape.quantiles, 0, 0.04, **on_axis)
    ax.margins(y=0.1)
    for axis, most in ((ax.xaxis, 3), (ax.yaxis, 4)):
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(PlainNumbers())
    show_dates(ax.xaxis, schema, shape.number)
    return ax
