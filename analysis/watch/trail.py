"""A window's parts as they bear on known bad values, in the time of the station that recorded those."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from analysis.causes.course import Trail
from analysis.causes.exposure import exposed, readable
from analysis.columns import moments
from analysis.features import Features
from analysis.incident import Exposure, Values
from analysis.parts.assembly import Parts
from analysis.parts.dataset import Dataset


class Trails:
    """Reads values from the parts, since the data set lacks a feature that has become the same in every part."""

    def __init__(self, parts: Parts, data: Dataset, start: datetime | None) -> None:
        self.parts, self.data = parts, data
        # A retest brings an old part into the look-back without its neighbours.
        self._rows = np.flatnonzero(moments(data.time) >= moment(start)) if start else np.arange(len(data.rows))
        self._orders: dict[str | None, tuple[np.ndarray, np.ndarray]] = {}
        self._covered: dict[tuple[Values, datetime | None, datetime | None], np.ndarray] = {}

    def order(self, feature: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the data set as they passed the feature's station, and when they did."""
        if (station := self.parts.stations.get(feature)) not in self._orders:
            time = station_times(self.parts, feature)[self.data.rows[self._rows]]
            order = np.argsort(time, kind="stable")
            self._orders[station] = self._rows[order], time[order]
        return self._orders[station]

    def reach(self, values: Values, time: datetime) -> bool:
        """Whether the look-back goes back to this time, at the station of these values."""
        _, times = self.order(values[0].feature)
        return len(times) > 0 and bool(times[0] <= moment(time))

    def has_all(self, exposure: Exposure) -> bool:
        return self.reach(exposure.values, exposure.onset or exposure.held_from)

    def of(self, values: Values, others: Iterable[Exposure] = (), dated_by: str | None = None) -> Trail:
        """The verdicts of the parts that `others` account for do not count."""
        rows, time = self.order(dated_by or values[0].feature)
        masks = exposed(self.parts.features, values), readable(self.parts.features, values), self.covered(others)
        inside, read, blamed = (mask[self.data.rows[rows]] for mask in masks)
        return Trail.of(time, inside, self.data.failed[rows], read, blamed)

    def covered(self, exposures: Iterable[Exposure]) -> np.ndarray:
        """For each of the parts, whether it lies in any of these exposures."""
        found = np.zeros(len(self.parts), dtype=bool)
        for own in exposures:
            if (key := (own.values, own.onset, own.until)) not in self._covered:
                span = between(station_times(self.parts, own.values[0].feature), own.onset, own.until)
                self._covered[key] = np.flatnonzero(span.any() and span & exposed(self.parts.features, own.values))
            found[self._covered[key]] = True
        return found

    def view(self, values: Values) -> Dataset:
        """The data set in the same order, with only the features that these values are of."""
        rows, time = self.order(values[0].feature)
        names = list(dict.fromkeys(name for condition in values for name in condition.columns))
        return replace(
            self.data,
            rows=self.data.rows[rows],
            time=pd.Series(pd.DatetimeIndex(time, tz=UTC)),
            features=Features.of(self.parts.features.reindex(columns=names)).only(self.data.rows[rows]),
            failed=self.data.failed[rows],
        )


def station_times(parts: Parts, feature: str) -> np.ndarray:
    """When each part passed the feature's station; failing that, when it was first seen."""
    first, station = moments(parts.time), parts.stations.get(feature)
    if station not in parts.visits:
        return first
    time = moments(parts.visits[station])
    return np.where(np.isnat(time), first, time)


def between(times: np.ndarray, first: datetime | None, last: datetime | None) -> np.ndarray:
    """Both ends count, and None is no end."""
    inside = np.ones(len(times), dtype=bool) if first is None else times >= moment(first)
    return inside if last is None else inside & (times <= moment(last))


def moment(time: datetime) -> np.datetime64:
    return np.datetime64(time.astimezone(UTC).replace(tzinfo=None), "us")


def time_at(trail: Trail, row: int) -> datetime:
    return trail.time[row].item().replace(tzinfo=UTC)


def row_at(trail: Trail, time: datetime | None) -> int:
    """The first row from `time` on."""
    return 0 if time is None else int(np.searchsorted(trail.time, moment(time)))


def row_after(trail: Trail, time: datetime | None) -> int:
    return 0 if time is None else int(np.searchsorted(trail.time, moment(time), side="right"))
