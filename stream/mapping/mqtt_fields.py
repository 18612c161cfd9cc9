"""Fields that an MQTT message has beside its payload, such as the levels of its topic."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from stream.errors import InputError
from stream.formats.objects import parsed
from stream.limits import MAX_RECORD_BYTES
from stream.mapping.mapping import Mapping, several

TOPIC, PAYLOAD, ARRIVED = "$topic", "$payload", "$arrived"
LEVEL = re.compile(r"\$topic\.(-?[0-9]{1,4})")


class TopicFields:
    """Adds those that a mapping names to the payload. The others would each pass for a value of the part."""

    def __init__(self, mapping: Mapping) -> None:
        self.named = {text for text in mapping.texts if _is_field(text)}
        self._is_serial = PAYLOAD in several(mapping.part)
        self._levels = {text: int(level[1]) for text in sorted(self.named) if (level := LEVEL.fullmatch(text))}

    def __call__(self, topic: str, payload: bytes, arrived: datetime) -> bytes:
        """A payload that cannot take them stays as it is, for the mapping to say what is wrong with it."""
        if not (self.named and 0 < len(payload) <= MAX_RECORD_BYTES):
            return payload
        levels = topic.split("/")
        fields: dict[str, Any] = {name: own for name, own in ((TOPIC, topic), (ARRIVED, arrived)) if name in self.named}
        fields |= {name: levels[at] for name, at in self._levels.items() if -len(levels) <= at < len(levels)}
        if PAYLOAD in self.named:
            try:
                return msgspec.json.encode(fields | {PAYLOAD: self._bare_value(payload)})
            except UnicodeError as error:
                raise InputError("the payload is not text in UTF-8") from error
        # Joined as text, so that the sender's own fields are read just as they would be from Kafka.
        if not (fields and (own := payload.rstrip()).endswith(b"}")):
            return payload
        own = own[:-1].rstrip()
        return own + (b"" if own.endswith(b"{") else b",") + msgspec.json.encode(fields)[1:]

    def _bare_value(self, payload: bytes) -> Any:
        """A serial such as 12E4 is no number."""
        with suppress(InputError):
            if isinstance(value := parsed(payload), str) or not (self._is_serial or isinstance(value, dict | list)):
                return value
        return payload.decode("utf-8-sig").strip()


def _is_field(text: str) -> bool:
    return text in (TOPIC, PAYLOAD, ARRIVED) or bool(LEVEL.fullmatch(text))
