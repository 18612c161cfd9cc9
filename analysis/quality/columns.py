"""Which features a predictor may use, and how each is encoded. Nothing here looks at the measurements."""

import re
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from analysis.columns import has_fractions
from analysis.findings import LeftOut
from analysis.gauges import read_with
from analysis.parts.serials import is_counter, is_serial
from analysis.quality.inputs import Category, Input, Number
from analysis.summary_versions import is_bookkeeping

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|serial([\W_]?(no|nr|number))?))$|[a-z]I[Dd]$")
# How a plan of trials numbers its runs and their repeats. A bare `run` may be a tool's age.
PLAN_NAME = re.compile(
    r"(?i)number|no\.?|nr\.?|#|replica(te|tion)?|repetition|trial|(run|trial|test|exp(t|eriment)?|std)\W*_?(number|no|nr|order)\.?"
)
READ_WITH = "measured together with the target"
MIN_VALUES = 5
MIN_LEVEL_PARTS = 3
MAX_LEVELS = 24
MAX_RARE_LEVELS = 200
MANY_VALUES = 12  # more than a setting has levels
MOSTLY = 0.8
MIN_RESETS = 2


def usable_inputs(
    features: pd.DataFrame, measure: str, keep: Collection[str] = ()
) -> tuple[tuple[Input, ...], tuple[LeftOut, ...]]:
    """`features` has its rows in the order of making, and its columns as float64 or as categories."""
    inputs: list[Input] = []
    left_out = defaultdict(list)
    readings, repeated = read_with(list(features), measure), _repeats_previous_row(features)
    for name, column in features.items():
        if is_bookkeeping(name):
            continue
        if reason := _flaw(column) or (name not in keep and _suspicion(name, column, readings, repeated)):
            left_out[reason].append(name)
        else:
            inputs.append(_number(name, column) if column.dtype == np.float64 else _category(name, column))
    return tuple(inputs), tuple(LeftOut(tuple(names), reason) for reason, names in left_out.items())


def _flaw(column: pd.Series) -> str | None:
    if column.count() < MIN_VALUES:
        return "too few values"
    if column.nunique() == 1:
        return "never changes"
    if column.dtype != np.float64 and column.value_counts().max() < MIN_LEVEL_PARTS:
        return "an id"
    return None


def _suspicion(name: str, column: pd.Series, readings: set[str], repeated: np.ndarray) -> str | None:
    present = column.dropna()
    if ID_NAME.search(name) or is_serial(name, column):
        return "an id"
    if PLAN_NAME.fullmatch(name):
        return "a counter"
    if name in readings:
        return READ_WITH
    if column.dtype == np.float64:
        counts = _numbers_readings(present.to_numpy(), repeated[column.notna().to_numpy()])
        return "a counter" if counts or is_counter(column, MANY_VALUES) else None
    counts = present.value_counts()
    common = counts[counts >= MIN_LEVEL_PARTS].head(MAX_LEVELS)
    return "an id" if common.sum() <= len(present) / 2 else None


def _numbers_readings(values: np.ndarray, repeated: np.ndarray) -> bool:
    """Counts the readings of one part, or starts again too seldom to learn from."""
    if has_fractions(values):
        return False
    steps = np.diff(values)
    moves = steps[steps != 0]
    by_one = max(np.mean(moves == 1), np.mean(moves == -1))
    distinct = len(np.unique(values))
    if distinct < MANY_VALUES:
        # 1, 2, 3, 1, 2, 3 may be a cavity or a setting. It numbers readings if the sensors' values stay the same.
        return bool(np.mean(steps == 1) >= 0.5 and repeated[1:][steps == 1].mean() >= MOSTLY)
    # One that starts again and again is a tool's age, and may be the best predictor of all.
    return bool(
        by_one >= MOSTLY and (min(np.sum(moves < 0), np.sum(moves > 0)) < MIN_RESETS or distinct == len(values))
    )


def _repeats_previous_row(features: pd.DataFrame) -> np.ndarray:
    numbers = features.select_dtypes(float)
    varied = numbers.loc[:, numbers.nunique() >= MANY_VALUES]
    return ((varied.diff().abs() <= 0.05 * varied.std()).mean(axis=1) >= 0.5).to_numpy()


def _number(name: str, column: pd.Series) -> Number:
    lowest, highest = float(column.min()), float(column.max())
    largest = max(abs(lowest), abs(highest))  # squares of a controller's 1e308 would overflow
    spread = float((column / largest).std()) * largest
    return Number(feature=name, median=float(column.median()), spread=spread, lowest=lowest, highest=highest)


def _category(name: str, column: pd.Series) -> Category:
    counts = column.dropna().astype("str").value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = min(int((counts >= MIN_LEVEL_PARTS).sum()), MAX_LEVELS)
    rare = counts.index[common : common + MAX_RARE_LEVELS]
    return Category(feature=name, levels=tuple(counts.index[:common]), rare=tuple(rare))
