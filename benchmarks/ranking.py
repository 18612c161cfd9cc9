"""The cost and quality of the ranking on a large table, against the plain recipe and LightGBM.

    python -m benchmarks.ranking [FILE.parquet]

A file needs the columns `part_id`, `time` and `result`. Exits 1 where a target is missed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from shap import TreeExplainer

from analysis.columns import some
from analysis.compare.folds import Fold
from analysis.compare.ranking_quality import Judge, quality, sizes_for
from analysis.features import Features
from analysis.parts.dataset import Dataset
from analysis.ranking import drop_column
from analysis.ranking.leads import rank_leads
from analysis.ranking.sample import RankingSample, sample_of, sample_rows
from analysis.twins import twin_groups
from benchmarks.speed import PARTS, datasets, seconds, write_table
from tests.analysis.ranking import plain_drop_column

SMALL_PARTS = 30_000  # where the plain recipe finishes
WINDOWS = ((10_000, 20), (200_000, 20), (10_000, 1000), (10_000, 4000))  # parts and features
Q_NOISE = 0.01  # between two forests on the same features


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
    sets = datasets(path)
    for name, ranker in (("drop-column", drop_column.importances), ("LightGBM with SHAP", lightgbm_shap)):
        print(f"ranking alone, {name}: {sum(ranking_seconds(data, ranker) for data in sets):.1f} CPU s", flush=True)

    data = max(sets, key=lambda data: data.failed.sum())
    found = qualities(data)
    print(f"\nCode {data.code}, ranked on {SMALL_PARTS:,} parts")
    sizes = [f"Q({size})" for size in sizes_for(data.features.shape[1])]
    print(pd.DataFrame(found, sizes).T.assign(mean=lambda table: table.mean(axis=1)).round(3).to_string())
    return bool(np.mean(found["fast"]) >= np.mean(found["plain"]) - Q_NOISE)


def window_costs() -> None:
    """One code's ranking as a window grows. The wide tables have nine values in ten missing."""
    print()
    rng = np.random.default_rng(0)
    for parts, features in WINDOWS:
        values = rng.normal(size=(parts, features))
        failed = rng.random(parts) < np.where(values[:, 0] > 1, 0.04, 0.01)
        if features > 100:
            values[rng.random(values.shape) < 0.9] = np.nan
        table = Features.of(pd.DataFrame(values).add_prefix("m"))
        data = Dataset("A", None, np.arange(parts), pd.Series(), table, failed, {}, (), (), timed=False)
        print(f"{parts:,} parts, {features:,} features: {seconds(rank_leads, data, 'drop-column'):.2f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, help=f"default: a simulated line of {PARTS:,} parts")
    path = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            path = Path(folder, "parts.parquet")
            write_table(path)
        met = measure(path)
    window_costs()
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
