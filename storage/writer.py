"""Appends records, with their rejections and Kafka offsets, in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate

import pyarrow as pa

from storage.archive import archived_digests
from storage.database import Cursor, Database, insert
from storage.names import Names
from storage.offsets import Position, save_positions
from storage.record import Rejection
from storage.rejections import drop_rejections, keep_rejections
from storage.row import Row

TIME = pa.timestamp("us", "UTC")
IDS, TEXTS = pa.list_(pa.int32()), pa.list_(pa.string())


@dataclass
class Batch:
    rows: list[Row] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    positions: Sequence[Position] = ()
    retried: Sequence[int] = ()  # stored rejections that this batch replaces


class Writer:
    """For one thread at a time. After a StorageError, make a new one: its names are ahead of the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.names = Names(database)
        [(self.seq,)] = database.rows("SELECT coalesce(max(last_seq), 0) FROM lines")

    def append(self, batch: Batch, arrived: datetime) -> tuple[list[Row], list[Rejection]]:
        """Returns what was new. Offsets commit with the rows, so a crash neither loses nor repeats a message."""
        fresh = {row.digest: row for row in batch.rows}
        with self._database.writing() as cursor:
            for digest in self._already_stored(cursor, fresh):
                fresh.pop(digest, None)
            if fresh:
                self._insert(cursor, list(fresh.values()), arrived)
            self.names.save(cursor)
            drop_rejections(cursor, batch.retried)
            rejections = keep_rejections(cursor, batch.rejections, arrived)
            save_positions(cursor, batch.positions)
        return list(fresh.values()), rejections

    def _already_stored(self, cursor: Cursor, rows: dict[bytes, Row]) -> list[bytes]:
        if not rows:
            return []
        times = [row.time for row in rows.values()]
        cursor.register("wanted", pa.table({"digest": pa.array(rows, pa.binary(16)).cast(pa.uuid())}))
        # The time range lets DuckDB skip the rest of the history.
        query = "SELECT digest FROM records WHERE time BETWEEN ? AND ? AND digest IN (SELECT digest FROM wanted)"
        found = [digest.bytes for (digest,) in cursor.execute(query, [min(times), max(times)]).fetchall()]
        return found + archived_digests(self._database, cursor, {row.line for row in rows.values()}, times, rows.keys())

    def _insert(self, cursor: Cursor, rows: list[Row], arrived: datetime) -> None:
        ids, lines = self.names.ids, {row.shape: row.line for row in rows}
        places = {shape: place for place, shape in enumerate(lines)}
        shapes = pa.array([places[row.shape] for row in rows], pa.int32())
        number_ids = pa.array([ids(line, "value", shape.number_names) for shape, line in lines.items()], IDS)
        text_ids = pa.array([ids(line, "value", shape.text_names) for shape, line in lines.items()], IDS)
        table = pa.table(
            {
                "seq": pa.arange(self.seq + 1, self.seq + 1 + len(rows)),
                "arrived": pa.repeat(pa.scalar(arrived, TIME), len(rows)),
                "digest": pa.array([row.digest for row in rows], pa.binary(16)).cast(pa.uuid()),
                "line": pa.array(lines.values(), pa.string()).take(shapes),
                "part": pa.array([row.part for row in rows], pa.string()),
                "time": pa.array([row.time for row in rows], TIME),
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
        # A window reads one line, and skips the others faster where they lie in runs.
        insert(cursor, "records", table.sort_by("line") if len(set(lines.values())) > 1 else table)
        cursor.register("counted", table.select(["line", "seq"]))
        cursor.execute("""
            INSERT INTO lines SELECT line, count(*), max(seq) FROM counted GROUP BY line
            ON CONFLICT DO UPDATE SET records = records + excluded.records, last_seq = excluded.last_seq
        """)
        self.seq += len(rows)


def _number_lists(packed: list[bytes]) -> pa.Array:
    """Arrow takes packed bytes as they are; converting Python numbers one by one would halve the ingest rate."""
    offsets = list(accumulate((len(row) // pa.float64().byte_width for row in packed), initial=0))
    values = pa.Array.from_buffers(pa.float64(), offsets[-1], [None, pa.py_buffer(b"".join(packed))])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)
