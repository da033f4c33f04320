"""Running the command line within the tests' own process."""

import contextlib
import csv
import io
import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from leanfit import progress
from leanfit.cli.app import run

PENGUINS = Path(__file__).resolve().parents[1] / "examples" / "penguins.csv"


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=_refuse)

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def prose(self):
        """The output without its line breaks and padding."""
        assert self.status == 0, self.err
        return " ".join(self.out.split())


def leanfit(line, *more):
    """`line` is split as a shell would split it, and each of `more` is one word."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run([*shlex.split(line), *map(str, more)])
    return Ran(status, out.getvalue(), err.getvalue().replace(f"{progress.COMPILING}.\n", ""))


def _refuse(constant):
    raise ValueError(f"{constant} is not strict JSON")
