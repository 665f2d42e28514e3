"""Whole-process timings of the `linreg` command, and its peak memory on large files.

    python tests/benchmarks/commands.py [--housing housing_raw.csv] [--quick]

Peak memory needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from linreg.display import Table

HOUSING = Path(__file__).resolve().parents[3] / "shared" / "data" / "housing_raw.csv"
LINREG = [sys.executable, "-m", "linreg"]
PEER = """
import sys
import pandas as pd
import statsmodels.api as sm

frame = pd.read_csv(sys.argv[1]).dropna()
y = frame.pop(sys.argv[2])
result = sm.OLS(y, sm.add_constant(pd.get_dummies(frame, drop_first=True, dtype=float))).fit()
print(result.summary())
print(*result.params, *result.bse)
"""
POLARS_PEER = """
import sys
import numpy as np
import polars as pl

read_table = pl.read_parquet if sys.argv[1].endswith(".parquet") else pl.read_csv
frame = read_table(sys.argv[1]).drop_nulls()
X = frame.drop("y").to_dummies("region").drop("region_east").with_columns(one=1.0).to_numpy()
print(*np.linalg.solve(X.T @ X, X.T @ frame["y"].to_numpy()))
"""
PREDICTING_PEER = """
import json, sys
import pandas as pd

model = json.load(open(sys.argv[1]))
frame = pd.read_csv(sys.argv[2])
X = pd.get_dummies(frame, prefix_sep="=", dtype=float)[model["summary"]["names"]]
frame["prediction"] = X @ model["coefficients"] + model["intercept"]
frame.to_csv(sys.argv[3], index=False)
"""
# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_table(path, rows, seed=0):
    """Eight columns of numbers to four decimals, one of text, and y: as CSV or as Parquet."""
    rng = np.random.default_rng(seed)

    def make_batch(count):
        X = (rng.normal(size=(count, 8)) * 100).round(4)
        region = rng.integers(4, size=count)
        return pl.DataFrame(X, schema=[f"x{i}" for i in range(8)]).with_columns(
            region=pl.Series(["east", "north", "south", "west"]).gather(region),
            y=(X @ np.arange(1, 9) + 50 * region + rng.normal(size=count) * 300).round(4),
        )

    sizes = [min(250_000, rows - start) for start in range(0, rows, 250_000)]
    if path.suffix == ".parquet":
        with pq.ParquetWriter(path, make_batch(1).to_arrow().schema) as writer:
            for size in sizes:
                writer.write_table(make_batch(size).to_arrow())
    else:
        with path.open("wb") as file:
            for i, size in enumerate(sizes):
                make_batch(size).write_csv(file, include_header=i == 0)
    return path


def run_command(command):
    """The seconds that a command takes, and what it prints."""
    start = time.perf_counter()
    process = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return time.perf_counter() - start, process.stdout


def compare_commands(linreg_command, peer_command, repeats):
    """Run two commands alternately, and return their best times and the peer's over linreg's."""
    best = np.min(
        [[run_command(linreg_command)[0], run_command(peer_command)[0]] for _ in range(repeats)],
        axis=0,
    )
    return [round(best[0], 3), round(best[1], 3), round(best[1] / best[0], 2)]


def benchmark_against_peers(housing=HOUSING, rows=1_000_000, repeats=5):
    """`linreg fit` and `predict` against the matching scripts, and `--help` against NumPy."""
    table = []
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.json")
        files = [(f"{rows:,} rows", write_table(Path(directory, "rows.csv"), rows), "y")]
        if Path(housing).exists():
            files.insert(0, ("housing file", housing, "median_house_value"))
        for label, path, target in files:
            linreg_command = [*LINREG, "fit", path, "--target", target]
            peer_command = [sys.executable, "-c", PEER, path, target]
            actual = json.loads(run_command([*linreg_command, "--json", "--save", model])[1])[
                "inference"
            ]
            expected = np.array(run_command(peer_command)[1].splitlines()[-1].split(), dtype=float)
            np.testing.assert_allclose(
                actual["coefficients"] + actual["standard_errors"], expected, 1e-6
            )
            table.append(
                [
                    f"fit, {label}",
                    "pandas and statsmodels",
                    *compare_commands(linreg_command, peer_command, repeats),
                ]
            )
            outputs = [Path(directory, "ours.csv"), Path(directory, "theirs.csv")]
            linreg_command = [*LINREG, "predict", model, path, "-o", outputs[0]]
            peer_command = [sys.executable, "-c", PREDICTING_PEER, model, path, outputs[1]]
            table.append(
                [
                    f"predict, {label}",
                    "pandas",
                    *compare_commands(linreg_command, peer_command, repeats),
                ]
            )
            actual, expected = (pl.read_csv(x)["prediction"].to_numpy() for x in outputs)
            np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-6)
    times = compare_commands(
        [*LINREG, "--help"], [sys.executable, "-c", "import numpy"], 3 * repeats
    )
    table.append(["--help", "import numpy", *times])
    header = ["command", "peer", "linreg (s)", "peer (s)", "times as fast"]
    return Table(header, table, f"Whole process, best of {repeats} or more runs")


def benchmark_against_polars(row_count=2_000_000, repeats=5):
    """`linreg fit` against a Polars script that reads the file and solves the normal equation."""
    table = []
    with tempfile.TemporaryDirectory() as directory:
        for file_format in ("csv", "parquet"):
            path = write_table(Path(directory, f"rows.{file_format}"), row_count)
            linreg_command = [*LINREG, "fit", path, "--target", "y"]
            peer_command = [sys.executable, "-c", POLARS_PEER, path]
            actual = json.loads(run_command([*linreg_command, "--json"])[1])
            expected = np.array(run_command(peer_command)[1].split(), dtype=float)
            np.testing.assert_allclose(
                [*actual["coefficients"].values(), actual["intercept"]], expected, 1e-6
            )
            table.append([file_format, *compare_commands(linreg_command, peer_command, repeats)])
    header = ["format", "linreg (s)", "Polars script (s)", "times as fast"]
    return Table(header, table, f"Fit of {row_count:,} rows, whole process, best of {repeats} runs")


def benchmark_scaling(sizes=(1_000_000, 10_000_000)):
    """The time and peak memory of `fit` and `predict` as a file grows."""
    table = []
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.json")
        for kind in ("csv", "parquet"):
            for rows in sizes:
                path = write_table(Path(directory, f"rows.{kind}"), rows)
                for arguments in (
                    ["fit", path, "--target", "y", "--save", model],
                    ["predict", model, path],
                ):
                    seconds, peak = run_command(
                        [sys.executable, "-c", MEASURE, *LINREG, *arguments]
                    )
                    megabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) // 10**6
                    table.append([arguments[0], kind, rows, round(seconds, 2), megabytes])
                os.remove(path)
    header = ["command", "format", "rows", "seconds", "peak memory (MB)"]
    return Table(header, sorted(table), "Ten columns, one run each")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--housing", default=HOUSING, help="the raw housing file; skipped if absent"
    )
    parser.add_argument("--quick", action="store_true", help="leave out the 10,000,000-row files")
    arguments = parser.parse_args()
    print(benchmark_against_peers(arguments.housing), end="\n\n")
    print(benchmark_against_polars(), end="\n\n")
    print(benchmark_scaling((1_000_000,)) if arguments.quick else benchmark_scaling())
