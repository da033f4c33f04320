"""Count the seeds on which `diagnose` is right about simulated tables, and time it on real ones.

    python benchmarks/diagnosis.py [--seeds 20] [--first-seed 0] [CLAIM ...]

The claims are those of tests/diagnosis_cases.py, "mirror" and "time"; the start of a name will do.
Exits 1 if one holds on fewer than nine seeds in ten, or if a diagnosis takes over 30 seconds.
"""

import argparse
import statistics
import sys
import time
import warnings
from pathlib import Path

import pandas as pd

from leanfit import diagnose
from leanfit.errors import DataWarning

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
TIMED = {"ames.csv.gz": "SalePrice", "spam.csv.gz": "spam"}
MOST_SECONDS = 30
sys.path.append(str(ROOT / "tests"))

from diagnosis_cases import CLAIMS, mirror_ratio  # noqa: E402


def count(name, seeds):
    failed = [seed for seed in seeds if not CLAIMS[name](seed)]
    remark = f"  fails on {failed}" if failed else ""
    print(f"{name:<34} {len(seeds) - len(failed)}/{len(seeds)}{remark}", flush=True)
    return len(failed) <= len(seeds) / 10


def mirror(seeds):
    medians = []
    for penalty in ("auto", "none"):
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            medians.append(statistics.median(mirror_ratio(seed, penalty=penalty) for seed in seeds))
        print(f"mirror, penalty {penalty}: the median true E_out is {medians[-1]:.2f} of the plain")
    return max(medians) < 1


def timings():
    if not DATA.is_dir():
        print("Skipped: the timings, whose tables are not in ../shared")
        return True
    seconds = []
    for file, target in TIMED.items():
        table = pd.read_csv(DATA / file, keep_default_na=False, na_values=[""])
        X, y = table.drop(columns=target), table[target]
        diagnose(X[::20], y[::20])  # loads the solvers
        start = time.perf_counter()
        verdict = diagnose(X, y).verdict
        seconds.append(time.perf_counter() - start)
        print(f"{file}: {verdict} in {seconds[-1]:.1f} s, against a limit of {MOST_SECONDS}")
    return max(seconds) <= MOST_SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("claims", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    wanted = tuple(arguments.claims)
    passed = [count(name, seeds) for name in CLAIMS if name.startswith(wanted)]
    if "mirror".startswith(wanted):
        passed.append(mirror(seeds))
    if "time".startswith(wanted):
        passed.append(timings())
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
