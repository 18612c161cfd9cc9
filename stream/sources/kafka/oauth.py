"""Access tokens by OAuth's client credentials grant (RFC 6749, section 4.4)."""

import ssl
import time
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import msgspec
from kafka.net.sasl.oauth import AbstractTokenProvider

from stream.errors import DeliveryError

TIMEOUT_SECONDS = 5  # within the time that the clients give a connection to open


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 0.0  # seconds


@dataclass
class Tokens(AbstractTokenProvider):
    url: str
    client_id: str
    secret: str = field(repr=False)
    scope: str | None
    sasl_extensions: Mapping[str, str]
    ca_file: str | None
    _held: tuple[str, float] = field(default=("", 0.0), init=False, repr=False)  # a token, and when to renew it

    def token(self) -> str:
        """May block, and raises DeliveryError. Brokers end a session with its token, so an old one is not used."""
        if (now := time.time()) >= self._held[1]:
            grant = self._request()
            self._held = grant.access_token, now + grant.expires_in / 2
        return self._held[0]

    def extensions(self) -> Mapping[str, str]:
        return self.sasl_extensions

    def _request(self) -> _Grant:
        form = {"grant_type": "client_credentials"} | ({"scope": self.scope} if self.scope else {})
        request = Request(self.url, urlencode(form).encode(), {"Accept": "application/json"})
        login = f"{quote(self.client_id, safe='')}:{quote(self.secret, safe='')}"
        request.add_unredirected_header("Authorization", f"Basic {b64encode(login.encode()).decode()}")
        endpoint = f"the token endpoint {self.url}"
        try:
            trust = ssl.create_default_context()
            if self.ca_file:
                trust.load_verify_locations(self.ca_file)
            with urlopen(request, timeout=TIMEOUT_SECONDS, context=trust) as response:
                return msgspec.json.decode(response.read(), type=_Grant, strict=False)
        except HTTPError as error:
            advice = "check `client_id`, `scope` and the client secret"
            raise DeliveryError(f"{endpoint} answered {error.code} {error.reason}: {advice}") from error
        except (OSError, HTTPException) as error:
            raise DeliveryError(f"{endpoint} cannot be reached: {getattr(error, 'reason', error)}") from error
        except (msgspec.DecodeError, UnicodeError) as error:
            raise DeliveryError(f"{endpoint} did not answer with a token: {error}") from error
