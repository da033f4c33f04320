"""Predictions against targets, row by row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from leanfit.arrays import Floats, Ints
from leanfit.errors import InputError
from leanfit.model.data import Data
from leanfit.model.model import Model, Outcomes
from leanfit.model.task import Task
from leanfit.show import style
from leanfit.show.plots.labels import PlainNumbers, legend_on_top, name_axes, name_ticks
from leanfit.show.text import figure, short, width

MOST_DOTS = 20_000
_MOST_VECTOR_DOTS = 600  # more are drawn as one image, which keeps an SVG small
FEW_CLASSES = 10
_MOST_COUNTED_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that have both a target and a prediction."""

    task: Task
    y: Floats  # as the loss sees it
    weights: Floats
    predictor: Floats  # outputs × rows
    positions: Ints  # among the rows as passed

    @classmethod
    def predicted(cls, model: Model, data: Data) -> Rows:
        y = model.task.fitted_values(data.target)
        if not len(kept := np.flatnonzero(~np.isnan(y))):
            raise InputError("No row has a target, so there is nothing to plot. Check y.")
        predictor = model.predictor(data.table)
        return cls(model.task, y, data.weights, predictor, np.arange(len(y))).take(kept)

    @classmethod
    def recorded(cls, task: Task, outcomes: Outcomes) -> Rows:
        rows = cls(task, outcomes.y, outcomes.weights, outcomes.predictor, outcomes.positions)
        return rows.take(np.flatnonzero(np.isfinite(outcomes.predictor).all(axis=0)))

    @property
    def target_name(self) -> str:
        return short(self.task.target or "y", 28)

    @property
    def class_names(self) -> list[str]:
        return [] if self.task.classes is None else list(map(str, self.task.classes.tolist()))

    @property
    def output_name(self) -> str:
        """What a classifier predicts. Two classes share one output, which speaks of the second."""
        name = "score" if self.task.is_squared else "probability"
        if len(self.class_names) > 2:
            return name
        return f"{name} of {short(f'{self.target_name}={self.class_names[1]}', 22)}"

    def take(self, kept: Ints) -> Rows:
        rows = self.y[kept], self.weights[kept], self.predictor[:, kept], self.positions[kept]
        return Rows(self.task, *rows)

    def confusion(self) -> Floats:
        """The weight of the rows of each actual class (down) and predicted class (across)."""
        n = self.task.loss.n_classes
        cells = self.y.astype(np.intp) * n + self.task.loss.labels(self.predictor)
        return np.bincount(cells, self.weights, n * n).astype(np.float64).reshape(n, n)


def draw_predictions(ax: Axes, rows: Rows) -> Axes:
    """Actual against predicted numbers, in the target's own units."""
    predicted = rows.task.predictions(rows.predictor)
    actual = np.exp(rows.y) if rows.task.is_log else rows.y
    draw_dots(ax, predicted, actual)
    ends = [actual.min(), actual.max()]
    ax.plot(ends, ends, color=style.GREY, linewidth=1, linestyle="--", zorder=3)
    plain_ticks(ax)
    name_axes(ax, f"predicted {rows.target_name}", f"actual {rows.target_name}")
    return ax


def draw_residuals(ax: Axes, rows: Rows) -> Axes:
    """With three or more classes, a row has a residual for each."""
    task = rows.task
    predicted = task.loss.mean(rows.predictor).ravel()
    residuals = task.loss.targets(rows.y).ravel() - predicted
    draw_dots(ax, predicted, residuals)
    ax.axhline(0, color=style.GREY, linewidth=1, linestyle="--")
    plain_ticks(ax)
    if task.classes is None:
        name = f"log({rows.target_name})" if task.is_log else rows.target_name
    else:
        name = rows.output_name
    name_axes(ax, f"predicted {name}", "residual (actual − predicted)")
    if (n_bins := min(12, len(rows.y) // 15)) > 1 and np.ptp(predicted) > 0:
        edges = np.arange(1, n_bins) / n_bins
        if task.is_squared:  # probabilities crowd at 0 and 1, so theirs are evenly spaced instead
            edges = np.quantile(predicted[_sample(len(predicted))], edges)
        weights = np.tile(rows.weights, len(rows.predictor))
        centres, means, counts = binned(predicted, residuals, weights, edges)
        full = counts >= 10
        trend = ax.plot(
            centres[full], means[full], "o-", color=style.VERMILION, markersize=3, zorder=3
        )
        legend_on_top(ax, trend, ["mean of nearby rows"])
    return ax


def draw_calibration(ax: Axes, rows: Rows) -> Axes:
    """How often what was given a probability came true; of three or more classes, all pooled."""
    loss = rows.task.loss
    given, hits = loss.mean(rows.predictor).ravel(), loss.targets(rows.y).ravel()
    weights = np.tile(rows.weights, len(rows.predictor))
    n_bins = 10 if len(rows.y) >= 500 else 5
    centres, shares, counts = binned(given, hits, weights, np.arange(1, n_bins) / n_bins)
    # Wilson's interval, which keeps its width where every row of a bin agrees.
    z2 = 1.96**2
    middle = (shares * counts + z2 / 2) / (counts + z2)
    half = np.sqrt(z2 * (counts * shares * (1 - shares) + z2 / 4)) / (counts + z2)
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=1, linestyle="--")
    ax.vlines(centres, middle - half, middle + half, color=style.BLUE, linewidth=1.2, alpha=0.5)
    ax.plot(centres, shares, "o", color=style.BLUE, markersize=6)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    name_axes(ax, f"predicted {rows.output_name}", "how often it came true")
    return ax


def draw_confusion(ax: Axes, rows: Rows) -> Axes:
    counts, names = rows.confusion(), [short(name, 20) for name in rows.class_names]
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    blues = LinearSegmentedColormap.from_list("blues", ["white", style.BLUE])
    ax.imshow(shares, cmap=blues, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    size = "medium" if len(names) <= FEW_CLASSES else "small"
    is_crowded = len(names) * max(map(width, names)) > 40
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    name_ticks(ax.xaxis, names, fontsize=size, **slant)
    name_ticks(ax.yaxis, names, fontsize=size)
    if len(names) <= _MOST_COUNTED_CLASSES:
        for down, across in np.argwhere(counts).tolist():
            color = "white" if shares[down, across] > 0.65 else style.INK
            count = figure(counts[down, across], 3)
            ax.text(
                across,
                down,
                count,
                ha="center",
                va="center",
                color=color,
                fontsize="small" if len(names) > 5 else size,
            )
    name_axes(ax, f"predicted {rows.target_name}", f"actual {rows.target_name}")
    return ax


def draw_dots(ax: Axes, x: Floats, y: Floats, **properties: Any) -> PathCollection:
    """Smaller and fainter as they grow in number; of very many, a fixed random sample."""
    shown = _sample(len(x))
    crowding = np.log10(max(len(shown), 1))
    look: dict[str, Any] = {
        "color": style.BLUE,
        "s": np.interp(crowding, [1.5, 4], [28, 4]),
        "alpha": np.interp(crowding, [1.5, 4.3], [0.85, 0.15]),
        "linewidths": 0,
        "rasterized": len(shown) > _MOST_VECTOR_DOTS,
    }
    return ax.scatter(x[shown], y[shown], **(look | properties))


def plain_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(PlainNumbers())
    ax.yaxis.set_major_formatter(PlainNumbers())


def binned(x: Floats, y: Floats, weights: Floats, edges: Floats) -> tuple[Floats, Floats, Floats]:
    """For each stretch of x that has rows: the means of x and of y, and the effective count."""
    bins = np.searchsorted(edges, x)
    weights = weights / weights.max()
    total, sum_x, sum_y, squares = (np.bincount(bins, weights * by) for by in (1, x, y, weights))
    used = squares > 0
    return sum_x[used] / total[used], sum_y[used] / total[used], total[used] ** 2 / squares[used]


def _sample(count: int) -> Ints:
    if count <= MOST_DOTS:
        return np.arange(count)
    return np.random.default_rng(0).choice(count, MOST_DOTS, replace=False)
