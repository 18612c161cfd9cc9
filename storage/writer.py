"""Appends records, with their rejections and Kafka offsets, in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from storage.components import note_roles
from storage.database import Cursor, Database, insert
from storage.dating import date_rows
from storage.duplicates import take_turns, without_duplicates
from storage.folders import Progress, save_progress
from storage.mqtt import empty_inbox
from storage.names import Names
from storage.offsets import Position, save_positions
from storage.record import Rejection, stored_components
from storage.records import COMPONENTS, TIME, as_uuids
from storage.rejections import any_rejections, keep_rejections, settle_rejections
from storage.row import Row
from storage.sends import note_sends

IDS, TEXTS = pa.list_(pa.int32()), pa.list_(pa.string())


@dataclass
class WriteBatch:
    entries: list[Row | Rejection] = field(default_factory=list)  # in order of arrival
    positions: Sequence[Position] = ()
    retried: Mapping[int, str | None] = field(default_factory=dict)  # kept rejections: today's reason, if any
    put_back: bool = False  # its records were taken back before, and their sends have counted them
    followed: Progress | None = None
    empties_inbox: bool = False  # it holds all the MQTT messages that wait there


class Appended(NamedTuple):
    rows: list[Row]  # those that were new
    rejections: list[Rejection]
    totals: dict[str, int]  # the records of parts that each of the new rows' lines now has


class Writer:
    """For one thread at a time. After a StorageError, make a new one: its names are ahead of the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.names = Names(database)
        query = """SELECT greatest((SELECT max(last_seq) FROM lines), (SELECT max(turn) FROM records),
                                   (SELECT max(turn) FROM rejections), 0)"""
        [(self.seq,)] = database.rows(query)

    def append(self, batch: WriteBatch, arrived: datetime) -> Appended:
        """Offsets commit with the rows, so a crash neither loses nor repeats a message."""
        rows, refused = [], {}
        for seq, entry in enumerate(batch.entries, start=self.seq + 1):
            if isinstance(entry, Row):
                entry.seq, entry.turn = seq, seq if entry.turn < 0 else entry.turn
                rows.append(entry)
            else:
                refused[seq] = entry
        self.names.load({row.line for row in rows})
        with self._database.writing() as cursor:
            date_rows(cursor, rows, arrived)
            fresh = without_duplicates(self._database, cursor, rows)
            totals = self._insert(cursor, fresh, arrived) if fresh else {}
            self.names.save(cursor)
            rejections = keep_rejections(cursor, refused, arrived)
            stored = {row.seq for row in fresh}
            duplicates = [row for row in rows if row.seq not in stored]
            if duplicates and any_rejections(cursor):
                take_turns(cursor, duplicates)
            note_sends(cursor, [] if batch.put_back else rows, duplicates, arrived)
            settle_rejections(cursor, batch.retried)
            save_positions(cursor, batch.positions)
            if batch.followed:
                save_progress(cursor, batch.followed, self.seq + 1)
            if batch.empties_inbox:
                empty_inbox(cursor)
        self.seq += len(batch.entries)
        return Appended(fresh, rejections, totals)

    def _insert(self, cursor: Cursor, rows: list[Row], arrived: datetime) -> dict[str, int]:
        ids, lines = self.names.ids, {row.shape: row.line for row in rows}
        places = {shape: place for place, shape in enumerate(lines)}
        shapes = pa.array([places[row.shape] for row in rows], pa.int32())
        number_ids = pa.array([ids(line, "value", shape.number_names) for shape, line in lines.items()], IDS)
        text_ids = pa.array([ids(line, "value", shape.text_names) for shape, line in lines.items()], IDS)
        times = pa.array([row.time for row in rows], TIME)
        table = pa.table(
            {
                "seq": pa.array([row.seq for row in rows], pa.int64()),
                "turn": pa.array([row.turn for row in rows], pa.int64()),
                "own_turn": pa.array([row.turn if row.turn != row.seq else None for row in rows], pa.int64()),
                "arrived": pa.repeat(pa.scalar(arrived, TIME), len(rows)),
                "digest": as_uuids([row.digest for row in rows]),
                "send": pa.array([row.send for row in rows], pa.string()),
                "line": pa.array(lines.values(), pa.string()).take(shapes),
                "part": pa.array([row.part for row in rows], pa.string()),
                "time": times,
                "dated": pa.array([row.dated for row in rows], TIME).fill_null(times),
                "station": pa.array([row.station for row in rows], pa.string()),
                "result": pa.array([row.codes for row in rows], TEXTS),
                "number_ids": number_ids.take(shapes),
                "numbers": _number_lists([row.numbers for row in rows]),
                "text_ids": text_ids.take(shapes),
                "texts": pa.array([row.texts for row in rows], TEXTS),
                "measure_ids": pa.array([ids(r.line, "measure", r.measured) if r.measured else () for r in rows], IDS),
                "measures": pa.array([tuple(row.measured.values()) for row in rows], pa.list_(pa.float64())),
            }
        )
        if any(row.components for row in rows):
            named = pa.array([stored_components(row.components) for row in rows], COMPONENTS)
            table = table.append_column("components", named)
            note_roles(cursor, rows)
        # A window reads one line, and skips the others faster where they lie in runs.
        insert(cursor, "records", table.sort_by("line") if len(set(lines.values())) > 1 else table)
        cursor.register("counted", table.select(["line", "seq", "part"]))
        cursor.execute("""
            INSERT INTO lines SELECT line, count(*), max(seq), countif(part = '') FROM counted GROUP BY line
            ON CONFLICT DO UPDATE SET records = records + excluded.records, last_seq = excluded.last_seq,
                                      readings = readings + excluded.readings
        """)
        totals = "SELECT line, records - readings FROM lines WHERE last_seq > ?"
        return dict(cursor.execute(totals, [self.seq]).fetchall())


def _number_lists(packed: list[bytes]) -> pa.Array:
    """Arrow takes packed bytes as they are; converting Python numbers one by one would halve the ingest rate."""
    offsets = list(accumulate((len(row) // pa.float64().byte_width for row in packed), initial=0))
    values = pa.Array.from_buffers(pa.float64(), offsets[-1], [None, pa.py_buffer(b"".join(packed))])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)
