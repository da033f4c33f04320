"""The experiments of *Learning From Data*, rerun."""

from leanfit.lab.catalogue import run

__all__ = ["run"]
