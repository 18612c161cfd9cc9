"""Keeps Kafka flowing into the database, whatever happens to either."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any

from scrapwatch.engine.board import Board
from scrapwatch.engine.intake import Intake, Message, MessageOutcome
from scrapwatch.service.takeover import Bookmarks, note_owned_lines
from scrapwatch.service.topic_faults import note_fault
from scrapwatch.settings import Settings
from storage.database import Database
from storage.errors import StorageError
from storage.offsets import load_positions
from stream.errors import DeliveryError, InputError
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.consumer import REJECTED_HEADER, Gap, Reader
from stream.sources.kafka.producer import SEND_HEADER
from stream.sources.kafka.signal_queue import SignalQueue
from stream.sources.kafka.survey import ClusterChanged
from stream.sources.kafka.topics import ensure_topics

RETRY_SECONDS = 2
BEHIND_RECORDS = 1000
RENEW_SECONDS = 15
SIGNALS_SECONDS = 10

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, database: Database, settings: Settings, intake: Intake, board: Board) -> None:
        self._database, self._intake, self._board = database, intake, board
        self._kafka = settings.kafka
        self._topics = sorted({*settings.kafka.parts_topics, settings.kafka.summaries_topic})
        self._owned = settings.service.lines
        self._note_lines()

    def _kept(self) -> tuple[str, ...] | None:
        return None if self._owned is None else tuple(sorted(self._board.kept_for(self._owned)))

    def _note_lines(self) -> None:
        """A component's records come before the first that names its line, so the topics are read again for them."""
        note_owned_lines(self._database, lines := self._kept())
        self._lines, self._bookmarks = lines, Bookmarks(self._database)

    def run(self, stop: threading.Event) -> None:
        """Blocks until `stop`. Every failure is answered the same way: start again from the stored offsets."""
        reported = None
        while not stop.is_set():
            try:
                self._read(stop)
            except ClusterChanged as change:
                log.info("Reading again, since %s", change)
            except (DeliveryError, InputError, StorageError) as error:
                if self._board.kafka_connected or str(error) != reported:
                    log.error("Not reading from Kafka, and trying again: %s", error)
                reported = str(error)
                self._board.kafka_connected = self._board.kafka_behind = False
                stop.wait(RETRY_SECONDS)

    def _read(self, stop: threading.Event) -> None:
        """Ends early while a topic is unread: starting again creates it, signs in anew and tries the rights again."""
        ensure_topics(self._kafka, self._topics)
        if self._lines != self._kept():
            self._note_lines()
        reader = Reader(self._kafka, self._topics, load_positions(self._database), self._gap, self._bookmarks.latest)
        renewal = time.monotonic() + RENEW_SECONDS
        with closing(reader), ThreadPoolExecutor(1) as writer:
            storing: Future[object] | None = None
            while not (
                stop.is_set() or self._lines != self._kept() or (reader.faults() and time.monotonic() > renewal)
            ):
                messages, positions = reader.read()
                outcomes = self._unstored(reader, messages)
                # One batch is written while the next is read. None may pass one that failed: it holds later offsets.
                if storing:
                    storing.result()
                storing = writer.submit(self._intake.store, outcomes, positions) if messages or positions else None
                self._show(reader)
            if storing:
                storing.result()

    def _unstored(self, reader: Reader, messages: list[Any]) -> list[MessageOutcome]:
        outcomes = self._intake.read(map(_message, messages))
        if not self._bookmarks:
            return outcomes
        return [
            outcome
            for message, outcome in zip(messages, outcomes, strict=True)
            if not (outcome.row and self._bookmarks.cover(message, reader.topic_id(message), outcome.row.line))
        ]

    def _show(self, reader: Reader) -> None:
        faults, topics = reader.faults(), reader.topics_being_read()
        for topic in self._topics:
            note_fault(self._board, topic, faults.get(topic), "read")
        connected = not topics.isdisjoint(self._kafka.parts_topics)
        if connected and not self._board.kafka_connected:
            log.info("Reading %s", ", ".join(sorted(topics)))
        self._board.kafka_lag = reader.lag()
        self._board.kafka_connected = connected
        self._board.kafka_behind = reader.backlog() > BEHIND_RECORDS

    def _gap(self, topic: str, gap: Gap) -> None:
        self._board.kafka_gaps = self._board.kafka_gaps | {(topic, gap): time.time()}


def watch_signals(kafka: Connection, board: Board, stop: threading.Event) -> None:
    """Blocks until `stop`."""
    queue = SignalQueue(kafka)
    while not stop.is_set():
        try:
            board.signals_stalled_seconds = queue.stalled_seconds()
            note_fault(board, kafka.signals_topic, None, "watched")
        except (DeliveryError, InputError) as error:
            board.signals_stalled_seconds = None
            note_fault(board, kafka.signals_topic, str(error), "watched")
        stop.wait(SIGNALS_SECONDS)


def _message(message: Any) -> Message:
    refusal = send = None
    if message.headers:
        headers = {name: value.decode(errors="replace") for name, value in message.headers if value}
        refusal, send = headers.get(REJECTED_HEADER), headers.get(SEND_HEADER)
    return Message(message.topic, message.value or b"", message.partition, message.offset, message.key, refusal, send)
