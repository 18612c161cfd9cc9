"""Reads every partition of some topics from given offsets. A partition that cannot be read holds up no other."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Literal

from kafka import TopicPartition
from kafka.errors import KafkaError, LogTruncationError, OffsetOutOfRangeError, TopicAuthorizationFailedError

from storage.offsets import Position
from stream.sources.kafka.clients import admin_client, consumer_client, reaching
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.survey import ClusterChanged, Log, Survey, epoch_end, survey

REJECTED_HEADER = "scrapwatch-rejected"  # the summariser's reason for passing a signal on unread
SURVEY_SECONDS = 5
BATCH_RECORDS = 10_000
BATCH_BYTES = 32 * 2**20
BATCH_SECONDS = 0.5

Gap = Literal["dropped", "recreated", "truncated"]

log = logging.getLogger(__name__)


class Reader:
    """After a DeliveryError from any method, close it and make a new one from the stored positions.

    An offset means the same message only under the same leader: a new one may have lost the log's tail and filled it
    with others. So a partition pauses at the first sign of a new leader, until a survey has checked its position.

    `on_gap` hears of each place where messages may be lost for good. Reading goes on from what is left.

    A partition with no `stored` position is read from its start. Where it has an `earlier` one, that is first checked
    for gaps.
    """

    def __init__(
        self,
        connection: Connection,
        topics: Sequence[str],
        stored: Iterable[Position],
        on_gap: Callable[[str, Gap], None],
        earlier: Iterable[Position] = (),
    ) -> None:
        self._connection, self._topics, self._on_gap = connection, list(topics), on_gap
        self._positions = {TopicPartition(p.topic, p.partition): p for p in stored}
        self._rewinding = {
            at: p for p in earlier if (at := TopicPartition(p.topic, p.partition)) not in self._positions
        }
        self._positions |= self._rewinding
        self._survey, self._survey_due = Survey(), 0.0
        self._reading: set[TopicPartition] = set()
        self._refused: set[str] = set()  # topics without the Read right, which only a new reader tries again
        with reaching(connection), ExitStack() as clients:
            self._admin = clients.enter_context(admin_client(connection))
            self._consumer = clients.enter_context(consumer_client(connection))
            self._clients = clients.pop_all()

    def read(self) -> tuple[list[Any], list[Position]]:
        """The next messages, and the positions to store with them. Blocks for about half a second."""
        before = self._positions.copy()
        with reaching(self._connection):
            if time.monotonic() >= self._survey_due:
                self._take_survey()
            messages = self._poll()
        return messages, [position for at, position in self._positions.items() if position != before.get(at)]

    def topic_id(self, message: Any) -> str:
        """Of a message from the last `read`."""
        return self._positions[TopicPartition(message.topic, message.partition)].topic_id

    def topics_being_read(self) -> set[str]:
        """Wholly or in part."""
        return {partition.topic for partition in self._survey.logs} - self._refused

    def faults(self) -> dict[str, str]:
        """By topic, why it or a partition of it is not being read."""
        return self._survey.faults | dict.fromkeys(self._refused, "this user lacks the Read right on it")

    def lag(self) -> dict[str, int]:
        """Messages not yet read, by topic, with those behind an open transaction."""
        lag = dict.fromkeys(self._topics, 0)
        for partition, held in self._survey.logs.items():
            lag[partition.topic] += max(0, held.end - self._positions[partition].next_offset)
        return lag

    def backlog(self) -> int:
        """Messages that can be read now."""
        logs = self._survey.logs
        return sum(max(0, logs[at].readable_end - self._positions[at].next_offset) for at in self._reading)

    def close(self) -> None:
        with suppress(Exception):  # it would hide the error that the reader is closed for
            self._clients.close()

    def _poll(self) -> list[Any]:
        """Each transaction costs a write to disk, so a batch gathers what comes within a moment."""
        messages: list[Any] = []
        size, deadline = 0, time.monotonic() + BATCH_SECONDS
        while len(messages) < BATCH_RECORDS and size < BATCH_BYTES and (left := deadline - time.monotonic()) > 0:
            try:
                polled = self._consumer.poll(timeout_ms=left * 1000, max_records=BATCH_RECORDS - len(messages))
                for partition, some in polled.items():
                    if self._accept(partition, some[-1]):
                        messages += some
                        size += sum(message.serialized_value_size for message in some)
                if not polled:
                    self._pass_markers()
            except TopicAuthorizationFailedError as error:
                self._refused |= error.args[0]
                self._pause([partition for partition in self._reading if partition.topic in self._refused])
            except OffsetOutOfRangeError as error:
                self._doubt(error.args[0])
            except LogTruncationError as error:
                for partition, divergent in error.divergent_offsets.items():
                    if divergent:
                        self._rewind(partition, divergent.offset)
                self._doubt(error.divergent_offsets)
        return messages

    def _accept(self, partition: TopicPartition, last: Any) -> bool:
        epoch = self._positions[partition].leader_epoch
        if epoch is not None and last.leader_epoch > epoch:
            self._doubt([partition])
            return False
        self._move(partition, last.offset + 1)
        return True

    def _pass_markers(self) -> None:
        """Transactions' markers and aborted messages take offsets too. They do not say which leader wrote them."""
        for partition in self._reading:
            surveyed_end, offset = self._survey.logs[partition].end, self._positions[partition].next_offset
            if offset < surveyed_end:
                self._move(partition, min(self._consumer.position(partition, timeout_ms=0), surveyed_end))

    def _move(self, partition: TopicPartition, offset: int) -> None:
        self._positions[partition] = self._positions[partition]._replace(next_offset=offset)

    def _pause(self, partitions: Iterable[TopicPartition]) -> None:
        self._consumer.pause(*partitions)
        self._reading.difference_update(partitions)

    def _doubt(self, partitions: Iterable[TopicPartition]) -> None:
        self._pause(partitions)
        self._survey_due = 0.0

    def _take_survey(self) -> None:
        """Finds new partitions, leaders and recreated topics, and proves that the brokers still answer."""
        found = survey(self._admin, self._topics)
        if not self._survey.topic_ids and found.topic_ids:
            self._consumer.assign(list(found.topic_ids))
            for partition in found.topic_ids:
                self._consumer.seek(partition, 0)  # even a paused partition must have a position
            self._pause(found.topic_ids)
        elif found.topic_ids != self._survey.topic_ids:
            raise ClusterChanged("the topics or their partitions changed")
        for partition, held in list(found.logs.items()):
            try:
                self._resume(partition, found.topic_ids[partition], held)
            except KafkaError as error:
                del found.logs[partition]
                found.faults[partition.topic] = f"partition {partition.partition} cannot be checked: {error}"
        self._pause(self._reading - found.logs.keys())
        self._survey, self._survey_due = found, time.monotonic() + SURVEY_SECONDS

    def _resume(self, partition: TopicPartition, topic_id: str, held: Log) -> None:
        """Goes back no further than it must: a message that is read again undoes later corrections of it."""
        start = Position(partition.topic, partition.partition, topic_id, held.first, held.leader_epoch)
        was = self._positions.setdefault(partition, start)
        if was.topic_id != topic_id:
            self._gap(partition, "recreated", "the topic was recreated, and what was unread in it is lost", held.first)
        elif was.leader_epoch != held.leader_epoch and was.leader_epoch is not None and held.leader_epoch is not None:
            self._rewind(partition, epoch_end(self._admin, partition, held, was.leader_epoch))
        elif was.next_offset > held.end:  # nothing says where the log was cut
            self._rewind(partition, held.first)
        if (dropped := held.first - self._positions[partition].next_offset) > 0:
            self._gap(partition, "dropped", f"Kafka dropped {dropped:,} messages that were never read", held.first)
        if self._rewinding.pop(partition, None):
            self._move(partition, held.first)
        position = self._positions[partition] = start._replace(next_offset=self._positions[partition].next_offset)
        if partition.topic not in self._refused and (position != was or partition not in self._reading):
            self._consumer.seek(partition, position.next_offset)
            self._consumer.resume(partition)
            self._reading.add(partition)

    def _rewind(self, partition: TopicPartition, intact_end: int) -> None:
        if intact_end < (reached := self._positions[partition].next_offset):
            self._gap(partition, "truncated", f"Kafka lost the log's end, which was read up to {reached:,}", intact_end)

    def _gap(self, partition: TopicPartition, gap: Gap, what: str, offset: int) -> None:
        log.error("Topic %s, partition %d: %s. Reading on from offset %d.", *partition, what, offset)
        self._on_gap(partition.topic, gap)
        self._move(partition, offset)
