"""What the monitor says of a line."""

from datetime import datetime

from msgspec import Struct

from analysis.incident import CodeWatch, Incident, Watch
from analysis.stations import StationHealth
from storage.predictions import StoredPrediction


class Report(Struct, frozen=True, kw_only=True):
    """From the latest window. It is stored as JSON, so a new field needs a default."""

    watch: Watch = Watch()
    tolerances: dict[str, Watch] = {}  # a measure with limits is an error code of the measured parts alone
    stations: tuple[StationHealth, ...] = ()
    start: datetime | None = None
    retests: float = 0.0  # as a share of the verdicts
    records: int = 0
    finished: datetime | None = None  # by the wall clock
    seconds: float = 0.0

    @property
    def codes(self) -> dict[str, CodeWatch]:
        return {code: state for watch in self._watches for code, state in watch.codes.items()}

    @property
    def incidents(self) -> list[Incident]:
        return [incident for watch in self._watches for incident in watch.incidents]

    @property
    def _watches(self) -> list[Watch]:
        return [self.watch, *self.tolerances.values()]


class LiveQuality(Struct, frozen=True):
    """One measure's newest predictions, the newest first."""

    newest: list[StoredPrediction]
    checked: list[StoredPrediction]  # those that have been measured since
    unmeasured: int  # predictions after the newest of `checked`

    @property
    def mae(self) -> float | None:
        misses = [abs(row.value - row.measured) for row in self.checked if row.measured is not None]
        return sum(misses) / len(misses) if misses else None

    @property
    def mape(self) -> float | None:
        misses = [100 * abs(row.value / row.measured - 1) for row in self.checked if row.measured]
        return sum(misses) / len(misses) if misses else None
