"""A contrast on a monitored line. It reads the ledger's files, so no record and no window waits for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from analysis.contrast.compare import Population, contrast
from analysis.contrast.results import Contrast
from analysis.errors import AnalysisError
from analysis.selection import PartTest, check_column, what_there_is
from analysis.zones import moment
from scrapwatch.engine.ledger import Ledger
from scrapwatch.wording.contrast import Labels
from storage.dating import EARLIEST
from storage.records import LATEST


@dataclass(frozen=True)
class Group:
    tests: tuple[PartTest, ...] = ()
    since: datetime | None = None
    until: datetime | None = None

    @property
    def timed(self) -> bool:
        return bool(self.since or self.until)

    def label(self, zone: str | None) -> str:
        ends = [f"{word} {moment(time, zone)}" for word, time in (("from", self.since), ("until", self.until)) if time]
        return ", ".join(filter(None, [" and ".join(map(str, self.tests)), " ".join(ends)]))


@dataclass(frozen=True)
class ContrastRequest:
    these: Group
    those: Group = Group()  # without tests or times, all other parts
    where: tuple[PartTest, ...] = ()  # for both
    mix: str | None = None
    measures: Sequence[str] = ()

    @property
    def others(self) -> Group:
        """Two machines are compared in the same span, unless the second has one of its own."""
        if (self.these.tests or self.those.tests) and not self.those.timed:
            return Group(self.those.tests, self.these.since, self.these.until)
        return self.those

    def labels(self, zone: str | None) -> Labels:
        rest = "all others" * (not self.those.tests and not self.those.timed)
        among = f", with {' and '.join(map(str, self.where))}" * bool(self.where)
        those = ", ".join(filter(None, [rest, self.others.label(zone)]))
        return Labels((self.these.label(zone) or "all others") + among, those + among)


def contrast_on(ledger: Ledger, asked: ContrastRequest) -> Contrast:
    """Blocks. Raises AnalysisError and StorageError."""
    groups, zone = (asked.these, asked.others), ledger.options.timezone
    span = min(own.since or EARLIEST for own in groups), max(own.until or LATEST for own in groups)
    tests = [test for own in groups for test in own.tests]
    tested = list(dict.fromkeys(name for test in tests for name in test.names(ledger.names)))
    rows = ledger.read(*span, tested, asked.where)
    columns = {"time": pd.Series(rows.time).dt.tz_localize(UTC), "result": rows.result} | dict(rows.values.items())
    for test in tests:
        check_column(test, [*columns, *ledger.names])

    def fitting(group: Group) -> np.ndarray:
        fits = columns["time"].between(group.since or EARLIEST, group.until or LATEST, "left").to_numpy()
        for test in group.tests:
            if not (holds := test.holds(columns, len(rows), zone)).any() and len(rows):
                raise AnalysisError(f"{test} holds for no part. {what_there_is(test, columns, zone)}")
            fits = fits & holds
        return fits

    def values(names: Sequence[str], chosen: np.ndarray) -> pd.DataFrame:
        return ledger.read(*span, names, asked.where, among=chosen).values

    made_at = {name: clock for own in ledger.slices for name, clock in own.components.items()}
    population = Population(rows.time, rows.result.where(rows.finished), ledger.names, values, made_at)
    ignore = [*tested, *ledger.options.ignore]
    return contrast(population, *map(fitting, groups), ignore=ignore, mix=asked.mix, measures=asked.measures)


def start_of_newest(ledger: Ledger, count: int, until: datetime | None) -> datetime | None:
    """Of so many finished parts before `until`. Blocks."""
    rows = ledger.read(EARLIEST, until or LATEST)
    times = rows.time[rows.finished][-count:]
    return times[0].astype("datetime64[us]").item().replace(tzinfo=UTC) if len(times) else None
