"""One exposure through one window: how it begins, is dated more closely, and ends."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.causes.course import (
    WALD_BOUND,
    Course,
    Trail,
    coming_from,
    concurrent,
    course_of,
    end_of,
    is_present,
    margin,
)
from analysis.causes.exposure import column_of, exposed
from analysis.incident import Exposure, Values
from analysis.watch.trail import Trails, between, row_after, row_at, time_at

SUSPICIOUS = 2.0  # a log-likelihood ratio, which chance exceeds about once in 40 times


def begun(trail: Trail, values: Values, now: datetime, earlier: Sequence[Exposure], tries: int = 0) -> Exposure | None:
    """The exposure that the trail shows after the `earlier` ones of these values ended, if any.

    Where no search has vouched for it, or it is over already, it must prove itself among so many `tries`.
    """
    if earlier:
        last = max(earlier, key=lambda own: own.until or now)
        trail = trail[row_after(trail, last.until) :]
        if last.absence == "rare":
            if (row := coming_from(trail, last.effect)) is None:
                return None
            trail = trail[row:]
    course = course_of(trail, was_absent=bool(earlier))
    if course is None or ((tries or earlier or course.absence) and not is_present(trail, course, max(tries, 1))):
        return None
    exposure = Exposure(
        number=0,
        conditions=values,
        alerted_as=values,
        held_values=values,
        station=None,
        found=now,
        since=_first_exposed(trail, course) if course.start or earlier else None,
        hold_from=time_at(trail, course.held[0]),
        effect=course.effect,
        exposed=course.effect.exposed,
        others=course.effect.others,
    )
    if course.absence is None:
        return exposure
    until, held = time_at(trail, course.stop - 1), time_at(trail, course.held[1] - 1)
    return replace(exposure, until=until, hold_until=held, ended=now, absence=course.absence)


def followed(exposure: Exposure, trail: Trail, now: datetime, earlier: Sequence[Exposure]) -> Exposure:
    """A running exposure after this window's parts."""
    # What has come back twice may come with each batch of a variant, so its lulls count towards the patience.
    unfixed = [own.held_from for own in earlier if not own.fixes]
    later = trail[row_at(trail, min(unfixed) if len(unfixed) > 1 else exposure.onset) :]
    end = end_of(later, exposure.effect)
    # An end releases parts, so it waits while they look worse than the rest, even if that is not proven.
    if end and not (end.absence == "harmless" and concurrent(later[end.row :]) > SUSPICIOUS):
        until = max(time_at(later, max(end.row - 1, 0)), exposure.onset or exposure.held_from)
        held = max(time_at(later, max(end.held - 1, 0)), until)
        return replace(exposure, until=until, hold_until=held, ended=now, absence=end.absence)
    if exposure.fix and exposure.fixing:
        trail = trail[: row_after(trail, exposure.fix.fixed_at)]
    exposure = _redated(exposure, trail, earlier)
    start, failures = row_at(trail, exposure.onset), np.flatnonzero(trail.inside & trail.failed)
    if len(failures) and concurrent(trail[start : failures[-1] + 1]) > WALD_BOUND:
        exposure = replace(exposure, effect=trail.effect(start, failures[-1] + 1))
    return exposure


def with_margins(exposure: Exposure, trails: Trails, trail: Trail) -> Exposure:
    """Walks outwards from each limit, as from the onset, for as long as parts may still be exposed.

    A risk that fades gradually has no such edge, so the margin takes in no more parts than the limit itself does.
    """
    first, *partners = exposure.conditions
    if first.above is None and first.below is None:
        return replace(exposure, held_values=exposure.conditions)
    view = trails.view(exposure.conditions)
    numbers = pd.to_numeric(column_of(view.features, first), errors="coerce").to_numpy(dtype=float)
    span = between(trail.time, exposure.onset, exposure.hold_until)
    beyond = span & ~trail.inside & ~np.isnan(numbers) & exposed(view.features, partners)
    for side, sign in (("above", 1), ("below", -1)):
        if (limit := getattr(first, side)) is not None:
            rows = np.flatnonzero(beyond & (sign * numbers <= sign * limit))
            rows = rows[np.argsort(-sign * numbers[rows], kind="stable")]
            reached = min(margin(trail[rows].all_inside(), exposure.effect), int(trail.inside[span].sum()))
            first = replace(first, **{side: float(numbers[rows[min(reached, len(rows) - 1)]])}) if reached else first
    return replace(exposure, held_values=(first, *partners))


def _redated(exposure: Exposure, trail: Trail, earlier: Sequence[Exposure]) -> Exposure:
    """More parts date the onset better, but only while the look-back still holds what came before it."""
    if not len(trail) or exposure.start or time_at(trail, 0) > exposure.hold_from:
        return exposure
    fresh = begun(trail, exposure.values, exposure.found, earlier)
    if fresh is None or fresh.since is None:
        return exposure
    return replace(exposure, since=fresh.since, hold_from=min(exposure.hold_from, fresh.hold_from))


def _first_exposed(trail: Trail, course: Course) -> datetime:
    return time_at(trail, course.start + int(trail.inside[course.start :].argmax()))
