"""The model file: versioned JSON that holds no code and no training rows."""

from leanfit.model.file.reading import read_model
from leanfit.model.file.writing import save_model

__all__ = ["read_model", "save_model"]
