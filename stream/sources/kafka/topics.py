"""Makes the topics that are missing."""

import logging
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import (
    InvalidConfigurationError,
    InvalidReplicationFactorError,
    KafkaError,
    PolicyViolationError,
    TopicAlreadyExistsError,
)

from stream.sources.kafka.clients import admin_client, reaching
from stream.sources.kafka.connection import MAX_BATCH_BYTES, Connection

PARTITIONS = 6  # so that several summarisers can share the signals
MOST_REPLICAS = 3
RECORD_BATCH_BYTES = 5 * 2**20
REFUSALS = (PolicyViolationError, InvalidConfigurationError, InvalidReplicationFactorError)

log = logging.getLogger(__name__)


def ensure_topics(connection: Connection, topics: Iterable[str]) -> None:
    """Raises DeliveryError where the brokers are out of reach. A topic that may not be created is only logged."""
    with reaching(connection), admin_client(connection) as admin:
        for topic in sorted(set(topics) - set(admin.list_topics())):
            # A signal that cannot be summarised is passed on whole, so both topics take its size.
            large = topic in (connection.signals_topic, connection.summaries_topic)
            try:
                with suppress(TopicAlreadyExistsError):
                    _create(admin, topic, MAX_BATCH_BYTES if large else RECORD_BATCH_BYTES)
            except KafkaError as error:
                if error.retriable:
                    raise
                _report_uncreated(topic, type(error).__name__)


@cache  # the monitor keeps trying
def _report_uncreated(topic: str, reason: str) -> None:
    log.warning("Topic %s cannot be found or created: %s", topic, reason)


def _create(admin: KafkaAdminClient, topic: str, wanted_bytes: int) -> None:
    """With as much of what is wanted as the cluster's rules allow. It tells them only by refusing."""

    def allowed(shape: dict[str, Any]) -> bool:
        with suppress(*REFUSALS):
            admin.create_topics({topic: shape}, validate_only=True)
            return True
        return False

    def sized(size: int) -> dict[str, Any]:
        return shape | {"configs": shape.get("configs", {}) | {"max.message.bytes": str(size)}}

    replicas = min(MOST_REPLICAS, len(admin.describe_cluster()["brokers"]))
    shape: dict[str, Any] = {"num_partitions": PARTITIONS, "replication_factor": replicas}
    if replicas < MOST_REPLICAS:
        # A cluster's default of two would end all writing when one broker stops.
        shape["configs"] = {"min.insync.replicas": "1"}
    if not allowed(shape):
        log.warning("Topic %s gets the cluster's default replicas, since its rules refuse %d", topic, replicas)
        shape = {"num_partitions": PARTITIONS}

    size = wanted_bytes
    if not allowed(sized(size)):
        size = bisect_left(range(1, wanted_bytes), True, key=lambda tried: not allowed(sized(tried)))
    admin.create_topics({topic: sized(size) if size else shape}, wait_for_metadata=True)
    if size < wanted_bytes:
        limit = f"{size:,} bytes" if size else "the cluster's default size"
        log.warning(
            "Topic %s takes messages of up to %s, since the cluster refuses %s", topic, limit, f"{wanted_bytes:,}"
        )
