"""How to reach the brokers: the `[kafka]` table of the settings."""

import os
import ssl
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from stream.errors import InputError

PASSWORD_VARIABLE = "SCRAPWATCH_KAFKA_PASSWORD"
KEY_PASSWORD_VARIABLE = "SCRAPWATCH_KAFKA_KEY_PASSWORD"
MAX_SIGNAL_BYTES = 32 * 2**20
MAX_BATCH_BYTES = MAX_SIGNAL_BYTES + 2**20  # with room for Kafka's own framing

Topic = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Connection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    brokers: tuple[str, ...] = ()
    parts_topics: Annotated[tuple[Topic, ...], Meta(min_length=1)] = ("scrapwatch.parts",)
    signals_topic: Topic = "scrapwatch.signals"
    summaries_topic: Topic = "scrapwatch.summaries"
    events_topic: Topic = "scrapwatch.events"
    tls: bool = False
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None

    def __post_init__(self) -> None:
        if (self.sasl_mechanism is None) != (self.username is None):
            raise ValueError("`sasl_mechanism` and `username` go together")
        if not self.tls and (self.ca_file or self.certificate_file or self.key_file):
            raise ValueError("`ca_file`, `certificate_file` and `key_file` need `tls = true`")

    def password(self) -> str:
        if not (password := os.environ.get(PASSWORD_VARIABLE)):
            raise InputError(f"kafka.sasl_mechanism is set, so {PASSWORD_VARIABLE} must hold the password")
        return password

    def ssl_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.certificate_file:
                context.load_cert_chain(self.certificate_file, self.key_file, os.environ.get(KEY_PASSWORD_VARIABLE, ""))
        except OSError as error:
            raise InputError(f"kafka.ca_file, certificate_file or key_file cannot be loaded: {error}") from error
        return context

    def client_options(self) -> dict[str, Any]:
        """The options that kafka-python's consumer, producer and admin client share."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        options = {
            "bootstrap_servers": list(self.brokers),
            "client_id": "scrapwatch",
            "security_protocol": transport,
            "ssl_context": self.ssl_context(),
        }
        if self.sasl_mechanism:
            options |= {
                "security_protocol": f"SASL_{transport}",
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.username,
                "sasl_plain_password": self.password(),
            }
        return options
