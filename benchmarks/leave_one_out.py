"""Ridge leave-one-out over 100 alphas, beside scikit-learn's RidgeCV.

    python benchmarks/leave_one_out.py [WORKLOAD ...]

Both get the same rows and penalties, and all cores. A time is the best of the runs that fit in a
few seconds, and at least one. The run fails if the least errors differ by more than 1e-8, or if
leanfit is less than ten times as fast on `tall` or `correlated`.
"""

import argparse
import sys
import time

import numpy as np
from sklearn.linear_model import RidgeCV
from workloads import make

from leanfit import Regressor

LAMBDAS = np.geomspace(1e6, 1e-2, 100)
WORKLOADS = ("tall", "correlated", "wide", "small")
TARGETS = {"tall": 10, "correlated": 10}
PATIENCE = 3  # seconds


def seconds_to_fit(model, X, y):
    model.fit(X[:300, :15], y[:300])  # imports and compiling are not timed
    times = []
    while sum(times) < PATIENCE and len(times) < 20:
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def race(name):
    """Print one row, and return whether it meets its targets."""
    work = make(name)
    ours = Regressor(penalty="ridge", textbook_lambda=LAMBDAS, standardize=False, cv="loo")
    peer = RidgeCV(LAMBDAS)
    own_time, peer_time = (seconds_to_fit(model, work.X, work.y) for model in (ours, peer))
    apart = abs(ours.validation_.errors.min() / -peer.best_score_ - 1)
    ratio = peer_time / own_time
    print(f"{name:<12}{own_time:>9.3f}{peer_time:>9.3f}{ratio:>8.1f}{apart:>14.0e}", flush=True)
    return apart <= 1e-8 and ratio >= TARGETS.get(name, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", default=WORKLOADS, help=", ".join(WORKLOADS))
    names = parser.parse_args().workloads
    print(f"{'workload':<12}{'leanfit':>9}{'RidgeCV':>9}{'ratio':>8}{'errors apart':>14}")
    met = [race(name) for name in names]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
