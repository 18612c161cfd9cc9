"""The row inside a Debezium change event."""

from base64 import b64decode
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from stream.errors import InputError
from stream.names import shown

WRITES = ("c", "u", "r")  # create, update, and read in a snapshot
NO_ROW = ("d", "t", "m")  # delete, truncate and message: purging a table does not unmake its parts
METADATA_PREFIX = "__"
UNAVAILABLE = "__debezium_unavailable_value"  # stands for a large column that an update left as it was
MAX_DECIMAL_BYTES = 128

# Columns without a zone are counted as if the wall clock showed UTC.
WALL_CLOCK_EPOCH = datetime.fromtimestamp(0, UTC).replace(tzinfo=None)
NANOSECONDS = {
    "io.debezium.time.Date": 86_400 * 10**9,
    "io.debezium.time.Time": 10**6,
    "io.debezium.time.MicroTime": 10**3,
    "io.debezium.time.NanoTime": 1,
    "io.debezium.time.Timestamp": 10**6,
    "io.debezium.time.MicroTimestamp": 10**3,
    "io.debezium.time.NanoTimestamp": 1,
    "org.apache.kafka.connect.data.Date": 86_400 * 10**9,
    "org.apache.kafka.connect.data.Time": 10**6,
    "org.apache.kafka.connect.data.Timestamp": 10**6,
}
WALL_CLOCK_TEXT: dict[str, type[date | time]] = {  # these end in a Z that means nothing
    "io.debezium.time.IsoDate": date,
    "io.debezium.time.IsoTime": time,
    "io.debezium.time.IsoTimestamp": datetime,
}
DECIMAL = "org.apache.kafka.connect.data.Decimal"
VARIABLE_DECIMAL = "io.debezium.data.VariableScaleDecimal"

Columns = dict[str, tuple[str, Any]]  # each column's type, and its scale if it is a decimal


def changed_row(event: dict[str, Any], avro_schema: Any = None) -> dict[str, Any] | None:
    """The row as it is now, with the event's `source` as `__source_*`. None where the event leaves no row."""
    columns = _avro_columns(avro_schema) if avro_schema else {}
    if event.keys() == {"schema", "payload"}:
        if event["payload"] is None:
            return None
        columns, event = _connect_columns(event["schema"]), _object(event["payload"], "payload")
    if "op" in event and any(isinstance(event.get(key), dict) for key in ("before", "after", "source")):
        if event["op"] in NO_ROW:
            return None
        if event["op"] not in WRITES:
            raise InputError(f"the change event's `op` is {shown(event['op'])}, which is not one of Debezium's")
        source = _object(event.get("source") or {}, "source")
        row = _object(event.get("after"), "after") | {f"__source_{key}": value for key, value in source.items()}
    elif event.get("__deleted") in (True, "true"):
        return None
    else:
        row = event  # the connector has taken the envelope off
    return {name: _typed(name, value, columns) for name, value in row.items() if value != UNAVAILABLE}


def _object(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"the change event's `{key}` is {shown(value)}, where an object is needed")
    return value


def _connect_columns(schema: Any) -> Columns:
    if schema is None:
        return {}
    try:
        row = next((field for field in schema["fields"] if field["field"] == "after" and "fields" in field), schema)
        return {
            field["field"]: (field["name"], field.get("parameters", {}).get("scale"))
            for field in row["fields"]
            if isinstance(field.get("name"), str)
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError("the change event's `schema` is not one of Kafka Connect") from error


def _avro_columns(schema: dict[str, Any]) -> Columns:
    """`before` defines the row's type, and `after` refers to it by name."""
    rows = [kind for field in schema["fields"] if field["name"] in ("before", "after") for kind in _branches(field)]
    row = next((kind for kind in rows if "fields" in kind), schema)
    columns = {}
    for field in row["fields"]:
        for kind in _branches(field):
            columns[field["name"]] = (str(kind.get("connect.name")), kind.get("scale"))
    return columns


def _branches(field: dict[str, Any]) -> list[dict[str, Any]]:
    union = field["type"] if isinstance(field["type"], list) else [field["type"]]
    return [kind for kind in union if isinstance(kind, dict)]


def _typed(name: str, value: Any, columns: Columns) -> Any:
    if isinstance(value, dict) and value.keys() == {"scale", "value"}:
        kind, scale = VARIABLE_DECIMAL, None  # it carries its scale, so it needs no schema
    elif value is None or name not in columns:
        return value
    else:
        kind, scale = columns[name]
    try:
        if kind in WALL_CLOCK_TEXT and isinstance(value, str):
            return None if value.endswith("infinity") else WALL_CLOCK_TEXT[kind].fromisoformat(value.removesuffix("Z"))
        if kind in NANOSECONDS and isinstance(value, datetime):
            return value.replace(tzinfo=None)  # Avro's reader took the wall clock for UTC
        if kind in NANOSECONDS and isinstance(value, int):
            return _wall_clock(value, kind)
        if kind == DECIMAL and isinstance(value, str):
            return _decimal(value, scale)
        if kind == VARIABLE_DECIMAL:
            return _decimal(value["value"], value["scale"])
    except (ValueError, TypeError, KeyError, ArithmeticError) as error:
        raise InputError(f"the column {shown(name)} holds {shown(value)}, which is no {kind}") from error
    return value


def _wall_clock(count: int, kind: str) -> Any:
    try:
        moment = WALL_CLOCK_EPOCH + timedelta(microseconds=count * NANOSECONDS[kind] // 1000)
    except OverflowError:
        return None  # a database's "infinity"
    return moment.date() if kind.endswith("Date") else moment.time() if kind.endswith("Time") else moment


def _decimal(unscaled: str | bytes, scale: Any) -> Decimal:
    digits = b64decode(unscaled, validate=True) if isinstance(unscaled, str) else unscaled
    if not isinstance(digits, bytes) or len(digits) > MAX_DECIMAL_BYTES:
        raise ValueError("not the bytes of a decimal")
    return Decimal(f"{int.from_bytes(digits, signed=True)}e{-int(scale)}")
