"""Whether a line that sends nothing should be sending.

Only time in which it should have run counts. That time never shrinks, so a line that died on Friday is still silent
on Sunday. Times are numbers of slots since 1970.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from analysis.options import Options
from analysis.shifts import NO_SHIFT, on_days_off, shift_numbers, wall_times

SLOT = timedelta(minutes=5)
HOUR, DAY, WEEK = (timedelta(hours=hours) // SLOT for hours in (1, 24, 7 * 24))
HISTORY = timedelta(weeks=8)
SHORTEST_SILENCE = timedelta(minutes=30)
LONGEST_COUNTED = 400 * DAY

FEWEST_STEPS = 2  # in which its records' times kept pace with the wall clock, for a line to count as connected

LONGEST_BREAK = 3 * HOUR  # in a longer pause the line stands,
LONGEST_BREAK_IN_PAUSES = 8  # unless it sends so seldom that this many of its median pauses are longer
USUAL_BREAK_QUANTILE = 0.8  # among the longest break of each day
MARGIN = 1.5
USUAL_WEEK_QUANTILE = 1 / 3  # what it did in two weeks of three is usual; every other Saturday is not


def sending_slots(arrivals: np.ndarray, newest: np.ndarray, made: np.ndarray) -> np.ndarray:
    """When the line has sent, in order. Empty for one that only ever got files of its past, however recent.

    `arrivals` are the slots in which records arrived, and `newest` the latest time among the records of each. `made`
    are the slots of the records' own times, which stand in for the weeks before the line was connected.
    """
    waited, advanced = np.diff(arrivals), np.diff(newest)
    in_pace = np.flatnonzero((2 * advanced >= waited) & (advanced <= 2 * waited))
    if len(in_pace) < FEWEST_STEPS:
        return arrivals[:0]
    first, cadence = arrivals[in_pace[0]], np.quantile(waited[in_pace], 0.5, method="lower")
    earlier = first - (first - made[made < first]) // cadence * cadence  # as if sent in today's batches
    return np.union1d(earlier, arrivals[in_pace[0] :])


def is_silent(sent: np.ndarray, last: int, now: int, options: Options) -> bool:
    """`sent` comes from `sending_slots`, and `last` is the slot in which the last record of any age arrived."""
    if not len(sent) or now <= last:
        return False
    slots = np.arange(sent[0], min(now, last + LONGEST_COUNTED))
    wall = wall_times(pd.to_datetime(slots * SLOT.seconds, unit="s", utc=True), options.timezone)
    sent, since = sent - sent[0], slice(last - sent[0] + 1, None)  # as places in `slots`
    if options.shifts is not None:
        planned = shift_numbers(wall, options.shifts, options.days_off) != NO_SHIFT
        return bool(planned[since].sum() > _allowed(_usual_break(sent, planned)))

    working = ~on_days_off(wall, options.days_off)
    if sent[-1] < WEEK:
        if _stands(_pauses(sent, working)).any():  # a line that stands at night will hardly run on its first weekend
            working &= wall.day_of_week < 5
        return bool(working[since].sum() > _allowed(_pauses(sent, working).max(initial=0)))

    allowed = _allowed(_usual_break(sent, working))
    wall_slots = wall.as_unit("s").asi8 // SLOT.seconds
    weeks = _weeks(sent, wall_slots, allowed)
    quiet = np.bincount(wall_slots[since][working[since]] % WEEK, minlength=WEEK)
    missed = weeks @ quiet
    if options.timezone is None:  # daylight saving may have moved the line's day by an hour, either way
        surely = weeks & np.roll(weeks, HOUR, axis=1) & np.roll(weeks, -HOUR, axis=1)
        missed = np.maximum(surely @ quiet, missed - HOUR)
    return bool(np.quantile(missed, USUAL_WEEK_QUANTILE, method="lower") > allowed)


def _allowed(pause: float) -> float:
    return max(SHORTEST_SILENCE / SLOT, MARGIN * pause)


def _pauses(sent: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """From each send to the next, in the slots that count."""
    return np.diff(counted.cumsum()[sent])


def _stands(pauses: np.ndarray) -> np.ndarray:
    typical = np.median(pauses[pauses > 0]) if pauses.any() else 0
    return pauses >= max(LONGEST_BREAK, LONGEST_BREAK_IN_PAUSES * typical)


def _usual_break(sent: np.ndarray, counted: np.ndarray) -> float:
    """A breakdown now and then does not lengthen it."""
    pauses = _pauses(sent, counted)
    breaks = (pauses > 0) & ~_stands(pauses)
    longest = pd.Series(pauses[breaks]).groupby(sent[1:][breaks] // DAY).max()
    return float(longest.quantile(USUAL_BREAK_QUANTILE)) if len(longest) else 0.0


def _weeks(sent: np.ndarray, wall_slots: np.ndarray, allowed: float) -> np.ndarray:
    """A row for each whole week up to the last send, and a column for each time of the week: whether the line ran.

    It runs through a pause that is allowed. A week in which it never ran, as in a shutdown, says nothing of its hours.
    """
    pauses = np.diff(sent)
    running = np.append(np.repeat(pauses <= allowed, pauses), True)
    running[sent] = True
    ran = wall_slots[: len(running)][running]
    weeks_ago, whole_weeks = (ran.max() - ran) // WEEK, sent[-1] // WEEK
    weeks = np.zeros((max(weeks_ago.max() + 1, whole_weeks), WEEK), bool)
    weeks[weeks_ago, ran % WEEK] = True
    weeks = weeks[:whole_weeks]
    return weeks[weeks.any(axis=1)]
