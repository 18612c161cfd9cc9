"""The files beside those of the parts: a table of parent and child serials, and the components' own records."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec import structs

from analysis.parts.assembly import Parts, as_labels
from analysis.parts.history import LINE_SEPARATOR, History
from analysis.parts.serials import SERIAL_WORDS
from analysis.vocabulary import listed, words
from stream.errors import InputError
from stream.limits import MAX_COMPONENTS_PER_RECORD
from stream.mapping.mapping import ComponentSource, ConstantValue, Mapping, several, span
from stream.mapping.places import read_names
from stream.mapping.table import Table
from stream.mapping.tables import read_table
from stream.names import clean, counted, matching

PARENT, CHILD = {"parent", "assembly"}, {"child", "component"}
ROLE = {"role", "position", "slot"}
NAMING_VALUES = ("ignore", "keep", "categories", "measured")
# Keys of a mapping that apply as one. The first of each names columns.
TOGETHER: tuple[tuple[str, ...], ...] = (
    ("part",),
    ("station",),
    ("time", "time_format", "time_unit", "epoch", "epoch_is_local"),
)
TOGETHER += (("result", "good", "bad", "pending", "flags"), ("name_column", "value_column"))


@dataclass(frozen=True)
class ComponentFiles:
    tables: tuple[Path, ...]
    lines: dict[str, list[Path]]  # the files of each
    mapping: Mapping  # as given for the parts' files

    @cached_property
    def frames(self) -> dict[str, pd.DataFrame]:
        """Each line's first file, before it is known what its columns mean."""
        return {line: read_table(paths[:1], written_alike(self.mapping)).frame for line, paths in self.lines.items()}

    def named_columns(self) -> list[str]:
        """What the options name in these files, which need not be a column of the parts."""
        names = [name for key in NAMING_VALUES for name in getattr(self.mapping, key)]
        return [name for frame in self.frames.values() for name in _present(frame, names)]


def with_component_files(
    histories: dict[str, History],
    files: ComponentFiles,
    optional: Collection[str],
    read: Callable[[list[Path], Mapping], tuple[dict[str, History], tuple[str, ...]]],
) -> tuple[dict[str, History], list[str]]:
    """With the components' lines, and an account of their files. Raises InputError."""
    mapping, notes = files.mapping, list[str]()
    pairs = [read_pairs(path, files, histories, notes) for path in files.tables]
    assemblies, histories, waiting = list(histories), dict(histories), dict(files.lines)
    if taken := [line for line in waiting if line in histories]:
        raise InputError(f"--component-file: the other files hold line {taken[0]} already")
    # A file's serials are known by their being named, which may be in a file that comes later.
    while waiting:
        serials = [*named_serials(histories.values()), *(serial for own in pairs for serial in own["child"])]
        found = ((line, mapping_for(files.frames[line], line, mapping, serials)) for line in waiting)
        line, own = next((one for one in found if one[1]), (next(iter(waiting)), None))
        if own is None:
            raise InputError(
                f"--component-file {waiting[line][0].name}: none of its columns holds the serial of a component. "
                "Say what was built into what, with --components TABLE or --component-column COL=LINE"
            )
        lines, (title, *rest) = read(waiting.pop(line), own)
        histories |= lines
        notes += [
            f"line {line} from {title}; its serials are in {listed(several(own.part))}",
            *(f"  {one}" for one in rest),
        ]
    frames = (sheet.components for own in histories.values() for sheet in own.sheets.values())
    roles = {role for frame in frames if frame is not None for role in frame}
    for role, source in mapping.components.items():
        if role not in roles and not set(source.paths) <= set(optional):
            raise InputError(f"no file has a column {listed(source.paths)} with the serial of a {role}")
    if pairs:
        histories = with_pairs(histories, pd.concat(pairs, ignore_index=True), assemblies, notes)
    return _with_zeros(histories), notes


def _serials_of(history: History) -> pd.Series:
    return pd.concat([sheet.records["part"] for sheet in history.sheets.values()]).astype("str")


def _spelled_as(named: pd.Series, known: pd.Series) -> pd.Series:
    """A spreadsheet drops the zeros before a serial, in one file and not in the other."""
    known = known.drop_duplicates()
    numbers = known[known.str.isdecimal()]
    numbers = numbers.set_axis(numbers.str.lstrip("0"))
    meant = named.str.lstrip("0").map(numbers[~numbers.index.duplicated(keep=False)])
    return named.mask(meant.notna() & (named != "") & ~named.astype(object).isin(known.astype(object)), meant)


def _with_zeros(histories: dict[str, History]) -> dict[str, History]:
    """With each component's serial as its own line spells it."""

    def spelled(cells: pd.Series) -> pd.Series:
        for line, history in histories.items():
            prefix = line + LINE_SEPARATOR
            if len(named := cells[cells.str.startswith(prefix)].str.removeprefix(prefix)):
                cells = (prefix + _spelled_as(named, _serials_of(history))).reindex(cells.index).fillna(cells)
        return cells

    def respelled(history: History) -> History:
        sheets = {
            station: own if own.components is None else replace(own, components=own.components.apply(spelled))
            for station, own in history.sheets.items()
        }
        return replace(history, sheets=sheets)

    return {line: respelled(own) if own.has_components else own for line, own in histories.items()}


def component_notes(lines: dict[str, Parts]) -> Iterator[str]:
    for line, parts in lines.items():
        if (links := parts.components.links) is not None:
            counts = links[links["counts"]].groupby("role").size()
            of_line, roles = (
                f"{line}: " * (len(lines) > 1),
                (f"{role} in {counted(count, 'part')}" for role, count in counts.items()),
            )
            yield f"{of_line}components with records: {listed(roles) or 'none'}"
            yield from (of_line + fault for fault in parts.components.faults)


def written_alike(mapping: Mapping, **keys: object) -> Mapping:
    """For another file from the same plant."""
    shared = {key: getattr(mapping, key) for key in ("encoding", "timezone", "date_order", "decimal")}
    return Mapping(**shared, **keys)  # type: ignore[arg-type]


def read_pairs(path: Path, files: ComponentFiles, histories: dict[str, History], notes: list[str]) -> pd.DataFrame:
    """`parent`, `child`, and `role`, `parent_line` and `child_line`, which are empty where the table does not say."""
    table = read_table([path], written_alike(files.mapping, categories=("*",)))
    columns: dict[str, str] = {}
    for name in table.frame:
        said = words(name)
        side = "parent" if said & PARENT else "child" if said & CHILD else None
        key = "role" if said & ROLE else f"{side}_line" if side and "line" in said else side
        if key and (key not in columns or said & SERIAL_WORDS > words(columns[key]) & SERIAL_WORDS):
            columns[key] = name
    children = [columns.get("child", "")]
    if not {"parent", "child"} <= columns.keys():
        parent, children = _by_their_serials(table, files, histories)
        if not children:
            raise InputError(
                f"--components {path.name}: name two of its columns `parent` and `child`; "
                f"they are {listed(table.frame, most=12)}"
            )
        columns = {key: name for key, name in columns.items() if name not in (parent, *children)} | {"parent": parent}
    rest = pd.DataFrame(
        {key: _names(table, columns.get(key)) for key in ("parent", "role", "parent_line", "child_line")}
    )
    pairs = pd.concat([rest.assign(child=_names(table, name)) for name in children], ignore_index=True)
    pairs = pairs[(pairs["parent"] != "") & (pairs["child"] != "")].drop_duplicates()
    sides = f"of a parent in {columns['parent']} and its child in {listed(children)}"
    notes.append(f"{path.name}: {counted(len(pairs), 'pair')}, {sides}")
    return pairs


def _by_their_serials(table: Table, files: ComponentFiles, histories: dict[str, History]) -> tuple[str, list[str]]:
    """The parent's column and the children's, where they are named as the things are: `Motor`, `Stator`, `Rotor`."""
    own = _labels(pd.concat(map(_serials_of, histories.values())))
    parents = {name: _hits(cells, own) for name, cells in table.frame.items()}
    parent = next(name for name, hits in parents.items() if 2 * hits >= max(parents.values()))
    others = [name for name in table.frame if name != parent]
    if len(others) < 2:
        return parent, others
    made = pd.concat([own, *(_labels(cells) for frame in files.frames.values() for _, cells in frame.items())])
    # A quantity or a date may be in a component's file too, but few rows have one of their own.
    return parent, [name for name in others if parents[parent] and 2 * _hits(table.frame[name], made) > parents[parent]]


def _labels(cells: pd.Series) -> pd.Series:
    """Each once, and without the zeros that a column loses when it is read as numbers."""
    cells = cells.iloc[:0].astype("str") if cells.dtype.kind == "M" else cells
    return as_labels(cells.dropna().drop_duplicates()).str.lstrip("0").astype(object)


def _hits(cells: pd.Series, serials: pd.Series) -> int:
    """`serials` are as `_labels` gives them."""
    return int(_labels(cells).isin(serials).sum())


def _names(table: Table, column: str | None) -> pd.Series:
    return pd.Series(table.read(table.frame, lambda batch: read_names(batch, column, table.mapping)), dtype="str")


def mapping_for(frame: pd.DataFrame, line: str, given: Mapping, serials: Collection[str]) -> Mapping | None:
    """The options apply where the file has their columns. None unless a column holds some of these serials."""
    keys: dict[str, object] = {key: _present(frame, getattr(given, key)) for key in NAMING_VALUES}
    keys["limits"] = tuple(own for own in given.limits if matching(frame, span(own)[0]))
    for first, *rest in TOGETHER:
        if (names := several(getattr(given, first))) and _present(frame, names) == names:
            keys |= {key: getattr(given, key) for key in (first, *rest)}
    if "result" in keys and _present(frame, several(given.code)):
        keys["code"] = given.code
    own_line = ConstantValue(clean(line))
    components = {role: own for role, own in given.components.items() if (own.line or ConstantValue(role)) != own_line}
    if "part" not in keys:
        taken = {name for own in components.values() for path in own.paths for name in matching(frame, path)}
        wanted = _labels(pd.Series(list(serials), dtype="str"))
        hits = {name: _hits(cells, wanted) for name, cells in frame.items() if name not in taken}
        if not any(hits.values()):
            return None
        keys["part"] = (max(hits, key=lambda name: (hits[name], bool(words(name) & SERIAL_WORDS))),)
    return written_alike(given, line=own_line, components=components, **keys)


def _present(frame: pd.DataFrame, names: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in names if matching(frame, name))


def in_table(mapping: Mapping, columns: Collection[str]) -> Mapping:
    """With the components' columns as the table spells them."""

    def spelled(name: str) -> str:
        return next(iter(matching(columns, name)), name)

    components = {
        role: ComponentSource(
            tuple(map(spelled, several(own.part))), spelled(own.line) if isinstance(own.line, str) else own.line
        )
        for role, own in mapping.components.items()
    }
    return structs.replace(mapping, components=components)


def named_serials(histories: Collection[History]) -> Iterator[str]:
    for sheet in (sheet for history in histories for sheet in history.sheets.values()):
        for _, cells in () if sheet.components is None else sheet.components.items():
            yield from cells.dropna().str.replace(f".*{LINE_SEPARATOR}", "", regex=True)


def with_pairs(
    histories: dict[str, History], pairs: pd.DataFrame, assemblies: Collection[str], notes: list[str]
) -> dict[str, History]:
    """Each parent's first record names its children. Where lines share a serial, `assemblies` hold the parent."""
    serials = {line: _serials_of(own) for line, own in histories.items()}
    lines = np.array(list(histories), dtype=object)
    parent = _lines_of(pairs, "parent", serials, [np.isin(lines, list(assemblies))[:, None]])
    child = _lines_of(pairs, "child", serials, [lines[:, None] == pairs["role"].to_numpy(), lines[:, None] != parent])
    pairs = pairs.assign(parent_line=parent, child_line=child)
    known = pairs["parent_line"].isin(list(histories))
    for lost, side in ((~known, "parent"), (known & (pairs["child_line"] == ""), "child")):
        if lost.any():
            example = pairs.loc[lost, side].iloc[0]
            notes.append(f"left out {counted(lost.sum(), 'pair')} whose {side} is in no file, such as {example}")
    pairs = pairs[known & (pairs["child_line"] != "")]
    if pairs.empty:
        raise InputError(
            "--components: no row has both a parent and a child of these files. Give --id for the parts' serials, "
            "and the components' own records with --component-file"
        )
    role = pairs["role"].mask(pairs["role"] == "", pairs["child_line"])
    turn = pairs.groupby(["parent_line", "parent", role]).cumcount() + 1
    pairs = pairs.assign(role=role.mask(turn > 1, role + " " + turn.astype("str")))
    pairs["named"] = pairs["child_line"] + LINE_SEPARATOR + pairs["child"]
    histories = dict(histories)
    for line, own in pairs.groupby("parent_line"):
        if (roles := own["role"].nunique()) > MAX_COMPONENTS_PER_RECORD:
            raise InputError(
                f"--components: the parts of {line} have {roles:,} components; the limit is "
                f"{MAX_COMPONENTS_PER_RECORD}. Are parent and child the right way round?"
            )
        parents = _spelled_as(own["parent"], serials[line])
        histories[line] = naming(histories[line], own.groupby([parents, "role"])["named"].first().unstack())
    return histories


def _lines_of(
    pairs: pd.DataFrame, side: str, serials: dict[str, pd.Series], preferences: list[np.ndarray]
) -> np.ndarray:
    """The line that the table names, or else the one that has the serial. Empty where none has."""
    stated = pairs[f"{side}_line"].to_numpy(dtype=object)
    spellings = [(_spelled_as(pairs[side], own), own.astype(object)) for own in serials.values()]
    has = np.array([named.astype(object).isin(own) for named, own in spellings])
    for preferred in (*preferences, np.array([named == pairs[side] for named, _ in spellings])):
        has = np.where((has & preferred).any(axis=0), has & preferred, has)
    if (unclear := (has.sum(axis=0) > 1) & (stated == "")).any():
        lines = listed(np.array(list(serials))[has[:, unclear.argmax()]])
        raise InputError(
            f"--components: {lines} each have a part {pairs[side].iloc[unclear.argmax()]}; add a column `{side} line`"
        )
    found = np.where(has.any(axis=0), np.array(list(serials), dtype=object)[has.argmax(axis=0)], "")
    return np.where(stated == "", found, stated)


def naming(history: History, components: pd.DataFrame) -> History:
    """`components` is by serial. A serial's first record gets them, beside any that it names itself."""
    records = pd.concat({name: sheet.records for name, sheet in history.sheets.items()})
    first = ~records.sort_values("time", kind="stable")["part"].duplicated().reindex(records.index)
    sheets = dict(history.sheets)
    for station, sheet in history.sheets.items():
        own = components.reindex(sheet.records["part"].where(first[station].to_numpy())).reset_index(drop=True)
        own = (own if sheet.components is None else sheet.components.combine_first(own)).dropna(axis=1, how="all")
        sheets[station] = replace(sheet, components=own.astype("str") if own.shape[1] else None)
    return replace(history, sheets=sheets)
