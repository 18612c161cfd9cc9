"""The CPU time of `scrapwatch causes` on a long table and on wide ones, each as a ratio measured in one run.

    python -m benchmarks.speed [--only long|wide] [FILE.parquet]

The plain recipe would take over an hour, so one of its fits is timed for each code and multiplied by their number.
Both sides count the least of three runs, since a shared machine only ever adds time, above all for memory that is
touched for the first time. Commands run with compiled bytecode, as after installing. A file, in place of the long
table, needs the columns `part_id`, `time` and `result`. Exits 1 where a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from analysis.columns import some
from analysis.options import Options
from analysis.parts.dataset import Dataset, codes, dataset
from analysis.ranking.encoding import encode
from scrapwatch.commands.file_options import add_file_options, file_mapping
from stream.mapping.files import read
from tests.analysis.ranking import plain_drop_column

PARTS = 726_004
COLUMNS = ["--outcome", "result", "--time", "time", "--id", "part_id"]
LEAST_SPEEDUP = 400
MOST_GIGABYTES = 3
WIDE_PARTS, WIDE_STATIONS, PER_STATION = 1000, 40, 100
MOST_IMPORTS = 8
RUNS = 3
IMPORTING = ["-c", "import pandas, sklearn"]


def write_table(path: Path) -> None:
    """Five stations of 20 measurements. A follows two of them and a carrier, B one threshold, and C nothing."""
    rng = np.random.default_rng(0)
    values = {f"st{at}.m{j:02d}": rng.normal(size=PARTS) for at in range(1, 6) for j in range(20)}
    values["st2.m01"] = values["st2.m00"] + rng.normal(0, 0.2, PARTS)
    carrier = rng.integers(1, 41, PARTS)
    risks = (
        ("C", 5, 0.003),
        ("B", 4, np.where(values["st4.m05"] > 1.3, 0.016, 0.003)),
        ("A", 3, 0.004 * np.exp(0.9 * values["st1.m03"] - 0.6 * values["st2.m00"] + 1.8 * (carrier == 17))),
    )
    result, reached = np.full(PARTS, "OK"), np.full(PARTS, 5)
    for code, station, risk in risks:
        failed = rng.random(PARTS) < risk
        result[failed], reached[failed] = code, station
    table = {name: np.where(reached < int(name[2]), np.nan, column.round(3)) for name, column in values.items()}
    times = pd.date_range("2026-03-02", periods=PARTS, freq="s", tz="UTC")
    keys = {"part_id": [f"P{number}" for number in range(PARTS)], "time": times, "result": result}
    pd.DataFrame(keys | {"st1.carrier": carrier} | table).to_parquet(path)


def write_wide(folder: Path, failures: int) -> list[str]:
    """Three files that share a serial. Most stations see few parts, and the second file's 2,000 columns hold names."""
    rng = np.random.default_rng(failures)
    visited = rng.random((WIDE_PARTS, WIDE_STATIONS)) < rng.choice(
        [0.02, 0.05, 0.2, 0.9], WIDE_STATIONS, p=[0.4, 0.3, 0.2, 0.1]
    )
    values = rng.normal(10, 1, (WIDE_PARTS, WIDE_STATIONS * PER_STATION)).round(3)
    values[~np.repeat(visited, PER_STATION, axis=1)] = np.nan
    names = [f"L{at // 1000}_S{at // PER_STATION}_F{at}" for at in range(values.shape[1])]
    table = pd.DataFrame(values, pd.Index(4 + 3 * np.arange(WIDE_PARTS), name="Id"), names)
    response = pd.Series(rng.permutation(WIDE_PARTS) < failures, table.index, int, "Response")
    labels = table.iloc[:, 1000:3000].map(lambda value: f"T{value:.0f}", na_action="ignore")
    files = {"numbers": table.iloc[:, :1000].join(response), "names": labels, "more": table.iloc[:, 3000:]}
    for name, own in files.items():
        own.to_csv(folder / f"{name}.csv")
    return [str(folder / f"{name}.csv") for name in files]


def cost(words: list[str], folder: Path) -> tuple[float, float]:
    """CPU seconds and peak gigabytes of a Python process, which keeps its bytecode in the folder."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, *words], stdout=quiet, stderr=quiet, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"this failed: python {' '.join(words)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def causes(*words: str) -> list[str]:
    return ["-m", "scrapwatch", "causes", *words, "--json"]


def datasets(path: Path) -> list[Dataset]:
    parser = argparse.ArgumentParser()
    add_file_options(parser)
    args = parser.parse_args([str(path), *COLUMNS])
    (parts,) = read(args.files, file_mapping(args)).parts.values()
    return [dataset(parts, code, Options()) for code in codes(parts)]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def plain_seconds(data: Dataset) -> float:
    """One fit on a balanced sample's training folds, times the number of fits."""
    folds, failures = plain_drop_column.FOLDS, int(data.failed.sum())
    size = failures * (folds - 1) // folds
    rows = np.concatenate([some(np.flatnonzero(own), size) for own in (data.failed, ~data.failed)])
    values, _ = encode(data.features, rows, data.failed[rows])
    forest = RandomForestClassifier(plain_drop_column.TREES, random_state=0)
    fit = min(seconds(forest.fit, values, data.failed[rows]) for _ in range(RUNS))
    return fit * folds * (data.features.shape[1] + 1)


def wide_tables(folder: Path) -> bool:
    met = True
    for failures in (60, 4):
        words = causes(*write_wide(folder, failures), "--join", "Id", "--id", "Id", "--outcome", "Response")
        before, (cpu, _), after = cost(IMPORTING, folder)[0], cost(words, folder), cost(IMPORTING, folder)[0]
        times = 2 * cpu / (before + after)
        print(
            f"Wide, {failures} failures: {cpu:.1f} CPU s, {times:.1f} times the imports (target under {MOST_IMPORTS})"
        )
        met &= times < MOST_IMPORTS
    return met


def long_table(folder: Path, path: Path | None) -> bool:
    # A child's peak memory starts at its parent's, so the table comes into this process only after the command.
    if path is None:
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_table, (path := folder / "parts.parquet",))
    times, peaks = zip(*(cost(causes(str(path), *COLUMNS), folder) for _ in range(RUNS)), strict=True)
    cpu, gigabytes, each = min(times), max(peaks), ", ".join(f"{own:.1f}" for own in times)
    print(f"Long: {each} CPU s, {gigabytes:.2f} GB (target under {MOST_GIGABYTES})", flush=True)
    plain = sum(map(plain_seconds, datasets(path)))
    print(f"Plain recipe: {plain:,.0f} CPU s, extrapolated: {plain / cpu:.0f} times as much (target {LEAST_SPEEDUP})")
    return bool(LEAST_SPEEDUP * cpu < plain and gigabytes < MOST_GIGABYTES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, help=f"default: a simulated line of {PARTS:,} parts")
    parser.add_argument("--only", choices=["long", "wide"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cost(["-c", "import sklearn.tree, scrapwatch.commands.causes, stream.mapping.files"], folder)  # compiles them
        met = [args.only == "long" or wide_tables(folder), args.only == "wide" or long_table(folder, args.file)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
