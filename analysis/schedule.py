"""When windows end and how far they look back, in the parts' own time: the `[windows]` table of the settings."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
ENOUGH_FAILURES = 50


class Duration(timedelta):
    """A length of time as users write it: 90s, 15m, 4h, 14d."""

    @classmethod
    def parse(cls, text: str) -> "Duration":
        match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", str(text).strip().lower())
        if not match or (seconds := float(match[1]) * UNIT_SECONDS[match[2]]) < 1:
            raise ValueError(f"{text!r} is not a duration of a second or more, such as 90s, 15m, 4h or 14d")
        return cls(seconds=seconds)


class Schedule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    every: Duration = Duration(minutes=15)
    lookback: Duration = Duration(days=14)
    longest_lookback: Duration = Duration(days=90)  # for rare codes
    max_parts: Annotated[int, Meta(ge=1000)] = 200_000
    costly_ranking_every: Duration = Duration(hours=6)
    timeout: Duration = Duration(minutes=10)

    @property
    def reach(self) -> timedelta:
        """No window looks further back."""
        return max(self.lookback, self.longest_lookback)

    def start(self, end: datetime, failures: Iterable[list[datetime]]) -> datetime:
        """Where the window that ends at `end` starts, given each code's failure times up to then, oldest first."""
        usual = start = end - self.lookback
        for times in failures:
            if times and times[-1] > usual:
                rare = len(times) < ENOUGH_FAILURES
                start = min(start, EPOCH if rare else times[-ENOUGH_FAILURES] - timedelta(microseconds=1))
        return max(start, min(usual, end - self.longest_lookback))
