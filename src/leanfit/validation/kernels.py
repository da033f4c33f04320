"""Predicting a long table's rows, each by the fits that held it out."""

from leanfit.arrays import Floats, Ints
from leanfit.compiler import kernel


@kernel
def predict_by_block(X: Floats, row_blocks: Ints, coef: Floats, out: Floats) -> None:
    """Add each row's product with its own row block's coefficients, which are outputs × terms."""
    for i in range(len(X)):
        for k in range(len(out)):
            own, total = coef[row_blocks[i], k], 0.0
            for j in range(X.shape[1]):
                total += X[i, j] * own[j]
            out[k, i] += total
