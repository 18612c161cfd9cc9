"""A window's measured parts, for one measure."""

from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.parts.assembly import Parts
from analysis.quality.options import Measure
from analysis.quality.predictor import Predictor

MAX_LIVE_PARTS = 1000  # the newest; bounds the cost of training and the size of what is stored


@dataclass(frozen=True)
class Measurements:
    """A row for each part, oldest first."""

    ids: pd.Series
    time: pd.Series
    features: pd.DataFrame
    values: pd.Series
    groups: pd.Series | None
    sensors: dict[str, list[str]]

    @classmethod
    def of(cls, parts: Parts, name: str, measure: Measure, end: datetime) -> "Measurements":
        if measure.group is not None and measure.group not in parts.features:
            raise AnalysisError(f"no part has the feature {measure.group!r}, which is set as the group of {name!r}")
        rows = np.flatnonzero(parts.measured[name].notna() & (parts.time <= end))
        barred = [*measure.ignore, measure.group, *parts.measured]
        features = parts.features.iloc[rows].drop(columns=barred, errors="ignore")
        # A measurement may arrive before its part's signals, or outlast them in the window.
        known = np.flatnonzero(features.notna().any(axis=1))[-MAX_LIVE_PARTS:]
        rows = rows[known]
        groups = None if measure.group is None else parts.features[measure.group].iloc[rows]
        sensors = {
            sensor: [
                feature for feature in features if any(feature == own or fnmatchcase(feature, own) for own in globs)
            ]
            for sensor, globs in measure.sensors.items()
        }
        values = parts.measured[name].iloc[rows]
        return cls(parts.keys(rows), parts.time.iloc[rows], features.iloc[known], values, groups, sensors)

    def __len__(self) -> int:
        return len(self.ids)

    def where(self, keep: np.ndarray | pd.Series) -> "Measurements":
        groups = None if self.groups is None else self.groups[keep]
        return Measurements(
            self.ids[keep], self.time[keep], self.features[keep], self.values[keep], groups, self.sensors
        )

    def since(self, time: datetime | None) -> "Measurements":
        return self if time is None else self.where(self.time >= time)

    def among(self, ids: tuple[str, ...] | pd.Series) -> np.ndarray:
        return self.ids.isin(ids).to_numpy()

    def predictions(self, predictor: Predictor) -> np.ndarray:
        """The rows `value`, `low` and `high`, with a column for each part."""
        rows = self.features.to_dict("records")
        return np.array([(one.value, one.low, one.high) for one in predictor.predict(rows)]).reshape(-1, 3).T

    def misses(self, predictor: Predictor) -> np.ndarray:
        return np.abs(self.predictions(predictor)[0] - self.values.to_numpy())
