"""One or many files as one table, with clean names and typed columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.parts.assembly import as_labels
from stream.errors import InputError
from stream.formats import parquet
from stream.formats.cells import Cells
from stream.formats.layout import Layout
from stream.limits import MAX_NAME_LENGTH, MAX_NAMES_PER_LINE
from stream.mapping.dates import LOOKS_LIKE_CLOCK, LOOKS_LIKE_DATE, has_times_of_day, is_clock, read_clock, read_dates
from stream.mapping.numbers import NO_VALUE, as_text, decimal_mark, typed
from stream.names import column, columns, counted, key, listed, matching, words
from stream.sources.files import Paths, Source, sources

__all__ = ["Layout", "Table", "column", "columns", "read_table", "table_of"]

CLOCK_WORDS = {"time", "tid", "zeit", "uhrzeit", "klokkeslæt", "hora", "heure"}
FIRST_CELLS = 20


@dataclass(frozen=True)
class Origin:
    """The rows that one file gave."""

    name: str
    digest: str
    lines: np.ndarray
    line_word: str
    rows: np.ndarray  # counted from 1, whatever stands above and between them


@dataclass
class Table:
    """`frame` has a RangeIndex, and float64, str and datetime columns."""

    frame: pd.DataFrame
    origins: list[Origin]
    layout: Layout
    notes: list[str] = field(default_factory=list)  # whatever was decided or left out, for the user
    headings: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # the format's own `time`, `id` and `outcome` columns
    decimal: str | None = None

    def where(self, row: int) -> str:
        for origin in self.origins:
            if row < len(origin.lines):
                return f"{origin.name} {origin.line_word} {origin.lines[row]}"
            row -= len(origin.lines)
        raise IndexError(row)

    def summary(self) -> str:
        files = listed((origin.name for origin in self.origins), most=3)
        return f"{files}: {counted(len(self.frame), 'row')}, {counted(self.frame.shape[1], 'column')}"


def read_table(paths: Paths, layout: Layout = Layout(), *, text: Sequence[str] = ()) -> Table:  # noqa: B008 (frozen)
    """Columns that `text` names stay as they are written, so that part 007 is not part 7. Raises InputError."""
    return table_of(sources(paths, layout), layout, text=text)


def table_of(files: Iterable[Source], layout: Layout, *, text: Sequence[str] = ()) -> Table:
    tables: dict[str, Table] = {}
    skipped = []
    for source in files:
        digest = source.digest()
        if digest in tables:
            skipped.append(f"{source.name} is a copy of {tables[digest].origins[0].name}, and is read once")
        else:
            tables[digest] = _typed(source.cells(layout), source.name, digest, layout, text)
    filled = [table for table in tables.values() if len(table.frame)]
    empty = [table.origins[0].name for table in tables.values() if not len(table.frame)]
    if not filled:
        raise InputError(f"{listed(empty)}: no rows below the names")
    table = filled[0] if len(filled) == 1 else _together(filled, layout)
    table.notes += skipped + [f"{name} has no rows" for name in empty]
    for name in table.frame:
        if table.frame[name].dtype == "str" and not any(key(name) == key(kept) for kept in text):
            _recognise_times(table, name)
    if len(filled) > 1 and not layout.join:
        _drop_overlap(table)
    return table


def _drop_overlap(table: Table) -> None:
    """Exports of neighbouring spans often share rows. Only a time of day shows that equal rows are one part."""
    frame = table.frame
    if not any(is_clock(values) or has_times_of_day(values) for _, values in frame.items()):
        return
    sizes = [len(origin.lines) for origin in table.origins]
    file = pd.Series(np.repeat(np.arange(len(sizes)), sizes))
    new = (file.groupby(pd.util.hash_pandas_object(frame, index=False)).transform("min") == file).to_numpy()
    if new.all():
        return
    first = table.where(int(new.argmin()))
    table.notes.append(f"left out {counted((~new).sum(), 'row')} that an earlier file also holds: first {first}")
    table.frame = frame[new].reset_index(drop=True)
    table.origins = [
        replace(origin, lines=origin.lines[kept], rows=origin.rows[kept])
        for origin, kept in zip(table.origins, np.split(new, np.cumsum(sizes)), strict=False)
    ]


def _typed(cells: Cells, name: str, digest: str, layout: Layout, text: Sequence[str]) -> Table:
    names = list(cells.columns)
    if len(names) > MAX_NAMES_PER_LINE:
        raise InputError(f"{name} has {len(names):,} columns; the limit is {MAX_NAMES_PER_LINE:,}")
    if too_long := [known for known in names if len(known) > MAX_NAME_LENGTH]:
        raise InputError(f"{name}: the name {too_long[0][:40]}... is over the limit of {MAX_NAME_LENGTH} characters")
    origin = Origin(name, digest, cells.lines, cells.line_word, np.arange(1, len(cells.lines) + 1))
    table = Table(pd.DataFrame(), [origin], layout, cells.notes, cells.headings, cells.units, cells.roles)
    written = {known: c for known, c in cells.columns.items() if c.type in (pa.string(), pa.large_string())}
    table.decimal = layout.decimal or decimal_mark(written.values(), cells.usual_decimal)
    if table.decimal == "," and not layout.decimal:
        table.notes.append("numbers have decimal commas")
    verbatim = {known for pattern in text for known in matching(names, pattern, cells.headings)}
    verbatim |= set(cells.roles.values())
    result = {}
    for known in names:
        values = cells.columns.pop(known)
        if written.pop(known, None) is None:
            result[known] = parquet.series(values)
        elif known in verbatim or ((cells.typed or known in cells.labels) and not _may_be_readings(values)):
            result[known] = as_text(values)
        else:
            result[known] = typed(known, values, table.decimal, table.where, table.notes)
    table.frame = pd.DataFrame(result, index=pd.RangeIndex(len(cells.lines)), copy=False)
    return table


def _may_be_readings(cells: pa.Array) -> bool:
    """Carrier "17" is a name where a format can tell, but "1.92", or numbers that seldom repeat, were saved as text."""
    sample = cells.drop_null().slice(0, 1000)
    different = len(pc.unique(sample))
    if pc.any(pc.match_substring_regex(sample, r"^[+-]?\d*[.,]\d+$")).as_py():
        return different > min(FIRST_CELLS, len(sample) // 2)
    figures = pc.mean(pc.match_substring_regex(sample, r"^[+-]?\d+$")).as_py()
    return different > max(FIRST_CELLS, len(sample) // 2) and figures > 0.5


def _recognise_times(table: Table, name: str) -> None:
    """Dates become datetimes, and times of day get one spelling. What is in doubt stays text until it is needed."""
    texts = table.frame[name]
    first = [cell for cell in texts.dropna().iloc[:FIRST_CELLS] if cell.lower() not in NO_VALUE]
    dated, clocked = (bool(first) and all(map(p.fullmatch, first)) for p in (LOOKS_LIKE_DATE, LOOKS_LIKE_CLOCK))
    if not (dated or clocked):
        return
    texts = texts.mask(texts.str.lower().isin(NO_VALUE))
    readers = [_as_date] * dated + [_as_clock] * clocked
    for read in reversed(readers) if words(name) & CLOCK_WORDS else readers:
        notes: list[str] = []
        try:
            table.frame[name] = read(table, name, texts, notes)
        except InputError:
            continue
        table.notes += notes
        return


def _as_date(table: Table, name: str, texts: pd.Series, notes: list[str]) -> pd.Series:
    return read_dates(name, texts, table.layout, table.where, notes)


def _as_clock(table: Table, name: str, texts: pd.Series, notes: list[str]) -> pd.Series:
    read_clock(name, texts, table.where)
    return texts.str.replace(r"^(\d\d)\.(\d\d)\.", r"\1:\2:", regex=True)


def _together(tables: list[Table], layout: Layout) -> Table:
    spelling: dict[str, str] = {}
    for table in tables:
        own = [key(name) for name in table.frame]
        if len(set(own)) == len(own):
            table.frame.columns = [spelling.setdefault(k, name) for k, name in zip(own, table.frame, strict=True)]
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    return Table(
        _side_by_side(tables, layout.join, notes) if layout.join else _end_to_end(tables, notes),
        [origin for table in (tables[:1] if layout.join else tables) for origin in table.origins],
        layout,
        notes,
        headings={name: heading for table in tables for name, heading in table.headings.items()},
        units={name: unit for table in tables for name, unit in table.units.items()},
        roles={role: name for table in tables for role, name in table.roles.items()},
        decimal=tables[0].decimal,
    )


def _end_to_end(tables: list[Table], notes: list[str]) -> pd.DataFrame:
    names = list(dict.fromkeys(name for table in tables for name in table.frame))
    for table in tables:
        if lacking := [name for name in names if name not in table.frame]:
            hint = " (--join COL puts files side by side)" if 2 * len(lacking) > len(names) else ""
            notes.append(f"{table.origins[0].name} lacks {listed(lacking, most=4)}{hint}")
    result = {}
    for name in names:
        if len(units := {table.units[name] for table in tables if name in table.units}) > 1:
            raise InputError(f"{name} is in {listed(sorted(units))} in different files: convert it, or rename one")
        pieces = [t.frame.pop(name) if name in t.frame else pd.Series(np.nan, t.frame.index) for t in tables]
        result[name] = pd.concat(_of_one_type(name, pieces, notes), ignore_index=True)
    return pd.DataFrame(result, copy=False)


def _of_one_type(name: str, pieces: list[pd.Series], notes: list[str]) -> list[pd.Series]:
    if len({piece.dtype for piece in pieces}) == 1:
        return pieces
    kinds = {piece.dtype for piece in pieces if piece.notna().any()} or {pieces[0].dtype}
    if len(kinds) == 1:
        (kind,) = kinds
        return [piece if piece.dtype == kind else pd.Series(index=piece.index, dtype=kind) for piece in pieces]
    if np.dtype(np.float64) not in kinds:
        return [as_labels(piece) for piece in pieces]
    labels = pd.concat((as_labels(piece) for piece in pieces), ignore_index=True)
    origin = "in one of the files"
    whole = typed(name, pa.array(labels), ".", lambda row: origin, notes)
    if whole.dtype == np.float64:
        return [whole]
    notes.append(f"{name} holds numbers in some files and text in others, and is read as text")
    return [labels]


def _side_by_side(tables: list[Table], join: Sequence[str], notes: list[str]) -> pd.DataFrame:
    """Every row of the first file, with what the others say about it."""
    frame = tables[0].frame
    on = [column(frame, name, "--join") for name in join]
    for table in tables[1:]:
        name, other = table.origins[0].name, table.frame
        own = [column(other, known, f"{name}: --join") for known in on]
        ours, theirs = (pd.MultiIndex.from_frame(f[keys].apply(as_labels)) for f, keys in ((frame, on), (other, own)))
        if theirs.has_duplicates:
            raise InputError(f"--join: {table.where(int(theirs.duplicated().argmax()))} repeats its {listed(on)}")
        rows = theirs.get_indexer(ours)
        matched = other.drop(columns=own).reindex(rows).set_axis(frame.index)
        for known in matched:
            if known not in frame:
                frame = pd.concat([frame, matched[known]], axis=1)
            elif not matched[known].equals(frame[known]):
                frame = pd.concat([frame, matched[known].rename(f"{known} ({name})")], axis=1)
        unused = len(other) - len(set(rows) - {-1})
        left = f"; {unused:,} of its own rows match nothing and are left out" if unused else ""
        notes.append(f"joined {name} on {listed(on)}: {(rows >= 0).sum():,} of {len(rows):,} rows match{left}")
    return frame
