"""Stored events as others see them: over HTTP, and on the events topic."""

import threading
from typing import Any

import msgspec

from scrapwatch.service.board import Board
from scrapwatch.service.topic_faults import note_fault
from storage.database import Database
from storage.errors import StorageError
from storage.findings import StoredEvent, mark_published, unpublished_events
from stream.errors import DeliveryError, InputError
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.producer import Publisher
from stream.sources.kafka.topics import ensure_topics

RETRY_SECONDS = 5


def describe(stored: StoredEvent, board: Board) -> dict[str, Any]:
    """`active` tells a cause that needs an answer now from one that came and went in a backlog."""
    event = msgspec.json.decode(stored.body)
    active = any(incident.id == event.get("incident") for incident in board.lines[stored.line].open_incidents())
    return {"id": stored.id, "line": stored.line, **event, "active": active}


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
                    messages = [(event.line, msgspec.json.encode(describe(event, board))) for event in events]
                    publisher.publish(kafka.events_topic, messages)
                mark_published(database, [event.id for event in events])
            else:
                seen = revision
            note_fault(board, kafka.events_topic, None, "written")
        except (DeliveryError, InputError, StorageError) as error:
            note_fault(board, kafka.events_topic, str(error), "written")
            stop.wait(RETRY_SECONDS)
