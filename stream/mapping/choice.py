"""The parts of some files that the user chose, and an account of those left out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.history import History
from analysis.selection import Columns, PartTest, check_column, nearest_columns, what_there_is
from analysis.vocabulary import listed
from storage.record import DEFAULT_LINE
from stream.errors import InputError
from stream.mapping.guess.places import REAL_TIMES, evident_time
from stream.mapping.guess.times import utc_times
from stream.mapping.mapping import ConstantValue
from stream.mapping.table import Table
from stream.names import counted

MADE = "\ntime"  # the column that --since and --until test; no name of a user's holds a line break


@dataclass(frozen=True)
class Choice:
    where: tuple[PartTest, ...] = ()
    since: datetime | None = None  # without a zone, by the line's clock
    until: datetime | None = None
    default: Options = field(default_factory=Options)  # for `exclude` and `timezone`
    lines: Mapping[str, Options] = field(default_factory=dict)
    later: tuple[PartTest, ...] = ()  # tests that the caller will make itself

    def options(self, line: str) -> Options:
        return self.lines.get(line, self.default)

    @property
    def tests(self) -> list[PartTest]:
        exclude = (text for own in (self.default, *self.lines.values()) for text in own.exclude)
        return [*self.where, *self.later, *map(PartTest.parse, exclude)]

    def __bool__(self) -> bool:
        return bool(self.tests or self.since or self.until)

    def among(self, names: Collection[str]) -> list[str]:
        """Those of a file's columns that a test means or nearly means, with or without a station before them."""
        tests = [PartTest(own, "=", "") for test in self.tests for own in (test.column, test.column.partition(".")[2])]
        found = (name for test in tests if test.column for name in test.names(names) or nearest_columns(test, names))
        return list(dict.fromkeys(found))


def part_columns(history: History, parts: Parts, cells: Mapping[str, pd.DataFrame]) -> dict[str, pd.Series]:
    """`cells` has columns for each station's records. A part has the first that it was given, as last corrected."""
    columns: dict[str, pd.Series] = {}
    for station, frame in cells.items():
        moments = frame.groupby([parts.record_rows[station], history.sheets[station].records["time"].array]).last()
        columns |= dict(moments.groupby(level=0).first().reindex(parts.ids.index).items())
    return columns


def chosen_rows(choice: Choice, table: Table, clock: Sequence[str], notes: list[str]) -> np.ndarray:
    """For a table whose rows are taken as they stand, each as a part. `clock` names the columns with its time."""
    if not choice:
        return np.ones(len(table.frame), dtype=bool)
    columns = dict(table.frame.items())
    clock = clock or evident_time(table)
    if clock and (times := utc_times(table, clock)).max() >= REAL_TIMES:
        columns |= dict.fromkeys([MADE, *clock], times)
    line = table.mapping.line.constant if isinstance(table.mapping.line, ConstantValue) else DEFAULT_LINE
    return choose(choice, {line: columns}, notes)[line]


def choose(choice: Choice, lines: Mapping[str, Columns], notes: list[str]) -> dict[str, np.ndarray]:
    """For each line, whether each part is kept. Raises InputError for an unknown column, or if no part is left."""
    sizes = {line: len(next(iter(columns.values()))) for line, columns in lines.items()}
    kept = {line: np.ones(size, dtype=bool) for line, size in sizes.items()}
    known = {name: None for columns in lines.values() for name in columns if name != MADE}
    reasons: list[str] = []

    def left() -> int:
        return sum(int(own.sum()) for own in kept.values())

    def apply(label: str, test: PartTest, to: Collection[str] = lines, *, keep: bool = True) -> None:
        before, alone = left(), len(to) < len(lines)
        for line in to:
            own = test.holds(lines[line], sizes[line], choice.options(line).timezone) == keep
            kept[line] &= own
            alone |= bool(np.any(own))
        if not alone:
            line = next(line for line, columns in lines.items() if test.names(columns))
            raise InputError(
                f"{label} leaves no part. {what_there_is(test, lines[line], choice.options(line).timezone)}"
            )
        if not left():
            raise InputError(f"{label} leaves no part, after leaving out {listed(reasons)}")
        reasons.append(f"{before - left():,} by {label}")

    for test in choice.where:
        _check(test, known, "--where")
        apply(f"--where {test}", test)
    for option, sign, time in (("--since", ">=", choice.since), ("--until", "<", choice.until)):
        if time and not all(MADE in columns for columns in lines.values()):
            raise InputError(f"{option} needs to know when each part was made: name the column with --time")
        if time:
            label = f"{option} {time.isoformat(' ', 'auto' if time.second else 'minutes')}"
            apply(label, PartTest(MADE, sign, time.isoformat()))
    for text in dict.fromkeys(text for line in lines for text in choice.options(line).exclude):
        test = PartTest.parse(text)
        if own := [line for line in lines if text in choice.options(line).exclude and test.names(lines[line])]:
            apply(f"`exclude` {test}", test, own, keep=False)
            continue
        if nearest_columns(test, known):  # settings serve many files, but a name that is nearly another's is a slip
            _check(test, known, "`exclude`")
        notes.append(f"`exclude` {test} leaves out no part, as there is no column {test.column}")
    if reasons:
        total = sum(sizes.values())
        notes.append(f"left out {total - left():,} of {counted(total, 'part')}: {listed(reasons, most=20)}")
    return kept


def _check(test: PartTest, known: Collection[str], option: str) -> None:
    try:
        check_column(test, known)
    except AnalysisError as error:
        raise InputError(f"{option} {error}") from error
