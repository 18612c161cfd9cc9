"""Appends records, with their rejections and Kafka offsets, in one transaction."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, chain

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128_digest

from storage.archive import archived_digests
from storage.database import Cursor, Database, insert
from storage.names import Names
from storage.offsets import Position, save_positions
from storage.record import Record, Rejection
from storage.rejections import drop_rejections, keep_rejections

TIME = pa.timestamp("us", "UTC")
CACHED_SHAPES = 2048

_canonical = msgspec.msgpack.Encoder(order="sorted")


@dataclass
class Batch:
    records: list[Record] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    positions: Sequence[Position] = ()
    retried: Sequence[int] = ()  # stored rejections that this batch replaces


@dataclass(frozen=True)
class _Shape:
    """Which of a record's values are numbers and which are text. A station's records nearly all have one shape."""

    number_ids: bytes
    pack: struct.Struct
    text_ids: bytes
    text_places: tuple[int, ...]


class Writer:
    """For one thread at a time. After a StorageError, make a new one: its names are ahead of the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._shapes: dict[tuple[object, ...], _Shape] = {}
        self.names = Names(database)
        [(self.seq,)] = database.rows("SELECT coalesce(max(last_seq), 0) FROM lines")

    def append(self, batch: Batch, arrived: datetime) -> tuple[list[Record], list[Rejection]]:
        """Returns what was new. Offsets commit with the rows, so a crash neither loses nor repeats a message."""
        fresh: dict[bytes, Record] = {}
        for record in batch.records:
            fresh.setdefault(_digest(record), record)
        with self._database.writing() as cursor:
            for digest in self._already_stored(cursor, fresh):
                fresh.pop(digest, None)
            if fresh:
                self._insert(cursor, fresh, arrived)
            self.names.save(cursor)
            drop_rejections(cursor, batch.retried)
            rejections = keep_rejections(cursor, batch.rejections, arrived)
            save_positions(cursor, batch.positions)
        return list(fresh.values()), rejections

    def _already_stored(self, cursor: Cursor, records: dict[bytes, Record]) -> list[bytes]:
        if not records:
            return []
        times = [record.time for record in records.values()]
        cursor.register("wanted", pa.table({"digest": pa.array(records, pa.binary(16)).cast(pa.uuid())}))
        # The time range lets DuckDB skip the rest of the history.
        query = "SELECT digest FROM records WHERE time BETWEEN ? AND ? AND digest IN (SELECT digest FROM wanted)"
        found = cursor.execute(query, [min(times), max(times)]).fetchall()
        digests = [digest.bytes for (digest,) in found]
        lines = {record.line for record in records.values()}
        return digests + archived_digests(self._database, cursor, lines, times, records.keys())

    def _insert(self, cursor: Cursor, fresh: dict[bytes, Record], arrived: datetime) -> None:
        records = list(fresh.values())
        shapes, numbers, texts = [], [], []
        for record in records:
            values = list(record.values.values())
            shape = self._shape(record, values)
            texts.append([values.pop(place) for place in shape.text_places])
            numbers.append(shape.pack.pack(*values))
            shapes.append(shape)
        measure_ids = [self.names.ids(r.line, "measure", r.measured) if r.measured else () for r in records]
        rows = pa.table(
            {
                "seq": pa.arange(self.seq + 1, self.seq + 1 + len(records)),
                "arrived": pa.repeat(pa.scalar(arrived, TIME), len(records)),
                "digest": pa.array(fresh, pa.binary(16)).cast(pa.uuid()),
                "line": [record.line for record in records],
                "part": [record.part for record in records],
                "time": pa.array([record.time for record in records], TIME),
                "station": [record.station for record in records],
                "result": pa.array([record.codes for record in records], pa.list_(pa.string())),
                "number_ids": _lists([shape.number_ids for shape in shapes], pa.int32()),
                "numbers": _lists(numbers, pa.float64()),
                "text_ids": _lists([shape.text_ids for shape in shapes], pa.int32()),
                "texts": pa.array(texts, pa.list_(pa.string())),
                "measure_ids": pa.array(measure_ids, pa.list_(pa.int32())),
                "measures": pa.array([list(r.measured.values()) for r in records], pa.list_(pa.float64())),
            }
        )
        # A window reads one line, and skips the others faster where they lie in runs.
        mixed = pc.count_distinct(rows["line"]).as_py() > 1
        insert(cursor, "records", rows.sort_by("line") if mixed else rows)
        cursor.register("counted", rows.select(["line", "seq"]))
        cursor.execute("""
            INSERT INTO lines SELECT line, count(*), max(seq) FROM counted GROUP BY line
            ON CONFLICT DO UPDATE SET records = records + excluded.records, last_seq = excluded.last_seq
        """)
        self.seq += len(records)

    def _shape(self, record: Record, values: list[float | str]) -> _Shape:
        key = (record.line, record.station, tuple(record.values), tuple(map(type, values)))
        if (shape := self._shapes.get(key)) is None:
            ids = self.names.ids(record.line, "value", record.features)
            places = tuple(place for place in reversed(range(len(values))) if isinstance(values[place], str))
            text_ids = [ids.pop(place) for place in places]
            shape = _Shape(_packed(ids), struct.Struct(f"{len(ids)}d"), _packed(text_ids), places)
            if len(self._shapes) >= CACHED_SHAPES:
                self._shapes.clear()
            self._shapes[key] = shape
        return shape


def _digest(record: Record) -> bytes:
    """Part of the stored format: it must stay the same for the same record."""
    fields = (record.line, record.part, record.time, record.station, record.values, record.codes, record.measured)
    return xxh3_128_digest(_canonical.encode(fields))


def _packed(ids: list[int]) -> bytes:
    return struct.pack(f"{len(ids)}i", *ids)


def _lists(packed: list[bytes], kind: pa.DataType) -> pa.Array:
    """Arrow takes packed bytes as they are; converting Python numbers one by one would halve the ingest rate."""
    offsets = list(chain([0], accumulate(len(row) // kind.byte_width for row in packed)))
    values = pa.Array.from_buffers(kind, offsets[-1], [None, pa.py_buffer(b"".join(packed))])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)
