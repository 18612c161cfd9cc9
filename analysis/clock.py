"""A line's own clock, and the windows that bring its analysis up to it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from analysis.schedule import Schedule

Hours = Sequence[tuple[datetime, int]]
"""For each hour with records, in order: its newest record's time, and its number of parts."""

LEAP_PARTS = 5  # parts that it takes to believe a leap in time
LEAP = timedelta(days=7)
CATCH_UP_WINDOWS = 12


def line_clock(hours: Hours, known: datetime | None) -> datetime | None:
    """The newest time among records later than `known`, the clock so far.

    A leap needs several parts that bear it out, or one record of today would end the reading of an old backlog.
    """
    clock = known
    for newest, _ in hours:
        if (clock is not None and newest - clock <= LEAP) or _borne_out(hours, newest):
            clock = newest
    return clock


def _borne_out(hours: Hours, newest: datetime) -> bool:
    return sum(parts for time, parts in hours if abs(time - newest) <= LEAP) >= LEAP_PARTS


def window_ends(hours: Hours, clock: datetime, schedule: Schedule) -> list[datetime]:
    """Ends up to and including `clock`.

    A backlog is crossed in a few long steps, so that today's answer does not wait for every window of last year.
    No step is so long that parts fall between two windows.
    """
    hours = [(newest, parts) for newest, parts in hours if newest < clock]
    share = max(sum(parts for _, parts in hours) / CATCH_UP_WINDOWS, LEAP_PARTS)
    ends: list[datetime] = []
    first, waiting = None, 0
    for (newest, parts), following in zip(hours, [*(time for time, _ in hours[1:]), clock], strict=False):
        first, waiting = first or newest, waiting + parts
        spaced = (not ends or newest - ends[-1] >= schedule.every) and clock - newest >= schedule.every
        if following - first > schedule.lookback / 2:
            ends += [newest] * (waiting >= LEAP_PARTS)
            first, waiting = None, 0
        elif spaced and waiting >= share:
            ends.append(newest)
            first, waiting = None, 0
    return [*ends, clock]
