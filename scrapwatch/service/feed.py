"""Keeps Kafka flowing into the database, whatever happens to either."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any

import msgspec

from scrapwatch.service.board import Board
from scrapwatch.service.intake import Intake, Message
from scrapwatch.settings import Settings
from storage.database import Database
from storage.errors import StorageError
from storage.findings import load_states, save_state
from storage.offsets import forget_positions, load_positions
from stream.errors import DeliveryError
from stream.kafka.connection import Connection
from stream.kafka.consumer import REJECTED_HEADER, Gap, PartitionsChanged, Reader
from stream.kafka.signal_queue import SignalQueue
from stream.kafka.topics import ensure_topics

RETRY_SECONDS = 2
BEHIND_RECORDS = 1000
SIGNALS_SECONDS = 10

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, database: Database, settings: Settings, intake: Intake, board: Board) -> None:
        self._database, self._intake, self._board = database, intake, board
        self._kafka = settings.kafka
        self._topics = sorted({*settings.kafka.parts_topics, settings.kafka.summaries_topic})
        _rewind_for_new_lines(database, settings.service.lines)

    def run(self, stop: threading.Event) -> None:
        """Blocks until `stop`. Every failure is answered the same way: start again from the stored offsets."""
        reported = None
        while not stop.is_set():
            try:
                self._read_until(stop)
            except PartitionsChanged as change:
                log.info("Reading again, since %s", change)
            except (DeliveryError, StorageError) as error:
                if self._board.kafka_connected or str(error) != reported:
                    log.error("Not reading from Kafka, and trying again: %s", error)
                reported = str(error)
                self._board.kafka_connected = self._board.kafka_behind = False
                stop.wait(RETRY_SECONDS)

    def _read_until(self, stop: threading.Event) -> None:
        ensure_topics(self._kafka, self._topics)
        reader = Reader(self._kafka, self._topics, load_positions(self._database), self._gap)
        with closing(reader), ThreadPoolExecutor(1) as writer:
            storing: Future[object] | None = None
            while not stop.is_set():
                messages, positions = reader.read()
                outcomes = self._intake.read(map(_message, messages))
                # One batch is written while the next is read. None may pass one that failed: it holds later offsets.
                if storing:
                    storing.result()
                storing = writer.submit(self._intake.store, outcomes, positions) if messages or positions else None
                if set(self._kafka.parts_topics) <= set(reader.missing_topics):
                    raise DeliveryError(f"{', '.join(self._kafka.parts_topics)} does not exist, or may not be read")
                if not self._board.kafka_connected:
                    log.info("Reading %s", ", ".join(sorted(set(self._topics) - set(reader.missing_topics))))
                self._board.kafka_lag = lag = reader.lag()
                self._board.kafka_connected = True
                self._board.kafka_behind = sum(lag.values()) > BEHIND_RECORDS

    def _gap(self, topic: str, gap: Gap) -> None:
        self._board.kafka_gaps = self._board.kafka_gaps | {(topic, gap): time.time()}


def watch_signals(kafka: Connection, board: Board, stop: threading.Event) -> None:
    """Blocks until `stop`."""
    queue = SignalQueue(kafka)
    while not stop.is_set():
        try:
            board.signals_stalled_seconds = queue.stalled_seconds()
        except DeliveryError:  # the feed reports lost brokers, and this monitor need not be allowed to see the group
            board.signals_stalled_seconds = None
        stop.wait(SIGNALS_SECONDS)


def _message(message: Any) -> Message:
    refusal = dict(message.headers).get(REJECTED_HEADER)
    reason = refusal.decode(errors="replace") if refusal else None
    return Message(message.topic, message.value or b"", message.partition, message.offset, message.key, reason)


def _rewind_for_new_lines(database: Database, lines: tuple[str, ...] | None) -> None:
    """A line that this monitor takes over gets what Kafka still holds of it. The rest are duplicates."""
    _, stored = load_states(database, "owned").get("", (0, "null"))
    before = msgspec.json.decode(stored)
    with database.writing() as cursor:
        if before is not None and (lines is None or set(lines) - set(before)):
            forget_positions(cursor)
        save_state(cursor, "", "owned", 0, msgspec.json.encode(lines).decode())
