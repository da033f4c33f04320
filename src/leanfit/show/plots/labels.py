"""Text in a plot: a user's names as typed, and legends that keep clear of the data."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter

_LETTER = 0.6  # the usual width of one, as a share of the font size


def short(name: str, most: int = 40) -> str:
    """On one line, and without its middle if it is wider than `most` letters."""
    name = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in name)
    if _width(name) <= most:
        return name
    kept = max(1, len(name) * (most - 1) // _width(name) // 2)
    return f"{name[:kept]}…{name[-kept:]}"


def as_typed(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which no $ starts mathematics, and other scripts find a font."""
    fallbacks = filter(None, map(_font_with, sorted(set("".join(texts)))))
    families = [*mpl.rcParams["font.family"], *dict.fromkeys(fallbacks)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **as_typed([x]))
    ax.set_ylabel(y, **as_typed([y]))


def name_ticks(axis: Axis, names: Sequence[str], **properties: Any) -> None:
    axis.set_ticks(range(len(names)), names, **as_typed(names), **properties)


class PlainNumbers(Formatter):
    """Ticks such as 0.01 and 250,000: whole in themselves, with no factor or offset elsewhere."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        x = 0.0 if abs(x) < 1e-12 * max(map(abs, self.locs), default=0) else x
        return self.fix_minus(f"{x:,.10g}" if abs(x) >= 1e4 else f"{x:.10g}")


def legend_on_top(ax: Axes, handles: Sequence[Any], names: Sequence[str]) -> float:
    """Within the Axes, where no layout can clip it, and in room that is made above the data.

    Returns the share of the height that is left to the data.
    """
    if not names:
        return 1.0
    size = font_manager.FontProperties(size="small").get_size_in_points()
    width, height = ax.bbox.size * 72 / ax.figure.dpi / size
    widths = [_LETTER * _width(name) + 3.2 for name in names]
    n_rows = next(
        (n for n in range(1, len(names)) if _legend_width(widths, n) <= width), len(names)
    )
    legend = ax.legend(
        handles,
        names,
        loc="upper left",
        ncols=math.ceil(len(names) / n_rows),
        fontsize=size,
        frameon=False,
        borderaxespad=0.2,
        columnspacing=1.2,
        handlelength=1.5,
        handletextpad=0.5,
        labelspacing=0.3,
    )
    legend.set_in_layout(False)
    for text in legend.get_texts():
        text.update(as_typed(names))
    share = min(0.5, (1.35 * n_rows + 0.6) / height)
    top = (ax.transScale + ax.transLimits).inverted().transform((0.5, 1 / (1 - share)))[1]
    ax.set_ylim(top=top)
    return 1 - share


def _legend_width(widths: Sequence[float], n_rows: int) -> float:
    return math.ceil(len(widths) / n_rows) * max(widths) if n_rows > 1 else sum(widths)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


@cache
def _font_with(character: str) -> str | None:
    """An installed family that has a character which Matplotlib's own font lacks."""
    if character.isascii() or _has(font_manager.findfont("DejaVu Sans"), character):
        return None
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name))
    # The Last Resort font has a placeholder for every character.
    upright = (f for f in fonts if f.style == "normal" and not f.name.startswith("Last"))
    return next((f.name for f in upright if f.weight == 400 and _has(f.fname, character)), None)


def _has(font_file: str, character: str) -> bool:
    try:
        return font_manager.get_font(font_file).get_char_index(ord(character)) != 0
    except (OSError, RuntimeError):  # removed since Matplotlib listed it, or unreadable
        return False
