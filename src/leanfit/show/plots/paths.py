"""A model along its path: the weights, and the errors."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from leanfit.arrays import Floats
from leanfit.model.model import Candidate, Model
from leanfit.show import style
from leanfit.show.plots.labels import PlainNumbers, legend_on_top, name_axes, name_ticks, short

MOST_LINES = 60
_FEW_POINTS = 16


def draw_weights(ax: Axes, model: Model) -> Axes:
    path, classes = model.path, model.task.classes
    effects = (path.weights * model.spreads).reshape(len(path), -1)
    # The model's own terms come first, and then those that only a weaker penalty lets in.
    order = np.lexsort((-np.abs(effects).max(axis=0), -np.abs(effects[model.point])))
    order = order[effects.any(axis=0)[order]]
    lines, names = [], []
    for rank, k in enumerate(order[:MOST_LINES].tolist()):
        output, column = divmod(k, len(path.columns))
        name = short(model.encoding.term_names[path.columns[column]])
        if classes is not None and len(classes) > 2:
            name = f"{short(name, 30)} ({short(str(classes[output]), 12)})"
        (line,) = ax.plot(path.alphas, effects[:, k], marker=_marker(len(path)), label=name)
        if rank < len(style.PALETTE):
            line.set(color=style.PALETTE[rank], linewidth=1.8, markersize=4, zorder=3)
            lines.append(line)
            names.append(name)
        else:
            line.set(color=style.GREY, linewidth=0.7, markersize=2, alpha=0.45)
    if not lines:
        ax.text(0.5, 0.6, "Every weight is 0.", ha="center", transform=ax.transAxes)
        ax.plot(path.alphas, np.zeros(len(path)), color=style.GREY)
    ax.axhline(0, color=style.GREY, linewidth=0.6, zorder=1)
    ax.yaxis.set_major_formatter(PlainNumbers())
    name_axes(ax, _strength_axis(ax, model), "weight × its term's spread")
    mark = _mark(ax, path.alphas[model.point])
    legend_on_top(ax, lines, names)
    _below_legend(mark)
    return ax


def draw_errors(ax: Axes, model: Model) -> Axes:
    """Along the path; or, where each candidate is a single fit, across the candidates."""
    validated, e_in = model.validated, model.measures.e_in
    assert validated is not None
    if len(model.path) == 1 and len(validated.candidates) > 1:
        return _draw_candidates(ax, model, validated.candidates)
    alphas, winner = model.path.alphas, validated.winner
    held_out = draw_error_curve(ax, alphas, winner.errors, winner.standard_errors, "validation")
    training = draw_error_curve(ax, alphas, e_in, None, "training")
    name_axes(ax, _strength_axis(ax, model), model.task.error_name)
    scale_errors(ax, np.append(winner.errors, e_in), model.constant_error)
    mark = _mark(ax, alphas[model.point])
    legend_on_top(ax, [held_out, training, mark], ["validation", "training", "this model"])
    _below_legend(mark)
    return ax


def draw_error_curve(
    ax: Axes, x: Floats, errors: Floats, standard_errors: Floats | None, label: str
) -> Line2D:
    """A training error is dashed, so that print in grey tells it from a held-out one."""
    is_training = label == "training"
    color, dashes = (style.IN_SAMPLE, "--") if is_training else (style.OUT_OF_SAMPLE, "-")
    (line,) = ax.plot(x, errors, dashes, color=color, marker=_marker(len(x)), ms=4, label=label)
    if standard_errors is not None:
        low, high = np.maximum(errors - standard_errors, 0), errors + standard_errors
        if len(x) > 1:
            ax.fill_between(x, low, high, color=color, alpha=0.15, linewidth=0)
        else:
            ax.vlines(x, low, high, color=color, linewidth=1.2)
    return line


def scale_errors(ax: Axes, errors: Floats, reference: float) -> None:
    """Errors far above the `reference` would flatten the rest, and so get a logarithmic axis."""
    positive = errors[np.isfinite(errors) & (errors > 0)]
    if len(positive) and positive.max() > 5 * reference > 0:
        ax.set_yscale("log")
        low, high = max(positive.min(), 1e-4 * reference), min(positive.max(), 1e6 * reference)
        ax.set_ylim(min(low, reference) / 1.5, high * 1.5)
        _plain_powers(ax, "y")
    else:
        ax.yaxis.set_major_formatter(PlainNumbers())


def _draw_candidates(ax: Axes, model: Model, candidates: tuple[Candidate, ...]) -> Axes:
    errors = np.array([one.error for one in candidates])
    doubts = np.array([one.standard_errors[one.errors.argmin()] for one in candidates])
    x = np.arange(len(candidates))
    dots = ax.errorbar(x, errors, doubts, fmt="o", color=style.OUT_OF_SAMPLE, elinewidth=1.2)
    by_degree = len({one.penalty for one in candidates}) == 1
    if by_degree:
        name_ticks(ax.xaxis, [str(one.degree) for one in candidates])
    else:
        names = [f"{one.penalty}, degree {one.degree}" for one in candidates]
        name_ticks(ax.xaxis, names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.5, len(candidates) - 0.5)
    name_axes(ax, "degree" if by_degree else "candidate", model.task.error_name)
    scale_errors(ax, errors, model.constant_error)
    mark = _mark(ax, [one.is_chosen for one in candidates].index(True))
    legend_on_top(ax, [dots, mark], ["validation", "this model"])
    _below_legend(mark)
    return ax


def _strength_axis(ax: Axes, model: Model) -> str:
    """Lay out the amounts of regularization, and return their name."""
    alphas = model.path.alphas
    positive = alphas[alphas > 0]
    if model.is_subset:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        return "terms allowed"
    if len(alphas) == 1:
        ax.set_xticks(alphas, [f"{alphas[0]:.4g}"])
        return "alpha"
    if len(positive) == len(alphas):
        ax.set_xscale("log")
    else:  # a linear stretch makes room for alpha = 0
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
    ax.autoscale(axis="x")
    _plain_powers(ax, "x")
    return "alpha (stronger penalty →)"


def _plain_powers(ax: Axes, which: str) -> None:
    """Ticks such as 0.01 and 1e-06 on a logarithmic axis, unless it spans too little for that."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    if low > 0 and high < 30 * low:
        axis.set_major_locator(MaxNLocator(4))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def _mark(ax: Axes, x: float) -> Line2D:
    return ax.axvline(x, color=style.GREY, linewidth=1.2, linestyle=":", zorder=1.5)


def _below_legend(mark: Line2D) -> None:
    ax = mark.axes
    assert ax is not None
    peak = ax.transAxes.inverted().transform(ax.transData.transform(ax.dataLim.max))[1]
    mark.set_ydata([0, float(np.clip(np.nan_to_num(peak), 0.5, 0.9))])


def _marker(n_points: int) -> str:
    return "o" if n_points <= _FEW_POINTS else ""
