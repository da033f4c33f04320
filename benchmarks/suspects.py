"""Flip a tenth of spam's labels, and see how well `find_suspects` and cleanlab rank those rows.

    python benchmarks/suspects.py [--seeds 5] [--first-seed 0]

cleanlab judges by five-fold probabilities of scikit-learn's logistic regression on scaled columns.
Exits 1 if leanfit's mean average precision is under 0.85.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from race import peers, real_tables
from race.markdown import figures, print_table
from sklearn.metrics import average_precision_score

from leanfit import find_suspects

FLIPPED_SHARE, TARGET = 0.1, 0.85
MEASURES = ["average precision", "flags that are right", "flips that are flagged", "seconds"]

# It reads a table of doubles with y last, and prints each row's doubt, the flags and the seconds.
CLEANLAB = """
import json, sys, time, numpy as np
from cleanlab import filter, rank
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
table = np.load(sys.argv[1])
X, y, start = table[:, :-1], table[:, -1].astype(int), time.perf_counter()
model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
folds = StratifiedKFold(5, shuffle=True, random_state=0)
chances = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
doubts = 1 - rank.get_label_quality_scores(y, chances)
flagged = np.flatnonzero(filter.find_label_issues(y, chances, n_jobs=1))
print(json.dumps([doubts.tolist(), flagged.tolist(), time.perf_counter() - start]))
"""


def by_leanfit(X, y):
    start = time.perf_counter()
    found = find_suspects(X, y)
    return found.scores, found.rows, time.perf_counter() - start


def by_cleanlab(python, X, y):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.npy")
        np.save(path, np.column_stack([X, y]))
        return json.loads(subprocess.check_output([python, "-c", CLEANLAB, path]))


def measure(search, X, y, seed):
    """In the order of MEASURES."""
    is_flipped = np.random.default_rng(seed).permutation(len(y)) < FLIPPED_SHARE * len(y)
    scores, flagged, seconds = search(X, y ^ is_flipped)
    hits = is_flipped[flagged].sum()
    ranking = average_precision_score(is_flipped, scores)
    return ranking, hits / max(len(flagged), 1), hits / is_flipped.sum(), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    if not real_tables.FOLDER.is_dir():
        print("Skipped spam, which is not in ../shared/data.")
        return 0
    table = pd.read_csv(real_tables.FOLDER / "spam.csv.gz")
    X, y = table.drop(columns=["spam", "test"]), table["spam"].to_numpy(bool)

    searches = {"leanfit": by_leanfit}
    if python := peers.program("LEANFIT_PEER_PYTHON"):
        searches["cleanlab"] = partial(by_cleanlab, python)
    else:
        print(peers.absence("cleanlab", "LEANFIT_PEER_PYTHON"))
    find_suspects(X[::20], y[::20])  # loads the solvers
    means = {
        name: np.mean([measure(search, X, y, seed) for seed in seeds], axis=0)
        for name, search in searches.items()
    }
    print_table(
        f"Spam with {FLIPPED_SHARE:.0%} of its labels flipped: means over the seeds {list(seeds)}",
        ["", *MEASURES],
        [[name, *map(figures, values)] for name, values in means.items()],
    )
    if means["leanfit"][0] < TARGET:
        print(f"\nMissed the target, an average precision of {TARGET}.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
