"""Time a streamed fit of 20 million rows by 50 columns of Parquet, and measure its memory.

    python benchmarks/streaming.py FOLDER [--files 10] [--only fit,duckdb,small,cluster,dask-ml]

The files take 8 GB. They are written to FOLDER unless they are there, and are left there. Each
measurement is a process of its own, timed from start to end, but for the peers, which leave out
their imports. dask-ml runs where LEANFIT_PEER_PYTHON names a Python that has it. Exits 1 if the
fit takes 1 GB, over three times DuckDB's time to read the rows twice, or a fifth more memory than
on a tenth of the rows.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROWS_A_FILE, ROWS_A_GROUP, COLUMNS = 2_000_000, 250_000, 50
FITS_IN_THE_JOB = 3 * 100 * 11  # penalties, alphas, and ten folds with the final fit
STEPS = ("fit", "duckdb", "small", "cluster", "dask-ml")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def write(path):
    """Columns that share a factor, of which ten carry the signal. The noise has variance 1."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng = np.random.default_rng(list(Path(path).name.encode()))
    names = [*(f"x{j}" for j in range(COLUMNS)), "y"]
    with pq.ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for _ in range(ROWS_A_FILE // ROWS_A_GROUP):
            X = rng.standard_normal((COLUMNS, ROWS_A_GROUP)) + rng.standard_normal(ROWS_A_GROUP)
            y = np.linspace(0.1, 1, 10) @ X[:10] + rng.standard_normal(ROWS_A_GROUP)
            writer.write_table(pa.table([*X, y], names))


def read_twice(*paths):
    import duckdb
    import pyarrow  # noqa: F401  (so that its import is not timed)

    start = time.perf_counter()
    for _ in range(2):
        for _ in duckdb.connect().read_parquet(list(paths)).to_arrow_reader(1 << 17):
            pass
    print(time.perf_counter() - start)


def fit_on_cluster(*paths):
    """The command itself, on two workers that have each been through a fit before."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        flags = ["--scheduler", cluster.scheduler_address]
        fit(paths[:1], *flags)
        print(fit(paths, *flags).seconds)


def fit_by_dask_ml(path):
    """One lasso at one alpha, with no validation, on rows that are already in memory."""
    import dask.dataframe as dd
    from dask_ml.linear_model import LinearRegression

    start = time.perf_counter()
    rows = dd.read_parquet(path, split_row_groups=True).to_dask_array().persist()
    rows.compute_chunk_sizes()
    model = LinearRegression(penalty="l1", solver="proximal_grad", C=1 / (0.001 * ROWS_A_FILE))
    model.fit(rows[:, :-1], rows[:, -1])
    print(time.perf_counter() - start)


def run(*command):
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(time.perf_counter() - start, usage.ru_maxrss * unit, output)


def apart(function, *paths, python=sys.executable):
    return run(python, __file__, "--call", function.__name__, *paths)


def fit(paths, *flags):
    leanfit = Path(sys.executable).with_name("leanfit")
    return run(leanfit, "fit", *paths, "--target", "y", "--memory-limit", "500MB", "--json", *flags)


def described(result):
    summary = json.loads(result.output)
    passes = re.search(r"(\d+) passes", " ".join(summary["notes"]))[1]
    return (
        f"leanfit, {summary['rows']:,} rows: {result.seconds:.1f} s, "
        f"{result.peak_bytes / 1e6:.0f} MB, {passes} passes, e_out {summary['e_out']:.4f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=10)
    parser.add_argument("--only", type=lambda text: text.split(","), default=STEPS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = [arguments.folder / f"{number:02}.parquet" for number in range(arguments.files)]
    for path in paths:
        if not path.exists():
            apart(write, path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
    steps, is_met = arguments.only, True
    if "small" in steps:
        fit(paths[:1])  # compiles the solvers, if that has not been done
        print(described(small := fit(paths[:1])))
    if "duckdb" in steps:
        reading = float(apart(read_twice, *paths).output)
        print(f"DuckDB, reading all the rows twice: {reading:.1f} s")
    if "fit" in steps:
        print(described(whole := fit(paths)))
        is_met = whole.peak_bytes < 1e9
        if "duckdb" in steps:
            print(f"  {whole.seconds / reading:.2f} times DuckDB's time")
            is_met &= whole.seconds <= 3 * reading
        if "small" in steps:
            print(f"  {whole.peak_bytes / small.peak_bytes:.2f} times the small fit's memory")
            is_met &= whole.peak_bytes <= 1.2 * small.peak_bytes
    if "cluster" in steps:
        print(f"leanfit on two Dask workers: {float(apart(fit_on_cluster, *paths).output):.1f} s")
    if "dask-ml" in steps and (peer := os.environ.get("LEANFIT_PEER_PYTHON")):
        result = apart(fit_by_dask_ml, paths[0], python=peer)
        print(
            f"dask-ml, {ROWS_A_FILE:,} rows, one of the job's {FITS_IN_THE_JOB:,} fits: "
            f"{float(result.output):.1f} s, {result.peak_bytes / 1e6:.0f} MB"
        )
    return not is_met


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        globals()[sys.argv[2]](*sys.argv[3:])
    else:
        sys.exit(main())
