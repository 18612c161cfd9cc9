"""A look at live topics that leaves the monitor's session alone."""

import secrets
import time
from contextlib import closing

from stream.errors import DeliveryError
from stream.sources.mqtt.connection import MqttConnection
from stream.sources.mqtt.filters import without_overlap
from stream.sources.mqtt.routes import Routes
from stream.sources.mqtt.subscriber import Delivery, Subscriber


def listen(
    connection: MqttConnection, routes: Routes, filters: list[str], count: int, seconds: float
) -> dict[str, list[Delivery]]:
    """Blocks until each filter has `count` messages, or the time is up. Retained ones come first."""
    heard: dict[str, list[Delivery]] = {text: [] for text in filters}
    with closing(Subscriber(connection, f"scrapwatchtry{secrets.token_hex(5)}", persistent=False)) as subscriber:
        for text in without_overlap(filters):
            subscriber.subscribe(text)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and any(len(own) < count for own in heard.values()):
            deliveries = subscriber.read(0.2)
            subscriber.acknowledge(deliveries)
            for delivery in deliveries:
                if (own := heard.get(routes.filter_of(delivery.topic) or "")) is not None and len(own) < count:
                    own.append(delivery)
            for text, fault in (subscriber.faults() or {}).items():
                raise DeliveryError(f"{text}: {fault}")
    return heard
