"""Files that hold records already: JSON Lines, and a monitor's archives."""

from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

import pyarrow as pa
from msgspec import structs

from analysis.conditions.join import Tags
from analysis.parts.assembly import as_labels
from analysis.parts.history import History, Sheet
from analysis.vocabulary import listed
from storage.archive import with_newer_columns
from storage.components import lines_behind
from storage.record import DEFAULT_LINE, Record
from stream.decode import record_of
from stream.errors import InputError
from stream.formats.objects import objects
from stream.formats.parquet import DAMAGE, open_parquet
from stream.histories import ARCHIVE, archive_histories, archive_tags, as_archive, is_archive
from stream.mapping.mapping import ConstantValue, Mapping, several
from stream.names import clean, columns, counted, key, matching
from stream.sources.files import Source

FIRST_OBJECTS = 100


def holds_records(source: Source) -> bool:
    if source.kind == "parquet" and not isinstance(source.content, str):
        with open_parquet(source.content, source.name) as file:
            return is_archive(file.schema_arrow)
    if source.kind != "json":
        return False
    first = [fields for _, fields in islice(objects(str(source.content), source.name, dict), FIRST_OBJECTS)]
    nested = any(isinstance(fields.get(field), dict) for fields in first for field in ("values", "measured"))
    if first and all("part" in own or isinstance(own.get("conditions"), dict) for own in first):
        nested |= any("part" not in own for own in first)
    only_ours = all(set(fields) <= set(Record.__struct_fields__) for fields in first)
    return (
        bool(first) and "time" in first[0] and bool({"part", "conditions"} & first[0].keys()) and (nested or only_ours)
    )


def read_records(
    files: Iterable[Source], mapping: Mapping
) -> tuple[dict[str, History], dict[str, Tags], list[Record], str]:
    """Each line's history and conditions; the records themselves, unless they were archived; and what was read."""
    if mapping.measured or mapping.limits or mapping.good:
        raise InputError("records carry their own results and measures: leave out --ok, --limits and --measured")
    for option, own in (("--outcome", "result"), ("--time", "time")):
        if any(key(name) != own for name in several(getattr(mapping, own))):
            named = listed(several(getattr(mapping, own)))
            raise InputError(f"{option} {named}: these are records, which have their own `{own}`")
    names, archives = [], []
    given: list[Record] = []
    for source in files:
        names.append(source.name)
        if isinstance(source.content, str):
            given += (record for _, record in objects(source.content, source.name, record_of))
        else:
            archives.append(_archive(source.content, source.name))
    if archives and given:
        raise InputError("archives and JSON Lines have no order of arrival between them: read them apart")
    if not (count := len(given) + sum(map(len, archives))):
        raise InputError(f"{listed(names)}: no records")
    rows = pa.concat_tables(archives) if archives else as_archive(given)
    histories, tags = archive_histories(rows), archive_tags(rows)
    if isinstance(mapping.line, ConstantValue) and (line := clean(mapping.line.constant)):
        lines = list(histories or tags)
        if line not in lines and lines != [DEFAULT_LINE]:
            raise InputError(f"--line {line}: the records are of {listed(lines, most=30)}")
        source_line = line if line in lines else DEFAULT_LINE
        renamed = {name: name for name in tags if name not in lines} | {source_line: line}  # a hall may serve it
        behind = lines_behind({name: own.component_lines() for name, own in histories.items()}, source_line)
        renamed = {name: name for name in behind} | renamed
        histories = {renamed[name]: own for name, own in histories.items() if name in renamed}
        tags = {renamed[name]: own for name, own in tags.items() if name in renamed}
        given = [structs.replace(record, line=renamed[record.line]) for record in given if record.line in renamed]
    return histories, tags, given, f"{listed(names, most=3)}: {counted(count, 'record')}"


def _archive(content: Path | bytes, name: str) -> pa.Table:
    with open_parquet(content, name) as file:
        try:
            rows = with_newer_columns(file.read()).select(ARCHIVE.names).cast(ARCHIVE)
            rows.validate(full=True)
        except MemoryError:
            raise
        except DAMAGE as error:
            raise InputError(f"{name} is damaged: {error}") from error
    return rows


def adjusted_histories(
    histories: dict[str, History], mapping: Mapping, optional: Collection[str]
) -> dict[str, History]:
    """By the mapping's `ignore` and `categories`."""
    sheets = [sheet for history in histories.values() for sheet in history.sheets.values()]
    known = {name: None for sheet in sheets for name in (*sheet.values, *sheet.measured)}
    ignored, categories = (
        columns(known, [name for name in names if name not in optional or matching(known, name)], option)
        for names, option in ((mapping.ignore, "--ignore"), (mapping.categories, "--category"))
    )

    def adjusted(sheet: Sheet) -> Sheet:
        values, measured = (frame.drop(columns=ignored, errors="ignore") for frame in (sheet.values, sheet.measured))
        for name in set(categories) & set(values):
            values[name] = as_labels(values[name]).astype("category")
        return Sheet(sheet.records, values, measured, sheet.components)

    return {
        line: History({station: adjusted(sheet) for station, sheet in history.sheets.items()})
        for line, history in histories.items()
    }
