"""The Faust worker that turns signals into summaries. Workers on one topic share its partitions.

The order that loses no cut: summarise, wait until the brokers have the summary, and only then commit the signal.
A worker that dies in between leaves the signal to be summarised again, and the monitor drops the duplicate.
"""

import asyncio
import logging
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError, KafkaError, MessageSizeTooLargeError, RecordListTooLargeError
from faust.auth import OAuthCredentials
from faust.exceptions import ProducerSendError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message, StreamT
from faust.types.auth import CredentialsT

from stream.decode import encode
from stream.errors import DeliveryError, InputError
from stream.signals import summarise_message
from stream.sources.kafka.connection import MAX_BATCH_BYTES, Connection
from stream.sources.kafka.consumer import REJECTED_HEADER
from stream.sources.kafka.oauth import Tokens
from stream.sources.kafka.signal_queue import GROUP_PREFIX
from stream.sources.kafka.topics import ensure_topics

SESSION_SECONDS = 10  # how long a dead worker's partitions lie idle
WRITE_SECONDS = 30
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.25, 10.0
STOP_SECONDS = 8  # container runtimes kill after ten
WAITING_SIGNALS = 2  # Faust would queue 4,096, whatever their size
SHORTENED_BYTES = 4_096

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Answer:
    """What goes to the summaries topic for one signal: its summary, or itself with a reason."""

    key: bytes | None
    payload: bytes
    reason: str | None = None


class _CommittedThread(driver.AIOKafkaConsumerThread):
    """Faust reads aborted messages too, and has no setting against it short of writing in transactions itself."""

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer


class _CommittedConsumer(driver.Consumer):
    def _new_consumer_thread(self) -> _CommittedThread:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)


class _Transport(driver.Transport):
    Consumer = _CommittedConsumer


class _AsyncTokens(AbstractTokenProvider):
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._tokens.token)
        except DeliveryError as error:
            raise KafkaConnectionError(str(error)) from error  # which the client answers by trying again

    def extensions(self) -> Mapping[str, str]:
        return self._tokens.extensions()


class _App(faust.App):
    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def on_first_start(self) -> None:
        """Faust would make folders for its tables here, and there are no tables."""


def run_summariser(connection: Connection) -> None:
    """Blocks until SIGTERM or SIGINT. Raises DeliveryError where the brokers cannot be read."""
    ensure_topics(connection, [connection.signals_topic, connection.summaries_topic])
    try:
        asyncio.run(_run(connection))
    except KafkaError as error:
        raise DeliveryError(f"Kafka at {', '.join(connection.brokers)}: {error}") from error


async def _run(connection: Connection) -> None:
    app = _app(connection)
    asked_to_stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):  # the loop's own `add_signal_handler` does not exist on Windows
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(asked_to_stop.set))

    async def work() -> None:
        await app.start()
        await app.wait_for_stopped()

    working = asyncio.create_task(work())
    await asyncio.wait([working, asyncio.create_task(asked_to_stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    # Stopping waits for the brokers, which may be gone. What is not committed will be read again.
    with suppress(TimeoutError):
        await asyncio.wait_for(app.stop(), STOP_SECONDS)
    if not asked_to_stop.is_set():
        await working
        raise DeliveryError(f"the summariser stopped: {app.crash_reason!r}")


def _app(connection: Connection) -> faust.App:
    app = _App(
        GROUP_PREFIX + connection.signals_topic,
        broker=[f"kafka://{broker}" for broker in connection.brokers],
        broker_client_id="scrapwatch",
        broker_credentials=_credentials(connection),
        broker_session_timeout=SESSION_SECONDS,
        broker_heartbeat_interval=1,
        consumer_auto_offset_reset="earliest",
        consumer_max_fetch_size=MAX_BATCH_BYTES,
        producer_acks=-1,
        producer_max_request_size=MAX_BATCH_BYTES,
        producer_request_timeout=WRITE_SECONDS,
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=WAITING_SIGNALS,
        stream_wait_empty=False,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )

    # Faust's own acknowledgements also cover a signal whose work was cancelled or skipped in a rebalance.
    @app.agent(app.topic(connection.signals_topic, acks=False))
    async def summarise(signals: StreamT) -> None:
        try:
            async for event in signals.events():
                message = event.message
                if message.value is not None:
                    await _deliver(app, connection.summaries_topic, await asyncio.to_thread(_answer, message))
                await app.consumer._commit({message.tp: message.offset + 1})  # type: ignore[attr-defined]
        except Exception as error:
            # Faust would restart the agent at the next signal, and this one would be lost.
            await app.crash(error)

    @app.on_partitions_assigned.connect  # type: ignore[arg-type]
    async def announce(_: faust.App, assigned: set[TP], **__: object) -> None:
        log.info("Summarising %d partitions of %s", len(assigned), connection.signals_topic)

    return app


def _credentials(connection: Connection) -> CredentialsT | None:
    context = connection.ssl_context()
    if connection.tokens:
        return OAuthCredentials(oauth_cb=_AsyncTokens(connection.tokens), ssl_context=context)
    if connection.sasl_mechanism:
        return faust.SASLCredentials(
            username=connection.username,
            password=connection.password(),
            mechanism=connection.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None


def _answer(message: Message) -> _Answer:
    payload = message.value or b""
    try:
        summary = summarise_message(payload)
    except Exception as error:  # whatever stopped one worker here would stop the next, and the partition for good
        foreseen = isinstance(error, InputError)
        place = f"{message.topic}, partition {message.partition}, offset {message.offset}"
        reason = f"{place}: {error if foreseen else repr(error)}"
        log.warning("Rejected the signal at %s", reason, exc_info=not foreseen)
        return _Answer(message.key, payload, reason)
    return _Answer(summary.line.encode(), encode(summary))


async def _deliver(app: faust.App, topic: str, answer: _Answer) -> None:
    """Returns only once the brokers have it, however long that takes."""
    pause = FIRST_RETRY_SECONDS
    while True:
        headers = [(REJECTED_HEADER, answer.reason.encode(errors="replace"))] if answer.reason else []
        try:
            await app.producer.send_and_wait(topic, answer.key, answer.payload, None, None, headers)
        except (KafkaError, ProducerSendError, OSError) as error:
            too_large = isinstance(error.__cause__ or error, MessageSizeTooLargeError | RecordListTooLargeError)
            if too_large and answer.reason and len(answer.payload) > SHORTENED_BYTES:
                # A bad signal must not hold up the good ones behind it. The reason says where the whole one is.
                reason = f"{answer.reason} (only its start is kept: {topic} takes no message of its size)"
                answer = replace(answer, payload=answer.payload[:SHORTENED_BYTES], reason=reason)
                continue
            log.warning("Cannot write to %s, and will try again in %g s: %r", topic, pause, error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)
        else:
            return
