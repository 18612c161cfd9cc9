"""The parts of a window as they bear on one known cause."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from analysis.causes.course import Effect, ended, support
from analysis.causes.exposure import exposed
from analysis.columns import moments
from analysis.findings import Cause
from analysis.parts.assembly import Parts
from analysis.parts.dataset import Dataset


@dataclass(frozen=True)
class Trail:
    """Only parts that have the cause's features: a silent sensor shows no more than a stopped line does."""

    rows: np.ndarray  # in the data set
    time: np.ndarray  # of the check
    made: np.ndarray  # when the part was first seen
    inside: np.ndarray
    failed: np.ndarray
    effect: Effect

    def support(self) -> np.ndarray:
        return support(self.inside, self.failed, self.effect) if len(self.rows) else np.zeros(0)

    def ended(self, since: datetime | None) -> int | None:
        first = 0 if since is None else int(np.searchsorted(self.time, moment(since)))
        return ended(self.inside, self.failed, self.effect, first)

    def where(self, keep: np.ndarray) -> "Trail":
        rows, time, made, inside, failed = (
            x[keep] for x in (self.rows, self.time, self.made, self.inside, self.failed)
        )
        return Trail(rows, time, made, inside, failed, self.effect)


def trail_of(parts: Parts, data: Dataset, cause: Cause) -> Trail:
    """Reads the values from `parts`, since the data set lacks a feature that has become the same in every part."""
    inside, known = exposed(parts.features, cause.conditions), np.ones(len(parts), dtype=bool)
    for condition in cause.conditions:
        for name in condition.features if condition.recorded is None else ():
            known &= parts.features[name].notna().to_numpy() if name in parts.features else False
    times = moments(data.time), moments(parts.time)[data.rows]
    whole = Trail(
        np.arange(len(data.rows)), *times, inside[data.rows], data.failed, Effect(cause.exposed, cause.others)
    )
    return whole.where(known[data.rows])


def moment(time: datetime) -> np.datetime64:
    return np.datetime64(round(time.timestamp() * 1e6), "us")


def row_at(data: Dataset, time: datetime | None) -> int:
    """The first row that was checked at `time` or later."""
    return 0 if time is None else int(np.searchsorted(moments(data.time), moment(time)))


def row_after(data: Dataset, time: datetime) -> int:
    return int(np.searchsorted(moments(data.time), moment(time), side="right"))
