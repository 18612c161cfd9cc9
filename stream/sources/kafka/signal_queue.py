"""Notices signals that no summariser takes. Without that, a dead summariser looks like a machine at rest."""

import time

from kafka import TopicPartition

from stream.sources.kafka.clients import admin_client, consumer_client, reaching
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.peek import read_span
from stream.sources.kafka.survey import survey

GROUP_PREFIX = "scrapwatch-summariser."

Place = tuple[TopicPartition, int]  # a partition, and the offset that the summarisers have reached in it


class SignalQueue:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._waiting: dict[Place, float] = {}  # since when a signal has been seen there
        self._empty_until: dict[Place, int] = {}

    def stalled_seconds(self) -> float:
        """The longest that this object has seen one signal be the next in its partition. Raises DeliveryError."""
        now = time.monotonic()
        with reaching(self._connection):
            unfinished = self._unfinished()
            self._empty_until = {place: end for place, end in self._empty_until.items() if place in unfinished}
            self._waiting = {
                place: self._waiting.get(place, now)
                for place, end in unfinished.items()
                if place in self._waiting or self._holds_signal(place, end)
            }
        return now - min(self._waiting.values(), default=now)

    def _unfinished(self) -> dict[Place, int]:
        """Where the summarisers stand before a partition's end, and that end."""
        topic = self._connection.signals_topic
        with admin_client(self._connection) as admin:
            logs = {at: held for at, held in survey(admin, [topic]).logs.items() if held.first < held.readable_end}
            committed = admin.list_group_offsets(GROUP_PREFIX + topic)[GROUP_PREFIX + topic] if logs else {}
        done = {at: max(held.first, committed[at].offset if at in committed else 0) for at, held in logs.items()}
        return {(at, offset): logs[at].readable_end for at, offset in done.items() if offset < logs[at].readable_end}

    def _holds_signal(self, place: Place, end: int) -> bool:
        """Transactions' markers and aborted signals take offsets too, and no summariser ever commits those."""
        partition, start = place[0], self._empty_until.get(place, place[1])
        if start < end:
            with consumer_client(self._connection) as consumer:
                if any(read_span(consumer, partition, start, end)):
                    return True
            self._empty_until[place] = end
        return False
