"""The measured parts as numbers, ready for training."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.columns import some
from analysis.errors import AnalysisError
from analysis.findings import LeftOut
from analysis.quality.columns import usable_inputs
from analysis.quality.folds import Folds, make_folds
from analysis.quality.inputs import Input, encoded_columns, owners
from analysis.quality.order import is_log, shuffled
from analysis.quality.training_report import Error
from analysis.quality.trials import Trials

MIN_PARTS = 12
MAX_PARTS = 3000
NEAR_ZERO = 0.05  # of the median; a smaller value would make a percentage of its own the whole MAPE
SKEWNESS_NAME = re.compile(r"[RS]sk\b", re.IGNORECASE)  # may change sign, even if it has not yet
WILD = 20  # times the width of the middle 90%
LARGEST_MEASUREMENT = 1e30
DRIFT_CORRELATION = 0.4  # between the mean misses of neighbouring blocks


@dataclass(frozen=True)
class TrainingSample:
    inputs: tuple[Input, ...]
    left_out: tuple[LeftOut, ...]
    x: np.ndarray
    owner: np.ndarray  # for each column of `x`, its place in `inputs`
    rows: np.ndarray  # their places in the table
    measured: np.ndarray
    available: int
    logarithmic: bool  # errors are relative, so models learn the logarithm
    folds: Folds
    scored: np.ndarray  # the rows whose misses make up an error

    @classmethod
    def of_trials(cls, trials: Trials, inputs: tuple[Input, ...], logarithmic: bool) -> "TrainingSample":
        """The parts and folds of an earlier training, with these of its settings alone."""
        labels = map(np.array, (trials.fold, trials.piece, trials.repeat, trials.block, trials.unit))
        fold, piece, repeat, block, unit = labels
        return cls(
            inputs=inputs,
            left_out=(),
            x=encoded_columns(inputs, trials.settings),
            owner=owners(inputs),
            rows=np.arange(len(trials.measured)),
            measured=np.array(trials.measured),
            available=len(trials.measured),
            logarithmic=logarithmic,
            folds=Folds(fold, piece, repeat, block, unit, "", trials.in_time),
            scored=np.ones(len(trials.measured), dtype=bool),
        )

    def trials(self, settings: pd.DataFrame) -> Trials:
        """`settings` has the rows of the table that the sample was made from."""
        cells, folds = settings.iloc[self.rows].astype(object), self.folds
        labels = (tuple(own.tolist()) for own in (folds.fold, folds.piece, folds.repeat, folds.block, folds.unit))
        values = {name: tuple(own.where(own.notna(), None)) for name, own in cells.items()}
        return Trials(values, tuple(self.measured.tolist()), folds.in_time, *labels)

    @property
    def y(self) -> np.ndarray:
        return self.to_model(self.measured)

    @property
    def bounds(self) -> tuple[float, float]:
        """A trend may lead beyond what was measured, but not without end."""
        y = self.y
        return float(y.min() - np.ptp(y)), float(y.max() + np.ptp(y))

    def to_model(self, values: np.ndarray) -> np.ndarray:
        return np.log(values) if self.logarithmic else values

    def to_measure(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values) if self.logarithmic else values

    def error(self, predicted: np.ndarray) -> Error:
        """Of a prediction for each row, on the models' scale."""
        measured = self.measured[self.scored]
        misses = np.abs(self.to_measure(predicted[self.scored]) - measured)
        return Error(float(misses.mean()), float(100 * (misses / measured).mean()) if self.logarithmic else None)

    def scored_for(self, predicted: np.ndarray) -> "TrainingSample":
        """Where misses drift, a middle fold gains from the parts on both sides of it, which later parts will lack."""
        folds, misses = self.folds, self.y - predicted
        levels = folds.by_block(misses) / folds.by_block(np.ones(len(misses)))
        levels -= levels.mean()
        ends = np.isin(folds.fold, (0, folds.count - 1))
        drifting = folds.in_time and levels[1:] @ levels[:-1] > DRIFT_CORRELATION * (levels @ levels)
        return replace(self, scored=ends) if drifting and np.abs(misses[ends]).mean() > np.abs(misses).mean() else self


def _wild(values: np.ndarray) -> np.ndarray:
    """A gauge's -999 or a slipped decimal point. One of them outweighs all the other parts."""
    if len(values) < MIN_PARTS:
        return np.zeros(len(values), dtype=bool)
    low, high = np.quantile(values, [0.05, 0.95], method="nearest")
    reach = WILD * (high - low)
    return (reach > 0) & ((values < low - reach) | (values > high + reach))


def make_sample(
    features: pd.DataFrame,
    measured: pd.Series,
    groups: pd.Series | None,
    keep: Collection[str] = (),
    in_order: bool = True,
) -> TrainingSample:
    name = str(measured.name)
    rows = np.flatnonzero(measured.notna().to_numpy())
    wild = _wild(measured.to_numpy(dtype=float)[rows])
    rows, mistyped = rows[~wild], measured.iloc[rows[wild]]
    available = len(rows)
    if available < MIN_PARTS:
        raise AnalysisError(f"{name!r} has {available} measurements, and a predictor needs at least {MIN_PARTS}")
    # Counters show in consecutive parts, so they are looked for before the sample is thinned.
    # The learners draw columns by place, so those are put in an order of their own.
    inputs, left_out = usable_inputs(features.iloc[rows].sort_index(axis=1), name, keep)
    if not inputs:
        reasons = "; ".join(f"{', '.join(item.features[:5])}: {item.reason}" for item in left_out)
        raise AnalysisError(f"no feature is left to predict {name!r} from" + (f" ({reasons})" if reasons else ""))
    if len(mistyped):
        shown = ", ".join(f"{value:g}" for value in mistyped.unique()[:3])
        left_out += (LeftOut((name,), f"{len(mistyped)} measurements far from all others, such as {shown}"),)
    x = encoded_columns(inputs, features.iloc[rows])
    values, places = measured.to_numpy(dtype=float)[rows], np.arange(available)
    if not (in_order := in_order or is_log(x, owners(inputs), values)):
        places = shuffled(x, values, None if groups is None else groups.iloc[rows])
    places = some(places, MAX_PARTS)
    rows, x, values = rows[places], x[places], values[places]
    if (largest := np.abs(values).max()) > LARGEST_MEASUREMENT:
        raise AnalysisError(f"{name!r} has a value of size {largest:g}, which cannot be a measurement")
    if np.ptp(values) == 0:
        raise AnalysisError(f"{name!r} is {values[0]:g} for every part, so there is nothing to predict")
    return TrainingSample(
        inputs=inputs,
        left_out=left_out,
        x=x,
        owner=owners(inputs),
        rows=rows,
        measured=values,
        available=available,
        logarithmic=bool(values.min() > max(NEAR_ZERO * np.median(values), 0)) and not SKEWNESS_NAME.match(name),
        folds=make_folds(x, None if groups is None else groups.iloc[rows], in_order),
        scored=np.ones(len(rows), dtype=bool),
    )
