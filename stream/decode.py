"""A record to and from JSON. Every message, whatever its source, is checked here."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from unicodedata import normalize

import msgspec

from analysis.vocabulary import GOOD, PENDING, plain
from storage.name_cache import NameCache
from storage.record import DEFAULT_LINE, NOT_READ, OK, Component, Record
from stream.errors import InputError
from stream.limits import MAX_COMPONENTS_PER_RECORD, MAX_NAME_LENGTH, MAX_RECORD_BYTES, MAX_VALUES_PER_RECORD

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
CONFLUENT_JSON = re.compile(rb"(?s)\x00.{4}(?=\{\s*\")")


class ComponentFields(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    line: str | int
    part: str | int | None


class RecordFields(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Unknown fields are refused: a misspelt `result` would leave every part pending in silence."""

    time: datetime
    part: str | int | None = None
    line: str | int | None = None
    station: str | int | None = None
    values: dict[str, float | str | bool | None] | None = None
    result: str | list[str] | None = None
    measured: dict[str, float | None] | None = None
    components: dict[str, ComponentFields | None] | None = None
    conditions: dict[str, float | str | bool | None] | None = None


_decoder = msgspec.json.Decoder(RecordFields)
_encoder = msgspec.json.Encoder()
_clean: NameCache[tuple[str, ...]] = NameCache()


def encode(record: Record) -> bytes:
    if record.part:
        return _encoder.encode(record)
    station = {"station": record.station} if record.station else {}
    return _encoder.encode({"line": record.line, "time": record.time, **station, "conditions": record.values})


def decode(payload: bytes) -> Record:
    """Raises InputError, and nothing else, for a message that is no record."""
    check_size(payload)
    try:
        message = _decoder.decode(payload.removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if CONFLUENT_JSON.match(payload):
            return decode(unframed(payload))
        return record_of(_with_unread_values(payload, error))
    return checked(message)


def check_size(payload: bytes) -> None:
    if len(payload) > MAX_RECORD_BYTES:
        raise InputError(f"the message has {len(payload):,} bytes; the limit is {MAX_RECORD_BYTES:,}")


def unframed(payload: bytes) -> bytes:
    """JSON without the zero byte and the schema's id that Confluent's JSON Schema serialiser puts before it."""
    return payload[frame.end() :] if (frame := CONFLUENT_JSON.match(payload)) else payload


def record_of(fields: Mapping[str, Any]) -> Record:
    """The record that these fields would be as JSON. NaN and infinity count as not read."""
    try:
        payload = _encoder.encode(fields)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"not a record: {error}") from error
    return decode(payload)


def _with_unread_values(payload: bytes, error: Exception) -> Any:
    """Stations write NaN for a sensor that gave nothing. JSON has no such word, but the verdict beside it counts."""
    if isinstance(error, msgspec.ValidationError):
        raise InputError(f"not a record: {error}".replace("`$.", "`")[:500]) from error
    unread: list[str] = []
    try:
        fields = json.loads(payload.decode("utf-8-sig"), parse_constant=unread.append)
    except (ValueError, RecursionError):
        unread.clear()
    if not unread:
        raise InputError(f"not JSON in UTF-8: {error}") from error
    return fields


def checked(message: RecordFields) -> Record:
    part = _name(message.part, "part")
    if message.conditions is not None:
        if part or message.values or message.result or message.measured or message.components:
            raise InputError(
                "`conditions` hold for all parts, so their record has only `line`, `station` and `time` besides; "
                "what was read for one part belongs in its `values`"
            )
    elif message.part is None:
        raise InputError("not a record: it has neither `part` nor `conditions`")
    elif not part:
        raise InputError("`part` is empty")
    if message.time.tzinfo is None:
        raise InputError("`time` has no zone: end it in Z or an offset, or give the topic's mapping a `timezone`")
    try:
        time = message.time.astimezone(UTC)
    except OverflowError as error:
        raise InputError("`time` is outside the years 1 to 9999") from error
    return Record(
        line=_name(message.line, "line") or DEFAULT_LINE,
        part=part,
        time=time,
        station=_name(message.station, "station"),
        values=_values(message.values) if part else _conditions(message.conditions),
        result=_result(message.result),
        measured=_values(message.measured),
        components=_components(message.components) if message.components else {},
    )


def _conditions(given: dict[str, Any] | None) -> dict[str, Any]:
    """A tag that was not read stays, since that ends the reading before it."""
    if not given:
        raise InputError("`conditions` is empty")
    values = _values(dict(given))
    if len(values) == len(given):
        return values
    return {name: values.get(name, NOT_READ) for name in _clean_names(tuple(given)) or given}


def _components(given: dict[str, ComponentFields | None]) -> dict[str, Component]:
    """One whose serial was not read is left out, since the rest of the record counts."""
    if len(given) > MAX_COMPONENTS_PER_RECORD:
        raise InputError(f"the record has {len(given):,} components; the limit is {MAX_COMPONENTS_PER_RECORD:,}")
    components = {}
    for name, own in given.items():
        if own is None or not (part := _name(own.part, "a component's part")):
            continue
        if not (role := _name(name, "a component's name")):
            raise InputError("a component has an empty name")
        if not (line := _name(own.line, "a component's line")):
            raise InputError(f"the component `{role}` has an empty `line`")
        if role in components:
            raise InputError("two components have names that differ only in spaces or in Unicode form")
        components[role] = Component(line, part)
    return components


def _name(value: str | int | None, field: str) -> str:
    name = "" if value is None else normalize("NFC", str(value).strip())  # a Mac writes Korean letters in pieces
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"`{field}` has {len(name):,} characters; the limit is {MAX_NAME_LENGTH}")
    if CONTROL_CHARACTER.search(name):
        raise InputError(f"`{field}` holds a control character: {name!r}")
    return name


def _result(result: str | list[str] | None) -> str | tuple[str, ...] | None:
    if result is None or result == OK:
        return result
    names = (_name(code, "result") for code in ([result] if isinstance(result, str) else result))
    codes = sorted({OK if word in GOOD else name for name in names if (word := plain(name)) not in PENDING})
    if len(codes) > 1 and OK in codes:
        raise InputError("`result` holds both OK and an error code")
    return tuple(codes) if len(codes) > 1 else next(iter(codes), None)


def _values(values: dict[str, Any] | None) -> dict[str, Any]:
    if not values:
        return {}
    if len(values) > MAX_VALUES_PER_RECORD:
        raise InputError(f"the record has {len(values):,} values; the limit is {MAX_VALUES_PER_RECORD:,}")
    if (names := _clean.get(given := tuple(values))) is None:
        names = _clean.keep(given, _clean_names(given), len(given))
    if names:
        values = dict(zip(names, values.values(), strict=True))
    for name in [name for name, value in values.items() if type(value) is not float]:
        value = values[name]
        text = "" if value is None else str(value).lower() if type(value) is bool else value_text(value)
        if text:
            values[name] = text
        else:
            del values[name]
    return values


def value_text(text: str) -> str:
    return normalize("NFC", text.strip())


def _clean_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Empty where they are clean already."""
    clean = tuple(_name(name, "a value's name") for name in names)
    if not all(clean):
        raise InputError("a value has an empty name")
    if len(set(clean)) < len(clean):
        raise InputError("two values have names that differ only in spaces or in Unicode form")
    return () if clean == names else clean
