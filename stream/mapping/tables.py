"""One or many files as one table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.parts.assembly import as_labels
from analysis.vocabulary import listed
from stream.errors import InputError
from stream.formats.cells import Cells
from stream.limits import MAX_NAME_LENGTH, MAX_NAMES_PER_LINE
from stream.mapping.guess.numbers import as_series, decimal_mark, may_be_readings, typed
from stream.mapping.guess.times import has_times_of_day, is_clock, recognise_times
from stream.mapping.mapping import Mapping, several
from stream.mapping.messages import Fields
from stream.mapping.table import Origin, Table
from stream.names import column, counted, key, matching
from stream.sources.files import Paths, Source, sources


def read_table(paths: Paths, mapping: Mapping) -> Table:
    """Raises InputError."""
    return table_of(sources(paths, mapping), mapping)


def table_of(files: Iterable[Source], mapping: Mapping) -> Table:
    tables: dict[str, Table] = {}
    notes = []
    for source in files:
        if (digest := source.digest()) in tables:
            notes.append(f"{source.name} is a copy of {tables[digest].origins[0].name}, and is read once")
            continue
        tables[digest] = _typed(source.cells(mapping, Fields(mapping)), source.name, digest, mapping)
        if source.assumed_encoding:
            tables[digest].notes.insert(0, f"text read as {source.assumed_encoding} (--encoding names another)")
    filled = [table for table in tables.values() if len(table.frame)]
    empty = [table.origins[0].name for table in tables.values() if not len(table.frame)]
    if not filled:
        raise InputError(f"{listed(empty)}: no rows below the names")
    table = filled[0] if len(filled) == 1 else _together(filled)
    table.notes += notes + [f"{name} has no rows" for name in empty]
    verbatim = _verbatim(table.frame, mapping, table.headings)
    for name in table.frame.select_dtypes("str").columns.difference(verbatim, sort=False):
        recognise_times(table, name)
    if len(filled) > 1 and not mapping.join:
        _drop_overlap(table)
    if table.decimal == "," and all(own.decimal == "," for own in filled):
        table.propose(decimal=",")
    return table


def _verbatim(names: Iterable[str], mapping: Mapping, headings: dict[str, str]) -> list[str]:
    """The columns that stay as they are written, so that part 007 is not part 7."""
    keys = ["part", "line", "station", "result", "code", "categories", "name_column", "value_column"]
    patterns = [own for key in keys + ["time"] * bool(mapping.time_format) for own in several(getattr(mapping, key))]
    return [
        name
        for pattern in (*patterns, *mapping.labels, *mapping.component_paths)
        for name in matching(names, pattern, headings)
    ]


def _typed(cells: Cells, name: str, digest: str, mapping: Mapping) -> Table:
    names = list(cells.columns)
    if len(names) > MAX_NAMES_PER_LINE:
        raise InputError(f"{name} has {len(names):,} columns; the limit is {MAX_NAMES_PER_LINE:,}")
    if too_long := [known for known in names if len(known) > MAX_NAME_LENGTH]:
        raise InputError(f"{name}: the name {too_long[0][:40]}... is over the limit of {MAX_NAME_LENGTH} characters")
    origin = Origin(name, digest, cells.lines, cells.line_word, np.arange(1, len(cells.lines) + 1))
    table = Table(pd.DataFrame(), [origin], mapping, cells.notes, cells.headings, cells.units, cells.roles)
    written = {known for known, own in cells.columns.items() if own.type in (pa.string(), pa.large_string())}
    table.decimal = mapping.decimal or decimal_mark(map(cells.columns.get, written), cells.usual_decimal)
    if table.decimal == "," and not mapping.decimal:
        table.notes.append("numbers have decimal commas")
    written -= {*_verbatim(names, mapping, cells.headings), *cells.roles.values()}
    numbers = {known for pattern in mapping.numbers for known in matching(cells.columns, pattern, cells.headings)}
    result = {}
    for known in names:
        values = cells.columns.pop(known)
        if known in written and (known in numbers or known not in cells.labels or may_be_readings(values)):
            result[known] = typed(known, values, table.decimal, table.where, table.notes, told=known in numbers)
        else:
            result[known] = as_series(values)
    quoted = written.intersection(cells.labels) - numbers
    read = [known for known in names if known in quoted and result[known].dtype == float]
    table.propose(numbers=(*mapping.numbers, *read))  # a message would keep their text
    table.frame = pd.DataFrame(result, index=pd.RangeIndex(len(cells.lines)), copy=False)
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


def _together(tables: list[Table]) -> Table:
    spelling: dict[str, str] = {}
    for table in tables:
        own = [key(name) for name in table.frame]
        if len(set(own)) == len(own):
            table.frame.columns = [spelling.setdefault(k, name) for k, name in zip(own, table.frame, strict=True)]
    whole = replace(tables[0], notes=list(dict.fromkeys(note for table in tables for note in table.notes)))
    for table in tables[1:]:
        whole.headings, whole.units = whole.headings | table.headings, whole.units | table.units
        whole.roles = whole.roles | table.roles
        if whole.mapping.join:
            _join(whole, table)
    if not whole.mapping.join:
        whole.frame, whole.origins = _end_to_end(tables, whole.notes), [table.origins[0] for table in tables]
    return whole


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
    whole = typed(name, pa.array(labels), ".", lambda _: "in one of the files", notes, told=False)
    if whole.dtype == np.float64:
        return [whole]
    notes.append(f"{name} holds numbers in some files and text in others, and is read as text")
    return [labels]


def _join(whole: Table, table: Table) -> None:
    """Adds what another file says about each row."""
    (origin,), frame, other = table.origins, whole.frame, table.frame
    on = [column(frame, name, f"{whole.origins[0].name}: --join") for name in whole.mapping.join]
    own = [column(other, known, f"{origin.name}: --join") for known in on]
    ours, theirs = (pd.MultiIndex.from_frame(f[keys].apply(as_labels)) for f, keys in ((frame, on), (other, own)))
    if theirs.has_duplicates:
        raise InputError(f"--join: {table.where(int(theirs.duplicated().argmax()))} repeats its {listed(on)}")
    rows = theirs.get_indexer(ours)
    added = other.drop(columns=own).reindex(rows).set_axis(frame.index)
    shared = added.columns.intersection(frame.columns)
    added = added.drop(columns=[known for known in shared if added[known].equals(frame[known])])
    added = added.rename(columns={known: f"{known} ({origin.name})" for known in shared})
    whole.frame = pd.concat([frame, added], axis=1)
    whole.joined |= dict.fromkeys(added, replace(origin, lines=np.append(origin.lines, 0)[rows]))
    unused = len(other) - len(set(rows) - {-1})
    left = f"; {unused:,} of its own rows match nothing and are left out" if unused else ""
    whole.notes.append(f"joined {origin.name} on {listed(on)}: {(rows >= 0).sum():,} of {len(rows):,} rows match{left}")
