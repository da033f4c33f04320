"""Time the penguins command, from the shell's prompt to its return, beside one import.

    python benchmarks/startup.py [--runs 5] [--first-run]

The commands take turns, and each one's median is shown. Exits 1 if a fit takes more than 1.5 times
as long as `import sklearn.linear_model`, or if a first run, which compiles, takes more than 30 s.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PENGUINS = Path(__file__).resolve().parents[1] / "examples" / "penguins.csv"
IMPORT = "import sklearn.linear_model"
MOST_RATIO, MOST_FIRST_RUN = 1.5, 30.0


def seconds(words, **environment):
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *map(str, words)],
        env=os.environ | environment,
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--first-run", action="store_true", help="time it with nothing compiled")
    arguments = parser.parse_args()
    fit = ["-m", "leanfit", "fit", PENGUINS, "--target"]
    fits = {"fit body_mass_g": [*fit, "body_mass_g"], "fit species": [*fit, "species"]}

    with tempfile.TemporaryDirectory() as folder:
        if arguments.first_run:
            taken = {
                name: seconds(words, NUMBA_CACHE_DIR=os.path.join(folder, name))
                for name, words in fits.items()
            }
            for name, first in taken.items():
                print(f"{name:28} {first:6.1f} s")
            return max(taken.values()) > MOST_FIRST_RUN

        model = Path(folder) / "model.json"
        for words in fits.values():
            seconds([*words, "--out", model])
        commands = {
            IMPORT: ["-c", IMPORT],
            **fits,
            "predict": ["-m", "leanfit", "predict", model, PENGUINS],
            "--version": ["-m", "leanfit", "--version"],
        }
        turns = [[*map(seconds, commands.values())] for _ in range(arguments.runs)]
    taken = dict(zip(commands, map(statistics.median, zip(*turns, strict=True)), strict=True))
    for name, median in taken.items():
        print(f"{name:28} {median:6.2f} s {median / taken[IMPORT]:6.2f}x")
    return max(taken[name] for name in fits) > MOST_RATIO * taken[IMPORT]


if __name__ == "__main__":
    sys.exit(main())
