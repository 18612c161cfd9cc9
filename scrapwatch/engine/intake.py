"""The one way in: messages from Kafka, MQTT, HTTP and folders become stored records, or stored rejections."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from scrapwatch.engine.admission import Admission
from scrapwatch.engine.board import Board
from scrapwatch.engine.wall_clock import Clock, WallClock
from scrapwatch.settings import Settings
from storage.archive import NO_LINE
from storage.database import Database
from storage.dating import EARLIEST
from storage.errors import StorageError
from storage.folders import Progress
from storage.offsets import Position
from storage.recall import recall
from storage.record import Record, Rejection
from storage.records import LATEST, latest_real_time
from storage.rejections import TAKEN_BACK, count_rejections, kept_batches
from storage.retractions import Retraction, finish_undoing, retracted_rows, standing_retractions
from storage.row import Row
from storage.writer import WriteBatch, Writer
from stream.mapping.messages import Reader, message_reader, one_by_one
from stream.quick_decode import QuickDecoder
from stream.signals import summarise_message
from stream.sources.mqtt.routes import Origin, Routes

HTTP, HTTP_SIGNALS = "http", "http:signals"  # in place of a topic; no real one has a colon
HTTP_RECORDS = "http:records"  # posted as records to a monitor that has a mapping for HTTP
MQTT = "mqtt:"  # and then the topic filter

log = logging.getLogger(__name__)


class Message(Struct, frozen=True, gc=False):
    topic: str
    payload: bytes
    partition: int | None = None
    offset: int | None = None  # over HTTP, the line of the request
    key: bytes | None = None
    refusal: str | None = None  # why its sender gave up on it
    send: str | None = None  # the id under which it can be taken back
    turn: int | None = None  # its first place in the order of arrival, where it is retried

    def rejected(self, reason: str) -> Rejection:
        return Rejection(self.topic, self.partition, self.offset, reason, self.payload, self.key, self.send)


class MessageOutcome(Struct, frozen=True, gc=False):
    """What became of a message. It has both a row and a reason where only some of its values can be stored."""

    message: Message
    row: Row | None = None
    reason: str | None = None


class Refusal(Struct):
    offset: int | None
    reason: str


class Receipt(Struct):
    stored: int = 0
    duplicates: int = 0
    rejected: list[Refusal] = []


class Intake:
    """Its methods block until their work is on disk, and may be called from any thread."""

    def __init__(self, database: Database, settings: Settings, board: Board, clock: Clock | None = None) -> None:
        self._database, self._board = database, board
        self._owned = None if settings.service.lines is None else set(settings.service.lines)
        self._options = settings.options
        self._note_kept()
        self._readers: dict[str, Reader] = {HTTP_SIGNALS: one_by_one(summarise_message)}
        self._readers |= {topic: message_reader(mapping) for topic, mapping in settings.mapping.items()}
        self._unmapped, self._mqtt = message_reader(None), Routes(settings.mqtt, settings.mapping)
        self._load()
        self._clock = clock or WallClock(latest_real_time(database))
        self._turn, self._retrying = threading.Lock(), threading.Lock()

    def _note_kept(self) -> None:
        """The lines whose records are stored, and those whose readings are. New records may name further ones."""
        self._kept = self._board.kept_for(self._owned or ())
        self._sources = {name for own in self._kept for name in self._options(own).conditions_from}

    def _load(self) -> None:
        self._writer: Writer | None = None
        self._admission, self._quick = Admission(self._database), QuickDecoder()
        self._retractions = standing_retractions(self._database)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For whoever changes stored records. Posts wait meanwhile."""
        with self._turn:
            try:
                yield
            finally:
                self._load()

    def add_reader(self, topic: str, reader: Reader) -> None:
        self._readers[topic] = reader

    def arrivals(self) -> int:
        """The place of the last message in the order of arrival."""
        with self._turn:
            return (self._writer or Writer(self._database)).seq

    def take(self, messages: Iterable[Message]) -> Receipt:
        """All or nothing: after a StorageError or DeliveryError, offer the same messages again."""
        return self.store(self.read(messages), ())

    def check(self) -> None:
        """Tries a small write, so that the board learns whether storing works without waiting for a record."""
        try:
            self._database.try_writing()
        except StorageError:
            self._board.storage_healthy = False
        else:
            self._board.storage_healthy = True

    def read(self, messages: Iterable[Message]) -> list[MessageOutcome]:
        messages, payloads = list(messages), defaultdict(list)
        for message in messages:
            if message.topic in self._readers and message.refusal is None:
                payloads[message.topic].append(message.payload)
        mapped = {topic: self._readers[topic](own) for topic, own in payloads.items()}
        if published := [message for message in messages if message.topic.startswith(MQTT)]:
            routed = self._mqtt.read([(Origin.of(own.key or b""), own.payload) for own in published])
            mapped |= dict.fromkeys({own.topic for own in published}, routed)
        return [
            self._admit(message, *next(mapped[message.topic]))
            if message.topic in mapped and message.refusal is None
            else self._read_record(message)
            for message in messages
        ]

    def _read_record(self, message: Message) -> MessageOutcome:
        if message.refusal is not None:
            return MessageOutcome(message, reason=message.refusal)
        if row := self._quick.row(message.payload):
            return self._admit(message, row, None)
        outcome = self._admit(message, *next(self._unmapped([message.payload])))
        if outcome.row and not outcome.reason:
            self._quick.learn(outcome.row)
        return outcome

    def store(
        self,
        outcomes: list[MessageOutcome],
        positions: Sequence[Position],
        followed: Progress | None = None,
        *,
        empties_inbox: bool = False,
    ) -> Receipt:
        batch = WriteBatch(positions=positions, followed=followed, empties_inbox=empties_inbox)
        for outcome in outcomes:
            if outcome.row is not None:
                batch.entries.append(outcome.row)
            if outcome.reason is not None:
                batch.entries.append(outcome.message.rejected(outcome.reason))
        return self._append(batch, outcomes)

    def retry_rejected(self) -> Receipt:
        """Reads the kept messages again with today's mapping. Each keeps its place in the order of arrival."""
        total = Receipt()
        with self._retrying:
            recall(self._database, "rejections", NO_LINE, EARLIEST, LATEST)
            for kept in kept_batches(self._database):
                outcomes = self.read(
                    Message(r.topic, r.payload, r.partition, r.offset, r.key, send=r.send, turn=turn)
                    for _, turn, r in kept
                )
                pairs = list(zip(kept, outcomes, strict=True))
                rows = [replace(outcome.row, turn=old.turn) for old, outcome in pairs if outcome.row]
                receipt = self._append(
                    WriteBatch([*rows], retried={old.id: new.reason for old, new in pairs}), outcomes
                )
                total.stored += receipt.stored
                total.duplicates += receipt.duplicates
                total.rejected += receipt.rejected
        return total

    def put_back(self, retraction: Retraction) -> int:
        """Undoes it, and returns how many records that added."""
        with self._retrying:
            batches = (WriteBatch([*rows], put_back=True) for rows in retracted_rows(self._database, retraction))
            stored = sum(self._append(batch, []).stored for batch in batches)
            with self.paused():
                finish_undoing(self._database, retraction, self._board.served_by)
        return stored

    def _append(self, batch: WriteBatch, outcomes: list[MessageOutcome]) -> Receipt:
        with self._turn:
            writer, self._writer = self._writer or Writer(self._database), None
            try:
                fresh, rejections, totals = writer.append(batch, self._clock.now())
            except StorageError:
                self._board.storage_healthy = False
                raise
            self._writer = writer
            self._clock.saw(max((row.time for row in fresh if row.dated is None), default=EARLIEST))
            duplicates = sum(type(entry) is Row for entry in batch.entries) - len(fresh)
            self._board.stored(fresh, totals, duplicates, writer.seq)
            self._note_kept()
            if rejections or batch.retried:
                self._board.rejected(rejections, count_rejections(self._database))
        if rejections:
            first = rejections[0]
            parts = {"topic": first.topic, "partition": first.partition, "offset": first.offset}
            place = ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)
            log.warning("Rejected %d, the first at %s: %s", len(rejections), place, first.reason)
        refusals = [Refusal(own.message.offset, own.reason) for own in outcomes if own.reason is not None]
        return Receipt(len(fresh), duplicates, refusals)

    def _admit(self, message: Message, record: Record | Row | None, reason: str | None) -> MessageOutcome:
        if record is None:
            return MessageOutcome(message, reason=reason)
        for retraction in self._retractions if message.send or message.turn is not None else ():
            if retraction.covers(record.line, record.time, message.send, message.turn):
                return MessageOutcome(message, reason=f"{TAKEN_BACK}, with retraction {retraction.id}")
        if self._owned is None or record.line in self._kept or (not record.part and record.line in self._sources):
            row, over_limit = (record, None) if isinstance(record, Row) else self._admission.admit(record)
            row.send = message.send
            return MessageOutcome(message, row, reason or over_limit)
        if message.partition is None and not message.topic.startswith(MQTT):
            return MessageOutcome(message, reason=f"line {record.line!r} is not among this monitor's `service.lines`")
        self._board.passed_over(record.line)
        return MessageOutcome(message)
