"""Makes the topics that are missing."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, KafkaTimeoutError, TopicAlreadyExistsError

from stream.errors import DeliveryError
from stream.kafka.connection import MAX_BATCH_BYTES, Connection

PARTITIONS = 6  # so that several summarisers can share the signals
CONNECT_TIMEOUT_MS = 15_000

log = logging.getLogger(__name__)


class _Refusals(logging.Handler):
    """A wrong password or certificate is raised as a mere timeout. Only the client's log has the cause."""

    def __init__(self) -> None:
        super().__init__()
        self._newest: deque[tuple[float, str]] = deque(maxlen=50)

    def since(self, moment: float) -> str:
        return "; ".join(dict.fromkeys(cause for at, cause in self._newest.copy() if at > moment))

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, Exception) and not isinstance(argument, KafkaTimeoutError):
                self._newest.append((time.monotonic(), str(argument)))


_refusals = _Refusals()
_client_log = logging.getLogger("kafka.net.manager")
_client_log.setLevel(logging.WARNING)
_client_log.addHandler(_refusals)
_client_log.propagate = False


@contextmanager
def reaching(connection: Connection) -> Iterator[None]:
    """Turns the client's errors into a DeliveryError that names the brokers."""
    began = time.monotonic()
    try:
        yield
    except (KafkaError, OSError) as error:
        cause = f" ({refused})" if (refused := _refusals.since(began)) else ""
        raise DeliveryError(f"Kafka at {', '.join(connection.brokers)}: {error}{cause}") from error


def admin_client(connection: Connection) -> KafkaAdminClient:
    options = {"bootstrap_timeout_ms": CONNECT_TIMEOUT_MS, "request_timeout_ms": CONNECT_TIMEOUT_MS}
    return KafkaAdminClient(**connection.client_options(), **options)


def ensure_topics(connection: Connection, topics: Iterable[str]) -> None:
    """Raises DeliveryError where the brokers are out of reach. A topic that may not be created is only logged."""
    with reaching(connection), admin_client(connection) as admin:
        for topic in sorted(set(topics) - set(admin.list_topics())):
            # A signal that cannot be summarised is passed on whole, so both topics take its size.
            large = topic in (connection.signals_topic, connection.summaries_topic)
            configs = {"max.message.bytes": str(MAX_BATCH_BYTES if large else 5 * 2**20)}
            try:
                admin.create_topics({topic: {"num_partitions": PARTITIONS, "configs": configs}}, wait_for_metadata=True)
            except TopicAlreadyExistsError:
                continue
            except KafkaError as error:
                if error.retriable:
                    raise
                log.warning("Topic %s does not exist and cannot be created: %s", topic, error)
