"""A topic's messages as records, by its field mapping."""

import json
from collections.abc import Callable
from difflib import get_close_matches
from importlib.util import find_spec
from itertools import islice
from typing import Any

import msgspec

from storage.record import Record
from stream.decode import decode, record_of, unframed
from stream.errors import InputError
from stream.formats.debezium import METADATA_PREFIX, changed_row
from stream.formats.paths import flatten, parents, shown, text_of
from stream.limits import MAX_NESTING, MAX_RECORD_BYTES
from stream.mapping.fields import Constant, FieldMapping
from stream.mapping.times import read_time
from stream.mapping.values import Values
from stream.mapping.verdicts import Verdicts

SEARCHED_PATHS = 200  # for the nearest to a missing one


def message_reader(mapping: FieldMapping | None) -> Callable[[bytes], Record | None]:
    """The reader gives None where there is nothing to store, as for a tombstone, whose payload is empty.

    It raises InputError for a message to set aside, and DeliveryError for one to try again.
    """
    return _own_record if mapping is None else MappedReader(mapping).read


def _own_record(payload: bytes) -> Record | None:
    return decode(payload) if payload else None


class MappedReader:
    def __init__(self, mapping: FieldMapping) -> None:
        self._mapping = mapping
        self._decode = _avro_decoder(mapping.registry_url) if mapping.registry_url else _json
        self._time_paths = [mapping.time] if isinstance(mapping.time, str) else list(mapping.time)
        self._result_path = mapping.result or "result"
        self._whole = {self._result_path, *filter(None, [mapping.code]), *(pairs.path for pairs in mapping.pairs)}
        places = (mapping.part, mapping.line or "line", mapping.station or "station", *self._time_paths)
        taken = self._whole | {place for place in places if isinstance(place, str)}
        self._entered = parents([*taken, *(mapping.values or ())])
        self._whole |= set(mapping.ignore) - self._entered
        self._verdicts = Verdicts(mapping)
        self._values = Values(_without_metadata(mapping), taken)

    def read(self, payload: bytes) -> Record | None:
        fields = self.fields(payload)
        return None if fields is None else self.record(fields)

    def fields(self, payload: bytes) -> dict[str, Any] | None:
        """The message out of its envelope, by path."""
        if not payload:
            return None
        if len(payload) > MAX_RECORD_BYTES:
            raise InputError(f"the message has {len(payload):,} bytes; the limit is {MAX_RECORD_BYTES:,}")
        message, schema = self._decode(payload)
        if self._mapping.envelope and isinstance(message, dict):
            message = changed_row(message, schema)
        if message is None:
            return None
        if not isinstance(message, dict):
            raise InputError(f"the message is {shown(message)}, where an object is needed")
        return flatten(message, whole=self._whole, entered=self._entered)

    def set_aside(self, fields: dict[str, Any]) -> dict[str, str]:
        """The reason for each field that has no other use and yet is no value."""
        return self._values.set_aside(fields)

    def record(self, fields: dict[str, Any]) -> Record:
        mapping = self._mapping
        part = text_of(_required(fields, mapping.part, "part"), mapping.part)
        times = [_required(fields, path, "time") for path in self._time_paths]
        time = read_time(times[0] if len(times) == 1 else " ".join(map(text_of, times, self._time_paths)), mapping)
        line, station = _place(fields, mapping.line, "line"), _place(fields, mapping.station, "station")
        if mapping.line and not line:
            raise InputError(f"`{mapping.line}` is empty, so the part has no line")
        result = None
        if self._result_path in fields:
            result = self._verdicts.result(fields[self._result_path], mapping.code and fields.get(mapping.code))
        values, measured = self._values.read(fields)
        identity = {"line": line, "part": part, "time": time, "station": station}
        return record_of(identity | {"values": values, "result": result, "measured": measured})


def _place(fields: dict[str, Any], source: str | Constant | None, key: str) -> str:
    if isinstance(source, Constant):
        return source.constant
    return text_of(fields.get(key) if source is None else _required(fields, source, key), source or key)


def _required(fields: dict[str, Any], path: str, key: str) -> Any:
    if path in fields:
        return fields[path]
    reason = f"the message has no field `{path}`, which the mapping takes for `{key}`"
    if nearest := get_close_matches(path, list(islice(fields, SEARCHED_PATHS)), n=1):
        raise InputError(f"{reason}; the nearest is {shown(nearest[0])}")
    if key in ("line", "station"):
        raise InputError(f'{reason}; for a fixed name, write `{key} = {{ constant = "{path}" }}`')
    raise InputError(reason)


def _without_metadata(mapping: FieldMapping) -> FieldMapping:
    """A connector's log positions rise with time, and would be taken for drifting measurements."""
    if not mapping.envelope:
        return mapping
    return msgspec.structs.replace(mapping, ignore=(*mapping.ignore, f"{METADATA_PREFIX}*"))


def _json(payload: bytes) -> tuple[Any, None]:
    try:
        # It takes NaN, which stations write for a sensor that gave nothing.
        return json.loads(unframed(payload)), None
    except RecursionError as error:
        raise InputError(f"the message is nested more than {MAX_NESTING} levels deep") from error
    except ValueError as error:
        hint = '; it starts as Avro does: set `format = "avro"` and `registry_url`' if payload[0] == 0 else ""
        raise InputError(f"not JSON in UTF-8: {error}{hint}") from error


def _avro_decoder(registry_url: str) -> Callable[[bytes], tuple[Any, Any]]:
    if not find_spec("fastavro"):
        raise InputError("""`format = "avro"` needs the avro extra: pip install 'scrapwatch[avro]'""")
    from stream.formats.avro import AvroDecoder

    return AvroDecoder(registry_url).decode
