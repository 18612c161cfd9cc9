"""Publishes messages and waits until the brokers have them."""

from collections import deque
from collections.abc import Iterable
from typing import Any, Self

from kafka import KafkaProducer

from stream.sources.kafka.clients import CONNECT_TIMEOUT_MS, open_client, reaching
from stream.sources.kafka.connection import MAX_BATCH_BYTES, Connection

SEND_HEADER = "scrapwatch-send"  # the id under which records can be taken back
IN_FLIGHT_BYTES = 16 * 2**20  # the client's own queue has no bound


class Publisher:
    """Every method may block, and raises DeliveryError."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        with reaching(connection):
            self._producer = open_client(
                KafkaProducer,
                connection,
                max_block_ms=CONNECT_TIMEOUT_MS,
                max_request_size=MAX_BATCH_BYTES,
                batch_size=2**18,
                linger_ms=20,
            )

    def publish(self, topic: str, messages: Iterable[tuple[str, bytes]], send: str | None = None) -> int:
        """Send (line, payload) pairs, keyed by line. Returns their number once every one is acknowledged."""
        waiting: deque[tuple[Any, int]] = deque()
        count = waiting_bytes = 0
        headers = [(SEND_HEADER, send.encode())] if send else []
        for line, payload in messages:  # what fails in making them is not Kafka's fault
            with reaching(self._connection):
                waiting.append((self._producer.send(topic, payload, key=line.encode(), headers=headers), len(payload)))
                count += 1
                waiting_bytes += len(payload)
                while waiting_bytes > IN_FLIGHT_BYTES:
                    delivery, size = waiting.popleft()
                    delivery.get()
                    waiting_bytes -= size
        with reaching(self._connection):
            for delivery, _ in waiting:
                delivery.get()
        return count

    def close(self) -> None:
        with reaching(self._connection):
            self._producer.close(timeout=1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
