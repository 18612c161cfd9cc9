"""Follows records to the components that they name, and back. Both may be archived."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import read_archive
from storage.database import Cursor, Database, arrow
from storage.errors import ArchiveError
from storage.record import NO_PART
from storage.records import TIME, Span, read_chosen
from storage.row import Row
from storage.stretches import NEAREST

MOST_ROLES = 200  # of a line, by their records; a serial in a role's name makes one for each part
LONGEST_MAKING = timedelta(days=30)  # from a component's first record to its last, as far as archives are searched
FEWEST_SERIALS = 50
Roles = dict[str, list[tuple[str, str]]]  # by assembly line: each role, with a line that makes its components
NAMINGS = pa.schema(
    {
        **dict.fromkeys(("line", "part"), pa.string()),
        "time": TIME,
        **dict.fromkeys(("role", "made_on", "serial"), pa.string()),
    }
)

log = logging.getLogger(__name__)


def note_roles(cursor: Cursor, rows: Sequence[Row]) -> None:
    counts = Counter((row.line, role, own.line) for row in rows for role, own in row.components.items())
    cursor.register("named", pa.table([*zip(*counts, strict=True), list(counts.values())], list("abcd")))
    cursor.execute("INSERT INTO roles FROM named ON CONFLICT DO UPDATE SET records = records + excluded.records")


def list_roles(database: Database) -> Roles:
    """The most frequent first."""
    query = """SELECT line, role, made_on FROM roles
               QUALIFY row_number() OVER (PARTITION BY line ORDER BY records DESC, role, made_on) <= ?
               ORDER BY records DESC, role, made_on"""
    roles: Roles = defaultdict(list)
    for line, role, made_on in database.rows(query, MOST_ROLES):
        roles[line].append((role, made_on))
    return dict(roles)


def lines_behind(made_on: Mapping[str, Collection[str]], line: str) -> set[str]:
    """Those whose parts are in this line's, at any depth. `made_on` holds each line's own."""
    found, new = set[str](), set(made_on.get(line, ()))
    while new:
        found |= new
        new = {name for own in new for name in made_on.get(own, ())} - found
    return found - {line}


def namings(records: pa.Table) -> pa.Table:
    """A row for each component that these records name."""
    named = records["components"]
    owners = records.select(["line", "part", "dated"]).take(pc.list_parent_indices(named))
    fields = (pc.struct_field(pc.list_flatten(named), name) for name in ("role", "line", "part"))
    return pa.table([*owners.columns, *fields], NAMINGS.names).cast(NAMINGS)


def read_components(database: Database, line: str, named: pa.Table, end: datetime) -> Span:
    """The parts of this line that the `namings` may mean, however old, as far as their records went at `end`."""
    wanted = (
        named.group_by("serial").aggregate([("time", "min")]).rename_columns({"serial": "part", "time_min": "named"})
    )
    query = """SELECT part, coalesce(max(dated) FILTER (dated <= named), min(dated)) AS first,
                      bool_or(dated <= named) AS found
               FROM records JOIN wanted USING (part) WHERE line = ? AND dated <= ? GROUP BY part"""
    with database.reading() as cursor:
        cursor.register("wanted", wanted := _with_neighbours(database, cursor, line, wanted))
        chosen = arrow(cursor, query, line, end)
        span = read_chosen(cursor, line, chosen, end)
        query = (
            "SELECT path, last FROM archives WHERE source = 'records' AND line = ? AND first <= ? ORDER BY last DESC"
        )
        files = cursor.execute(query, [line, end]).fetchall()
    archived, start = _archived(database, files, wanted, chosen.filter(chosen["found"])["part"], span.start)
    if not archived:
        return span
    plain = archived[0].select(span.records.column_names).schema
    records = pa.concat_tables(rows.select(plain.names).cast(plain) for rows in (*archived, span.records))
    return Span(records.filter(pc.field("dated") <= end), start, end)


def _with_neighbours(database: Database, cursor: Cursor, line: str, wanted: pa.Table) -> pa.Table:
    """Only the serials around it tell one that has come round from a retest, so a few are not read alone."""
    if len(wanted) >= FEWEST_SERIALS:
        return wanted
    named = pc.min(wanted["named"]).as_py()
    query = "SELECT part FROM records WHERE line = ? AND dated <= ? GROUP BY part ORDER BY max(dated) DESC LIMIT ?"
    others = arrow(cursor, query, line, named, FEWEST_SERIALS)["part"].to_pylist()
    query = "SELECT path FROM archives WHERE source = 'records' AND line = ? AND first <= ? ORDER BY first DESC LIMIT 1"
    for (path,) in cursor.execute(query, [line, named]).fetchall() if len(others) < FEWEST_SERIALS else ():
        with suppress(ArchiveError):  # it is told when the file's turn comes
            others += pc.unique(read_archive(database.folder, path, ["part"])["part"])[-FEWEST_SERIALS:].to_pylist()
    others = sorted(set(others) - {NO_PART, *wanted["part"].to_pylist()})
    return pa.concat_tables([wanted, pa.table([others, [named] * len(others)], schema=wanted.schema)])


def _archived(
    database: Database, files: list[tuple[str, datetime]], wanted: pa.Table, found: pa.ChunkedArray, start: datetime
) -> tuple[list[pa.Table], datetime]:
    """Goes back until each serial has a record from before it was named, and then on for those parts' beginnings."""
    tables: list[pa.Table] = []
    missing, days = wanted.filter(pc.invert(pc.is_in(wanted["part"], found.combine_chunks()))), Counter[str]()
    for path, last in files:
        serials = (wanted if last >= start - LONGEST_MAKING else missing)["part"].combine_chunks()
        if not len(serials):
            break
        try:
            lowest, highest = _serials_in(database.folder, path, last)
            if not pc.any(pc.and_(pc.greater_equal(serials, lowest), pc.less_equal(serials, highest))).as_py():
                continue
            rows = read_archive(database.folder, path, parts=serials)
        except ArchiveError as error:
            log.error("Going on without some components: %s", error)
            continue
        if not len(rows):
            continue
        tables.append(rows)
        met = rows.select(["part", "dated"]).join(missing, "part", join_type="inner")
        start = min(start, pc.min(met["dated"]).as_py() or start)
        meant = met.filter(pc.field("dated") <= pc.field("named"))["part"].combine_chunks()
        missing = missing.filter(pc.invert(pc.is_in(missing["part"], meant)))
        # A serial that comes round is in every file, and a few of them show where its part began.
        days.update(
            pc.unique(
                rows["part"].filter(pc.invert(pc.is_in(rows["part"], missing["part"].combine_chunks())))
            ).to_pylist()
        )
        enough = pa.array([serial for serial, count in days.items() if count >= NEAREST], pa.string())
        wanted = wanted.filter(pc.invert(pc.is_in(wanted["part"], enough)))
    return tables, start


@lru_cache(maxsize=2**15)
def _serials_in(folder: Path, path: str, _last: datetime) -> tuple[str, str]:
    """The lowest and the highest, which spare every window from opening most files. A path may be used again."""
    lowest, highest = pc.min_max(read_archive(folder, path, ["part"])["part"]).as_py().values()
    return lowest, highest


def assemblies_of(database: Database, line: str, serials: pa.Array, since: datetime) -> pa.Table:
    """The `namings` of this line's parts with these serials, from any line and from that time on, oldest first."""
    lines = [name for name, roles in list_roles(database).items() if any(line == made_on for _, made_on in roles)]
    wanted = (pc.field("made_on") == line) & pc.field("serial").isin(serials) & (pc.field("time") >= since)
    found = [namings(rows).filter(wanted) for rows in _naming_records(database, lines, since)]
    return pa.concat_tables([NAMINGS.empty_table(), *found]).sort_by("time")


def _naming_records(database: Database, lines: Collection[str], since: datetime) -> Iterator[pa.Table]:
    for line in lines:
        with database.reading() as cursor:
            query = (
                "SELECT line, part, dated, components FROM records WHERE line = ? AND dated >= ? AND components NOTNULL"
            )
            yield arrow(cursor, query, line, since)
            query = "SELECT path FROM archives WHERE source = 'records' AND line = ? AND last >= ?"
            files = cursor.execute(query, [line, since]).fetchall()
        for (path,) in files:
            yield read_archive(database.folder, path, ["seq", "line", "part", "time", "dated", "components"])
