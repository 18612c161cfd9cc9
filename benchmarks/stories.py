"""Hold lists and fix checks over seeded stories: `python -m benchmarks.stories [--stories 200] [--first-seed 0]`.

A line winds a part a minute on 8 carriers and tests it later, with 0.4% scrap. After 1,500 clean parts, it goes wrong.
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.findings import Event
from analysis.incident import Action, Exposure, Incident, Mark, Watch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.history import OK, History, Sheet
from analysis.watch.holds import holds_of
from analysis.watch.window import advance

START = datetime(2026, 5, 4, tzinfo=UTC)
CODE, CARRIER, FORCE = "LEAK", "winding.carrier", "winding.force"
CARRIERS = ("3", "5", "8", "12", "17", "21", "26", "30")
CLEAN = 1500
LIMIT = 4.25


def minute(number: float) -> datetime:
    return START + timedelta(minutes=number)


class Line:
    """Part number n is wound at minute n. The test steps the watch, and collects its events and hold lists."""

    def __init__(self, seed: int, parts: int = 6000, *, transit: int = 2, every: int = 60, lookback: int = 20_160):
        self.rng = rng = np.random.default_rng(seed)
        self.transit, self.every, self.lookback = transit, every, lookback
        self.number = np.arange(parts)
        self.carrier = np.array(CARRIERS, dtype=object)[self.number % len(CARRIERS)]
        self.force, self.speed = rng.normal(4, 0.1, parts).round(3), rng.normal(1800, 12, parts).round(1)
        self.failed, self.exposed = rng.random(parts) < 0.004, np.zeros(parts, dtype=bool)
        self.now, self.watch = CLEAN - every, Watch()
        self.marks: list[Mark] = []
        self.events: list[Event] = []
        self.held: dict[int, str] = {}  # why each part was first held
        self._history: History | None = None

    def during(self, first: float, stop: float = np.inf) -> np.ndarray:
        return (self.number >= first) & (self.number < stop)

    def hurt(self, which: np.ndarray, risk: float = 0.45) -> None:
        self.exposed |= which
        self.failed |= which & (self.rng.random(len(which)) < risk)

    def wear(self, carrier: str, first: float, stop: float = np.inf, risk: float = 0.45) -> None:
        self.hurt((self.carrier == carrier) & self.during(first, stop), risk)

    def window(self, end: int) -> None:
        self._history = self._history or self.history()
        start, self.now = minute(end - self.lookback), end
        parts, every = assemble(self._history.between(start, minute(end))), timedelta(minutes=self.every)
        outcome = advance(self.watch, parts, minute(end), Options(), every=every, marks=self.marks, start=start)
        self.watch = outcome.watch
        self.events += outcome.events
        holds = holds_of(parts, self.watch.incidents)
        self.held = dict(zip(holds["part"].astype(int), holds["reason"], strict=True)) | self.held

    def until(self, end: int) -> None:
        while self.now < end:
            self.window(min(self.now + self.every, end))

    def mark(self, action: Action, incident: Incident | None = None, **more: Any) -> Mark:
        """By default about the newest incident's running exposures."""
        incident = incident or self.watch.incidents[-1]
        more = {"exposures": tuple(own.number for own in incident.running), "line_time": minute(self.now)} | more
        self.marks.append(Mark(id=len(self.marks) + 1, incident=incident.id, action=action, **more))
        return self.marks[-1]

    @property
    def exposures(self) -> list[Exposure]:
        return [own for incident in self.watch.incidents for own in incident.exposures]

    def history(self) -> History:
        def sheet(delay: int, results: Any, values: dict[str, Any]) -> Sheet:
            times = pd.Series(START + pd.to_timedelta(self.number + delay, "min"), dtype="datetime64[us, UTC]")
            records = pd.DataFrame({"part": self.number.astype(str), "time": times, "result": results})
            index = records.index
            return Sheet(records.astype({"result": "str"}), pd.DataFrame(values, index), pd.DataFrame(index=index))

        values = {CARRIER: pd.Categorical(self.carrier), FORCE: self.force, "winding.speed": self.speed}
        return History(
            {"winding": sheet(0, None, values), "test": sheet(self.transit, np.where(self.failed, CODE, OK), {})}
        )


@dataclass
class Fix:
    """An engineer marks these bad values fixed, as soon after `minute` as the watch has found them."""

    minute: int
    values: str  # a carrier, or FORCE
    real: bool
    mark: int | None = None


@dataclass
class Story:
    line: Line
    fixes: list[Fix] = field(default_factory=list)
    end: int = 0

    def spell(self, first: int, hours: tuple[int, int] = (6, 14)) -> tuple[int, int]:
        first += int(self.line.rng.integers(0, 60))
        stop = first + int(self.line.rng.integers(60 * hours[0], 60 * hours[1]))
        self.end = max(self.end, stop + self.line.transit + 420)
        return first, stop

    def wear(self, carrier: str, first: int, stop: int, *, marked: bool = True) -> None:
        self.line.wear(carrier, first, stop, self.line.rng.uniform(0.3, 0.6))
        if marked:
            self.fix(carrier, first, stop)

    def fix(self, values: str, first: int, stop: int) -> None:
        """Where there is time, a first attempt changes nothing."""
        if stop - first > 540 + self.line.transit:
            self.fixes.append(Fix(stop - 300, values, real=False))
        self.fixes.append(Fix(stop - 1, values, real=True))


def one_carrier(seed: int) -> Story:
    story = Story(Line(seed))
    story.wear("17", *story.spell(CLEAN))
    return story


def unmarked(seed: int) -> Story:
    story = Story(Line(seed))
    story.wear("17", *story.spell(CLEAN), marked=False)
    return story


def taken_out(seed: int) -> Story:
    story = one_carrier(seed)
    line = story.line
    line.carrier[(line.carrier == "17") & line.during(story.fixes[-1].minute + 1)] = "44"
    return story


def several_carriers(seed: int) -> Story:
    story = Story(Line(seed))
    spell = story.spell(CLEAN)
    for carrier in story.line.rng.choice(CARRIERS, story.line.rng.integers(2, 4), replace=False):
        story.wear(str(carrier), *spell)
    return story


def overlapping(seed: int) -> Story:
    story = Story(Line(seed))
    first, stop = story.spell(CLEAN)
    story.wear("17", first, stop, marked=False)
    story.wear("12", *story.spell((first + stop) // 2))
    return story


def moving(seed: int) -> Story:
    story = Story(Line(seed))
    first, stop = story.spell(CLEAN)
    story.wear("17", first, stop)
    story.wear("12", stop, story.spell(stop)[1])
    return story


def returning(seed: int) -> Story:
    story = Story(Line(seed))
    first, stop = story.spell(CLEAN)
    story.wear("17", first, stop)
    story.wear("17", *story.spell(stop + int(story.line.rng.integers(300, 600))))
    return story


def drift(seed: int) -> Story:
    """Parts past the limit have always failed at 40%. The mean creeps towards it for two hours, and is put back."""
    story = Story(line := Line(seed))
    first, stop = story.spell(CLEAN)
    line.force += (
        line.rng.uniform(0.15, 0.25) * np.clip((line.number - first) / 120, 0, 1) * line.during(0, stop)
    ).round(3)
    line.hurt(line.force > LIMIT, 0.4)
    line.exposed &= line.during(first, stop)
    story.fix(FORCE, first, stop)
    return story


def long_transit(seed: int) -> Story:
    story = Story(Line(seed, transit=360))
    story.wear("17", *story.spell(CLEAN, (10, 20)))
    return story


def past_the_lookback(seed: int) -> Story:
    story = Story(Line(seed, every=120, lookback=1200))
    story.wear("17", *story.spell(CLEAN, (24, 36)))
    return story


KINDS: tuple[Callable[[int], Story], ...] = (
    *(one_carrier, unmarked, taken_out, several_carriers, overlapping),
    *(moving, returning, drift, long_transit, past_the_lookback),
)


@dataclass
class Score:
    exposed: int
    missed: int
    length: float  # of the hold lists, over the exposed parts
    lost: int  # parts that left an exposure's span for holding
    real: list[bool]  # whether each was verified
    sham: list[bool]


def play(story: Story) -> Score:
    line, verified, lost = story.line, set(), 0
    for end in sorted({*range(CLEAN, story.end, line.every), *(fix.minute for fix in story.fixes), story.end}):
        before = {(own.id, one.number): one.hold_from for own in line.watch.incidents for one in own.exposures}
        line.window(end)
        after = {(own.id, one.number): one.hold_from for own in line.watch.incidents for one in own.exposures}
        lost += sum(key not in after or after[key] > first for key, first in before.items())
        verified |= {fix.mark for own in line.exposures for fix in own.fixes if fix.state == "verified"}
        for fix in story.fixes:
            if fix.mark is None and fix.minute <= end:
                _mark(line, fix)
    exposed = set(np.flatnonzero(line.exposed).tolist())
    real = [fix.mark in verified for fix in story.fixes if fix.real]
    sham = [fix.mark in verified for fix in story.fixes if fix.mark and not fix.real]
    return Score(len(exposed), len(exposed - set(line.held)), len(line.held) / len(exposed), lost, real, sham)


def _mark(line: Line, fix: Fix) -> None:
    for incident in line.watch.incidents:
        for own in incident.running:
            if fix.values in (own.values[0].feature, *own.values[0].levels) and (fix.real or line.now == fix.minute):
                fix.mark = line.mark("fixed", incident, exposures=(own.number,), at=minute(fix.minute)).id


def _row(name: str, scores: list[Score]) -> bool:
    found = 1 - sum(own.missed for own in scores) / sum(own.exposed for own in scores)
    length, lost = statistics.median(own.length for own in scores), sum(own.lost for own in scores)
    real, sham = ([fix for own in scores for fix in getattr(own, kind)] for kind in ("real", "sham"))
    print(
        f"| {name} | {len(scores)} | {found:.2%} | {length:.2f} | {lost} "
        f"| {sum(real)} of {len(real)} | {sum(sham)} of {len(sham)} |"
    )
    return (
        found >= 0.99 and length <= 1.3 and not lost and sum(real) >= 0.95 * len(real) and 50 * sum(sham) <= len(sham)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    args, scores = parser.parse_args(), defaultdict(list)
    with threadpool_limits(1):
        for seed in range(args.first_seed, args.first_seed + args.stories):
            kind = KINDS[seed % len(KINDS)]
            scores[kind.__name__.replace("_", " ")].append(play(kind(seed)))
    print("| Story | Runs | Exposed parts held | Median length | Lost | Real fixes verified | Sham fixes verified |")
    print("|---" * 7 + "|")
    for name, own in scores.items():
        _row(name, own)
    met = _row("all", [score for own in scores.values() for score in own])
    print(f"\n{time.process_time():.0f} CPU seconds")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
