"""Reads every partition of some topics from given offsets. It joins no group and commits nothing."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import LogTruncationError, OffsetOutOfRangeError

from storage.offsets import Position
from stream.errors import DeliveryError
from stream.kafka.connection import Connection
from stream.kafka.topics import CONNECT_TIMEOUT_MS, admin_client, reaching

REJECTED_HEADER = "scrapwatch-rejected"  # the summariser's reason for passing a signal on unread
SURVEY_SECONDS = 5
BATCH_RECORDS = 10_000
BATCH_BYTES = 32 * 2**20
BATCH_SECONDS = 0.5

Gap = Literal["dropped", "recreated", "truncated"]

log = logging.getLogger(__name__)


class Reader:
    """After a DeliveryError from any method, close it and make a new one from the stored positions.

    `on_gap` hears of each place where messages may be lost for good. Reading goes on from what is left.
    """

    def __init__(
        self,
        connection: Connection,
        topics: Sequence[str],
        stored: Iterable[Position],
        on_gap: Callable[[str, Gap], None],
    ) -> None:
        self._connection, self._topics, self._on_gap = connection, list(topics), on_gap
        self._stored = {TopicPartition(p.topic, p.partition): p for p in stored}
        self._topic_ids: dict[TopicPartition, str] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._next: dict[TopicPartition, int] = {}
        self._surveyed = -float(SURVEY_SECONDS)
        self.missing_topics: list[str] = []
        with reaching(connection):
            self._admin = admin_client(connection)
            try:
                self._consumer = KafkaConsumer(
                    **connection.client_options(),
                    enable_auto_commit=False,
                    auto_offset_reset="none",  # the default would jump to the end in silence
                    allow_auto_create_topics=False,
                    isolation_level="read_committed",
                    max_partition_fetch_bytes=4 * 2**20,
                    fetch_max_wait_ms=200,
                    bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
                    reconnect_backoff_max_ms=2000,
                    metrics_enabled=False,
                )
            except BaseException:
                self._admin.close()
                raise

    def read(self) -> tuple[list[Any], list[Position]]:
        """The next messages, and the positions to store with them. Blocks for about half a second."""
        with reaching(self._connection):
            if time.monotonic() - self._surveyed > SURVEY_SECONDS:
                self._survey()
            messages = self._poll()
            moved = []
            for partition, topic_id in self._topic_ids.items():
                # The position also passes transaction markers, which are no messages.
                if (offset := self._consumer.position(partition, timeout_ms=0)) is not None:
                    self._next[partition] = offset
                position = Position(partition.topic, partition.partition, topic_id, self._next[partition])
                if position != self._stored.get(partition):
                    self._stored[partition] = position
                    moved.append(position)
        return messages, moved

    def lag(self) -> dict[str, int]:
        """Messages not yet read, by topic."""
        lag = dict.fromkeys(self._topics, 0)
        for partition, end in self._ends.items():
            lag[partition.topic] += max(0, end - self._next[partition])
        return lag

    def _poll(self) -> list[Any]:
        """Each transaction costs a write to disk, so a batch gathers what comes within a moment."""
        messages: list[Any] = []
        size, deadline = 0, time.monotonic() + BATCH_SECONDS
        while len(messages) < BATCH_RECORDS and size < BATCH_BYTES and (left := deadline - time.monotonic()) > 0:
            try:
                polled = self._consumer.poll(timeout_ms=left * 1000, max_records=BATCH_RECORDS - len(messages))
            except (OffsetOutOfRangeError, LogTruncationError) as error:
                # The next reader finds out what became of the partition.
                raise DeliveryError(f"a partition changed under the reader: {error}") from error
            for partition, some in polled.items():
                messages += some
                size += sum(message.serialized_value_size for message in some)
                self._ends[partition] = max(self._ends[partition], some[-1].offset + 1)
        return messages

    def _survey(self) -> None:
        """Finds new partitions and recreated topics, and proves that the brokers still answer."""
        known = [topic for topic in self._admin.describe_topics() if topic["name"] in self._topics]
        found = {
            TopicPartition(topic["name"], partition["partition_index"]): str(topic.get("topic_id"))
            for topic in known
            for partition in topic["partitions"]
        }
        if self._topic_ids and found != self._topic_ids:
            raise PartitionsChanged("the topics or their partitions changed")
        self.missing_topics = sorted(set(self._topics) - {partition.topic for partition in found})
        self._ends = self._consumer.end_offsets(list(found), CONNECT_TIMEOUT_MS) if found else {}
        if found and not self._topic_ids:
            self._assign(found)
        self._surveyed = time.monotonic()

    def _assign(self, topic_ids: dict[TopicPartition, str]) -> None:
        self._consumer.assign(list(topic_ids))
        for partition, first in self._consumer.beginning_offsets(list(topic_ids), CONNECT_TIMEOUT_MS).items():
            self._next[partition] = self._resume_at(partition, topic_ids[partition], first)
            self._consumer.seek(partition, self._next[partition])
        self._topic_ids = topic_ids

    def _resume_at(self, partition: TopicPartition, topic_id: str, first: int) -> int:
        """Reading from the start again is safe, since duplicates are not stored."""
        if (stored := self._stored.get(partition)) is None:
            return first
        gap: Gap
        if stored.topic_id != topic_id:
            gap, what = "recreated", "the topic was recreated, and what was unread in the old one is lost"
        elif stored.next_offset < first:
            gap, what = "dropped", f"Kafka dropped {first - stored.next_offset:,} messages that were never read"
        elif stored.next_offset > self._ends[partition]:
            gap, what = "truncated", f"it ends before offset {stored.next_offset:,}, which was read already"
        else:
            return stored.next_offset
        log.error("Topic %s, partition %d: %s. Reading on from offset %d.", *partition, what, first)
        self._on_gap(partition.topic, gap)
        return first

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=1000)
        self._admin.close()


class PartitionsChanged(DeliveryError):
    """No fault: a new reader will take up the new partitions."""
