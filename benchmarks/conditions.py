"""Conditions: how often a humidity limit is found, how often unrelated tags are blamed, and what readings cost.

python -m benchmarks.conditions (found | one-look | false-alerts | cost) [--seeds 20] [--every 4h]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.causes.conclusions import findings_of
from analysis.causes.defects import ONE_LOOK
from analysis.conditions.join import with_conditions
from analysis.conditions.rules import Rules
from analysis.conditions.tags import Tag
from analysis.incident import Watch
from analysis.options import Options
from analysis.parts.assembly import Parts, assemble
from analysis.parts.dataset import dataset
from analysis.parts.when import with_clock
from analysis.schedule import Duration
from analysis.watch.budget import MONTH
from analysis.watch.window import advance
from benchmarks import cases
from scrapwatch.engine.board import Board
from scrapwatch.engine.conditions import with_readings
from scrapwatch.engine.intake import HTTP, Intake, Message
from scrapwatch.settings import Settings
from storage.database import Database
from storage.records import LATEST, read_window
from stream.decode import encode
from stream.histories import parts_of
from stream.mapping.files import FileContents
from stream.mapping.mapping import Mapping
from stream.mapping.records import records
from stream.readings import reading_records

DAY = 1440  # parts, and minutes
FIRST_SEED = 1000  # the tests use lower ones
START = cases.START.to_datetime64().astype("datetime64[us]")


class Hall(cases.Shop):
    """A line that makes a part a minute, beside 50 tags that drift over half an hour to three days."""

    def __init__(self, seed: int, days: int = 14) -> None:
        super().__init__(seed, days * DAY, sensors=10)
        self.tags = {f"tag{at:02}": self._unrelated() for at in range(50)}

    def weather(self, memory: float, daily: float) -> np.ndarray:
        """Of about unit variance, with this share of it in the swing between day and night."""
        swing = np.sqrt(2) * np.sin(2 * np.pi * (self.row / DAY + self.rng.random()))
        return np.sqrt(1 - daily) * self.wander(memory) + np.sqrt(daily) * swing

    def logged(self, minutes: np.ndarray, values: np.ndarray) -> Tag:
        return Tag.of("", START + minutes.astype("timedelta64[m]"), values[minutes].round(2))

    def _unrelated(self) -> Tag:
        rng = self.rng
        values = 50 + 5 * self.weather(rng.choice([30, 240, DAY, 3 * DAY]), rng.choice([0, 0, 0.5]))
        if rng.random() < 0.7:
            return self.logged(self.row[:: rng.choice([1, 5, 15, 60])], values + rng.normal(0, 0.2, self.parts))
        if rng.random() < 0.6:  # on change
            return self.logged(np.flatnonzero(np.diff(values.round(), prepend=0)), values.round())
        return self.logged(np.unique([0, *rng.integers(self.parts, size=8)]), (values / 5).round())  # a set point

    def line(self, failed: np.ndarray) -> pd.DataFrame:
        return self.table(failed).assign(time=cases.START + pd.to_timedelta(self.row, unit="min"))

    def parts_until(self, table: pd.DataFrame, minutes: int) -> Parts:
        history, end = cases.history_of(table[:minutes]), START + np.timedelta64(minutes, "m")
        known = {name: (tag, tag.times < end) for name, tag in self.tags.items()}
        tags = {name: Tag("", tag.times[own], tag.values[own]) for name, (tag, own) in known.items()}
        return with_conditions(assemble(history), history, tags, Rules())


def humid(hall: Hall, memory: float = 8 * 60, risk: float = 0.05) -> np.ndarray:
    """On the most humid seventh of the time, so many more parts fail. The humidity is logged every ten minutes."""
    humidity = 55 + 8 * hall.weather(memory, daily=0.3)
    hall.tags["humidity"] = hall.logged(hall.row[::10], humidity + hall.rng.normal(0, 0.3, hall.parts))
    return hall.draw(0.01 + risk * (humidity > np.quantile(humidity, 6 / 7)))


def bad_spells(hall: Hall) -> np.ndarray:
    starts = np.bincount(hall.rng.integers(hall.parts, size=hall.parts // (2 * DAY)), minlength=hall.parts)
    return hall.draw(0.006 + 0.06 * (np.convolve(starts, np.ones(180))[: hall.parts] > 0))


def bad_shots(hall: Hall) -> np.ndarray:
    """Four cavities share the line's own readings and their fate, while the tags keep to their own steps."""
    first = hall.row // 4 * 4
    hall.sensors = {name: values[first] for name, values in hall.sensors.items()}
    return hall.draw(0.012)[first] & hall.draw(0.9)


Failures = Callable[[Hall], np.ndarray]
WITH_CAUSE: dict[str, Failures] = {
    "6% against 1%": humid,
    "6% against 1%, in weather that lasts two days": lambda hall: humid(hall, memory=2 * DAY),
    "3% against 1%": lambda hall: humid(hall, risk=0.02),
}
WITHOUT_CAUSE: dict[str, Failures] = {
    "steady scrap": lambda hall: hall.draw(0.01),
    "scrap that drifts": lambda hall: hall.draw(0.008 * np.exp(0.8 * hall.wander(hall.rng.choice([300, 1500])))),
    "jams": lambda hall: hall.jams(25) | hall.draw(0.001),
    "bad spells of three hours": bad_spells,
    "shots that fail whole": bad_shots,
}


def one_look(seed: int, failures: Failures, days: int = 14) -> Counter[str]:
    """As `causes` looks. A finding is judged by its first feature."""
    hall = Hall(seed, days)
    parts = hall.parts_until(hall.line(failures(hall)), hall.parts)
    data = dataset(parts, cases.CODE, Options()).with_clock(with_clock(parts, Options()))
    named = [(finding.features[0], finding.evidence) for finding in findings_of(data, ONE_LOOK)]
    false = (f"false {how}, {'a tag' if own in hall.tags else 'no tag'}" for own, how in named if own != "humidity")
    return Counter(lines=1, found=any(own == "humidity" for own, _ in named)) + Counter(false)


def tables(kinds: dict[str, Failures], seeds: range) -> None:
    for name, failures in kinds.items():
        print(f"{name}: {dict(sum((one_look(seed, failures) for seed in seeds), Counter[str]()))}", flush=True)


def false_alerts(seeds: range, every: timedelta) -> None:
    """Each line runs for a fortnight. Rankings have a budget of their own, and are left out."""
    options, total, step = Options(), Counter[str](), every // timedelta(minutes=1)
    for name, failures in WITHOUT_CAUSE.items():
        raised = Counter[str]()
        for seed in seeds:
            hall, watch = Hall(seed), Watch()
            table = hall.line(failures(hall))
            for minutes in range(step, hall.parts + 1, step):
                end = cases.START + pd.Timedelta(minutes=minutes)
                outcome = advance(watch, hall.parts_until(table, minutes), end, options, every=every)
                watch = outcome.watch
                for event in (own for own in outcome.events if own.event in ("new_cause", "feature_shift")):
                    raised[
                        f"{event.event} ({event.evidence}), {'a' if event.features[0] in hall.tags else 'no'} tag"
                    ] += 1
        print(f"{name}: {dict(raised)}", flush=True)
        total += raised
    months = len(WITHOUT_CAUSE) * len(seeds) * timedelta(days=14) / MONTH
    budget = months * options.false_alerts_per_month
    print(f"{total.total()} false alerts and warnings in {months:.1f} months; the budget is {budget:.1f}")


def cost() -> None:
    """Ten tags of a hall over a fortnight, with a message for each reading, as a tag-and-value topic has."""
    hall, seconds = Hall(FIRST_SEED), {}
    history = cases.history_of(hall.line(hall.draw(0.01)))
    made = [Message(HTTP, encode(own)) for own in records(FileContents({"line": history}, {}, Mapping(), ()))]
    for pause in (100, 10, 1):  # the first only warms up
        tags = {f"tag{at}": hall.logged(hall.row[::pause], hall.wander(240)) for at in range(10)}
        readings = (own for name, tag in tags.items() for own in reading_records("line", {name: tag}))
        messages = [Message(HTTP, encode(own)) for own in sorted(readings, key=lambda own: own.time)]
        with TemporaryDirectory() as folder, Database(Path(folder)) as database:
            intake = Intake(database, Settings(), Board(database))
            intake.take(made)
            began = time.process_time()
            for start in range(0, len(messages), 5000):
                intake.take(messages[start : start + 5000])
            stored = time.process_time()
            span = read_window(database, "line", cases.START - timedelta(days=1), LATEST, 200_000)
            assert len(parts_of(with_readings(database, Settings(), "line", span)).conditions) == len(tags)
            seconds[pause] = np.array([stored - began, time.process_time() - stored])
        print(f"{len(messages):,} readings: {seconds[pause][0]:.2f} CPU s to store, {seconds[pause][1]:.2f} to join")
    storing, joining = seconds[1] / seconds[10]
    print(f"Ten times the readings cost {storing:.1f} times as much to store, and {joining:.1f} times to join")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("which", choices=["found", "one-look", "false-alerts", "cost"])
    parser.add_argument("--seeds", type=int, default=20, help="lines of each kind")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--every", type=Duration.parse, default="4h", help="between windows")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    with threadpool_limits(1):
        if args.which == "cost":
            cost()
        elif args.which == "false-alerts":
            false_alerts(seeds, args.every)
        else:
            tables(WITH_CAUSE if args.which == "found" else WITHOUT_CAUSE, seeds)


if __name__ == "__main__":
    main()
