"""Time each of the lab's experiments at its defaults, and count the seeds on which it holds.

    python benchmarks/lab.py [--seeds 20] [EXPERIMENT ...]

The claims are those of tests/lab_claims.py. Exits 1 if one fails on more than a twentieth of
the seeds, or if a run with its figure passes its time limit.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

from leanfit import lab
from leanfit.lab.catalogue import EXPERIMENTS
from leanfit.show import style

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
sys.path.append(str(ROOT / "tests"))

import lab_claims  # noqa: E402


def holds(name, table):
    try:
        lab_claims.check(name, table)
        if name == "best-lambda" and SHARED.is_dir():
            lab_claims.best_lambda_is_the_books(table, SHARED)
    except AssertionError:
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiments", nargs="*", default=list(EXPERIMENTS))
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    if not SHARED.is_dir():
        print("Skipped: the book's best-lambda curves, which are not in ../shared")
    print(f"{'experiment':<16} {'holds':>7} {'median s':>9} {'figure s':>9} {'limit s':>8}")
    passed = True
    for name in arguments.experiments:
        seconds, failed = [], []
        for seed in range(arguments.seeds):
            start = time.perf_counter()
            result = lab.run(name, seed=seed)
            seconds.append(time.perf_counter() - start)
            if not holds(name, result.table):
                failed.append(seed)
        start = time.perf_counter()
        style.to_png(result.figure())
        drawing, running = time.perf_counter() - start, statistics.median(seconds)
        limit = 30 if name == "noise" else 10
        passed &= len(failed) <= arguments.seeds // 20 and running + drawing < limit
        count = f"{arguments.seeds - len(failed)}/{arguments.seeds}"
        remark = f"  fails on {failed}" if failed else ""
        print(f"{name:<16} {count:>7} {running:9.2f} {drawing:9.2f} {limit:8}{remark}", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
