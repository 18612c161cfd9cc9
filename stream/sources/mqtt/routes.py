"""Which of the filters in the settings a message belongs to, and what that filter's mapping makes of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, Self

from storage.rejections import NO_LONGER_READ
from stream.errors import InputError
from stream.mapping.mapping import Mapping
from stream.mapping.messages import Outcome, message_reader, one_by_one
from stream.mapping.mqtt_fields import ARRIVED, TopicFields
from stream.signals import summarise_message
from stream.sources.mqtt.connection import MqttConnection
from stream.sources.mqtt.filters import narrowest_first, overlap

REMEMBERED_TOPICS = 20_000


class Origin(NamedTuple):
    """What a mapping may need beside the payload. A rejected message keeps it as its key, for the retry."""

    topic: str
    arrived: datetime

    def key(self) -> bytes:
        return f"{self.arrived.isoformat()} {self.topic}".encode()

    @classmethod
    def of(cls, key: bytes) -> Self:
        arrived, _, topic = key.decode().partition(" ")
        return cls(topic, datetime.fromisoformat(arrived))


class Routes:
    def __init__(self, connection: MqttConnection, mappings: dict[str, Mapping]) -> None:
        self._filters = narrowest_first(connection.filters)
        self._fields = {text: TopicFields(mappings.get(text, Mapping())) for text in self._filters}
        self._readers = {text: message_reader(mappings.get(text)) for text in connection.topics}
        self._readers |= dict.fromkeys(connection.signal_topics, one_by_one(summarise_message))
        self.filter_of = lru_cache(REMEMBERED_TOPICS)(self._filter_of)

    def _filter_of(self, topic: str) -> str | None:
        return next((text for text in self._filters if overlap(text, topic)), None)

    def timed_by_arrival(self, text: str) -> bool:
        return ARRIVED in self._fields[text].named

    def completed(self, text: str, origin: Origin, payload: bytes) -> bytes:
        """The payload as the filter's mapping gets it. Raises InputError."""
        return self._fields[text](origin.topic, payload, origin.arrived)

    def read(self, messages: Sequence[tuple[Origin, bytes]]) -> Iterator[Outcome]:
        """Raises DeliveryError where the same messages should be offered again."""
        outcomes: dict[int, Outcome] = {}
        payloads: dict[str, dict[int, bytes]] = defaultdict(dict)
        for at, (origin, payload) in enumerate(messages):
            try:
                if (text := self.filter_of(origin.topic)) is None:
                    raise InputError(NO_LONGER_READ)
                payloads[text][at] = self.completed(text, origin, payload)
            except InputError as error:
                outcomes[at] = None, str(error)
        for text, own in payloads.items():
            outcomes.update(zip(own, self._readers[text](list(own.values())), strict=True))
        for at, (origin, payload) in enumerate(messages):
            record, reason = outcomes[at] if payload else (None, None)  # an empty one only clears a retained message
            yield record, reason and f"{reason} (on {origin.topic})"
