"""Opens kafka-python's clients, and turns their failures into errors that name the cause."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer
from kafka.errors import KafkaError, KafkaTimeoutError

from stream.errors import DeliveryError, InputError
from stream.sources.kafka.connection import Connection

CONNECT_TIMEOUT_MS = 15_000
BROKERS_TRIED = 3
FETCH_WAIT_MS = 200
_TOKEN_LOG = "kafka.net.sasl.oauth"  # holds nothing but the brokers' refusals


class _Refusals(logging.Handler):
    """A wrong password, token or certificate is raised as a mere timeout. Only the client's log has the cause."""

    def __init__(self) -> None:
        super().__init__()
        self._newest: deque[tuple[float, str]] = deque(maxlen=50)

    def since(self, moment: float) -> str:
        return "; ".join(dict.fromkeys(cause for at, cause in self._newest.copy() if at > moment))

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if record.name == _TOKEN_LOG:
                self._newest.append((time.monotonic(), f"the token was refused: {argument}"))
            elif isinstance(argument, Exception) and not isinstance(argument, KafkaTimeoutError):
                self._newest.append((time.monotonic(), str(argument)))


_refusals = _Refusals()
for _name, _level in (("kafka.net.manager", logging.WARNING), (_TOKEN_LOG, logging.DEBUG)):
    _client_log = logging.getLogger(_name)
    _client_log.setLevel(_level)
    _client_log.addHandler(_refusals)
    _client_log.propagate = False


@contextmanager
def reaching(connection: Connection) -> Iterator[None]:
    """Turns the client's errors into a DeliveryError that names the brokers. Not all of them are KafkaErrors."""
    began = time.monotonic()
    try:
        yield
    except (DeliveryError, InputError):
        raise
    except Exception as error:
        what = str(error) if isinstance(error, KafkaError | OSError) else repr(error)
        cause = f" ({refused})" if (refused := _refusals.since(began)) else ""
        raise DeliveryError(f"Kafka at {', '.join(connection.brokers)}: {what}{cause}") from error


def open_client(kind: Any, connection: Connection, **options: Any) -> Any:
    """Blocks until a broker answers.

    A client that fails to connect keeps its thread and its sockets, so a long outage would use up the process's files.
    """
    with ExitStack() as on_failure:

        def network(**config: Any) -> Any:
            made = kind.DEFAULT_CONFIG["kafka_client"](**config)
            on_failure.callback(made.close)
            return made

        options |= {"bootstrap_timeout_ms": CONNECT_TIMEOUT_MS, "reconnect_backoff_max_ms": 2000}
        client = kind(**connection.client_options(), **options, kafka_client=network)
        on_failure.pop_all()
    return client


def admin_client(connection: Connection) -> KafkaAdminClient:
    """The client asks any broker that the cluster lists, even a dead one, and then stays with one that answered."""
    admin = open_client(KafkaAdminClient, connection, request_timeout_ms=CONNECT_TIMEOUT_MS)
    for _ in range(BROKERS_TRIED):
        with suppress(Exception):  # an error that lasts comes again with the caller's own request
            admin.describe_topics([])
            break
    return admin


def consumer_client(connection: Connection) -> KafkaConsumer:
    """It joins no group, commits nothing, creates no topic, and sees only what producers have committed."""
    return open_client(
        KafkaConsumer,
        connection,
        enable_auto_commit=False,
        auto_offset_reset="none",  # the default would jump to the end in silence
        allow_auto_create_topics=False,
        isolation_level="read_committed",
        max_partition_fetch_bytes=4 * 2**20,
        fetch_max_wait_ms=FETCH_WAIT_MS,
        metrics_enabled=False,
    )
