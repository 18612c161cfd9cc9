"""A look at a few messages of a topic, which leaves no trace on the brokers."""

import time
from difflib import get_close_matches
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from stream.errors import InputError
from stream.kafka.connection import Connection
from stream.kafka.topics import CONNECT_TIMEOUT_MS, admin_client, reaching

POLL_MS = 200
READ_SECONDS = 15
OFFSETS_PER_MESSAGE = 2  # a transaction's marker takes an offset too


def peek(connection: Connection, topic: str, count: int, *, newest: bool = False) -> list[Any]:
    """The oldest or newest messages, in order of time. Joins no group, commits nothing and creates no topic."""
    with reaching(connection):
        partitions = _partitions(connection, topic)
        with KafkaConsumer(
            **connection.client_options(),
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=POLL_MS,
            bootstrap_timeout_ms=CONNECT_TIMEOUT_MS,
        ) as consumer:
            consumer.assign(partitions)
            ends = consumer.end_offsets(partitions, CONNECT_TIMEOUT_MS)
            for partition, first in consumer.beginning_offsets(partitions, CONNECT_TIMEOUT_MS).items():
                consumer.seek(partition, max(first, ends[partition] - OFFSETS_PER_MESSAGE * count) if newest else first)
            messages = _read(consumer, ends, OFFSETS_PER_MESSAGE * count)
    messages.sort(key=lambda message: (message.timestamp, message.partition, message.offset))
    return messages[-count:] if newest else messages[:count]


def _partitions(connection: Connection, topic: str) -> list[TopicPartition]:
    # Asking for one topic by name can make the brokers create it.
    with admin_client(connection) as admin:
        topics = {described["name"]: described["partitions"] for described in admin.describe_topics()}
    if topic not in topics:
        hint = "".join(f"; the nearest is {name}" for name in get_close_matches(topic, topics, n=1))
        raise InputError(f"Kafka at {', '.join(connection.brokers)} has no topic {topic}{hint}")
    return [TopicPartition(topic, partition["partition_index"]) for partition in topics[topic]]


def _read(consumer: KafkaConsumer, ends: dict[TopicPartition, int], most: int) -> list[Any]:
    """Up to `most` messages of each partition, from where it stands."""
    read: dict[TopicPartition, list[Any]] = {partition: [] for partition in ends}
    deadline = time.monotonic() + READ_SECONDS
    while True:
        done = [at for at, end in ends.items() if len(read[at]) >= most or consumer.position(at) >= end]
        if len(done) == len(ends):
            return [message for messages in read.values() for message in messages[:most]]
        if time.monotonic() > deadline:
            raise TimeoutError(f"no messages came for {READ_SECONDS} s")
        consumer.pause(*done)
        for partition, messages in consumer.poll(POLL_MS).items():
            read[partition] += messages
            deadline = time.monotonic() + READ_SECONDS
