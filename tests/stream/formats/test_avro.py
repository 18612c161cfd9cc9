import json
import threading
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.record import Record
from stream.errors import DeliveryError, InputError
from stream.formats.registry import PASSWORD_VARIABLE, USERNAME_VARIABLE
from tests.servers.process import free_port
from tests.stream.mapping.messages import mapping_of, reader_of

SIX = datetime(2026, 3, 2, 6, tzinfo=UTC)


def record_type(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


RESULT = record_type(
    "Result",
    part="string",
    time={"type": "long", "logicalType": "timestamp-millis"},
    result=["null", {"type": "enum", "name": "Verdict", "symbols": ["OK", "LEAK"]}],
    force={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    values={"type": "map", "values": "double"},
)
MESSAGE = {"part": "P1", "time": SIX, "result": "LEAK", "force": Decimal("12.50"), "values": {"gap": 0.25}}
RECORD = Record(part="P1", time=SIX, result="LEAK", values={"force": 12.5, "gap": 0.25})


def framed(schema, message, schema_id=1):
    data = BytesIO()
    fastavro.schemaless_writer(data, schema, message)
    return b"\0" + schema_id.to_bytes(4) + data.getvalue()


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        registry.asked.append(self.path)
        if registry.authorization != self.headers["Authorization"]:
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        elif registry.fault:
            status, body = registry.fault
        elif self.path in registry.pages:
            status, body = 200, registry.pages[self.path]
        else:
            status, body = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *words):
        pass


class Registry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answer)
        self.pages, self.asked, self.fault, self.authorization = {}, [], None, None
        self.add(RESULT)
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def add(self, schema, path="/schemas/ids/1", **more):
        self.pages[path] = {"schema": json.dumps(schema)} | more

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


def reader(port, more=""):
    return reader_of(mapping_of(f'format = "avro"\nregistry_url = "http://127.0.0.1:{port}/"\n{more}'))


@pytest.fixture
def registry():
    with Registry() as serving:
        yield serving


def test_avro_is_read_with_a_schema_that_is_fetched_once(registry):
    read = reader(registry.server_port)
    assert [read(framed(RESULT, MESSAGE)) for _ in range(3)] == [RECORD] * 3
    assert registry.asked == ["/schemas/ids/1"]


def test_a_schema_may_refer_to_another(registry):
    process = record_type("plant.Process", force="double")
    outer = {"part": "string", "time": "string"}
    registry.add(process, "/subjects/plant%2Fprocess/versions/3")
    references = [{"name": "plant.Process", "subject": "plant/process", "version": 3}]
    registry.add(record_type("Outer", **outer, values="plant.Process"), references=references)
    message = {"part": "P1", "time": SIX.isoformat(), "values": {"force": 2.0}}
    payload = framed(record_type("Outer", **outer, values=process), message)
    assert reader(registry.server_port)(payload).values == {"force": 2.0}


def test_debezium_columns_keep_their_meaning_in_avro(registry):
    variable = record_type("io.debezium.data.VariableScaleDecimal", scale="int", value="bytes")
    row = record_type(
        "Value",
        part="string",
        time={"type": "long", "connect.name": "io.debezium.time.Timestamp"},
        gap=["null", variable | {"connect.name": variable["name"]}],
        play=variable["name"],
    )
    envelope = record_type("Envelope", before=["null", row], after=["null", "Value"], op="string")
    registry.add(envelope)
    quarter = {"scale": 2, "value": b"\x19"}
    after = {"part": "P1", "time": 1772434800000, "gap": quarter, "play": quarter}
    read = reader(registry.server_port, 'envelope = "debezium"\ntimezone = "Europe/Berlin"')
    record = read(framed(envelope, {"before": None, "after": after, "op": "c"}))
    assert record == Record(part="P1", time=SIX, values={"gap": 0.25, "play": 0.25})
    assert read(framed(envelope, {"before": after, "after": None, "op": "d"})) is None


def test_credentials_come_from_the_environment(registry, monkeypatch):
    registry.authorization = f"Basic {b64encode(b'quality:secret').decode()}"
    read = reader(registry.server_port)
    with pytest.raises(DeliveryError, match=f"401.*{PASSWORD_VARIABLE}"):
        read(framed(RESULT, MESSAGE))
    monkeypatch.setenv(USERNAME_VARIABLE, "quality")
    monkeypatch.setenv(PASSWORD_VARIABLE, "secret")
    assert read(framed(RESULT, MESSAGE)) == RECORD


def test_a_registry_that_is_down_rejects_nothing():
    with pytest.raises(DeliveryError, match="cannot be reached"):
        reader(free_port())(framed(RESULT, MESSAGE))


@pytest.mark.parametrize("fault", [(500, {"error_code": 50001}), (404, "no such page"), (200, "please log in")])
def test_a_message_is_read_once_the_registry_is_well_again(registry, fault):
    read = reader(registry.server_port)
    registry.fault = fault
    with pytest.raises(DeliveryError, match="the schema registry at"):
        read(framed(RESULT, MESSAGE))
    registry.fault = None
    assert read(framed(RESULT, MESSAGE)) == RECORD


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (framed(RESULT, MESSAGE, schema_id=9), "has no schema 9"),
        (b'{"part": "P1"}', "does not start with a zero byte"),
        (framed(RESULT, MESSAGE)[:-4], "does not fit Avro schema 1"),
        (framed(RESULT, MESSAGE) + b"ab", "2 bytes are left over"),
    ],
)
def test_a_bad_message_gets_its_reason(registry, payload, reason):
    with pytest.raises(InputError, match=reason):
        reader(registry.server_port)(payload)


@pytest.mark.parametrize(
    ("schema", "more", "reason"),
    [
        (RESULT, {"schemaType": "PROTOBUF"}, "PROTOBUF, not Avro"),
        ("string", {}, "not a record"),
        (record_type("A", b="Unknown"), {}, "Unknown"),
        (record_type("Chain", next=["null", "Chain"]), {}, "holds itself"),
        (record_type("A", b={"type": "array", "items": "null"}), {}, "array of empty items"),
    ],
)
def test_a_schema_that_cannot_be_used_is_named(registry, schema, more, reason):
    registry.add(schema, **more)
    with pytest.raises(InputError, match=f"schema 1 cannot be used.*{reason}"):
        reader(registry.server_port)(b"\0\0\0\0\1\0")


def test_damaged_avro_yields_a_record_or_a_reason(registry):
    read, whole = reader(registry.server_port), framed(RESULT, MESSAGE)

    @settings(max_examples=500, derandomize=True, database=None, deadline=None)
    @given(st.integers(5, len(whole)), st.binary(max_size=12), st.integers(0, 12))
    def check(at, inserted, removed):
        with suppress(InputError):
            assert isinstance(read(whole[:at] + inserted + whole[at + removed :]), Record)

    check()


def test_a_json_schema_in_the_registry_is_read_too(registry):
    registry.add({"type": "object"}, "/schemas/ids/2", schemaType="JSON")
    payload = b'\0\0\0\0\2{"part": "P1", "time": "2026-03-02T06:00:00Z"}'
    assert reader(registry.server_port)(payload) == Record(part="P1", time=SIX)
