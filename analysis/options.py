"""What a user can say about the analysis of a line: the `[analysis]` table of the settings."""

import re
from datetime import timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta, Struct

from analysis.conditions.rules import Rules
from analysis.quality.options import Measure
from analysis.schedule import Duration
from analysis.selection import PartTest
from analysis.shifts import DaysOff, Shift

Method = Literal[
    "drop-column", "permutation", "gini", "shap", "tabnet", "mutual-information", "relieff", "select-k-best"
]


Cost = Annotated[float, Meta(ge=0, le=1e12)]


class Limits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    lower: float | None = None
    upper: float | None = None

    def __post_init__(self) -> None:
        Measure(lower=self.lower, upper=self.upper)  # for its checks


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    method: Method = "drop-column"
    false_alerts_per_month: Annotated[float, Meta(gt=0, le=30)] = 1 / 3  # for each line
    false_shifts_per_month: Annotated[float, Meta(gt=0, le=30)] = 1 / 3  # `importance_shift` events, likewise
    stations: tuple[str, ...] = ()  # in the order that parts pass them
    station_pattern: str | None = None  # a regular expression that finds the station in a feature's name
    checks: dict[str, str] = {}  # the station that raises each error code
    defining: dict[str, tuple[str, ...]] = {}  # for each error code, its check's own measurements
    upstream: tuple[str, ...] = ()  # features that are never a check's own measurement
    categories: tuple[str, ...] = ()  # features whose numbers are names, such as a carrier's
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # tests, such as tryshot=D; a part for which any holds does not count
    timezone: str | None = None  # of the clock on the line's wall
    shifts: tuple[Shift, ...] | None = None  # None where there is no plan; empty for a line that is not to run
    days_off: DaysOff = ()
    limits: dict[str, Limits] = {}  # of features, for their pages
    scrap_cost: Cost | None = None  # of one part
    code_costs: dict[str, Cost] = {}  # where it differs by error code
    currency: str = ""
    conditions_from: tuple[str, ...] = ()  # halls or other lines whose readings serve this line too
    max_reading_age: dict[str, Duration] = {}  # by tag, in which `*` stands for any text
    stays: dict[str, Duration] = {}  # by station: how long a part has been in it when its record is made

    @property
    def condition_rules(self) -> Rules:
        max_ages, stays = (
            {name: timedelta(seconds=own.total_seconds()) for name, own in table.items()}
            for table in (self.max_reading_age, self.stays)
        )
        plain = (*self.ignore, *self.categories)
        return Rules(sources=self.conditions_from, max_ages=max_ages, stays=stays, stations=self.stations, plain=plain)

    def __post_init__(self) -> None:
        try:
            re.compile(self.station_pattern or "")
        except re.error as error:
            raise ValueError(f"`station_pattern` must be a regular expression such as ^(Z[0-9]+)_: {error}") from error
        try:
            for text in self.exclude:
                PartTest.parse(text)
        except ValueError as error:
            raise ValueError(f"`exclude`: {error}") from error
        try:
            if self.timezone is not None:
                ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError(f"`timezone` must be a zone such as Europe/Berlin, unlike {self.timezone!r}") from error
