"""Avro messages in Confluent's framing: a zero byte, the schema's id, and the data. Needs the `avro` extra."""

import json
import struct
from functools import lru_cache
from io import BytesIO
from typing import Any

import fastavro
from fastavro.schema import SchemaParseException

from stream.errors import InputError
from stream.formats.registry import Reference, Registered, Registry
from stream.limits import MAX_NESTING

FRAME = struct.Struct(">BI")
MAGIC_BYTE = 0
CACHED_SCHEMAS = 1_000


class AvroDecoder:
    def __init__(self, registry_url: str) -> None:
        self._registry = Registry(registry_url)
        self._schema = lru_cache(CACHED_SCHEMAS)(self._fetch)  # an id never changes its schema

    def decode(self, payload: bytes) -> tuple[dict[str, Any], Any]:
        """The message and its schema. Blocks on the first use of a schema, and may then raise DeliveryError."""
        if len(payload) < FRAME.size or payload[0] != MAGIC_BYTE:
            raise InputError("not Avro from a schema registry: it does not start with a zero byte and a schema's id")
        _, schema_id = FRAME.unpack_from(payload)
        schema, data = self._schema(schema_id), BytesIO(payload[FRAME.size :])
        try:
            message: Any = fastavro.schemaless_reader(data, schema) if schema else json.load(data)
        except Exception as error:  # fastavro has no error of its own for damaged data, and raises all kinds
            raise InputError(f"the data does not fit Avro schema {schema_id}: {error!r:.200}") from error
        if left := len(data.read()):
            raise InputError(f"the data does not fit Avro schema {schema_id}: {left:,} bytes are left over")
        return message, schema

    def _fetch(self, schema_id: int) -> Any:
        named: dict[str, Any] = {}
        try:
            if (registered := self._registry.by_id(schema_id)).schema_type == "JSON":
                return None  # such data is plain JSON, which needs no schema
            schema = self._parsed(registered, named, set())
            if not isinstance(schema, dict) or schema["type"] != "record":
                raise ValueError("it is not a record")
            _takes_bytes(schema, named, 1)
        except (SchemaParseException, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"schema {schema_id} cannot be used: {error!s:.200}") from error
        return schema

    def _parsed(self, registered: Registered, named: dict[str, Any], loaded: set[Reference]) -> Any:
        if registered.schema_type != "AVRO":
            raise ValueError(f"it is {registered.schema_type}, not Avro")
        for reference in registered.references or ():
            if reference not in loaded:
                loaded.add(reference)
                self._parsed(self._registry.by_reference(reference), named, loaded)
        return fastavro.parse_schema(json.loads(registered.schema), named)


def _takes_bytes(schema: Any, named: dict[str, Any], depth: int) -> bool:
    """Refuses the two kinds of schema with which a few damaged bytes could exhaust the stack or the memory."""
    if depth > MAX_NESTING:
        raise ValueError(f"it holds itself, or is nested more than {MAX_NESTING} levels deep")
    if isinstance(schema, str):
        return _takes_bytes(named[schema], named, depth) if schema in named else schema != "null"
    if isinstance(schema, list):
        for branch in schema:
            _takes_bytes(branch, named, depth)
        return True
    match schema["type"]:
        case "record":
            return sum(_takes_bytes(field["type"], named, depth + 1) for field in schema["fields"]) > 0
        case "array" if not _takes_bytes(schema["items"], named, depth + 1):
            raise ValueError("it has an array of empty items")
        case "map":
            _takes_bytes(schema["values"], named, depth + 1)
    return schema["type"] != "null" and schema.get("size") != 0
