from datetime import UTC, datetime

import pytest

from storage.record import Record
from stream.errors import InputError
from tests.stream.mapping.messages import read

TABLE = 'envelope = "debezium"\npart = "serial"\ntime = "made"\ntimezone = "Europe/Berlin"\n'
COUNTED = TABLE + 'time_unit = "us"\nepoch_is_local = true\n'
SIX = datetime(2026, 3, 2, 6, tzinfo=UTC)
SEVEN_ON_THE_WALL = 1772434800 * 10**6
ROW = {"serial": "P1", "made": SEVEN_ON_THE_WALL, "force": 12.5, "result": "OK"}
RECORD = Record(part="P1", time=SIX, values={"force": 12.5}, result="OK")


def event(op, after, before=None):
    return {"before": before, "after": after, "source": {"ts_ms": 1772431200000, "lsn": 7}, "op": op, "ts_ms": 1}


def with_schema(payload, **kinds):
    columns = [{"field": "serial", "type": "string"}, *({"field": name} | kind for name, kind in kinds.items())]
    fields = [{"field": side, "type": "struct", "fields": columns} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": [*fields, {"field": "op", "type": "string"}]}, "payload": payload}


@pytest.mark.parametrize("op", ["c", "u", "r"])
def test_a_written_row_is_the_record(op):
    assert read(COUNTED, event(op, ROW, before=ROW | {"force": 1})) == RECORD


@pytest.mark.parametrize(
    "message",
    [
        event("d", None, before=ROW),
        with_schema(event("d", None, before=ROW)),
        {"op": "t", "source": {}},
        ROW | {"__deleted": "true"},
        {"schema": None, "payload": None},
        b"null",
        b"",
    ],
)
def test_deletes_and_tombstones_store_nothing(message):
    assert read(COUNTED, message) is None


def test_a_row_that_the_connector_unwrapped_loses_its_metadata():
    row = ROW | {"__deleted": "false", "__lsn": 7, "log": "__debezium_unavailable_value"}
    assert read(COUNTED, row) == RECORD


def test_the_schema_says_how_to_read_times_and_decimals():
    message = with_schema(
        event("c", ROW | {"force": "BOI=", "gap": {"scale": 3, "value": "/wY="}, "saved": 1, "until": 2**63 - 1}),
        made={"name": "io.debezium.time.MicroTimestamp"},
        saved={"name": "io.debezium.time.Timestamp"},
        until={"name": "io.debezium.time.Timestamp"},
        force={"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
        gap={"name": "io.debezium.data.VariableScaleDecimal"},
    )
    record = read(TABLE, message)
    assert (record.time, record.values) == (SIX, {"force": 12.5, "gap": -0.25})


def test_a_date_column_and_a_time_column_make_one_time():
    message = with_schema(
        event("c", {"part": "P1", "day": 20514, "clock": 7 * 3600 * 10**6}),
        day={"name": "io.debezium.time.Date"},
        clock={"name": "io.debezium.time.MicroTime"},
    )
    assert read('envelope = "debezium"\ntime = ["day", "clock"]\ntimezone = "Europe/Berlin"', message).time == SIX


def test_a_table_without_times_can_take_that_of_the_change():
    settings = 'envelope = "debezium"\ntime = "__source_ts_ms"\ntime_unit = "ms"'
    assert read(settings, event("c", {"part": "P1"})) == Record(part="P1", time=SIX)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (event("x", ROW), "`op` is 'x'"),
        (event("c", None), "`after` is null"),
        ({"schema": 1, "payload": event("c", ROW)}, "not one of Kafka Connect"),
        (
            with_schema(event("c", ROW | {"force": "?"}), force={"name": "org.apache.kafka.connect.data.Decimal"}),
            "'force'",
        ),
    ],
)
def test_a_damaged_event_gets_its_reason(message, reason):
    with pytest.raises(InputError, match=reason):
        read(COUNTED, message)


def test_an_iso_timestamp_is_the_wall_clock_though_it_ends_in_z():
    message = event("c", ROW | {"made": "2026-03-02T07:00:00Z"})
    assert read(TABLE, with_schema(message, made={"name": "io.debezium.time.IsoTimestamp"})) == RECORD
    assert read(TABLE, with_schema(message, made={"name": "io.debezium.time.ZonedTimestamp"})).time.hour == 7


def test_an_iso_date_and_an_iso_time_make_one_time():
    message = with_schema(
        event("c", {"part": "P1", "day": "2026-03-02Z", "clock": "07:00:00Z"}),
        day={"name": "io.debezium.time.IsoDate"},
        clock={"name": "io.debezium.time.IsoTime"},
    )
    assert read('envelope = "debezium"\ntime = ["day", "clock"]\ntimezone = "Europe/Berlin"', message).time == SIX


@pytest.mark.parametrize("op", ["drill", "d", 10])
def test_a_row_may_have_columns_named_as_the_envelopes(op):
    assert read(COUNTED, ROW | {"op": op, "source": "st1"}).values == {"force": 12.5, "op": op, "source": "st1"}


def test_other_times_and_decimals_without_a_schema_are_no_categories():
    more = {"saved": "2026-03-02T06:00:01.5Z", "depth": "BOI=", "gap": {"scale": 3, "value": "/wY="}}
    assert read(COUNTED, event("c", ROW | more)).values == {"force": 12.5, "gap": -0.25}
