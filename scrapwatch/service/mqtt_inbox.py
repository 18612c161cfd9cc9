"""Puts MQTT messages on disk at once, and makes records of them in larger batches.

A broker may send as few as 20 before it waits for acknowledgements, and storing records costs too much for so few.
"""

import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence

from xxhash import xxh3_64_intdigest

from scrapwatch.engine.intake import MQTT, Intake, Message
from storage.database import Database
from storage.mqtt import Received, load_fingerprints, load_inbox, put_in_inbox, trim_fingerprints
from stream.sources.mqtt.routes import Origin, Routes
from stream.sources.mqtt.subscriber import Delivery

EMPTY_SECONDS = 0.5
KEPT_FINGERPRINTS = 30_000  # more than are ever stored and unacknowledged, and fewer than there are packet ids


class Inbox:
    """For one thread. After a StorageError or DeliveryError, nothing has changed, and the call can be made again."""

    def __init__(self, database: Database, intake: Intake, routes: Routes) -> None:
        self._database, self._intake, self._routes = database, intake, routes
        self._waiting = load_inbox(database)
        self._emptied = time.monotonic()
        self._digests: OrderedDict[int, int] = OrderedDict()  # by packet id
        self._rows = 0  # of fingerprints
        self._remember(load_fingerprints(database))

    def add(self, deliveries: Sequence[Delivery]) -> list[Received]:
        """Returns those that are new: a crash before the acknowledgement makes the broker send stored ones again."""
        fresh = []
        for own in deliveries:
            digest = xxh3_64_intdigest(own.payload, seed=xxh3_64_intdigest(own.topic.encode()))
            if not (own.again and self._digests.get(own.packet) == digest):
                fresh.append(Received(own.topic, own.payload, own.arrived, own.packet, digest))
        if fresh:
            with self._database.writing() as cursor:
                put_in_inbox(cursor, fresh)
            self._waiting += fresh
            self._remember((own.packet, own.digest) for own in fresh if own.packet)
        return fresh

    def is_due(self) -> bool:
        return time.monotonic() - self._emptied >= EMPTY_SECONDS

    def empty(self) -> None:
        if not self._waiting:
            return
        if self._rows >= 2 * KEPT_FINGERPRINTS:
            self._trim(KEPT_FINGERPRINTS)
        self._intake.store(self._intake.read(map(self._message, self._waiting)), (), empties_inbox=True)
        self._waiting, self._emptied = [], time.monotonic()

    def forget_packets(self) -> None:
        """For a new session, whose ids start again."""
        self._trim(0)
        self._digests.clear()

    def _message(self, own: Received) -> Message:
        source = MQTT + (self._routes.filter_of(own.topic) or "")
        return Message(source, own.payload, key=Origin(own.topic, own.arrived).key())

    def _remember(self, fingerprints: Iterable[tuple[int, int]]) -> None:
        for packet, digest in fingerprints:
            self._digests[packet] = digest
            self._digests.move_to_end(packet)
            self._rows += 1
        while len(self._digests) > KEPT_FINGERPRINTS:
            self._digests.popitem(last=False)

    def _trim(self, keep: int) -> None:
        with self._database.writing() as cursor:
            trim_fingerprints(cursor, keep)
        self._rows = keep
