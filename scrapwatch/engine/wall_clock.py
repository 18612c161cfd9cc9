"""The real time, against which the stations' clocks are judged."""

import time
from datetime import UTC, datetime, timedelta
from typing import Protocol


class Clock(Protocol):
    def now(self) -> datetime: ...

    def saw(self, station_time: datetime) -> None: ...


class WallClock:
    """The machine's clock can fall back too. It is never believed to be before a time that a station bore out."""

    def __init__(self, reached: datetime) -> None:
        self._reached, self._at = reached, time.monotonic()

    def now(self) -> datetime:
        return max(datetime.now(UTC), self._earliest())

    def saw(self, station_time: datetime) -> None:
        if (both := min(station_time, datetime.now(UTC))) > self._earliest():
            self._reached, self._at = both, time.monotonic()

    def _earliest(self) -> datetime:
        return self._reached + timedelta(seconds=time.monotonic() - self._at)
