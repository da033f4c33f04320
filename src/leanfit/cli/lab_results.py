"""What `leanfit lab` prints: the list of experiments, and one run's text and table."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from leanfit.lab.catalogue import EXPERIMENTS
from leanfit.lab.result import Result
from leanfit.lab.settings import as_flag

_MOST_ROWS_PRINTED = 40


def list_experiments(console: Console) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, experiment in EXPERIMENTS.items():
        flags = " ".join(as_flag(*setting) for setting in experiment.defaults.items())
        abridged = re.sub(r"(=[^, ]+,[^, ]+)(,[^, ]+){4,}(,[^, ]+)", r"\1,…\3", flags)
        table.add_row(name, Text.assemble(experiment.title, "\n", (abridged, "dim"), "\n"))
    console.print(table)
    console.print(
        "Run one with: leanfit lab NAME --out DIR\nRun all with: leanfit lab all --out DIR"
    )


def print_result(console: Console, result: Result, with_table: bool) -> None:
    console.print(f"{result.name}: {result.title}", style="bold")
    console.print(result.text, end="\n\n")
    rows = list(zip(*result.table.values(), strict=True))
    if not with_table or len(rows) > _MOST_ROWS_PRINTED:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in result.table:
        table.add_column(name, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row))
    # At its natural width, since a table squeezed into a narrow terminal loses digits.
    table.width = console.measure(table, options=console.options.update_width(1000)).maximum
    console.print(table, crop=False)
