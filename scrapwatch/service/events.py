"""Stored events as others see them: over HTTP, and on the events topic."""

import threading
from collections.abc import Sequence

import msgspec

from scrapwatch.engine.board import Board
from scrapwatch.public import types
from scrapwatch.service.topic_faults import note_fault
from storage.database import Database
from storage.errors import StorageError
from storage.findings import StoredEvent, mark_published, unpublished_events
from stream.errors import DeliveryError, InputError
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.producer import Publisher
from stream.sources.kafka.topics import ensure_topics

RETRY_SECONDS = 5


def describe(events: Sequence[StoredEvent], board: Board) -> list[types.Event]:
    """`active` tells a cause that needs an answer now from one that came and went in a backlog."""
    lines = {event.line for event in events}
    active = {(line, incident.id) for line in lines for incident in board.line(line).open_incidents()}
    return [types.Event(**event._asdict(), active=(event.line, event.incident) in active) for event in events]


def announce(database: Database, kafka: Connection, board: Board, stop: threading.Event) -> None:
    """Publishes events until `stop`. One that a crash catches between sent and noted comes again, with the same id."""
    seen = None
    while not stop.wait(0.5):
        if (revision := board.revision) == seen:
            continue
        try:
            catching_up = [line.name for line in board.lines.values() if line.catching_up]
            if events := unpublished_events(database, catching_up):
                ensure_topics(kafka, [kafka.events_topic])
                with Publisher(kafka) as publisher:
                    messages = [(event.line, msgspec.json.encode(event)) for event in describe(events, board)]
                    publisher.publish(kafka.events_topic, messages)
                mark_published(database, [event.id for event in events])
            else:
                seen = revision
            note_fault(board, kafka.events_topic, None, "written")
        except (DeliveryError, InputError, StorageError) as error:
            note_fault(board, kafka.events_topic, str(error), "written")
            stop.wait(RETRY_SECONDS)
