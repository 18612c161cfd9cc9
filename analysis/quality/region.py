"""The tested region: all that lies between runs. A corner of the settings' ranges that no run came near is outside."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

STEPS = 100  # advice is rounded to a power of ten that parts a setting's range at least this finely


@dataclass(frozen=True)
class Points:
    """Settings to try. Each has the categories of one run, and numbers of its own."""

    run: np.ndarray
    numbers: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Points":
        return Points(self.run[rows], self.numbers[rows])

    def __add__(self, other: "Points") -> "Points":
        return Points(np.concatenate([self.run, other.run]), np.vstack([self.numbers, other.numbers]))


class Region:
    """The convex hull of the runs that share their categories."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self._names, self._labels = list(runs), runs.select_dtypes(exclude=float).reset_index(drop=True)
        self._numeric = [name for name in runs if name not in self._labels]
        self.runs = Points(np.arange(len(runs)), runs[self._numeric].to_numpy(dtype=float))
        labelled = list(self._labels)
        self._kind = self._labels.groupby(labelled).ngroup().to_numpy() if labelled else np.zeros(len(runs), dtype=int)
        self._random = np.random.default_rng(0)

    def around(self, points: Points, count: int, reach: float) -> Points:
        """Each is one of `points`, moved once or twice towards a run by up to `reach` of the way."""
        points, random = points[self._random.integers(len(points.run), size=count)], self._random
        by_kind, sizes, kind = np.argsort(self._kind), np.bincount(self._kind), self._kind[points.run]
        numbers = points.numbers
        for moving in (np.ones(count), random.integers(2, size=count)):
            goals = self.runs.numbers[by_kind[(sizes.cumsum() - sizes)[kind] + random.integers(sizes[kind])]]
            numbers = numbers + (moving * random.uniform(0, reach, count))[:, None] * (goals - numbers)
        return Points(points.run, numbers)

    def settings(self, points: Points) -> dict[str, np.ndarray]:
        """As they would be typed into the machine. A setting that was always whole, such as a count, stays whole."""
        found = {name: own.to_numpy()[points.run] for name, own in self._labels.items()}
        for name, own, tried in zip(self._numeric, points.numbers.T, self.runs.numbers.T, strict=True):
            decimals = -math.floor(math.log10(np.ptp(tried) / STEPS)) if np.ptp(tried) else 12
            found[name] = own.round(decimals if (tried % 1).any() else min(decimals, 0)).clip(tried.min(), tried.max())
        return {name: found[name] for name in self._names}
