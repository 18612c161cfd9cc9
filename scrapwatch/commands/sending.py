"""Hands messages to a monitor, through Kafka or straight over HTTP."""

import logging
from collections.abc import Iterable, Iterator

from scrapwatch.client import Client
from storage.record import Record
from stream.decode import encode
from stream.errors import InputError
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.producer import Publisher
from stream.sources.kafka.topics import ensure_topics

REQUEST_BYTES = 4 * 2**20


def publish_records(kafka: Connection, topic: str, records: Iterable[Record], send: str) -> int:
    logging.getLogger("kafka").setLevel(logging.CRITICAL)  # the error that it raises says the same, once
    ensure_topics(kafka, [topic])
    with Publisher(kafka) as publisher:
        return publisher.publish(topic, ((record.line, encode(record)) for record in records), send)


def post_records(client: Client, records: Iterable[Record], send: str | None = None) -> tuple[int, int]:
    """Returns how many were new and how many were duplicates. Raises InputError, last, if any were rejected."""
    path = "/api/records?format=records" + (f"&send={send}" if send else "")
    receipts = [client.post(path, body) for body in _bodies(records)]
    stored, duplicates = (sum(receipt[name] for receipt in receipts) for name in ("stored", "duplicates"))
    if reasons := [refusal["reason"] for receipt in receipts for refusal in receipt["rejected"]]:
        raise InputError(f"the monitor stored {stored:,} records and rejected {len(reasons):,}; first: {reasons[0]}")
    return stored, duplicates


def _bodies(records: Iterable[Record]) -> Iterator[bytes]:
    body = bytearray()
    for record in records:
        body += encode(record) + b"\n"
        if len(body) > REQUEST_BYTES:
            yield bytes(body)
            body.clear()
    if body:
        yield bytes(body)
