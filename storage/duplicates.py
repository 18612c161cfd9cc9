"""Tells a duplicate, which changes nothing, from a record that puts right again what a later one had changed."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa

from storage.archive import archived_near
from storage.database import Cursor, Database, arrow
from storage.names import line_names
from storage.record import Component, named_components
from storage.records import COLUMNS, DIGEST_BYTES, TIME, as_uuids, with_names
from storage.row import Row

Moment = tuple[str, str, str, datetime]  # line, part, station and time: records that share them correct each other
KEYS = ["line", "part", "station", "time"]


class _Word(NamedTuple):
    turn: int
    cells: dict[tuple[str, str], Any]
    row: Row | None  # where it is an equal of an earlier record, and not yet stored


def without_duplicates(database: Database, cursor: Cursor, rows: Sequence[Row]) -> list[Row]:
    """`rows` are in order of arrival, and have their `turn`."""
    if not rows:
        return []
    known = _stored_digests(database, cursor, rows)
    new: list[Row] = []
    repeats: list[Row] = []
    for row in rows:
        (repeats if row.digest in known else new).append(row)
        known.add(row.digest)
    if not repeats:
        return new

    words = _contested(database, cursor, rows, repeats)
    for row, is_repeat in [*((row, False) for row in new), *((row, True) for row in repeats)]:
        if (moment := _moment(row)) in words:
            words[moment].append(_Word(row.turn, _cells(row), row if is_repeat else None))
    needed = [row for own in words.values() for row in _last_words(own)]
    return sorted([*new, *needed], key=lambda row: row.seq)


def _last_words(words: list[_Word]) -> Iterator[Row]:
    """The repeats without which some value would not be what was said last. So a file sent twice adds nothing."""
    words.sort(key=lambda word: word.turn)
    last = {name: word for word in words for name in word.cells}
    standing: dict[tuple[str, str], Any] = {}
    for word in words:
        if word.row is None:
            standing |= word.cells
        elif any(last[name] is word and standing.get(name) != value for name, value in word.cells.items()):
            standing |= word.cells
            yield word.row


def _moment(row: Row) -> Moment:
    return row.line, row.part, row.station, row.time


def _cells(row: Row) -> dict[tuple[str, str], Any]:
    numbers = zip(row.shape.number_names, struct.unpack(f"<{len(row.numbers) // 8}d", row.numbers), strict=True)
    values = [*numbers, *zip(row.shape.text_names, row.texts, strict=True)]
    return _named(values, row.measured.items(), row.codes, row.components)


def _named(
    values: Iterable[tuple[str, Any]],
    measured: Iterable[tuple[str, float]],
    codes: Sequence[str],
    components: dict[str, Component],
) -> dict[tuple[str, str], Any]:
    cells = {("value", name): value for name, value in values} | {("measure", name): value for name, value in measured}
    cells |= {("component", role): own for role, own in components.items()}
    return cells | ({("result", ""): tuple(codes)} if codes else {})


def _stored_digests(database: Database, cursor: Cursor, rows: Sequence[Row]) -> set[bytes]:
    times = [row.time for row in rows]
    cursor.register("wanted", pa.table({"digest": as_uuids([row.digest for row in rows])}))
    # The time range lets DuckDB skip the rest of the history.
    query = "SELECT digest FROM records WHERE time BETWEEN ? AND ? AND digest IN (SELECT digest FROM wanted)"
    found = {digest.bytes for (digest,) in cursor.execute(query, [min(times), max(times)]).fetchall()}
    for table in archived_near(database, cursor, rows, ["digest"]):
        found.update(table["digest"].to_pylist())
    return found


def _contested(
    database: Database, cursor: Cursor, rows: Sequence[Row], repeats: Sequence[Row]
) -> dict[Moment, list[_Word]]:
    """The stored records of each repeat's moment, where that has records that differ."""
    digests: dict[Moment, set[bytes]] = {_moment(row): set() for row in repeats}
    light = _stored_at(cursor, digests, f"{', '.join(KEYS)}, {DIGEST_BYTES}")
    for table in [light, *archived_near(database, cursor, repeats, [*KEYS, "digest"])]:
        for *moment, digest in zip(*(table[name].to_pylist() for name in (*KEYS, "digest")), strict=True):
            digests.get(tuple(moment), set()).add(digest)
    for row in rows:
        digests.get(_moment(row), set()).add(row.digest)

    stored: dict[Moment, list[_Word]] = {moment: [] for moment, own in digests.items() if len(own) > 1}
    tables = list(archived_near(database, cursor, [row for row in repeats if _moment(row) in stored]))
    for line in {moment[0] for moment in stored}:
        own = _stored_at(cursor, [moment for moment in stored if moment[0] == line], COLUMNS)
        tables.append(with_names(own, line_names(cursor, line)))
    for record in (record for table in tables for record in table.to_pylist()):
        components = named_components(record["components"])
        cells = _named(record["numbers"] + record["texts"], record["measured"], record["result"], components)
        stored.get(tuple(record[key] for key in KEYS), []).append(_Word(record["turn"], cells, None))
    return stored


def _stored_at(cursor: Cursor, moments: Iterable[Moment], columns: str) -> pa.Table:
    *names, times = zip(*moments, strict=True)
    cursor.register("moments", pa.table([*map(pa.array, names), pa.array(times, TIME)], KEYS))
    query = f"SELECT {columns} FROM records SEMI JOIN moments USING ({', '.join(KEYS)}) WHERE time BETWEEN ? AND ?"
    return arrow(cursor, query, min(times), max(times))


def take_turns(cursor: Cursor, duplicates: Sequence[Row]) -> None:
    """Moves the stored equals of these up to their turn, so that a rejected message from between stays the older."""
    turns = {row.digest: row.turn for row in duplicates}
    digests, times = as_uuids(turns), [row.time for row in duplicates]
    cursor.register("again", pa.table({"digest": digests, "turn": list(turns.values())}))
    cursor.execute(
        """UPDATE records SET turn = again.turn FROM again
           WHERE records.digest = again.digest AND records.turn < again.turn AND time BETWEEN ? AND ?""",
        [min(times), max(times)],
    )
