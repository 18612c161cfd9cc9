import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.record import Record
from stream.decode import decode, encode, record_of
from stream.errors import InputError
from stream.limits import MAX_RECORD_BYTES, MAX_VALUES_PER_RECORD

BASE = {"part": "P1", "time": "2026-03-02T07:00:00+01:00"}


def read(**fields):
    return decode(json.dumps(BASE | fields).encode())


def test_a_record_comes_out_in_normal_form():
    values = {"force": 2, " nest ": " 17 ", "clamped": True, "unread": None, "blank": ""}
    assert read(line=3, part=17, station=" press", values=values, result="ok ", measured={"Ra": 1}) == Record(
        line="3",
        part="17",
        time=datetime(2026, 3, 2, 6, tzinfo=UTC),
        station="press",
        values={"force": 2.0, "nest": "17", "clamped": "true"},
        result="OK",
        measured={"Ra": 1.0},
    )


@pytest.mark.parametrize(
    ("result", "expected"), [(None, None), (" ", None), ([], None), (["A"], "A"), (["B", "A", "B"], ("A", "B"))]
)
def test_results(result, expected):
    assert read(result=result).result == expected


def test_an_unread_sensor_does_not_cost_the_verdict():
    record = read(values={"force": float("nan"), "travel": float("inf"), "speed": 1}, result="A")
    assert (record.values, record.result) == ({"speed": 1.0}, "A")


def test_a_byte_order_mark_is_no_part_of_the_record():
    assert decode(json.dumps(BASE).encode("utf-8-sig")) == read()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"part": " "}, "`part` is empty"),
        ({"time": "2026-03-02T06:00:00"}, "no zone"),
        ({"time": "yesterday"}, "time"),
        ({"time": "0001-01-01T00:00:00+05:00"}, "time"),
        ({"reslt": "A"}, "unknown field `reslt`"),
        ({"result": ["OK", "A"]}, "both OK and an error code"),
        ({"result": "A\nB"}, "control character"),
        ({"line": "x" * 300}, "limit is 256"),
        ({"values": {"a": [1]}}, "values"),
        ({"values": {"a": 1, "a ": 2}}, "differ only in spaces"),
        ({"values": {"a": "\ud800"}}, "not JSON"),
        ({"values": {"a": "\ud800", "b": float("nan")}}, "not a record"),
        ({"measured": {"Ra": "rough"}}, "measured"),
        ({"values": dict.fromkeys(map(str, range(MAX_VALUES_PER_RECORD + 1)), 1)}, "limit is 20,000"),
        ({"values": {"a": "x" * MAX_RECORD_BYTES}}, "bytes; the limit"),
    ],
)
def test_a_bad_record_gets_its_reason(fields, reason):
    with pytest.raises(InputError, match=reason):
        read(**fields)


@pytest.mark.parametrize("payload", [b"", b"[" * 1_000_000, b'{"values":' * 100_000, b"\xff\xfe{", b"NaN", b"[NaN]"])
def test_what_is_no_json_object_is_refused(payload):
    with pytest.raises(InputError):
        decode(payload)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
times = st.datetimes(timezones=st.timezones()).map(datetime.isoformat)
fields = st.dictionaries(st.sampled_from([*Record.__struct_fields__]), anything | times, max_size=3)


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.binary() | fields.map(lambda some: json.dumps(BASE | some).encode()))
def test_any_message_gives_a_record_or_a_reason(payload):
    try:
        record = decode(payload)
    except InputError as error:
        reason = str(error)
    else:
        assert decode(encode(record)) == record
        return
    assert reason.encode()


def test_two_spellings_of_the_same_letters_are_one_name():
    def fields(word, result):
        return {"part": word, "time": "2026-03-02T06:00:00Z", "values": {word: word}, "result": result}

    whole, pieces = "금형", "\u1100\u1173\u11b7\u1112\u1167\u11bc"
    assert record_of(fields(pieces, pieces)) == record_of(fields(whole, whole))
    assert {record_of(fields("P", word)).result for word in ("ok", "OK.", "ＯＫ")} == {"OK"}
