"""Where the marks of the small charts go. The templates draw them as SVG."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from analysis.findings import Period
from analysis.quality.options import Measure
from storage.predictions import StoredPrediction

WIDTH, HEIGHT = 520, 250
LEFT, RIGHT, TOP, BOTTOM = 48, 510, 22, 214
TIME_LABELS = 4


@dataclass(frozen=True)
class Chart:
    """Items stand side by side at equal distances, so that a stopped line leaves no hole."""

    times: Sequence[datetime]
    ticks: list[float]

    width, height, left, right, top, bottom = WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM

    @property
    def step(self) -> float:
        return (RIGHT - LEFT) / len(self.times)

    def x(self, place: float) -> float:
        return round(LEFT + place * self.step, 1)

    def y(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(BOTTOM - (BOTTOM - TOP) * min(max(share, 0), 1), 1)

    def x_of(self, time: datetime) -> float | None:
        """None before the first item."""
        if (place := bisect_right(self.times, time) - 1) < 0:
            return None
        if place + 1 == len(self.times):
            return self.x(place + 0.5)
        return self.x(place + (time - self.times[place]) / (self.times[place + 1] - self.times[place]))

    @property
    def labels(self) -> list[tuple[float, datetime]]:
        stride = math.ceil(len(self.times) / TIME_LABELS)
        return [(self.x(place), self.times[place]) for place in range(0, len(self.times) - stride // 2, stride)]


def timeline_chart(periods: Sequence[Period]) -> Chart:
    highest = max(max(period.exposed.share, period.others.share) for period in periods)
    return Chart([period.start for period in periods], _ticks(0, highest))


def prediction_chart(rows: Sequence[StoredPrediction], measure: Measure | None) -> Chart:
    limits = (measure.lower, measure.upper) if measure else ()
    values = [v for v in (*limits, *(v for row in rows for v in (row.low, row.high, row.measured))) if v is not None]
    return Chart([row.time for row in rows], _ticks(min(values), max(values)))


def _ticks(low: float, high: float) -> list[float]:
    """Three to six round values that take in both."""
    span = (high - low) or abs(high) or 1
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= span / 4)
    first = math.floor(low / step)
    return [step * place for place in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
