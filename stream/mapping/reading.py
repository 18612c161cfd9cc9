"""Files of any kind as each line's history, with an account of how they were understood."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
from msgspec import structs

from analysis.parts.assembly import as_labels
from analysis.parts.history import CODE_SEPARATOR, OK, History, Sheet
from storage.archive import with_order
from storage.record import DEFAULT_LINE, Record
from stream.errors import InputError
from stream.formats import json_lines
from stream.formats.layout import Layout
from stream.formats.parquet import DAMAGE, open_parquet
from stream.histories import ARCHIVE, archive_histories, history_of, is_archive
from stream.limits import MAX_CODES_PER_LINE
from stream.mapping.roles import Roles
from stream.mapping.table import table_of
from stream.mapping.table_histories import table_histories
from stream.names import clean, columns, counted, key, listed
from stream.sources.files import Paths, Source, sources


@dataclass(frozen=True)
class Reading:
    histories: dict[str, History]  # by line
    notes: tuple[str, ...]  # the first says what was read
    given: tuple[Record, ...] = ()  # where the files held records, and no option changed them


def read(paths: Paths, roles: Roles = Roles(), layout: Layout = Layout()) -> Reading:  # noqa: B008 (frozen)
    """Raises InputError."""
    files = sources(paths, layout)
    first = next(files)
    as_records = _holds_records(first)

    def alike(source: Source) -> Source:
        if _holds_records(source) != as_records:
            raise InputError(f"of {first_name} and {source.name}, one holds records and one a table: read them apart")
        return source

    first_name, judged_anew = first.name, first.kind == "json" and bool(roles.ok or roles.limits or roles.name_column)
    files = chain([first], map(alike, files))
    del first  # its text may be large
    if as_records and not judged_anew:
        reading = _of_records(files, roles)
    else:
        table = table_of(files, layout, text=roles.verbatim)
        summary = table.summary()
        roles = _record_roles(roles, table.frame) if as_records else roles
        reading = Reading(table_histories(table, roles), (summary, *dict.fromkeys(table.notes)))
    return replace(reading, notes=(*reading.notes, *_tally(reading.histories)))


def _record_roles(roles: Roles, frame: pd.DataFrame) -> Roles:
    """Records that are read as a table still join into parts."""
    return replace(
        roles,
        id=roles.id or ("part",),
        line_column=roles.line_column or ("line" if "line" in frame and not roles.line else None),
        station_column=roles.station_column or ("station" if "station" in frame else None),
    )


def _holds_records(source: Source) -> bool:
    if isinstance(source.content, str):
        return source.kind == "json" and json_lines.holds_records(source.content, source.name)
    if source.kind != "parquet":
        return False
    with open_parquet(source.content, source.name) as file:
        return is_archive(file.schema_arrow)


def _of_records(files: Iterable[Source], roles: Roles) -> Reading:
    names, archives = [], []
    given: list[Record] = []
    for source in files:
        names.append(source.name)
        if isinstance(source.content, str):
            given += json_lines.read_records(source.content, source.name)
        else:
            archives.append(_archive(source.content, source.name))
    if archives and given:
        raise InputError("archives and JSON Lines have no order of arrival between them: read them apart")
    count = len(given) + sum(map(len, archives))
    if not count:
        raise InputError(f"{listed(names)}: no records")
    histories = archive_histories(pa.concat_tables(archives)) if archives else history_of(given)
    notes = [f"{listed(names, most=3)}: {counted(count, 'record')}"]
    if line := clean(roles.line or ""):
        if line not in histories and list(histories) != [DEFAULT_LINE]:
            raise InputError(f"--line {line}: the records are of {listed(histories, most=30)}")
        source_line = line if line in histories else DEFAULT_LINE
        histories = {line: histories[source_line]}
        given = [structs.replace(record, line=line) for record in given if record.line == source_line]
    if roles.measured or roles.limits or roles.ok:
        raise InputError("records carry their own results and measures: leave out --ok, --limits and --measured")
    for option, named, own in (("--outcome", roles.outcome, "result"), ("--time", roles.time, "time")):
        if any(key(name) != own for name in named):
            raise InputError(f"{option} {listed(named)}: these are records, which have their own `{own}`")
    if roles.ignore or roles.categories:
        return Reading(_adjusted(histories, roles), tuple(notes))
    return Reading(histories, tuple(notes), tuple(given))


def _archive(content: Path | bytes, name: str) -> pa.Table:
    with open_parquet(content, name) as file:
        try:
            rows = with_order(file.read()).select(ARCHIVE.names).cast(ARCHIVE)
            rows.validate(full=True)
        except MemoryError:
            raise
        except DAMAGE as error:
            raise InputError(f"{name} is damaged: {error}") from error
    return rows


def _adjusted(histories: dict[str, History], roles: Roles) -> dict[str, History]:
    sheets = [sheet for history in histories.values() for sheet in history.sheets.values()]
    known = pd.DataFrame(columns=list({name: None for sheet in sheets for name in (*sheet.values, *sheet.measured)}))
    ignored, categories = columns(known, roles.ignore, "--ignore"), columns(known, roles.categories, "--category")

    def adjusted(sheet: Sheet) -> Sheet:
        values, measured = (frame.drop(columns=ignored, errors="ignore") for frame in (sheet.values, sheet.measured))
        for name in set(categories) & set(values):
            values[name] = as_labels(values[name]).astype("category")
        return Sheet(sheet.records, values, measured)

    return {
        line: replace(history, sheets={station: adjusted(sheet) for station, sheet in history.sheets.items()})
        for line, history in histories.items()
    }


def _tally(histories: dict[str, History]) -> list[str]:
    notes = []
    for line, history in histories.items():
        sheets = list(history.sheets.values())
        of_line = f"{line}: " if len(histories) > 1 else ""
        features = len({name for sheet in sheets for name in sheet.values})
        stations = f" at {counted(len(sheets), 'station')}" if len(sheets) > 1 else ""
        parts = pd.concat(sheet.records["part"] for sheet in sheets).nunique()
        notes.append(
            f"{of_line}{counted(parts, 'part')} with {counted(features, 'feature')}{stations}; "
            + _verdicts(sheets, line, parts)
        )
        judged = [sheet.records.loc[sheet.records["result"].notna(), "part"] for sheet in sheets]
        repeats = pd.concat(part[part.duplicated()] for part in judged).value_counts()
        if len(repeats):
            notes.append(
                f"{of_line}{counted(len(repeats), 'part')} with several verdicts from one station, such as "
                f"{repeats.index[0]} with {repeats.iloc[0] + 1:,}: the first attempt counts, as last corrected"
            )
    return notes


def _verdicts(sheets: Sequence[Sheet], line: str, parts: int) -> str:
    judged = pd.concat(sheet.records[["part", "result"]] for sheet in sheets).dropna()
    counts = judged["result"].value_counts()
    if counts.empty:
        return "no verdicts (--outcome COL or --limits)"
    failed = counts.drop(OK, errors="ignore")
    by_code = failed.rename_axis("code").reset_index(name="count")
    by_code = by_code.assign(code=by_code["code"].str.split(CODE_SEPARATOR)).explode("code")
    codes = by_code.groupby("code")["count"].sum().sort_values(ascending=False, kind="stable")
    if len(codes) > MAX_CODES_PER_LINE:
        raise InputError(
            f"{line} has {len(codes):,} error codes, over the limit of {MAX_CODES_PER_LINE:,}: is --outcome right?"
        )
    which = f" ({listed((f'{code}: {count:,}' for code, count in codes.items()), most=5)})" if len(codes) else ""
    waiting = parts - judged["part"].nunique()
    empty = f", {waiting:,} without one" if waiting else ""
    return f"verdicts: {counts.get(OK, 0):,} good, {failed.sum():,} failed{which}{empty}"
