"""Files of any kind as each line's history, with the mapping that they were read by and an account of it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec import structs

from analysis.conditions.join import Tags
from analysis.parts.assembly import Parts, as_labels, assemble
from analysis.parts.components import Made, joined_lines
from analysis.parts.history import OK, History, Sheet
from analysis.parts.serials import count_up
from analysis.selection import Columns, columns_of, only
from analysis.vocabulary import listed
from storage.record import Record
from stream.errors import InputError
from stream.limits import MAX_CODES_PER_LINE
from stream.mapping.choice import MADE, Choice, choose, part_columns
from stream.mapping.component_files import ComponentFiles, component_notes, in_table, naming, with_component_files
from stream.mapping.components import read_components, sources_in
from stream.mapping.condition_join import Conditions, account, check_met, joined, naming_tags, without_ignored
from stream.mapping.guess.places import find_places
from stream.mapping.guess.values import propose_values, repeats
from stream.mapping.guess.verdicts import propose_limits, propose_outcome
from stream.mapping.long_table import widen
from stream.mapping.mapping import ConstantValue, Mapping, several
from stream.mapping.record_files import adjusted_histories, holds_records, read_records
from stream.mapping.table import Table
from stream.mapping.tables import table_of
from stream.mapping.values import Values, unused_settings
from stream.mapping.verdicts import VerdictReader
from stream.names import clean, column, columns, counted, matching
from stream.readings import reading_records
from stream.sources.files import Paths, Source, sources

MANY_ROWS = 100
NEARLY_ALL = 0.9

Cells = dict[str, dict[str, pd.DataFrame]]  # by line and station: what tests read of each record, ignored or not


@dataclass(frozen=True)
class FileContents:
    histories: dict[str, History]  # by line
    parts: dict[str, Parts]
    mapping: Mapping  # as given, with what was guessed
    notes: tuple[str, ...]  # the first says what was read
    given: tuple[Record, ...] = ()  # where the files held records, and no option changed them
    columns: dict[str, Columns] = field(default_factory=dict)  # by line, for the choice's `later` tests
    conditions: dict[str, Tags] = field(default_factory=dict)  # by line or hall; `given` has them too


def read(
    paths: Paths,
    mapping: Mapping,
    *,
    optional: Collection[str] = (),
    for_records: Callable[[], Mapping] | None = None,
    choice: Choice | None = None,
    conditions: Conditions | None = None,
    components: ComponentFiles | None = None,
) -> FileContents:
    """A saved mapping serves many files: they may lack the `optional` columns, or hold records. Raises InputError."""
    if mapping.of_conditions:
        return only_conditions(Conditions.read(paths, mapping), mapping)
    files, choice = sources(paths, mapping), Choice() if choice is None else choice
    first = next(files)
    if (as_records := holds_records(first)) and for_records:
        mapping = for_records()

    def alike(source: Source) -> Source:
        if holds_records(source) != as_records:
            raise InputError(f"of {first_name} and {source.name}, one holds records and one a table: read them apart")
        return source

    first_name, files = first.name, chain([first], map(alike, files))
    judged_anew = first.kind == "json" and (mapping.good or mapping.limits or mapping.name_column)
    del first  # its text may be large
    if as_records and not judged_anew:
        histories, tags, given, summary = read_records(files, mapping)
        cells: Cells = {
            line: {station: sheet.values[choice.among(list(sheet.values))] for station, sheet in own.sheets.items()}
            for line, own in histories.items()
            if choice
        }
        if mapping.ignore or mapping.categories:
            optional = {*optional, *(own for names in tags.values() for own in naming_tags(mapping, names))}
            histories, given = adjusted_histories(histories, mapping, optional), []
            tags = without_ignored(tags, mapping)
        parts = {line: assemble(history) for line, history in histories.items()}
        contents = FileContents(histories, parts, mapping, (summary,), tuple(given), conditions=tags)
        return _chosen(_completed(contents, components, conditions, choice, optional), choice, cells)
    table = table_of(files, structs.replace(mapping, part=mapping.part or "part") if as_records else mapping)
    if as_records:
        table.propose(**{own: own for own in ("line", "station") if own in table.frame and not getattr(mapping, own)})
    histories, cells = _table_histories(table, optional, choice)
    whole, notes = table.mapping, (table.summary(), *dict.fromkeys(table.notes))
    del table
    parts = {line: assemble(history) for line, history in histories.items()}
    for line, own in parts.items():
        if (codes := len(set(own.verdicts["code"].unique()) - {OK})) > MAX_CODES_PER_LINE:
            limit = f"over the limit of {MAX_CODES_PER_LINE:,}"
            raise InputError(f"{line} has {codes:,} error codes, {limit}: is --outcome right?")
        if mapping.part and not mapping.name_column:
            _refuse_overwriting(histories[line], own, whole)
    contents = FileContents(histories, parts, whole, notes)
    return _chosen(_completed(contents, components, conditions, choice, optional), choice, cells)


def only_records(table: Table, optional: Collection[str]) -> FileContents:
    """Without their parts, and without an account."""
    return FileContents(_table_histories(table, optional, Choice())[0], {}, table.mapping, ())


def _completed(
    read: FileContents,
    files: ComponentFiles | None,
    conditions: Conditions | None,
    choice: Choice,
    optional: Collection[str],
) -> FileContents:
    """With conditions and components. A line that is there only for its components keeps its history, and no parts."""
    wanted = list(read.parts)
    if isinstance(line := read.mapping.line, ConstantValue):
        wanted = [name for name in wanted if name == clean(line.constant)]
    if files:
        histories, notes = with_component_files(read.histories, files, optional, _read_beside)
        parts = {
            name: read.parts[name] if own is read.histories.get(name) else assemble(own)
            for name, own in histories.items()
        }
        read = replace(read, histories=histories, parts=parts, notes=(*read.notes, *notes), given=())
    read = _with_conditions(read, conditions, choice)
    if not any(history.has_components for history in read.histories.values()):
        return replace(read, parts={name: read.parts[name] for name in wanted})
    made = {name: Made(own, read.histories[name]) for name, own in read.parts.items()}
    parts = {name: joined_lines(made, name) for name in made}
    return replace(read, parts={name: parts[name] for name in wanted}, notes=(*read.notes, *component_notes(parts)))


def _read_beside(paths: list[Path], mapping: Mapping) -> tuple[dict[str, History], tuple[str, ...]]:
    contents = read(paths, mapping)
    return contents.histories, contents.notes


def only_conditions(conditions: Conditions, mapping: Mapping) -> FileContents:
    return FileContents({}, {}, mapping, conditions.notes, conditions=dict(conditions.lines))


def _with_conditions(read: FileContents, more: Conditions | None, choice: Choice) -> FileContents:
    """Those among the records, and `more`."""
    tags, given, notes = dict(read.conditions), read.given, read.notes
    for line, own in (more.placed(read.histories, choice) if read.histories else more.lines).items() if more else ():
        tags[line] = {**tags.get(line, {}), **own}
        given += tuple(reading_records(line, own)) if given else ()
    if not tags:
        return read
    parts = joined(read.parts, read.histories, tags, choice)
    if more:
        check_met(parts, more)
        notes += (f"conditions from {more.notes[0]}", *more.notes[1:])
    return replace(read, parts=parts, given=given, conditions=tags, notes=(*notes, *account(parts, tags, choice)))


def _chosen(read: FileContents, choice: Choice, cells: Cells) -> FileContents:
    """Whole parts are left out, with all their records. The notes end with an account of those that stay."""
    notes = list(read.notes)
    if choice and read.parts:
        lines = {line: _testable(read, line, cells[line]) for line in read.parts}
        kept = {line: own for line, own in choose(choice, lines, notes).items() if own.any()}
        parts = {line: only(read.parts[line], own) for line, own in kept.items()}
        histories = {line: _records_of(parts[line], read.histories[line]) for line in kept}
        histories |= {line: own for line, own in read.histories.items() if line not in read.parts}
        whole = sum(map(len, parts.values())) == sum(map(len, read.parts.values()))
        columns: dict[str, Columns] = {
            line: {name: column[own].reset_index(drop=True) for name, column in lines[line].items() if name != MADE}
            for line, own in kept.items()
            if choice.later
        }
        read = FileContents(histories, parts, read.mapping, (), read.given if whole else (), columns, read.conditions)
    return replace(read, notes=(*notes, *_account(read.histories, read.parts)))


def _testable(read: FileContents, line: str, cells: dict[str, pd.DataFrame]) -> Columns:
    parts = read.parts[line]
    in_file = part_columns(read.histories[line], parts, cells)
    # The file's own column comes before the part's `result` or `part`, and a value as the analysis sees it before both.
    columns = columns_of(parts) | in_file | dict(parts.features.items())
    return columns | dict.fromkeys([MADE, *several(read.mapping.time)] * parts.timed, parts.time)


def _records_of(parts: Parts, history: History) -> History:
    kept = {station: rows >= 0 for station, rows in parts.record_rows.items()}
    return replace(
        history, sheets={name: own.rows(kept[name]) for name, own in history.sheets.items() if kept[name].any()}
    )


def _table_histories(table: Table, optional: Collection[str], choice: Choice) -> tuple[dict[str, History], Cells]:
    """Each step proposes what the mapping leaves open, and then reads by it."""
    places, timed = find_places(table)
    placing = [name for own in ("part", "line", "station", "time") for name in several(getattr(table.mapping, own))]
    table.mapping = in_table(table.mapping, list(table.frame))
    built_in = sources_in(table.mapping, list(table.frame))
    named = table.read(table.frame, lambda batch: read_components(batch, built_in, table.mapping))
    components = pd.DataFrame(named, table.frame.index, dtype="str").loc[places.index]
    by_serial = components.groupby([places["line"], places["part"]], observed=True)
    placing += [name for source in built_in.values() for name in source.paths]
    rows = table.frame.drop(columns=list(set(placing)))
    rows = rows.loc[places.index] if len(places) < len(rows) else rows
    attempts = widen(table, rows, places, timed=timed) if table.mapping.name_column else None
    frame, places = (attempts.frame, attempts.places) if attempts else (rows, places)

    known = dict(table.frame.items()) if len(rows) == len(table.frame) else {**table.frame, **rows}
    known |= dict(frame.items()) if attempts else {}
    _name_columns(table, known, optional)
    # A long table's rows are no attempts, so only what the attempts have can be tested.
    tested = (frame if attempts else table.frame)[choice.among(list(frame if attempts else table.frame))]
    mapping = table.mapping
    outcome = [name for name in several(mapping.result) if name not in mapping.ignore] or several(mapping.result)
    if outcome:
        propose_outcome(table, {name: known[name] for name in (*outcome, *several(mapping.code))})
    propose_limits(table, frame)
    verdicts, own = VerdictReader(table.mapping), table.roles.get("outcome")
    more = attempts.checks(verdicts) if attempts else []
    if own and not (outcome or mapping.limits or more):
        more.append(frame[own].to_numpy(object, na_value=None))
        table.notes.append("outcome: the file's own limits; the error code is the characteristic that is outside")
    places["result"] = pd.array(table.read(frame, lambda batch: verdicts.read(batch, more)), dtype="str")

    frame = frame.drop(columns=list({*outcome, *several(mapping.code), own}), errors="ignore")
    propose_values(table, frame, places)
    if not mapping.part:
        table.notes += repeats(frame, table.mapping)
    frame = frame.assign(**{name: as_labels(frame[name]) for name, kind in frame.dtypes.items() if kind.kind == "M"})
    values, measured = table.read(frame, lambda batch: Values(table.mapping, nested=False).read(batch, ()))
    values, measured = _typed(values, frame.index, "str"), _typed(measured, frame.index, "float64")
    unused = unused_settings(structs.replace(table.mapping, ignore=()), known)
    unused = [(key, name) for key, name in unused if key != "components" or name in optional]  # or another file's
    table.notes += [f"the mapping's `{key}` names {name}, which is not there" for key, name in unused]
    lines = dict(iter(places.groupby("line", observed=True)))
    cells = {line: _tested_cells(own, tested) for line, own in lines.items() if choice}
    in_rows = None if attempts or not built_in else components
    histories = {line: History(_sheets(own, values, measured, in_rows), timed=timed) for line, own in lines.items()}
    if attempts and built_in:  # a long table's rows are no records
        histories = {line: naming(own, by_serial.first().loc[line]) for line, own in histories.items()}
    return histories, cells


def _tested_cells(places: pd.DataFrame, tested: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Named as the stations' values are."""
    return {
        station: own.add_prefix(f"{station}.").dropna(axis=1, how="all") if station else own
        for station, rows in places.groupby("station", observed=True)
        for own in [tested.loc[rows.index].reset_index(drop=True)]
    }


def _name_columns(table: Table, known: Collection[str], optional: Collection[str]) -> None:
    """Spells out the globs, headings and loosely typed names."""
    options = {"result": "--outcome", "flags": "--counts", "categories": "--category"}
    for key in ("result", "flags", "ignore", "keep", "categories", "measured"):
        names: list[str] = []
        for pattern in several(getattr(table.mapping, key)):
            spared = pattern in optional and key != "result" and not matching(known, pattern, table.headings)
            names += [pattern] if spared else columns(known, [pattern], options.get(key, f"--{key}"), table.headings)
        table.propose(**{key: tuple(dict.fromkeys(names))})
    table.propose(code=table.mapping.code and column(known, table.mapping.code, "`code`"))


def _typed(columns: dict[str, pd.Series | np.ndarray], rows: pd.Index, kind: str) -> pd.DataFrame:
    """Numbers come as they were, and the rest as objects of this kind."""
    made = _category if kind == "str" else partial(np.array, dtype=kind)
    typed = {name: own.to_numpy() if isinstance(own, pd.Series) else made(own) for name, own in columns.items()}
    return pd.DataFrame(typed, rows, copy=False)


def _category(cells: np.ndarray) -> pd.Categorical:
    levels, names = pd.factorize(cells)
    names, places = np.unique(np.array([*map(str, names)], dtype=object), return_inverse=True)
    return pd.Categorical.from_codes(np.append(places, -1)[levels], pd.Index(names, dtype="str"), validate=False)


def _sheets(
    places: pd.DataFrame, values: pd.DataFrame, measured: pd.DataFrame, components: pd.DataFrame | None
) -> dict[str, Sheet]:
    def filled(frame: pd.DataFrame, rows: pd.Index) -> pd.DataFrame:
        own = (frame if len(rows) == len(frame) else frame.loc[rows]).reset_index(drop=True)
        empty = [name for name, cells in own.items() if pd.isna(cells.array[0]) and cells.array.isna().all()]
        return own.drop(columns=empty) if empty else own

    sheets = {}
    for station, rows in places.groupby("station", observed=True):
        prefix, own = f"{station}." if station else "", filled(values, rows.index)
        names = [name if name.startswith(prefix) else prefix + name for name in own]
        if len(set(names)) < len(names):
            names = [prefix + name for name in own]
        records = rows[["part", "time", "result"]].reset_index(drop=True)
        named = None if components is None else filled(components, rows.index)
        sheets[station] = Sheet(records, own.set_axis(names, axis=1), filled(measured, rows.index), named)
    return sheets


def _refuse_overwriting(history: History, parts: Parts, mapping: Mapping) -> None:
    """Retests and corrections are the exception. Where nearly every part has them, the rows are something else."""
    for station, sheet in history.sheets.items():
        if len(sheet.records) < max(MANY_ROWS, 2 * parts.visits[station].count()):
            continue
        varies = (sheet.values.groupby(sheet.records["part"]).nunique() > 1).mean()
        names = [name.removeprefix(f"{station}.") for name in varies.index[varies > NEARLY_ALL]]
        kept = {*mapping.keep, *(limits.rpartition("=")[0] for limits in mapping.limits)}
        if differing := [name for name in names if name not in kept]:
            raise InputError(
                f"--id {listed(several(mapping.part))}: nearly every part has rows that differ in {listed(differing)}. "
                "For a row to each measurement give --name-column and --value-column, and for a row to each station "
                "--station-column. If the rows are parts, leave out --id; if they are retests, --keep those columns"
            )


def _account(histories: dict[str, History], lines: dict[str, Parts]) -> Iterator[str]:
    for line, parts in lines.items():
        sheets, verdicts = histories[line].sheets.values(), parts.verdicts
        of_line = f"{line}: " if len(lines) > 1 else ""
        stations = f" at {counted(len(sheets), 'station')}" if len(sheets) > 1 else ""
        failures = verdicts[verdicts["code"] != OK].drop_duplicates(["row", "code"])
        judged, failed = verdicts["row"].nunique(), failures["row"].nunique()
        codes = listed((f"{code}: {count:,}" for code, count in failures["code"].value_counts().items()), most=5)
        said = f"{judged - failed:,} good, {failed:,} failed" + f" ({codes})" * bool(failed)
        said += f", {len(parts) - judged:,} without a verdict" * (judged < len(parts))
        yield (
            f"{of_line}{counted(len(parts), 'part')} with {counted(parts.features.shape[1], 'feature')}{stations}; "
            + (said if judged else "no verdicts (--outcome COL or --limits)")
        )
        firsts = len(verdicts.drop_duplicates(["row", "station"]))
        if again := sum(sheet.records["result"].count() for sheet in sheets) - firsts:
            yield f"{of_line}{counted(again, 'repeated verdict')}: the first attempt counts, as last corrected"
        if not count_up(parts.ids) and len(shared := parts.ids[parts.ids.duplicated(keep=False)].value_counts()):
            yield (
                f"{of_line}{counted(shared.sum(), 'part')} with a stand-in or a serial that came round again, "
                f"such as {shared.index[0]}, each counted by itself"
            )
