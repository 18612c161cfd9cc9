"""Keeps MQTT flowing into the database. A message is acknowledged only after the transaction that stores it."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from scrapwatch.engine.board import Board
from scrapwatch.engine.intake import Intake
from scrapwatch.service.mqtt_inbox import Inbox
from scrapwatch.service.mqtt_session import Session, own_client_id
from scrapwatch.settings import Settings
from storage.database import Database
from storage.errors import StorageError
from stream.errors import DeliveryError, InputError
from stream.sources.mqtt.backlog import Backlog
from stream.sources.mqtt.drops import Drops
from stream.sources.mqtt.filters import overlap, without_overlap
from stream.sources.mqtt.routes import Routes
from stream.sources.mqtt.subscriber import Delivery, Subscriber

RETRY_SECONDS = 2
WAIT_SECONDS = 0.3
RENEW_SECONDS = 15

log = logging.getLogger(__name__)


class MqttFeed:
    def __init__(self, database: Database, settings: Settings, intake: Intake, board: Board) -> None:
        self._status = board.mqtt
        self._mqtt, self._routes = settings.mqtt, Routes(settings.mqtt, settings.mapping)
        self._wanted = frozenset(without_overlap(self._mqtt.filters))
        self._client_id = self._mqtt.client_id or own_client_id(database.folder)
        self._session, self._inbox = Session(database), Inbox(database, intake, self._routes)
        self._earlier: frozenset[str] = frozenset()  # subscriptions from before this connection
        self._status.client_id, self._status.gaps = self._client_id, self._session.gaps
        self._status.messages = dict.fromkeys(self._mqtt.filters, 0)
        self._backlog, self._status.behind = Backlog(), True

    def run(self, stop: threading.Event) -> None:
        """Blocks until `stop`."""
        while not stop.is_set():
            try:
                self._inbox.empty()
                with closing(Subscriber(self._mqtt, self._client_id, persistent=True)) as subscriber:
                    self._subscribe(subscriber)
                    self._read(subscriber, stop)
            except (DeliveryError, InputError, StorageError) as error:
                self._failed(error)
                stop.wait(RETRY_SECONDS)
        with suppress(DeliveryError, StorageError):  # or else the next start does it
            self._inbox.empty()

    def _subscribe(self, subscriber: Subscriber) -> None:
        session = self._session
        if not subscriber.session_kept:
            self._inbox.forget_packets()
            if session.begin_anew():
                log.error("The MQTT broker had no session for %s: messages until now may be missing", self._client_id)
            self._status.gaps = session.gaps
        self._earlier = session.subscriptions
        # Noted first and ended last, so that no crash leaves a subscription that nobody knows of, or a gap between two.
        session.note_subscriptions(self._earlier | self._wanted)
        for text in sorted(self._wanted):
            subscriber.subscribe(text)
        for text in sorted(self._earlier - self._wanted):
            log.info("Ending the MQTT subscription to %s, which the settings no longer ask for", text)
            subscriber.unsubscribe(text)

    def _read(self, subscriber: Subscriber, stop: threading.Event) -> None:
        drops, renewal = Drops(), time.monotonic() + RENEW_SECONDS
        while not stop.is_set():
            self._status.behind, began = not self._backlog.over, time.monotonic()
            deliveries = subscriber.read(WAIT_SECONDS)
            self._backlog.note(len(deliveries), time.monotonic() - began)
            if dropped := sum(drops.before(own.packet) for own in deliveries if own.packet):
                log.error("The MQTT broker dropped %d messages or more; is its queue too short?", dropped)
                self._session.note_drop()
                self._status.gaps = self._session.gaps
            if not self._patiently(partial(self._store, deliveries), stop):
                return
            subscriber.acknowledge(deliveries)
            if self._inbox.is_due() and not self._patiently(self._inbox.empty, stop):
                return
            if (faults := subscriber.faults()) is None:
                continue
            self._session.note_subscriptions(self._wanted)
            self._show(faults)
            if faults and time.monotonic() > renewal:
                renewal = time.monotonic() + RENEW_SECONDS
                for text in faults:
                    subscriber.subscribe(text)

    def _patiently(self, work: Callable[[], None], stop: threading.Event) -> bool:
        """Connecting again would lose the messages of QoS 0, and the time at which the others arrived."""
        while True:
            try:
                work()
                return True
            except (DeliveryError, StorageError) as error:
                self._failed(error)
                if stop.wait(RETRY_SECONDS):
                    return False

    def _store(self, deliveries: list[Delivery]) -> None:
        filter_of = self._routes.filter_of
        fresh = self._inbox.add([own for own in deliveries if self._is_wanted(own, filter_of(own.topic))])
        counts = Counter((filter_of(own.topic), not own.packet) for own in fresh)
        for (text, qos_0), count in counts.items():
            if text:
                self._count(text, count, qos_0=qos_0)

    def _is_wanted(self, delivery: Delivery, text: str | None) -> bool:
        if text is None:
            # One subscription may cover more than its filters do. What an ended one had queued is kept, as rejected.
            return not (delivery.retained or any(overlap(own, delivery.topic) for own in self._wanted))
        if not delivery.retained:
            return True
        # Nothing says how old it is. And MQTT 3.1.1 repeats it at each connection, which could undo a correction.
        repeated = not delivery.again and any(overlap(own, delivery.topic) for own in self._earlier)
        return not (repeated or self._routes.timed_by_arrival(text))

    def _count(self, text: str, count: int, *, qos_0: bool) -> None:
        status = self._status
        status.messages = status.messages | {text: status.messages[text] + count}
        if qos_0:
            if text not in status.qos_0_messages:
                log.warning("Messages on %s come with QoS 0, so those sent while the monitor is away are lost", text)
            status.qos_0_messages = status.qos_0_messages | {text: status.qos_0_messages.get(text, 0) + count}

    def _show(self, subscriptions: dict[str, str]) -> None:
        status = self._status
        if not status.connected:
            log.info("Reading %s from %s as %s", ", ".join(self._mqtt.filters), self._mqtt.broker, self._client_id)
        faults = {text: why for own, why in subscriptions.items() for text in self._mqtt.filters if overlap(own, text)}
        for text, why in faults.items() - status.faults.items():
            log.error("The MQTT topic %s is failing: %s", text, why)
        for text in status.faults.keys() - faults.keys():
            log.info("The MQTT topic %s can be read again", text)
        status.faults, status.fault, status.connected = faults, None, True

    def _failed(self, error: Exception) -> None:
        if str(error) != self._status.fault:
            log.error("Not reading from MQTT, and trying again: %s", error)
        self._status.fault, self._status.connected = str(error), False
        self._backlog, self._status.behind = Backlog(), False  # a new one builds up meanwhile
