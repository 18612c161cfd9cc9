"""Notices signals that no summariser takes. Without that, a dead summariser looks like a machine at rest."""

import time

from kafka import TopicPartition
from kafka.admin import OffsetSpec

from stream.kafka.connection import Connection
from stream.kafka.topics import admin_client, reaching

GROUP_PREFIX = "scrapwatch-summariser."


class SignalQueue:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._waiting: dict[tuple[TopicPartition, int], float] = {}  # since when each partition's next signal has

    def stalled_seconds(self) -> float:
        """The longest that this object has seen one signal be the next in its partition. Raises DeliveryError."""
        now = time.monotonic()
        self._waiting = {place: self._waiting.get(place, now) for place in self._next_signals()}
        return now - min(self._waiting.values(), default=now)

    def _next_signals(self) -> list[tuple[TopicPartition, int]]:
        topic = self._connection.signals_topic
        with reaching(self._connection), admin_client(self._connection) as admin:
            partitions = [
                TopicPartition(topic, partition["partition_index"])
                for known in admin.describe_topics()
                if known["name"] == topic
                for partition in known["partitions"]
            ]
            if not partitions:
                return []
            first, end = (
                admin.list_partition_offsets(dict.fromkeys(partitions, spec))
                for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
            committed = admin.list_group_offsets(GROUP_PREFIX + topic)[GROUP_PREFIX + topic]
        done = {partition: committed[partition].offset if partition in committed else 0 for partition in partitions}
        return [(p, offset) for p, offset in done.items() if max(offset, first[p].offset) < end[p].offset]
