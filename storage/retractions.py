"""Takes records back, by moving them to Parquet files of their own. From there they can be put back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from msgspec.structs import asdict

from storage.archive import TIME_COLUMNS, Source, read_archive, whole_history, write_file
from storage.database import ARCHIVE_FOLDER, Cursor, Database, insert
from storage.dating import TICK
from storage.folders import forget_rows
from storage.names import free_unused_names
from storage.predictions import forget_measurements
from storage.recall import recall
from storage.recomputing import ask_to_recompute, first_window_misled
from storage.record import NO_PART, Record, named_components
from storage.records import LATEST
from storage.row import Row, row_of
from storage.sends import list_sends, reorder_corrections, repeats

BEGINNING = datetime(2, 1, 1, tzinfo=UTC)
KEYS: dict[Source, list[str]] = {"records": ["seq"], "predictions": ["line", "part", "measure", "time"]}
Sift = Callable[[pa.Table], tuple[pa.Table, pa.Table]]
"""Gives the rows that are meant, and those among them that go."""
Served = Callable[..., Sequence[str]]
"""Gives the other lines that take their conditions from this line or hall."""


class Choice(Struct, frozen=True, kw_only=True):
    """A send, or those of a line's records from `since` on and before `until` that had arrived by `through`."""

    send: str | None = None
    line: str | None = None
    since: datetime = BEGINNING
    until: datetime = LATEST
    through: int


class Retraction(Choice, frozen=True, kw_only=True):
    id: str
    time: datetime
    records: int
    undone: datetime | None = None

    def covers(self, line: str, time: datetime, send: str | None, turn: int | None) -> bool:
        """For a message that is read only now. `turn` is its place in the order of arrival, unless it is new."""
        if self.send:
            return send == self.send
        came_before = turn is not None and turn <= self.through
        return came_before and line == self.line and self.since <= time < self.until


class Share(NamedTuple):
    """What a retraction does to one line. The times are of all the records that are meant."""

    line: str
    records: int
    shared: int  # these stay, since another send or the live stream brought them too
    first: datetime
    last: datetime
    rewound: datetime  # the findings are worked out again from here on
    serials: pa.Array  # of those that go
    readings: int  # how many of those that go are of conditions
    served: dict[str, datetime]  # the other lines that these held for, each with its `rewound`


def list_retractions(database: Database) -> list[Retraction]:
    """The newest first."""
    return [Retraction(**row) for row in database.table("FROM retractions ORDER BY time DESC").to_pylist()]


def standing_retractions(database: Database) -> list[Retraction]:
    return [own for own in list_retractions(database) if not own.undone]


def survey(database: Database, choice: Choice, served: Served, *, skip_missing: bool = False) -> list[Share]:
    """Changes nothing. Raises ArchiveError."""
    shares = []
    for line, start, end, sift in _spans(database, choice):
        light = pa.concat_tables(
            rows.select(["seq", "send", "digest", "part", "dated", "arrived"])
            for rows in whole_history(database, "records", [line], start, end, skip_missing=skip_missing)
        )
        meant, going = sift(light)
        if len(meant):
            times = pc.min(meant["dated"]), pc.max(meant["dated"]), pc.min(meant["arrived"])
            first, last, arrived = (time.as_py() for time in times)
            readings = len(going.filter(pc.field("part") == NO_PART))
            with database.reading() as cursor:
                rewound = first_window_misled(cursor, line, first, arrived)
                others = {
                    own: first_window_misled(cursor, own, first, arrived)
                    for own in served(line, readings=bool(readings))
                }
            counts, serials = (len(going), len(meant) - len(going)), pc.unique(going["part"])
            shares.append(Share(line, *counts, first, last, rewound, serials, readings, others))
    return shares


def take_back(database: Database, retraction: Retraction, shares: Sequence[Share], folders: Sequence[str] = ()) -> None:
    """`shares` are from `survey`, and nothing else may write records or archives from then on.

    All files are on disk before one transaction makes them count, so a crash takes back all or nothing.
    `folders` will give the line's rows again.
    """
    sifts = {line: sift for line, _, _, sift in _spans(database, retraction)}
    files: list[tuple[str, str, str, datetime, datetime]] = []
    going: list[tuple[Source, pa.Table]] = []
    for share in shares:
        for source, sift in zip(KEYS, (sifts[share.line], _of_serials(share.serials)), strict=True):
            span = share.first, share.last + TICK
            recall(database, source, share.line, *span)
            for meant, goes in map(sift, whole_history(database, source, [share.line], *span, skip_missing=True)):
                if len(meant):
                    path = f"{_folder(retraction.id)}{source}-{len(files)}.parquet"
                    write_file(database.folder / path, iter([meant]))
                    times = pc.min_max(meant[TIME_COLUMNS[source]]).as_py()
                    files.append((path, f"retracted {source}", share.line, times["min"], times["max"]))
                    going.append((source, goes.select(KEYS[source])))
    with database.writing() as cursor:
        for source, keys in going:
            _delete(cursor, source, keys)
        for file in files:
            cursor.execute("INSERT INTO archives VALUES (?, ?, ?, ?, ?)", file)
        insert(cursor, "retractions", pa.Table.from_pylist([asdict(retraction)]))
        for folder in folders:
            forget_rows(cursor, folder, str(retraction.line), retraction.through)
        for line, records, *_, rewound, serials, readings, served in shares:
            if reorder_corrections(cursor, line) or records:
                for name, since in (served if _is_hall(cursor, line) else {line: rewound} | served).items():
                    ask_to_recompute(cursor, name, since)
                query = "UPDATE lines SET records = records - ?, readings = readings - ? WHERE line = ?"
                cursor.execute(query, [records, readings, line])
                forget_measurements(cursor, line, serials)
                free_unused_names(cursor, line)


def retracted_rows(database: Database, retraction: Retraction) -> Iterator[list[Row]]:
    """In batches for the writer, which skips those that have been sent again. Raises ArchiveError."""
    for rows in _kept(database, retraction, "records"):
        yield sorted(map(_row, rows.to_pylist()), key=lambda row: row.turn)


def finish_undoing(database: Database, retraction: Retraction, served: Served) -> None:
    """Once the records are back. Until this has committed, an undo can be run again."""
    folder = _folder(retraction.id)
    for line, start, end, _ in _spans(database, retraction):
        recall(database, "records", line, start, end)
    with database.writing() as cursor:
        for rows in _kept(database, retraction, "predictions"):
            _delete(cursor, "predictions", rows)
            insert(cursor, "predictions", rows)
        cursor.execute("UPDATE retractions SET undone = ? WHERE id = ?", [datetime.now(UTC), retraction.id])
        spans = "SELECT line, min(first) FROM archives WHERE starts_with(path, ?) GROUP BY line"
        for line, first in cursor.execute(spans, [folder]).fetchall():
            reorder_corrections(cursor, line)
            for name in [*([] if _is_hall(cursor, line) else [line]), *served(line)]:
                ask_to_recompute(cursor, name, first_window_misled(cursor, name, first, retraction.time))
        paths = cursor.execute("DELETE FROM archives WHERE starts_with(path, ?) RETURNING path", [folder]).fetchall()
    with suppress(OSError):
        for (path,) in paths:
            (database.folder / path).unlink()
        (database.folder / folder).rmdir()


def _is_hall(cursor: Cursor, line: str) -> bool:
    """It has readings and no parts, and so no findings."""
    query = "FROM lines WHERE line = ? AND readings > 0 AND readings = records"
    return bool(cursor.execute(query, [line]).fetchall())


def _spans(database: Database, choice: Choice) -> Iterator[tuple[str, datetime, datetime, Sift]]:
    def arrived(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
        return (meant := rows.filter(pc.field("seq") <= choice.through)), meant

    if choice.line is not None:
        yield choice.line, choice.since, choice.until, arrived
    for send in list_sends(database, send=choice.send) if choice.send else ():
        yield send.line, send.first, send.last + TICK, _of_send(database, send.id, send.line)


def _of_send(database: Database, send: str, line: str) -> Sift:
    """A record stays for as long as one of those that sent it has not been taken back."""
    void = [send, *(own.send for own in standing_retractions(database) if own.send)]
    again, sender, digest = repeats(database, line), pc.field("send"), pc.field("digest")
    repeated, backed = (again.filter(own)["digest"].combine_chunks() for own in (sender == send, ~sender.isin(void)))

    def sift(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
        meant = rows.filter(sender.isin([send]) | digest.isin(repeated))
        return meant, meant.filter(sender.isin(void) & ~digest.isin(backed))

    return sift


def _of_serials(serials: pa.Array) -> Sift:
    return lambda rows: ((meant := rows.filter(pc.field("part").isin(serials))), meant)


def _folder(retraction: str) -> str:
    return f"{ARCHIVE_FOLDER}/retracted/{retraction}/"


def _kept(database: Database, retraction: Retraction, source: Source) -> Iterator[pa.Table]:
    query = "SELECT path FROM archives WHERE source = ? AND starts_with(path, ?) ORDER BY rowid"
    for (path,) in database.rows(query, f"retracted {source}", _folder(retraction.id)):
        yield read_archive(database.folder, path)


def _delete(cursor: Cursor, source: Source, rows: pa.Table) -> None:
    cursor.register("going", rows.select(KEYS[source]))
    same = " AND ".join(f"{source}.{key} = going.{key}" for key in KEYS[source])
    cursor.execute(f"DELETE FROM {source} USING going WHERE {same}")


def _row(stored: dict[str, Any]) -> Row:
    prefix = f"{stored['station']}." if stored["station"] else ""
    record = Record(
        **{name: stored[name] for name in ("line", "part", "station")},
        time=stored["time"].astimezone(UTC),
        values={name.removeprefix(prefix): value for name, value in stored["numbers"] + stored["texts"]},
        result=tuple(stored["result"]),
        measured=dict(stored["measured"]),
        components=named_components(stored["components"]),
    )
    row = row_of(record)
    row.turn, row.dated, row.send = stored["own_turn"] or stored["seq"], stored["dated"], stored["send"]
    return row
