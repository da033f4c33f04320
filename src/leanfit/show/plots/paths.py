"""A model along its path: the weights, and the errors."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from leanfit.model.model import Candidate, Model
from leanfit.show import style
from leanfit.show.plots import curves
from leanfit.show.plots.labels import PlainNumbers, name_axes, name_ticks, short

MOST_LINES = 60


def draw_weights(ax: Axes, model: Model) -> Axes:
    path, classes = model.path, model.task.classes
    effects = (path.weights * model.spreads).reshape(len(path), -1)
    # The model's own terms come first, and then those that only a weaker penalty lets in.
    order = np.lexsort((-np.abs(effects).max(axis=0), -np.abs(effects[model.point])))
    order = order[effects.any(axis=0)[order]]
    lines, marker = [], curves.marker_for(len(path))
    for rank, k in enumerate(order[:MOST_LINES].tolist()):
        output, column = divmod(k, len(path.columns))
        name = short(model.encoding.term_names[path.columns[column]])
        if classes is not None and len(classes) > 2:
            name = f"{short(name, 30)} ({short(str(classes[output]), 12)})"
        (line,) = ax.plot(path.alphas, effects[:, k], marker=marker, label=name)
        if rank < len(style.PALETTE):
            line.set(color=style.PALETTE[rank], linewidth=1.8, markersize=4, zorder=3)
            lines.append(line)
        else:
            line.set(color=style.GREY, linewidth=0.7, markersize=2, alpha=0.45)
    if not lines:
        ax.text(0.5, 0.6, "Every weight is 0.", ha="center", transform=ax.transAxes)
        ax.plot(path.alphas, np.zeros(len(path)), color=style.GREY)
    ax.axhline(0, color=style.GREY, linewidth=0.6, zorder=1)
    ax.yaxis.set_major_formatter(PlainNumbers())
    name_axes(ax, _strength_axis(ax, model), "weight × its term's spread")
    return curves.finish(ax, lines, curves.mark_model(ax, path.alphas[model.point]))


def draw_errors(ax: Axes, model: Model) -> Axes:
    """Along the path; or, where each candidate is a single fit, across the candidates."""
    validated, e_in = model.validated, model.measures.e_in
    assert validated is not None
    if len(model.path) == 1 and len(validated.candidates) > 1:
        return _draw_candidates(ax, model, validated.candidates)
    alphas, winner = model.path.alphas, validated.winner
    errors = winner.errors, winner.standard_errors, e_in
    lines = curves.draw_errors_along(ax, alphas, *errors, model.constant_error)
    name_axes(ax, _strength_axis(ax, model), model.task.error_name)
    mark = curves.mark_model(ax, alphas[model.point])
    return curves.finish(ax, [*lines, mark], mark)


def _draw_candidates(ax: Axes, model: Model, candidates: tuple[Candidate, ...]) -> Axes:
    errors = np.array([one.error for one in candidates])
    doubts = np.array([one.standard_errors[one.errors.argmin()] for one in candidates])
    x = np.arange(len(candidates))
    dots = ax.errorbar(x, errors, doubts, fmt="o", color=style.OUT_OF_SAMPLE, elinewidth=1.2)
    dots.set_label("validation")
    by_degree = len({one.penalty for one in candidates}) == 1
    if by_degree:
        name_ticks(ax.xaxis, [str(one.degree) for one in candidates])
    else:
        names = [f"{one.penalty}, degree {one.degree}" for one in candidates]
        name_ticks(ax.xaxis, names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.5, len(candidates) - 0.5)
    name_axes(ax, "degree" if by_degree else "candidate", model.task.error_name)
    curves.scale_errors(ax, errors, model.constant_error)
    mark = curves.mark_model(ax, [one.is_chosen for one in candidates].index(True))
    return curves.finish(ax, [dots, mark], mark)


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
    curves.plain_powers(ax.xaxis)
    return "alpha (stronger penalty →)"
