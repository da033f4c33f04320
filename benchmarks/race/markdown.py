"""Results as Markdown. A missing number is a dash."""

import math
from collections.abc import Sequence


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if not rows:
        return
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n### {title}\n")
    for first, *others in (header, rule, *rows):
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)


def figures(value: float, count: int = 3, unit: str = "") -> str:
    """So many significant figures, with no exponent."""
    if not math.isfinite(value):
        return "–"
    decimals = count - 1 - int(f"{value:.{count - 1}e}".partition("e")[2])
    return f"{value:,.{max(decimals, 0)}f}{unit}"


def times(ratio: float) -> str:
    return figures(ratio, 2 if ratio >= 2 else 3, "×")


def tiny(value: float) -> str:
    if not math.isfinite(value):
        return "–"
    return f"{value:.0e}".replace("e-0", "e-") if value else "0"


def megabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:,.0f}" if math.isfinite(n_bytes) else "–"
