"""Which parts failed a code's check, which are known to have passed it, and when."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.columns import moments
from analysis.parts.assembly import Parts
from analysis.parts.history import OK, WHOLE_PART
from analysis.parts.lag import fair_times, too_new
from analysis.parts.leaks import NEARLY_ALL, Gaps, with_values
from analysis.parts.route import Route
from analysis.parts.verdicts import Verdicts


@dataclass(frozen=True)
class Cohort:
    """A value for each row of the parts."""

    failed: np.ndarray
    passed: np.ndarray
    time: np.ndarray
    too_new: np.ndarray  # made among parts whose good verdicts are still to come


def find_cohort(parts: Parts, verdicts: Verdicts, route: Route, gaps: Mapping[str, Gaps], code: str) -> Cohort:
    failed = verdicts.parts_with(verdicts.saying(code))
    checks = list(dict.fromkeys([*route.checks[code], *_parallel_checks(parts, verdicts, code)]))
    step = route.step(code)
    later = [name for name, at in route.steps.items() if step is not None and at > step and name not in checks]
    later = [name for name in later if name not in parts.components.places]
    places = {other: _place(other, code, route, gaps) for other in gaps if other != code}

    ok, whole = verdicts.saying(OK), verdicts.at(WHOLE_PART)
    failed_later = verdicts.saying(*(other for other, place in places.items() if place > 0))
    beside = whole & verdicts.saying(*(other for other, place in places.items() if place == 0))
    beside |= verdicts.at(*checks) & ~ok & ~failed_later
    cleared = verdicts.parts_with((ok & verdicts.at(WHOLE_PART, *checks)) | (failed_later & whole))
    if verdicts.raising(code):
        onward = verdicts.parts_with(verdicts.at(*later)) | _visited(parts, later)
        # Where failed parts travel on, getting further says nothing about a verdict that is still to come.
        if np.count_nonzero(onward & failed) <= failed.sum() / 2:
            cleared |= onward
    else:
        cleared |= verdicts.parts_with((ok | failed_later) & verdicts.at(*later))

    # A check that names one code for a part may have stopped at it, which leaves this code's outcome unknown.
    # One that lists all it finds has cleared the rest; leaving those parts out would pin their causes on this code.
    other_code = verdicts.parts_with(beside & ~verdicts.saying(code))
    named = np.bincount(verdicts.row[beside | verdicts.saying(code)], minlength=len(parts))
    passed = ((cleared | other_code) if named.max() > 1 else (cleared & ~other_code)) & ~failed

    checked = _visited(parts, checks) | _measured(parts, route, checks)
    # A variant that skips the check passed nothing. But some checks send a record only when they reject.
    if (passed & checked & ~other_code).any() and checked[failed].mean() >= NEARLY_ALL:
        passed &= checked
    started = moments(parts.time)
    time = fair_times(_check_times(parts, verdicts, checks, later), started, failed, passed)
    return Cohort(failed, passed, time, too_new(started, verdicts.parts_with(~ok), cleared))


def _place(other: str, code: str, route: Route, gaps: Mapping[str, Gaps]) -> int:
    """1 where the check of `other` comes after that of `code`, -1 where before, and 0 where it may be the same."""
    theirs, ours = route.step(other), route.step(code)
    if theirs is not None and ours is not None and theirs != ours:
        return 1 if theirs > ours else -1
    if theirs is not None and ours is not None and len(route.checks[code]) == 1:
        return 0
    further = (gaps[other].read & gaps[code].lacked & gaps[code].usual).sum()
    shorter = (gaps[code].read & gaps[other].lacked & gaps[other].usual).sum()
    return int(np.sign(further - shorter))


def _parallel_checks(parts: Parts, verdicts: Verdicts, code: str) -> list[str]:
    """Testers side by side raise the same code, and a part sees just one of them."""
    raising = verdicts.raising(code)
    if len(raising) < 2:
        return []
    first = _visited(parts, raising[:1])
    return [name for name in raising[1:] if first[_visited(parts, [name])].mean() < 1 - NEARLY_ALL]


def _visited(parts: Parts, stations: list[str]) -> np.ndarray:
    seen = np.zeros(len(parts), dtype=bool)
    for station in parts.visits.columns.intersection(stations):
        seen |= ~np.isnat(moments(parts.visits[station]))
    return seen


def _measured(parts: Parts, route: Route, stations: list[str]) -> np.ndarray:
    """The parts with any value from these stations."""
    own = [name for name, station in route.stations.items() if station in stations and station not in parts.visits]
    return with_values(parts.features[[name for name in own if name not in parts.conditions]])


def _check_times(parts: Parts, verdicts: Verdicts, checks: list[str], later: list[str]) -> np.ndarray:
    """The verdict at the check; failing that the visit to it, the whole part's verdict, or the nearest record."""
    time = np.full(len(parts), np.datetime64("NaT"), dtype="datetime64[us]")

    def fill(times: np.ndarray) -> None:
        np.copyto(time, times, where=np.isnat(time))

    at_check = verdicts.at(*checks)
    time[verdicts.row[at_check]] = verdicts.time[at_check]
    for station in parts.visits.columns.intersection(checks):
        fill(moments(parts.visits[station]))
    whole = verdicts.at(WHOLE_PART) & np.isnat(time)[verdicts.row]
    time[verdicts.row[whole]] = verdicts.time[whole]
    if onward := [moments(parts.visits[station]) for station in parts.visits.columns.intersection(later)]:
        fill(np.fmin.reduce(onward))
    fill(moments(parts.time))
    return time
