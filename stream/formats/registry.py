"""Schemas from a Confluent-style schema registry."""

import os
from base64 import b64encode
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import msgspec

from stream.errors import DeliveryError, InputError

USERNAME_VARIABLE = "SCRAPWATCH_REGISTRY_USERNAME"
PASSWORD_VARIABLE = "SCRAPWATCH_REGISTRY_PASSWORD"
TIMEOUT_SECONDS = 10
UNKNOWN_SUBJECT_VERSION_OR_SCHEMA = (40401, 40402, 40403)


class Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class Registered(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int


class Registry:
    """Each call blocks. InputError means that the registry lacks the schema; DeliveryError that it could not say."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")

    def by_id(self, schema_id: int) -> Registered:
        return self._get(f"schemas/ids/{schema_id}", f"schema {schema_id}")

    def by_reference(self, reference: Reference) -> Registered:
        path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
        return self._get(path, f"version {reference.version} of {reference.subject}")

    def _get(self, path: str, what: str) -> Registered:
        request = Request(f"{self._url}/{path}", headers={"Accept": "application/vnd.schemaregistry.v1+json"})
        if username := os.environ.get(USERNAME_VARIABLE):
            credentials = b64encode(f"{username}:{os.environ.get(PASSWORD_VARIABLE, '')}".encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {credentials}")
        registry = f"the schema registry at {self._url}"
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return msgspec.json.decode(response.read(), type=Registered)
        except HTTPError as error:
            if _lacks_schema(error):
                raise InputError(f"{registry} has no {what}") from error
            denied = error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            advice = f": check {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}" if denied else ""
            raise DeliveryError(f"{registry} answered {error.code} {error.reason} for {what}{advice}") from error
        except (OSError, HTTPException) as error:
            raise DeliveryError(f"{registry} cannot be reached: {getattr(error, 'reason', error)}") from error
        except (msgspec.DecodeError, UnicodeError) as error:
            raise DeliveryError(f"{registry} did not answer with a schema: {error}") from error


def _lacks_schema(error: HTTPError) -> bool:
    """A bare 404 comes from a proxy or a wrong address, and must not turn a whole topic into rejections."""
    try:
        with error:
            return msgspec.json.decode(error.read(), type=_Refusal).error_code in UNKNOWN_SUBJECT_VERSION_OR_SCHEMA
    except (msgspec.DecodeError, OSError, HTTPException):
        return False
