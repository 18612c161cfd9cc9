import json
from datetime import UTC, datetime

import msgspec
import pytest

from storage.record import Record
from stream.decode import decode
from stream.errors import InputError
from stream.limits import MAX_NESTING, MAX_RECORD_BYTES, MAX_VALUES_PER_RECORD
from tests.stream.mapping.messages import PART, mapping_of, read, reader_of

PRESS = """
part = "head.serials.0.id"
time = "head.ts"
time_unit = "ms"
line = { constant = "coil-1" }
station = "head.op"
result = "check.state"
good = ["IO"]
bad = ["NIO"]
code = "check.error"
values = ["process"]
pairs = [{ path = "gauges", name = "id", value = "reading.actual" }]
rename = { "F_MAX" = "force" }
ignore = ["process.debug", "*_limit"]
categories = ["carrier"]
labels = { shift = { 1 = "early", 2 = "late" } }
numbers = ["gap"]
measured = ["Ra"]
"""


def test_a_nested_message_becomes_a_record():
    message = {
        "head": {"serials": [{"id": 4711}], "ts": 1772431200123, "op": 30, "sequence": 9},
        "check": {"state": "nio ", "error": 412},
        "process": {"F_MAX": 12.5, "F_limit": 14, "carrier": 17.0, "shift": 2, "debug": {"log": [{}]}, "t": [20, 21]},
        "gauges": [{"id": "gap", "reading": {"actual": "0.25"}}, {"id": "Ra", "reading": {"actual": 0.41}}],
    }
    assert read(PRESS, message) == Record(
        line="coil-1",
        part="4711",
        time=datetime(2026, 3, 2, 6, 0, 0, 123_000, tzinfo=UTC),
        station="30",
        values={"force": 12.5, "carrier": "17", "shift": "late", "t.0": 20.0, "t.1": 21.0, "gap": 0.25},
        result="412",
        measured={"Ra": 0.41},
    )


def test_an_empty_mapping_reads_a_record_as_no_mapping_does():
    fields = {"line": "a", "station": "s", "values": {"x": 1, "c": "17"}, "result": ["B", "A"], "measured": {"Ra": 1}}
    payload = json.dumps(PART | fields).encode()
    assert read("", payload) == reader_of(None)(payload) == decode(payload)


def test_fields_with_no_other_use_are_values():
    message = PART | {"ok": 1, "err": 0, "plc": {"st1.force": 2}, "flag": True, "lost": None}
    record = read('result = "ok"\ngood = [1]\ncode = "err"', message)
    assert record.values == {"plc.st1.force": 2.0, "flag": "true"}


def test_a_key_with_dots_is_named_as_it_looks():
    assert read('part = "plc.DB1.serial"', {"plc": {"DB1.serial": "007"}, "time": PART["time"]}).part == "007"


def test_a_long_lot_number_keeps_every_digit_as_a_category():
    assert read('categories = ["lot"]', PART | {"lot": 2**63 + 1}).values == {"lot": "9223372036854775809"}


def test_text_stays_text_unless_it_is_named_as_a_number():
    message = PART | {"a [mm]": "1,5", "b": "n/a", "nest": "01"}
    assert read('numbers = ["a [mm]", "b"]\ndecimal = ","', message).values == {"a [mm]": 1.5, "nest": "01"}


def test_a_sensor_that_gave_nan_does_not_cost_the_verdict():
    record = read("", PART | {"a": float("nan"), "b": 2, "result": "OK"})
    assert (record.values, record.result) == ({"b": 2.0}, "OK")


def test_a_list_of_one_pair_may_come_as_the_pair():
    assert read('pairs = [{ path = "m" }]', PART | {"m": {"name": "a", "value": 1}}).values == {"a": 1.0}


@pytest.mark.parametrize("mapping", [None, mapping_of("")])
def test_a_tombstone_is_nothing_to_store(mapping):
    assert reader_of(mapping)(b"") is None


WORDS = 'result = "r"\ngood = ["i.O.", 1, true]\nbad = ["Ausschuss", 0, false]\npending = ["offen"]\ncode = "c"'


@pytest.mark.parametrize(
    ("settings", "fields", "result"),
    [
        (WORDS, {"r": " I.O."}, "OK"),
        (WORDS, {"r": 1.0, "c": "W7"}, "OK"),
        (WORDS, {"r": "TRUE"}, "OK"),
        (WORDS, {"r": "AUSSCHUSS"}, "Ausschuss"),
        (WORDS, {"r": 0, "c": 0}, "NOK"),
        (WORDS, {"r": False, "c": "ok"}, "NOK"),
        (WORDS, {"r": 0, "c": ["E2", 1]}, ("1", "E2")),
        (WORDS, {"r": [1, 0, 1], "c": "E2"}, "E2"),
        (WORDS, {"r": [1, "offen"]}, None),
        (WORDS, {"r": "Offen"}, None),
        (WORDS, {"r": None}, None),
        (WORDS, {}, None),
        ("good = [0]", {"result": 17}, "17"),
        ('good = [""]', {"result": None}, "OK"),
        ('good = [""]', {"result": []}, "OK"),
        ('good = [""]', {}, None),
    ],
)
def test_the_plants_words_become_results(settings, fields, result):
    assert read(settings, PART | fields).result == result


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


@pytest.mark.parametrize(
    ("settings", "message", "reason"),
    [
        (WORDS, PART | {"r": "Nacharbeit"}, "'Nacharbeit' is in none of `good`, `bad` and `pending`"),
        ("", PART | {"result": 1}, "say in `good`"),
        ('part = "serial"', PART | {"serialNo": 1}, "no field `serial`.*the nearest is 'serialNo'"),
        ('line = "coil-1"', PART, 'constant = "coil-1"'),
        ('line = "l"', PART | {"l": None}, "`l` is empty"),
        ("", PART | {"part": None}, "`part` is empty"),
        ("", PART | {"m": [{"name": "a", "value": 1}]}, "'m'.*name it in `pairs` or `ignore`"),
        ("", PART | {"curve": [0] * 500}, "'curve' is a long list"),
        ("", PART | {"a": {"b": 1}, "a.b": 2}, "two fields have the path 'a.b'"),
        ('rename = { a = "b" }', PART | {"a": 1, "b": 2}, "two values are named 'b'"),
        ('pairs = [{ path = "m" }]', PART | {"m": [{"id": "a", "value": 1}]}, "has no `name`"),
        ('pairs = [{ path = "m" }]', PART | {"m": [{"name": "a", "val": 1}]}, "no item of `m` has `value`"),
        ('numbers = ["a"]', PART | {"a": "1,234"}, "'1,234' may have a decimal mark"),
        ('numbers = ["a"]\ndecimal = ","', PART | {"a": "1.234"}, "'1.234' may have a decimal mark"),
        ("", b"[1]", "is a list, where an object"),
        ("", b"\xff{", "not JSON"),
        ("", b"\0\0\0\0\1\2", 'set `format = "avro"`'),
        pytest.param("", b" " * (MAX_RECORD_BYTES + 1), "the limit is 4,194,304", id="too large"),
        pytest.param("", nested(MAX_NESTING + 1), "nested more than 32", id="deep"),
        pytest.param("", nested(500_000), "nested more than 32", id="deeper than the stack"),
        ("", PART | dict.fromkeys(map(str, range(MAX_VALUES_PER_RECORD + 1)), 1), "the limit is 20,000"),
        ("", PART | dict.fromkeys(map(str, range(200_000)), 1), "more than 100,000 fields"),
        ("", PART | {"k" * 2_000: {"a": 1}}, "more than 1,024 characters"),
    ],
)
def test_a_message_that_cannot_be_read_gets_its_reason(settings, message, reason):
    with pytest.raises(InputError, match=reason):
        read(settings, message)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ('serial = "a"', "serial"),
        ('timezone = "Berlin"', "timezone"),
        ('timezone = "Europe"', "timezone"),
        ('time_unit = "minutes"', "time_unit"),
        ('time_format = "%H:%M"', "time_format"),
        ('time_format = "%d.%m.%Y %I:%M"', "time_format"),
        ('time_format = "%d.%m.%Y %H:%m"', "time_format"),
        ('time_format = "%d.%m.%Y %H:%M %Z"', "time_format"),
        ('time_unit = "s"\ntimezone = "Europe/Berlin"', "epoch_is_local"),
        ('good = ["1"]\nbad = [1]', "both `good` and `bad`"),
        ('bad = ["ok"]', "both `good` and `bad`"),
        ('code = "c"', "`code` needs `result`"),
        ('format = "avro"', "registry_url"),
        ('format = "avro"\nregistry_url = "registry:8081"', "registry_url"),
        ('format = "avro"\nregistry_url = "http://me:secret@127.0.0.1"', "no credentials"),
    ],
)
def test_a_wrong_setting_is_named(settings, key):
    with pytest.raises(msgspec.ValidationError, match=key):
        mapping_of(settings)


@pytest.mark.parametrize(("word", "result"), [("OK", "OK"), ("NIO", "NIO")])
def test_bad_alone_leaves_good_its_default(word, result):
    assert read('bad = ["NIO"]', PART | {"result": word}).result == result


@pytest.mark.parametrize("mapping", [None, mapping_of("")])
def test_json_in_confluents_framing_is_read(mapping):
    payload = json.dumps(PART | {"result": "LEAK"}).encode()
    assert reader_of(mapping)(b"\0\0\0\0\n" + payload) == reader_of(None)(payload)
