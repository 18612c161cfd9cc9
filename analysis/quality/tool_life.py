"""The parts that each tool has left until a measure reaches its limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from msgspec import Struct
from scipy.optimize import isotonic_regression
from scipy.special import stdtr

from analysis.errors import AnalysisError
from analysis.quality.hardest_settings import at_hardest_settings
from analysis.quality.options import Measure
from analysis.quality.tool_changes import Tool, tools_of
from analysis.quality.wear_curve import Life, Readings, WearCurve

MIN_MEASUREMENTS = 5
MIN_LESSON_MEASUREMENTS = 2
NEWEST_TOOLS, EARLIER_TOOLS = 60, 20
TREND_ALPHA = 0.005
USED_SHARE = 0.2  # of the way to the limit, by which a used tool starts above the others
NOTICE_SHARE = 0.1  # of a tool's life
SHOWN_READINGS = 200
CLEARLY = 3  # standard errors
NEWEST_PREDICTIONS = 5


class PartsLeft(Struct, frozen=True, kw_only=True):
    tool: str  # empty where the parts name none
    age: int
    left: int
    low: int  # nine tools in ten last between `low` and `high` more parts
    high: int
    notice: int  # it is time to prepare the change when `low` is down to this
    limit: float
    earlier_tools: int
    finished_tools: int  # of those, the ones that were measured at the limit
    settings: dict[str, str]  # at which the limit is reached first, where settings move the measure
    measured: tuple[tuple[float, float], ...]  # age and value, restated for `settings`
    predicted: tuple[tuple[float, float], ...]

    @property
    def due(self) -> bool:
        return self.low <= self.notice


@dataclass(frozen=True)
class Wear:
    """One measure over the lives of a line's tools."""

    tools: list[Tool]
    readings: np.ndarray  # the rows measured and predicted, with a column for each part and NaN for none
    limit: float
    sign: int  # 1 where the measure rises with wear
    settings: dict[str, str]
    error: float = 0  # the standard deviation of a prediction's miss
    notice: int | None = None

    @classmethod
    def of(cls, features: pd.DataFrame, measured: np.ndarray, measure: Measure, predicted: np.ndarray) -> "Wear":
        """The rows are in the order of making. Raises AnalysisError."""
        for name in (measure.tool, measure.tool_age):
            if name is not None and name not in features:
                raise AnalysisError(f"no part has the feature {name!r}, which is to tell the tools apart")
        names, counter = (features[name] if name else None for name in (measure.tool, measure.tool_age))
        if counter is not None and counter.dtype != np.float64:
            raise AnalysisError(f"{measure.tool_age!r} must count a tool's parts, but holds text")
        sign = 1 if measure.lower is None else -1 if measure.upper is None else _direction(names, counter, measured)
        limit = measure.upper if sign > 0 else measure.lower
        if limit is None:
            raise AnalysisError("it has no limit")
        tools = tools_of(names, counter, sign * measured)[-NEWEST_TOOLS:]
        settings = features.drop(columns=[measure.tool, measure.tool_age, *measure.ignore], errors="ignore")
        readings, hardest = at_hardest_settings(np.array([measured, predicted]), settings, tools, sign)
        return cls(tools, readings, limit, sign, hardest, notice=measure.notice_parts)

    def in_use(self) -> list[Tool]:
        newest = {tool.name: tool for tool in self.tools}.values()
        return [tool for tool in newest if tool.in_use(self.tools[-1].rows[-1])]

    def parts_left(self, tool: Tool) -> PartsLeft:
        """Learns from all other tools. Raises AnalysisError unless the measure is seen to move towards its limit."""
        others = [other for other in self.tools if other.rows[0] != tool.rows[0] and self._teaches(other)]
        measured = [self._readings(own, 0) for own in (*others[-EARLIER_TOOLS:], tool)]
        if (count := sum(len(own.age) for own in measured)) < MIN_MEASUREMENTS:
            raise AnalysisError(f"{count} measurements so far; the parts left need {MIN_MEASUREMENTS}")
        if not _trend(measured) < TREND_ALPHA:
            raise AnalysisError("the measurements do not move towards the limit as tools get older")
        if not (span := -_when_new(measured)) > 0:
            raise AnalysisError("new tools are beyond the limit already")
        *earlier, own, predicted = (replace(one, wear=one.wear / span) for one in (*measured, self._readings(tool, 1)))
        age = tool.age[-1]
        noise, error = _noise([*earlier, own]), self.error / span
        if _is_past_limit(own, noise, predicted, error):
            life = Life(age, age, age)
        else:
            life = WearCurve(earlier, noise).life(own, predicted, error, age)
        return PartsLeft(
            tool=tool.name,
            age=round(age),
            left=max(round(life.median - age), 0),
            low=max(int(np.floor(life.low - age)), 0),
            high=max(int(np.ceil(life.high - age)), 0),
            notice=max(round(NOTICE_SHARE * life.low), 1) if self.notice is None else self.notice,
            limit=self.limit,
            earlier_tools=len(earlier),
            finished_tools=sum(bool(one.wear.max() >= 0) for one in earlier),
            settings=self.settings,
            measured=self._shown(tool, 0),
            predicted=self._shown(tool, 1),
        )

    def _teaches(self, tool: Tool) -> bool:
        """The first tool may have been at work before the first row. Its life would then seem short."""
        if len((own := self._readings(tool, 0)).age) < MIN_LESSON_MEASUREMENTS:
            return False
        if tool.rows[0] > min(other.rows[0] for other in self.tools) or tool.age[0] > 1:
            return True
        new = np.median(np.concatenate([self._readings(other, 0).wear[:1] for other in self.tools]))
        return bool(own.wear[0] < (1 - USED_SHARE) * new)

    def _readings(self, tool: Tool, kind: int) -> Readings:
        known = np.isfinite(values := self.readings[kind, tool.rows])
        return Readings(tool.age[known], self.sign * (values[known] - self.limit))

    def _shown(self, tool: Tool, kind: int) -> tuple[tuple[float, float], ...]:
        own = self._readings(tool, kind)
        pairs = list(zip(own.age.tolist(), (self.limit + self.sign * own.wear).tolist(), strict=True))
        return tuple(pairs[:: -(len(pairs) // SHOWN_READINGS + 1)][::-1])


def _is_past_limit(measured: Readings, noise: float, predicted: Readings, error: float) -> bool:
    """The shared curve ends soon after the limit. No life explains readings far beyond, so it would pick any."""
    if len(measured.age):
        rising = isotonic_regression(measured.wear)
        if rising.x[-1] * np.sqrt(rising.weights[-1]) > CLEARLY * noise:
            return True
    since = predicted.wear[predicted.age > measured.age.max(initial=0)][-NEWEST_PREDICTIONS:]
    return len(since) == NEWEST_PREDICTIONS and bool(np.median(since) > CLEARLY * error)


def _direction(names: pd.Series | None, counter: pd.Series | None, measured: np.ndarray) -> int:
    """With two limits: the way that the measure more clearly moves within tools."""

    def p_value(sign: int) -> float:
        tools = [(tool, np.isfinite(measured[tool.rows])) for tool in tools_of(names, counter, sign * measured)]
        return _trend([Readings(tool.age[known], sign * measured[tool.rows][known]) for tool, known in tools])

    return min((1, -1), key=p_value)


def _slope(tools: Sequence[Readings]) -> tuple[float, float, int]:
    """Within tools, against the share of each one's last age: the slope, its standard error, the degrees of freedom."""
    tools = [tool for tool in tools if len(tool.age) > 1 and tool.age[-1] > 0]
    x = np.concatenate([[], *((tool.age - tool.age.mean()) / tool.age[-1] for tool in tools)])
    y = np.concatenate([[], *(tool.wear - tool.wear.mean() for tool in tools)])
    if (freedom := len(x) - len(tools) - 1) < 1 or not x.any():
        return 0, 1, 1
    slope = x @ y / (x @ x)
    return slope, np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x)) + 1e-12, freedom


def _trend(tools: Sequence[Readings]) -> float:
    slope, error, freedom = _slope(tools)
    return float(stdtr(freedom, -slope / error))


def _when_new(tools: Sequence[Readings]) -> float:
    """Where straight lines through the readings start. It passes over the quick wear of running in."""
    starts = [np.polyfit(own.age, own.wear, 1)[1] for own in tools if len(own.age) > 1 and np.ptp(own.age)]
    return float(np.median(starts))


def _noise(tools: Sequence[Readings]) -> float:
    """From how far each reading lies off the middle of its neighbours; somewhat more where there are few."""
    bends = np.concatenate([np.diff(tool.wear, 2) for tool in tools])
    return float(np.sqrt(np.mean(bends**2) / 6 * (1 + 4 / len(bends)))) if len(bends) else 0.1
