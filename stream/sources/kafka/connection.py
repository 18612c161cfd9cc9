"""How to reach the brokers: the `[kafka]` table of the settings."""

import os
import ssl
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct

from stream.errors import InputError
from stream.limits import MAX_SIGNAL_BYTES
from stream.sources.tls import tls_context

if TYPE_CHECKING:
    from stream.sources.kafka.oauth import Tokens

PASSWORD_VARIABLE = "SCRAPWATCH_KAFKA_PASSWORD"
CLIENT_SECRET_VARIABLE = "SCRAPWATCH_KAFKA_CLIENT_SECRET"
KEY_PASSWORD_VARIABLE = "SCRAPWATCH_KAFKA_KEY_PASSWORD"
MAX_BATCH_BYTES = MAX_SIGNAL_BYTES + 2**20  # with room for Kafka's own framing

Topic = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Connection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    brokers: tuple[str, ...] = ()
    parts_topics: Annotated[tuple[Topic, ...], Meta(min_length=1)] = ("scrapwatch.parts",)
    signals_topic: Topic = "scrapwatch.signals"
    summaries_topic: Topic = "scrapwatch.summaries"
    events_topic: Topic = "scrapwatch.events"
    tls: bool = False
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    username: str | None = None
    token_url: Annotated[str, Meta(pattern=r"^https?://[^\s@]+$")] | None = None
    client_id: str | None = None
    scope: str | None = None
    sasl_extensions: dict[str, str] = {}

    def __post_init__(self) -> None:
        if self.sasl_mechanism == "OAUTHBEARER":
            if self.username or not (self.token_url and self.client_id):
                raise ValueError("OAUTHBEARER needs `token_url` and `client_id`, and no `username`")
        elif self.token_url or self.client_id or self.scope or self.sasl_extensions:
            raise ValueError("`token_url`, `client_id`, `scope` and `sasl_extensions` are for OAUTHBEARER")
        elif (self.sasl_mechanism is None) != (self.username is None):
            raise ValueError("`sasl_mechanism` and `username` go together")
        if not self.tls and (self.ca_file or self.certificate_file or self.key_file):
            raise ValueError("`ca_file`, `certificate_file` and `key_file` need `tls = true`")

    def password(self) -> str:
        return _secret(PASSWORD_VARIABLE, "password")

    @cached_property
    def tokens(self) -> "Tokens | None":
        """One source for all clients, since an identity provider may limit or charge for each token."""
        if not (self.token_url and self.client_id):
            return None
        # Commands on files read these settings too, and need no Kafka client.
        from stream.sources.kafka.oauth import Tokens

        secret = _secret(CLIENT_SECRET_VARIABLE, "client secret")
        return Tokens(self.token_url, self.client_id, secret, self.scope, self.sasl_extensions, self.ca_file)

    def ssl_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        return tls_context("kafka", self.ca_file, self.certificate_file, self.key_file, KEY_PASSWORD_VARIABLE)

    def client_options(self) -> dict[str, Any]:
        """The options that kafka-python's consumer, producer and admin client share."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        options: dict[str, Any] = {
            "bootstrap_servers": list(self.brokers),
            "client_id": "scrapwatch",
            "security_protocol": transport,
            "ssl_context": self.ssl_context(),
        }
        if self.sasl_mechanism:
            options |= {"security_protocol": f"SASL_{transport}", "sasl_mechanism": self.sasl_mechanism}
        if self.tokens:
            options["sasl_oauth_token_provider"] = self.tokens
        elif self.sasl_mechanism:
            options |= {"sasl_plain_username": self.username, "sasl_plain_password": self.password()}
        return options


def _secret(variable: str, what: str) -> str:
    if not (secret := os.environ.get(variable)):
        raise InputError(f"kafka.sasl_mechanism is set, so {variable} must hold the {what}")
    return secret
