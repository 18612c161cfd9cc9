"""How an upload is understood: its first rows, each column's role, and the counts. This runs in workers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.options import Options
from analysis.parts.assembly import Parts, as_labels
from analysis.parts.history import OK
from analysis.selection import PartTest, columns_of, excluded
from analysis.vocabulary import GOOD, listed, plain
from scrapwatch.uploads.roles import roles_in
from scrapwatch.wording.reading import Question, asked_in, plain_note, question
from stream.errors import InputError
from stream.formats.layout import Layout
from stream.formats.workbook import sheet_names
from stream.mapping.batch import text_of
from stream.mapping.files import FileContents, read
from stream.mapping.guess.roles import propose_roles
from stream.mapping.guess.times import is_clock
from stream.mapping.mapping import Mapping, several, span
from stream.mapping.record_files import holds_records
from stream.mapping.table import Table
from stream.mapping.tables import read_table
from stream.names import matching
from stream.sources.files import sources

LAYOUT = (*Layout.__struct_fields__, "decimal", "date_order", "join")  # all that the first rows depend on
FIRST_ROWS, FIRST_LINES, LONGEST_CELL = 4, 12, 200
FEW_VALUES, MOST_LEVELS, LONGEST_LEVEL = 3, 30, 30


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # number, text, time, or clock for a time of day
    cells: tuple[str, ...]
    summary: str
    role: str = ""


@dataclass(frozen=True)
class Verdict:
    value: str
    rows: int
    good: bool


@dataclass(frozen=True)
class Count:
    """Of one line. Those with a verdict are `judged`."""

    parts: int
    judged: int
    failed: int
    first: datetime | None = None
    last: datetime | None = None


@dataclass(frozen=True)
class Exclusions:
    """What each test leaves out, and what tests can be made."""

    counts: dict[str, Count | None] = field(default_factory=dict)  # None where no part has its column
    left: Count = Count(0, 0, 0)
    levels: dict[str, dict[str, int]] = field(default_factory=dict)  # each column's commonest values, if it has few


@dataclass(frozen=True)
class Preview:
    given: Mapping  # with the proposed roles
    mapping: Mapping  # and with the reader's own guesses
    question: Question | None = None  # what stops the reading
    open_points: tuple[str, ...] = ()  # keys of the mapping at which the reader had to assume something
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    first_lines: tuple[str, ...] = ()  # of the first file, as text
    columns: tuple[Column, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    lines: dict[str, Count] = field(default_factory=dict)
    measured: bool = False
    exclusions: Exclusions = Exclusions()

    @property
    def judged(self) -> bool:
        return any(count.judged for count in self.lines.values())


def read_upload(paths: Sequence[Path], mapping: Mapping) -> FileContents:
    """Next week's file may lack a column that was only left out or grouped. Raises InputError."""
    optional = {*mapping.ignore, *mapping.keep, *mapping.categories, *mapping.measured, *mapping.flags}
    if not (reading := read(paths, mapping, optional=optional)).parts:
        raise InputError("these are conditions without parts: bring them in with `scrapwatch send`")
    return reading


def preview(paths: Sequence[Path], given: Mapping, propose: bool, options: Options) -> Preview:
    """As far as the reading gets, so that whoever is asked a question sees what it is about."""
    seen, frame, own_verdict = Preview(given, given), pd.DataFrame(), None
    try:
        first = next(sources(paths, given))
        if first.kind == "workbook" and isinstance(first.content, bytes):
            seen = replace(seen, sheets=tuple(sheet_names(first.content)))
        elif first.kind == "delimited" and isinstance(first.content, str):
            lines = first.content[: 2**20].split("\n")[:FIRST_LINES]
            seen = replace(seen, first_lines=tuple(line[:LONGEST_CELL] for line in lines))
        is_table = not holds_records(first)
        del first  # its text may be large
        if is_table:
            table = read_table(paths, Mapping(**{key: getattr(given, key) for key in LAYOUT}))
            frame, own_verdict, table.mapping = table.frame, table.roles.get("outcome"), given
            given = propose_roles(table) if propose else given
            seen = replace(seen, given=given, mapping=given, notes=(table.summary(), *table.notes))
            _refuse_strangers(table, given)
        reading = read_upload(paths, given)
        seen = replace(
            seen,
            mapping=reading.mapping,
            notes=reading.notes,
            lines={line: _count(parts, np.ones(len(parts), bool)) for line, parts in reading.parts.items()},
            measured=any(len(parts.measured.columns) for parts in reading.parts.values()),
            exclusions=count_exclusions(list(reading.parts.values()), options),
        )
    except InputError as error:
        seen = replace(seen, question=question(without_folder(str(error), paths)))
    roles = roles_in(seen.mapping, given)
    if own_verdict and not (given.result or given.limits):
        roles[own_verdict] = "result"
    if len(given.flags) == 1 and given.flags[0] in frame and frame[given.flags[0]].nunique() <= 2:
        roles |= {name: "result" for name in given.flags if roles.get(name) == "flags"}  # it says yes or no
    return replace(
        seen,
        open_points=asked_in(" ".join(seen.notes)),
        notes=tuple(dict.fromkeys(map(plain_note, seen.notes))),
        columns=tuple(_column(name, cells, roles.get(name)) for name, cells in frame.items()),
        verdicts=_verdicts(frame, seen.mapping),
    )


def _refuse_strangers(table: Table, given: Mapping) -> None:
    """A historian's rows would pass for parts without a verdict, and its readings would never be searched."""
    if len(table.origins) < 2 or given.join:
        return
    files = np.repeat(np.arange(len(table.origins)), [len(own.lines) for own in table.origins])
    filled = table.frame.select_dtypes(exclude=["datetime", "datetimetz"]).notna().groupby(files).any()
    filled = filled.drop(columns=list(several(given.time)), errors="ignore")
    judging = [*several(given.result), *given.flags, *given.measured, *(span(own)[0] for own in given.limits)]
    judged = filled[[name for pattern in judging for name in matching(filled, pattern)]].any(axis=1)
    strangers = ~judged & ~filled.loc[:, filled.sum() > 1].any(axis=1)
    if judged.any() and strangers.any():
        raise InputError(
            f"{table.origins[strangers.idxmax()].name} has no verdicts, and no column but the time in common with the "
            "other files, so its rows belong to none of their parts. The browser takes neither a historian's export "
            "nor a table of what was built into what. Drop the other files alone, or give all of them to the command "
            "`scrapwatch causes` or `scrapwatch send`"
        )


def without_folder(message: str, paths: Iterable[Path]) -> str:
    for path in paths:
        message = message.replace(str(path), path.name)
    return message


def count_exclusions(lines: Collection[Parts], options: Options) -> Exclusions:
    """By the very columns that a monitor has of these parts, so that a test holds there as it does here."""
    counts: dict[str, list[Count]] = {text: [] for text in options.exclude}
    left: list[Count] = []
    levels: dict[str, dict[str, int]] = {}
    for parts in lines:
        columns = columns_of(parts)
        for text in (text for text in counts if PartTest.parse(text).names(columns)):
            counts[text].append(_count(parts, excluded([text], columns, len(parts), options.timezone)))
        left.append(_count(parts, ~excluded(options.exclude, columns, len(parts), options.timezone)))
        levels |= {name: _levels(column) for name, column in columns.items()}
    return Exclusions({text: _sum(own) if own else None for text, own in counts.items()}, _sum(left), levels)


def _count(parts: Parts, among: np.ndarray) -> Count:
    verdicts = parts.verdicts[among[parts.verdicts["row"]]]
    judged, failed = verdicts["row"].nunique(), verdicts["row"][verdicts["code"] != OK].nunique()
    if not (parts.timed and among.any()):
        return Count(int(among.sum()), judged, failed)
    first, last = parts.time[among].min(), parts.last_seen[among].max()
    return Count(int(among.sum()), judged, failed, first.to_pydatetime(), last.to_pydatetime())


def _sum(counts: Sequence[Count]) -> Count:
    parts, judged, failed = (sum(getattr(own, name) for own in counts) for name in ("parts", "judged", "failed"))
    return Count(parts, judged, failed)


def _levels(column: pd.Series) -> dict[str, int]:
    if column.dtype.kind == "M" or column.iloc[:1000].nunique() > MOST_LEVELS:
        return {}
    counts = column.value_counts().iloc[:MOST_LEVELS]
    return dict(zip(_texts(counts.index.to_series()), counts.tolist(), strict=True))


def _column(name: str, cells: pd.Series, role: str | None) -> Column:
    kind = "time" if cells.dtype.kind == "M" else "number" if cells.dtype.kind == "f" else "text"
    kind = "clock" if is_clock(cells) else kind
    if not (filled := int(cells.count())):
        summary = "empty"
    elif (different := cells.nunique()) <= FEW_VALUES:
        summary = "only " + listed(text[:LONGEST_LEVEL] for text in _texts(cells.dropna().drop_duplicates()))
    elif kind == "number":
        summary = f"{cells.min():.8g} to {cells.max():.8g}"
    else:
        summary = f"{different:,} different"
    summary += f", {len(cells) - filled:,} empty" * (0 < filled < len(cells))
    first = tuple(text[:LONGEST_CELL] for text in _texts(cells.iloc[:FIRST_ROWS]))
    return Column(name, kind, first, summary, role or ("number" if kind == "number" else "categories"))


def _texts(cells: pd.Series) -> list[str]:
    return as_labels(cells).fillna("").tolist()


def _verdicts(frame: pd.DataFrame, mapping: Mapping) -> tuple[Verdict, ...]:
    counts = [frame[name].value_counts(dropna=False) for name in several(mapping.result) if name in frame]
    if not counts:
        return ()
    pooled = pd.concat(own.set_axis(_texts(own.index.to_series())) for own in counts).groupby(level=0).sum()
    good = GOOD.difference(plain(text_of(word)) for word in mapping.bad) | {plain(text_of(own)) for own in mapping.good}
    commonest = pooled.nlargest(MOST_LEVELS).items()
    return tuple(Verdict(value, int(rows), plain(value) in good) for value, rows in commonest)
