"""The Python front door, and the only package that imports scikit-learn."""

from leanfit.estimators.classifier import Classifier
from leanfit.estimators.regressor import Regressor

__all__ = ["Classifier", "Regressor"]
