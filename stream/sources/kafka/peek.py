"""A look at a few messages of a topic, which leaves no trace on the brokers."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from stream.errors import DeliveryError, InputError
from stream.sources.kafka.clients import FETCH_WAIT_MS, admin_client, consumer_client, reaching
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.survey import NO_DESCRIBE_RIGHT, Log, survey

READ_SECONDS = 15

log = logging.getLogger(__name__)


def peek(connection: Connection, topic: str, count: int, *, newest: bool = False) -> list[Any]:
    """The oldest or newest messages, in order of time. What cannot be read now is logged."""
    messages: list[Any] = []
    with reaching(connection):
        logs = _logs(connection, topic)
        with consumer_client(connection) as consumer:
            for partition, held in logs.items():
                if newest:
                    messages += _newest(consumer, partition, held, count)
                else:
                    messages += islice(read_span(consumer, partition, held.first, held.readable_end), count)
    messages.sort(key=lambda message: (message.timestamp, message.partition, message.offset))
    return messages[-count:] if newest else messages[:count]


def read_span(consumer: KafkaConsumer, partition: TopicPartition, start: int, end: int) -> Iterator[Any]:
    """The committed messages from offset `start` to before `end`. Blocks."""
    consumer.assign([partition])
    consumer.seek(partition, start)
    moved = time.monotonic()
    while start < end:
        yield from (message for message in consumer.poll(FETCH_WAIT_MS).get(partition, []) if message.offset < end)
        if (reached := consumer.position(partition, timeout_ms=0)) > start:
            start, moved = reached, time.monotonic()
        elif time.monotonic() - moved > READ_SECONDS:
            raise TimeoutError(f"no messages came for {READ_SECONDS} s")


def _logs(connection: Connection, topic: str) -> dict[TopicPartition, Log]:
    with admin_client(connection) as admin:
        found = survey(admin, [topic])
        if not found.topic_ids:
            hint = "".join(f"; the nearest is {name}" for name in get_close_matches(topic, admin.list_topics(), n=1))
            visible = " that this user may describe" if found.faults[topic] == NO_DESCRIBE_RIGHT else ""
            raise InputError(f"Kafka at {', '.join(connection.brokers)} has no topic {topic}{visible}{hint}")
    if not found.logs:
        raise DeliveryError(f"{topic} cannot be read: {found.faults[topic]}")
    if found.faults:
        log.warning("Some of %s cannot be read: %s", topic, found.faults[topic])
    if waiting := sum(held.end - held.readable_end for held in found.logs.values()):
        log.warning("In %s, %s messages cannot be read until an open transaction ends", topic, f"{waiting:,}")
    return found.logs


def _newest(consumer: KafkaConsumer, partition: TopicPartition, held: Log, count: int) -> list[Any]:
    """Any number of offsets may hold no message, after aborted transactions or compaction, so it steps back."""
    messages: list[Any] = []
    end, step = held.readable_end, 2 * count
    while len(messages) < count and end > held.first:
        start = max(held.first, end - step)
        messages = [*deque(read_span(consumer, partition, start, end), count), *messages]
        end, step = start, 4 * step
    return messages[-count:]
