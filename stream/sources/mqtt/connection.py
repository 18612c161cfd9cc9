"""How to reach the broker, and what to read there: the `[mqtt]` table of the settings."""

import os
import ssl
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from stream.sources.mqtt.filters import check_filter
from stream.sources.tls import tls_context

PASSWORD_VARIABLE = "SCRAPWATCH_MQTT_PASSWORD"
KEY_PASSWORD_VARIABLE = "SCRAPWATCH_MQTT_KEY_PASSWORD"
PLAIN_PORT, TLS_PORT = 1883, 8883

Name = Annotated[str, Meta(min_length=1, max_length=1000)]


class MqttConnection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    broker: str | None = None
    topics: tuple[str, ...] = ()
    signal_topics: tuple[str, ...] = ()
    protocol: Literal["5", "3.1.1"] = "5"
    client_id: Name | None = None
    username: Name | None = None
    tls: bool = False
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        if (self.broker is not None) != bool(self.filters):
            raise ValueError("`broker` and `topics` go together")
        if self.broker is not None:
            self.address()
        for text in self.filters:
            check_filter(text)
        if both := set(self.topics) & set(self.signal_topics):
            raise ValueError(f"{min(both)!r} is in both `topics` and `signal_topics`")
        if not self.tls and (self.ca_file or self.certificate_file or self.key_file):
            raise ValueError("`ca_file`, `certificate_file` and `key_file` need `tls = true`")
        if self.key_file and not self.certificate_file:
            raise ValueError("`key_file` needs `certificate_file`")

    @property
    def filters(self) -> tuple[str, ...]:
        return *self.topics, *self.signal_topics

    def address(self) -> tuple[str, int]:
        try:
            url = urlsplit(f"//{self.broker}")
            if url.hostname and url.netloc == self.broker and url.username is None and url.port != 0:
                url.hostname.encode("idna")  # as the socket will
                return url.hostname, url.port or (TLS_PORT if self.tls else PLAIN_PORT)
        except ValueError:
            pass
        raise ValueError("`broker` must be HOST or HOST:PORT, such as mqtt.plant.example:1883, with no mqtt:// before")

    def password(self) -> str | None:
        """A user may have none, as where the certificate proves who it is."""
        return os.environ.get(PASSWORD_VARIABLE) or None

    def ssl_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        return tls_context("mqtt", self.ca_file, self.certificate_file, self.key_file, KEY_PASSWORD_VARIABLE)
