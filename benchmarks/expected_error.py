"""How `e_out` and its interval compare with the true error, on simulated tables.

    python benchmarks/expected_error.py [--tables 300] [--seed 0] [--only small-numbers]

Each table draws its own size, correlation, sparsity, signal strength and kind of noise, and is
fitted at the default settings. The true error is that of the fitted model on 20,000 new rows.
"""

import argparse

import numpy as np
from scipy.special import expit

from leanfit import Classifier, Regressor

NEW_ROWS = 20_000


def large(rng):
    n_rows = round(200 * 5 ** rng.random())
    return n_rows, rng.integers(2, min(40, n_rows // 10), endpoint=True)


def small(rng):
    n_rows = rng.integers(20, 100, endpoint=True)
    return n_rows, rng.integers(2, n_rows // 2, endpoint=True)


def wide(rng):
    n_rows = rng.integers(20, 100, endpoint=True)
    return n_rows, rng.integers(n_rows // 2, 3 * n_rows, endpoint=True)


def simulate(rng, n_rows, n_columns, has_classes):
    """Return the rows to fit, followed by the new ones."""
    X = rng.standard_normal((n_rows + NEW_ROWS, n_columns))
    X += rng.choice([0, 0.7]) * rng.standard_normal((len(X), 1))
    weights = rng.standard_normal(n_columns)
    weights[rng.choice([3, n_columns]) :] = 0
    signal = X @ weights
    signal *= rng.choice([0.3, 1, 3]) / signal.std()
    if has_classes:
        y = rng.random(len(X)) < expit(signal)
        y[:4] = False, False, True, True
        return X, y
    is_heavy = rng.random() < 0.25
    return X, signal + (rng.standard_t(5, len(X)) if is_heavy else rng.standard_normal(len(X)))


def trial(rng, shape, has_classes):
    """Return the fitted model, and its true error."""
    n_rows, n_columns = shape(rng)
    X, y = simulate(rng, n_rows, n_columns, has_classes)
    model = (Classifier if has_classes else Regressor)(n_jobs=1).fit(X[:n_rows], y[:n_rows])
    predictor = X[n_rows:] @ model.coef_.ravel() + model.intercept_
    y = y[n_rows:]
    errors = np.logaddexp(0, predictor) - y * predictor if has_classes else (y - predictor) ** 2
    return model, errors.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", help="one row of the table, such as wide-classes")
    options = parser.parse_args()
    print("| tables | target | mean e_out / true | covered | median high / low |")
    print("| --- | --- | --- | --- | --- |")
    for shape in (large, small, wide):
        for has_classes in (False, True):
            target = "classes" if has_classes else "numbers"
            if options.only not in (None, f"{shape.__name__}-{target}"):
                continue
            rng, rows = np.random.default_rng([options.seed, has_classes]), []
            for _ in range(options.tables):
                model, truth = trial(rng, shape, has_classes)
                summary = model.summary()
                low, high = summary.e_out_interval
                rows.append((summary.e_out / truth, low <= truth <= high, high / low))
            ratios, covered, widths = np.transpose(rows)
            print(
                f"| {shape.__name__} | {target} | "
                f"{ratios.mean():.3f} ± {ratios.std() / len(ratios) ** 0.5:.3f} | "
                f"{covered.mean():.1%} | {np.median(widths):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
