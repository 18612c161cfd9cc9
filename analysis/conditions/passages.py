"""When each part was at each station, as far as its records show, in times that say nothing of its verdict.

A reject is often reported at once and a good part when its box is full. Readings at those times would differ between
good and failed parts although they did nothing to them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis.columns import moments
from analysis.conditions.rules import Rules
from analysis.parts.assembly import Parts
from analysis.parts.history import OK, WHOLE_PART, History
from analysis.parts.lag import fair_times
from analysis.parts.leaks import more_often
from analysis.parts.verdicts import Verdicts

APART = np.timedelta64(1, "h")  # stations that parts pass sooner after each other share the line's readings
TESTED_CODES = 20
NEVER = np.datetime64("NaT", "us")


class Passage(NamedTuple):
    """Times for each part, with NaT where it was not there."""

    at: np.ndarray
    stay: tuple[np.ndarray, np.ndarray] | None = None


class Passages:
    def __init__(self, parts: Parts, history: History, rules: Rules) -> None:
        self._parts, self._history, self._rules = parts, history, rules
        self._first, self._verdicts = moments(parts.time), Verdicts.of(parts)
        self._visits = {station: moments(times) for station, times in parts.visits.items()}
        self._known: dict[str, Passage] = {}
        self.visited = self._visits.keys() - {WHOLE_PART}
        self.stations = {*self.visited, *rules.stations} - {WHOLE_PART}

    def of(self, station: str) -> Passage:
        """A station that neither records nor settings know gets the line's: when a part was first seen."""
        if station not in self._known:
            self._known[station] = self._passage(station)
        return self._known[station]

    def further(self) -> list[str]:
        """The stations at which the line's own readings are taken again, since they lie far apart."""
        delays = {}
        for station in self.visited:
            delay = self._visit(station) - self._first
            if len(delay := delay[~np.isnat(delay)]):
                delays[station] = np.median(delay)
        chosen, last = list[str](), np.timedelta64(0, "us")
        for station in sorted(delays, key=lambda name: (delays[name], name)):
            if delays[station] >= last + APART:
                chosen, last = [*chosen, station], delays[station]
        return chosen

    def _passage(self, station: str) -> Passage:
        stated = self._rules.stays.get(station)
        if station in self._visits and station != WHOLE_PART:
            at = self._visit(station)
            return Passage(at, (at - np.timedelta64(stated), at) if stated else self._fair(at, self._left(station)))
        if station in self.stations:
            order = self._rules.stations
            place = order.index(station)
            before, after = ([own for own in side if own in self._visits] for side in (order[:place], order[place:]))
            start = self._visit(before[-1]) if before else None
            end = self._visit(after[0]) if after else None
            if stated and end is not None:
                start = end - np.timedelta64(stated)
            if start is not None:
                return Passage(start, None if end is None else self._fair(start, end))
        if stated:
            return Passage(self._first, (self._first - np.timedelta64(stated), self._first))
        whole = list(self._visits) == [WHOLE_PART]
        return Passage(self._first, self._fair(self._first, self._left(WHOLE_PART)) if whole else None)

    def _visit(self, station: str) -> np.ndarray:
        """Nothing counts that came after the verdict on the whole part."""
        times = np.where(self._visits[station] > self._judged(WHOLE_PART), NEVER, self._visits[station])
        seen, verdicts = ~np.isnat(times), self._verdicts
        own = verdicts.at(station, WHOLE_PART)
        failed = verdicts.parts_with(own & ~verdicts.saying(OK))[seen]
        passed = verdicts.parts_with(own)[seen] & ~failed
        if seen.sum() > 1:
            times[seen] = fair_times(times[seen], self._first[seen], failed, passed)
        return times

    def _judged(self, station: str) -> np.ndarray:
        times, own = np.full(len(self._parts), NEVER), self._verdicts.at(station)
        times[self._verdicts.row[own]] = self._verdicts.time[own]
        return times

    def _left(self, station: str) -> np.ndarray:
        """Each part's last record there, up to its verdict and before it was seen elsewhere, as it is for a rework."""
        sheet, rows = self._history.sheets[station], self._parts.record_rows[station]
        left, latest = np.full(len(self._parts), NEVER), np.fmin(self._judged(station), self._judged(WHOLE_PART))
        if np.bincount(rows[rows >= 0]).max(initial=0) <= 1:
            return left
        for times in self._visits.values():
            latest = np.fmin(latest, np.where(times > self._visits[station], times, NEVER))
        times = moments(sheet.records["time"])
        from_the_lab = (sheet.measured.notna().any(axis=1) & sheet.records["result"].isna()).to_numpy()
        counted = (rows >= 0) & ~from_the_lab & ~(times > latest[rows])
        np.fmax.at(left, rows[counted], times[counted])
        return left

    def _fair(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The stays, unless failed parts have longer or shorter ones: the highest reading grows with the length."""
        known = end >= start
        length = np.where(known, end - start, 0).astype(np.int64)
        if not length.any():
            return None
        good = known & self._good
        for failed in (own & known for own in self._failed) if good.any() else ():
            usual = np.median(length[good])
            for side in (length < usual, length > usual):
                if more_often(*(int(own.sum()) for own in (side & failed, failed, side & good, good))):
                    return None
        return start, end

    @cached_property
    def _good(self) -> np.ndarray:
        verdicts = self._verdicts
        return verdicts.parts_with(verdicts.saying(OK)) & ~verdicts.parts_with(~verdicts.saying(OK))

    @cached_property
    def _failed(self) -> list[np.ndarray]:
        """The parts of each of the commonest codes."""
        verdicts = self._verdicts
        codes = np.argsort(-np.bincount(verdicts.code, minlength=len(verdicts.codes)), kind="stable")[:TESTED_CODES]
        return [verdicts.parts_with(verdicts.code == code) for code in codes if verdicts.codes[code] != OK]
