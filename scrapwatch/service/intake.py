"""The one way in: messages from Kafka and HTTP become stored records, or stored rejections."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct

from scrapwatch.service.board import Board
from scrapwatch.settings import Settings
from storage.database import Database
from storage.errors import StorageError
from storage.names import Kind, Names
from storage.offsets import Position
from storage.record import OK, Record, Rejection
from storage.rejections import count_rejections, last_rejection, load_rejections
from storage.row import Row, row_of
from storage.writer import Batch, Writer
from stream import limits
from stream.decode import decode
from stream.errors import InputError
from stream.mapping.reader import message_reader
from stream.signals import summarise_message

HTTP, HTTP_SIGNALS = "http", "http:signals"  # in place of a topic; no real one has a colon
HTTP_RECORDS = "http:records"  # posted as records to a monitor that has a mapping for HTTP
RETRIED_AT_ONCE = 100

log = logging.getLogger(__name__)


class Message(NamedTuple):
    topic: str
    payload: bytes
    partition: int | None = None
    offset: int | None = None  # over HTTP, the line of the request
    key: bytes | None = None
    refusal: str | None = None  # why its sender gave up on it


Reading = tuple[Message, Row | str | None]  # a record, the reason that there is none, or nothing to keep


class Refusal(Struct):
    offset: int | None
    reason: str


class Receipt(Struct):
    stored: int = 0
    duplicates: int = 0
    rejected: list[Refusal] = []


class Intake:
    """Its methods block until their work is on disk, and may be called from any thread."""

    def __init__(self, database: Database, settings: Settings, board: Board) -> None:
        self._database, self._board = database, board
        self._owned = None if settings.service.lines is None else set(settings.service.lines)
        self._readers: dict[str, Callable[[bytes], Record | None]] = {HTTP_SIGNALS: summarise_message}
        self._readers |= {topic: message_reader(mapping) for topic, mapping in settings.mapping.items()}
        self._writer: Writer | None = None
        self._turn = threading.Lock()

    def take(self, messages: Iterable[Message], retried: Sequence[int] = ()) -> Receipt:
        """All or nothing: after a StorageError or DeliveryError, offer the same messages again."""
        return self.store(self.read(messages), (), retried)

    def check(self) -> None:
        """Tries a small write, so that the board learns whether storing works without waiting for a record."""
        try:
            self._database.try_writing()
        except StorageError:
            self._board.storage_healthy = False
        else:
            self._board.storage_healthy = True

    def read(self, messages: Iterable[Message]) -> list[Reading]:
        return [(message, self._read(message)) for message in messages]

    def store(self, outcomes: list[Reading], positions: Sequence[Position], retried: Sequence[int] = ()) -> Receipt:
        with self._turn:
            writer, self._writer = self._writer or Writer(self._database), None
            batch = Batch(positions=positions, retried=retried)
            admitted: set[tuple[object, ...]] = set()
            for message, outcome in outcomes:
                if isinstance(outcome, Row):
                    outcome = _over_limit(outcome, writer.names, admitted) or outcome
                if isinstance(outcome, Row):
                    batch.rows.append(outcome)
                elif outcome is not None:
                    topic, payload, partition, offset, key, _ = message
                    batch.rejections.append(Rejection(topic, partition, offset, outcome, payload, key))
            try:
                fresh, rejections = writer.append(batch, datetime.now(UTC))
            except StorageError:
                self._board.storage_healthy = False
                raise
            self._writer = writer
            self._board.stored(fresh, len(batch.rows) - len(fresh), writer.seq)
            if rejections or retried:
                self._board.rejected([] if retried else rejections, count_rejections(self._database))
        if rejections and not retried:
            first = rejections[0]
            parts = {"topic": first.topic, "partition": first.partition, "offset": first.offset}
            place = ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)
            log.warning("Rejected %d, the first at %s: %s", len(rejections), place, first.reason)
        refusals = [Refusal(rejection.offset, rejection.reason) for rejection in batch.rejections]
        return Receipt(len(fresh), len(batch.rows) - len(fresh), refusals)

    def retry_rejected(self) -> Receipt:
        """Reads the kept messages again with today's mapping. Those that still fail stay, with today's reason."""
        total, after = Receipt(), 0
        last = last_rejection(self._database)
        while kept := load_rejections(self._database, after, last, RETRIED_AT_ONCE):
            messages = [Message(r.topic, r.payload, r.partition, r.offset, r.key) for r in kept.values()]
            receipt = self.take(messages, retried=list(kept))
            total.stored += receipt.stored
            total.duplicates += receipt.duplicates
            total.rejected += receipt.rejected
            after = max(kept)
        return total

    def _read(self, message: Message) -> Row | str | None:
        if message.refusal is not None:
            return message.refusal
        try:
            record = self._readers.get(message.topic, decode)(message.payload)
        except InputError as error:
            return str(error)
        if record is None:
            return None
        if self._owned is None or record.line in self._owned:
            return row_of(record)
        if message.partition is None:
            return f"line {record.line!r} is not among this monitor's `service.lines`"
        self._board.passed_over(record.line)
        return None


def _over_limit(record: Row, names: Names, admitted: set[tuple[object, ...]]) -> str | None:
    """Registers the record's names with its line, unless there would be too many."""
    key = (record.shape, record.codes, *record.measured)
    if key in admitted:
        return None
    if record.line not in names.lines and len(names.lines) >= limits.MAX_LINES:
        return f"line {record.line!r} would pass the limit of {limits.MAX_LINES:,} lines for one monitor"
    used: list[tuple[Kind, Sequence[str], int]] = [
        ("station", [record.station], limits.MAX_STATIONS_PER_LINE),
        ("code", [code for code in record.codes if code != OK], limits.MAX_CODES_PER_LINE),
        ("measure", list(record.measured), limits.MAX_MEASURES_PER_LINE),
        ("value", record.shape.number_names + record.shape.text_names, limits.MAX_NAMES_PER_LINE),
    ]
    for kind, new, limit in used:
        if names.count_with(record.line, kind, new) > limit:
            return f"line {record.line!r} would pass the limit of {limit:,} {kind} names"
    for kind, new, _ in used:
        names.ids(record.line, kind, new)
    admitted.add(key)
    return None
