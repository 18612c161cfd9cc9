"""The cost of `scrapwatch causes` on a large table, and the quality of its ranking, against the plain recipe.

    python -m benchmarks.ranking [FILE.parquet]

A file needs the columns `part_id`, `time` and `result`. Exits 1 where a target is missed.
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
from lightgbm import LGBMClassifier
from shap import TreeExplainer
from sklearn.ensemble import RandomForestClassifier

from analysis.columns import some
from analysis.compare.folds import Fold
from analysis.compare.ranking_quality import Judge, quality, sizes_for
from analysis.options import Options
from analysis.parts.dataset import Dataset, codes, dataset
from analysis.ranking import drop_column
from analysis.ranking.encoding import encode
from analysis.ranking.leads import rank_leads
from analysis.ranking.sample import RankingSample, sample_of, sample_rows
from analysis.twins import twin_groups
from scrapwatch.commands.file_options import add_file_options, file_mapping
from stream.mapping.files import read
from tests.analysis.ranking import plain_drop_column

PARTS = 726_004
SMALL_PARTS = 30_000  # where the plain recipe finishes
WINDOWS = ((10_000, 20), (200_000, 20), (10_000, 1000), (10_000, 4000))  # parts and features
COLUMNS = ["--outcome", "result", "--time", "time", "--id", "part_id"]
MOST_SHARE = 1 / 100
MOST_GIGABYTES = 3
Q_NOISE = 0.01  # between two forests on the same features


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


def command_cost(path: Path) -> tuple[float, float]:
    """CPU seconds and peak gigabytes."""
    words = [sys.executable, "-m", "scrapwatch", "causes", str(path), *COLUMNS, "--json"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("scrapwatch causes failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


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
    fit = seconds(RandomForestClassifier(plain_drop_column.TREES, random_state=0).fit, values, data.failed[rows])
    return fit * folds * (data.features.shape[1] + 1)


def lightgbm_shap(sample: RankingSample) -> np.ndarray:
    model = LGBMClassifier(class_weight="balanced", n_jobs=1, verbose=-1).fit(sample.values, sample.failed)
    explanation = TreeExplainer(model)(sample.values[sample.balanced(500)])
    return sample.by_group(np.abs(explanation.values).mean(axis=0), np.sum)


def ranking_seconds(data: Dataset, ranker: Callable[[RankingSample], np.ndarray]) -> float:
    rows = sample_rows(data.failed)
    return seconds(lambda: ranker(sample_of(data.features, data.failed, rows, twin_groups(data.features))))


def qualities(data: Dataset) -> dict[str, list[float]]:
    """Each method ranks on a few of the parts, and is scored on others, so many that Q(j) is steady."""
    small = some(np.arange(len(data.failed)), SMALL_PARTS)
    others = np.delete(np.arange(len(data.failed)), small)
    seen, scored = (rows[sample_rows(data.failed[rows])] for rows in (small, others))
    train = sample_of(data.features, data.failed, seen, twin_groups(data.features))
    judge = Judge(Fold(train, train.encoding.apply(data.features, scored), data.failed[scored]))
    rankers = {"fast": drop_column.importances, "plain": plain_drop_column.importances, "LightGBM, SHAP": lightgbm_shap}
    return {
        name: [q for _, q in quality([judge.accuracies(ranker)], len(train.names))] for name, ranker in rankers.items()
    }


def measure(path: Path) -> bool:
    # A child's peak memory starts at its parent's, so this comes before the table is loaded here.
    cpu, gigabytes = command_cost(path)
    print(f"scrapwatch causes: {cpu:.1f} CPU s, {gigabytes:.2f} GB (target under {MOST_GIGABYTES})", flush=True)
    sets = datasets(path)
    plain = sum(map(plain_seconds, sets))
    print(f"plain recipe: {plain:,.0f} CPU s, extrapolated; causes takes 1/{plain / cpu:.0f} (target under 1/100)")
    for name, ranker in (("drop-column", drop_column.importances), ("LightGBM with SHAP", lightgbm_shap)):
        print(f"ranking alone, {name}: {sum(ranking_seconds(data, ranker) for data in sets):.1f} CPU s", flush=True)

    data = max(sets, key=lambda data: data.failed.sum())
    found = qualities(data)
    print(f"\nCode {data.code}, ranked on {SMALL_PARTS:,} parts")
    sizes = [f"Q({size})" for size in sizes_for(data.features.shape[1])]
    print(pd.DataFrame(found, sizes).T.assign(mean=lambda table: table.mean(axis=1)).round(3).to_string())
    as_good = np.mean(found["fast"]) >= np.mean(found["plain"]) - Q_NOISE
    return bool(cpu < MOST_SHARE * plain and gigabytes < MOST_GIGABYTES and as_good)


def window_costs() -> None:
    """One code's ranking as a window grows. The wide tables have nine values in ten missing."""
    print()
    rng = np.random.default_rng(0)
    for parts, features in WINDOWS:
        values = rng.normal(size=(parts, features))
        failed = rng.random(parts) < np.where(values[:, 0] > 1, 0.04, 0.01)
        if features > 100:
            values[rng.random(values.shape) < 0.9] = np.nan
        table = pd.DataFrame(values).add_prefix("m")
        data = Dataset("A", None, np.arange(parts), pd.Series(), table, failed, {}, (), (), timed=False)
        print(f"{parts:,} parts, {features:,} features: {seconds(rank_leads, data, 'drop-column'):.2f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, help=f"default: a simulated line of {PARTS:,} parts")
    path = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            path = Path(folder, "parts.parquet")
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write_table, (path,))
        met = measure(path)
    window_costs()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
