"""Talks to a running monitor, which alone can open its database."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from scrapwatch.errors import UsageError
from scrapwatch.output import replacing
from stream.errors import DeliveryError

TOKEN_VARIABLE = "SCRAPWATCH_TOKEN"
DEFAULT_PORT = 9480
TIMEOUT_SECONDS = 3600  # a backup of a year takes minutes


class Client:
    """Its methods block, and raise DeliveryError."""

    def __init__(self, url: str, seconds: float = TIMEOUT_SECONDS) -> None:
        if not url.startswith(("http://", "https://")):
            raise UsageError(f"--url must start with http:// or https://, unlike {url!r}")
        self._url, self._seconds = url.rstrip("/"), seconds
        self._opener = build_opener(ProxyHandler({}))  # an office proxy should see neither parts nor token

    def get(self, path: str) -> Any:
        with self.open(path) as response:
            return json.load(response)

    def post(self, path: str, body: bytes = b"") -> Any:
        with self.open(path, body) as response:
            return json.load(response)

    def download(self, path: str, target: Path, body: bytes | None = None) -> None:
        """`target` is replaced only by a whole answer."""
        with replacing(target) as unfinished, self.open(path, body) as response, unfinished.open("wb") as file:
            shutil.copyfileobj(response, file)

    @contextmanager
    def open(self, path: str, body: bytes | None = None) -> Iterator[HTTPResponse | HTTPError]:
        request = Request(self._url + path, body)
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            response = self._opener.open(request, timeout=self._seconds)
        except HTTPError as error:
            if error.code != 400 or error.headers.get_content_type() != "application/json":
                reason = error.read(500).decode(errors="replace").strip()
                raise DeliveryError(f"{self._url} answered {error.code}: {reason}") from error
            response = error  # a receipt that lists what was rejected
        except (OSError, HTTPException) as error:
            raise DeliveryError(f"no monitor answers at {self._url}: {getattr(error, 'reason', error)}") from error
        with response:
            try:
                yield response
            except (ConnectionError, HTTPException, json.JSONDecodeError) as error:
                raise DeliveryError(
                    f"the answer from {self._url} was cut short, or is no monitor's: {error}"
                ) from error
