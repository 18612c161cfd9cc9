"""A line's own clock, and the windows that bring its analysis up to it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from analysis.schedule import Schedule

Hours = Sequence[tuple[datetime, int]]
"""For each hour with records, in order: its newest record's time, and its number of parts."""

WITNESSES = 5  # parts that it takes to believe a leap in time
LEAP = timedelta(days=7)
LEAP_INTO_FUTURE = timedelta(hours=2)
CLOCK_SKEW = timedelta(minutes=15)
LARGEST_ZONE = timedelta(hours=15)
CATCH_UP_WINDOWS = 12


def line_clock(hours: Hours, known: datetime | None, now: datetime) -> datetime | None:
    """The newest plausible time among records later than `known`, the clock so far.

    A leap needs several parts that bear it out. A leap further ahead than a wrong time zone explains is never
    believed, since one station with a wrong date sends any number of parts.
    """
    clock = known
    for newest, _ in hours:
        ahead = newest > now + CLOCK_SKEW
        follows = clock is not None and newest - clock <= (LEAP_INTO_FUTURE if ahead else LEAP)
        witnesses = [hour for hour in hours if hour[0] > now + CLOCK_SKEW] if ahead and not follows else hours
        if follows or (newest <= now + LARGEST_ZONE and _borne_out(witnesses, newest)):
            clock = newest
    return clock


def _borne_out(hours: Hours, newest: datetime) -> bool:
    return sum(parts for time, parts in hours if abs(time - newest) <= LEAP) >= WITNESSES


def window_ends(hours: Hours, clock: datetime, schedule: Schedule) -> list[datetime]:
    """Ends up to and including `clock`.

    A backlog is crossed in a few long steps, so that today's answer does not wait for every window of last year.
    No step is so long that parts fall between two windows.
    """
    hours = [(newest, parts) for newest, parts in hours if newest < clock]
    share = max(sum(parts for _, parts in hours) / CATCH_UP_WINDOWS, WITNESSES)
    ends: list[datetime] = []
    first, waiting = None, 0
    for (newest, parts), following in zip(hours, [*(time for time, _ in hours[1:]), clock], strict=False):
        first, waiting = first or newest, waiting + parts
        spaced = (not ends or newest - ends[-1] >= schedule.every) and clock - newest >= schedule.every
        if following - first > schedule.lookback / 2:
            ends += [newest] * (waiting >= WITNESSES)
            first, waiting = None, 0
        elif spaced and waiting >= share:
            ends.append(newest)
            first, waiting = None, 0
    return [*ends, clock]
