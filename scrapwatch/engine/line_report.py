"""What the monitor says of a line."""

from datetime import datetime
from typing import NamedTuple

import pandas as pd
from msgspec import Struct

from analysis.findings import Event
from analysis.incident import CodeWatch, Incident, Watch
from analysis.quality.misfit import misfit_parts
from analysis.stations import StationHealth
from storage.predictions import StoredPrediction


class LineReport(Struct, frozen=True, kw_only=True):
    """From the latest window. scrapwatch/engine/facts.py stores it."""

    watch: Watch = Watch()
    tolerances: dict[str, Watch] = {}  # a measure with limits is an error code of the measured parts alone
    stations: tuple[StationHealth, ...] = ()
    component_faults: tuple[str, ...] = ()
    start: datetime | None = None
    retests: float = 0.0  # as a share of the verdicts
    records: int = 0
    excluded: int = 0  # parts of the look-back that the setting `exclude` left out
    finished: datetime | None = None  # by the wall clock
    seconds: float = 0.0
    last_mark: int = 0  # that it took in
    redone: tuple[datetime, datetime] | None = None  # the span of a rewind, until the windows are past it again
    bare: bool = False  # it holds the facts alone: no leads, charts or stations

    @property
    def codes(self) -> dict[str, CodeWatch]:
        return {code: state for watch in self.watches.values() for code, state in watch.codes.items()}

    @property
    def incidents(self) -> list[Incident]:
        return [own for watch in self.watches.values() for own in watch.incidents if own.exposures]

    @property
    def watches(self) -> dict[str | None, Watch]:
        """By measure."""
        return dict([(None, self.watch), *self.tolerances.items()])


class Found(NamedTuple):
    """By one window."""

    report: LineReport
    events: list[Event]
    holds: pd.DataFrame  # its parts that belong on a hold list; see analysis.watch.holds
    components: pd.DataFrame | None = None  # the same of their components; see scrapwatch.engine.stock


class LiveQuality(Struct, frozen=True):
    """One measure's newest predictions, the newest first."""

    newest: list[StoredPrediction]
    checked: list[StoredPrediction]  # those that have been measured since
    unmeasured: int  # predictions after the newest of `checked`
    to_measure: int = 0
    other_summaries: bool = False  # the newest parts could not be predicted

    @property
    def misfit(self) -> list[StoredPrediction]:
        """The measured parts since the predictor stopped fitting."""
        missed = [not row.low <= (row.measured or 0) <= row.high for row in reversed(self.checked)]
        return self.checked[: misfit_parts(missed)]

    @property
    def stopped_fitting(self) -> bool:
        return self.other_summaries or bool(self.misfit)

    @property
    def mae(self) -> float | None:
        misses = [abs(row.value - row.measured) for row in self.checked if row.measured is not None]
        return sum(misses) / len(misses) if misses else None

    @property
    def mape(self) -> float | None:
        misses = [100 * abs(row.value / row.measured - 1) for row in self.checked if row.measured]
        return sum(misses) / len(misses) if misses else None
