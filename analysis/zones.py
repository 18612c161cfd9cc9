"""Shows times as the clock on the line's wall does.

Sentences are made deep in the analysis, so whoever starts on a line names its zone once, with `times_in`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

Zone = str | tzinfo | None  # None is UTC

_shown: ContextVar[tzinfo] = ContextVar("zone", default=UTC)


def zone_of(zone: Zone) -> tzinfo:
    return ZoneInfo(zone) if isinstance(zone, str) else zone or UTC


@contextmanager
def times_in(zone: Zone) -> Iterator[None]:
    """Holds for this thread or task alone."""
    token = _shown.set(zone_of(zone))
    try:
        yield
    finally:
        _shown.reset(token)


def moment(time: datetime, zone: Zone = None) -> str:
    """Such as "2026-03-02 15:00 KST": in `zone`, or else in that of `times_in`. It is the one way to show a time."""
    wall = time.replace(tzinfo=time.tzinfo or UTC).astimezone(zone_of(zone) if zone else _shown.get())
    name = wall.tzname() or ""
    return f"{wall:%Y-%m-%d %H:%M} {'UTC' * name.startswith(('+', '-'))}{name}"
