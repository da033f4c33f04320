"""The VC bound on a classifier's error rate, and the rows that it asks for."""

from leanfit.validation.vc import rows_needed, vc

__all__ = ["rows_needed", "vc"]
