"""The short cut against the long way."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from storage.row import row_of
from stream.decode import decode
from stream.quick_decode import PROVING_RUN, QuickDecoder

USUAL = {"line": "a", "part": "P", "time": "2026-03-02T06:00:00Z", "station": "wind", "result": "OK"}
VALUES = {"wind.gap": 1.5, "힘": 2, "nest": "K"}


def taught(values):
    quick = QuickDecoder()
    for _ in range(PROVING_RUN):
        quick.learn(row_of(decode(json.dumps(USUAL | {"values": values}).encode())))
    return quick


QUICK = taught(VALUES)
ODD = st.none() | st.booleans() | st.floats() | st.integers() | st.text(" K1\u1100\u1161\x00", max_size=3)
WORDS = st.sampled_from([" a", "wind ", "pass", "n/a", "2026-03-02T06:00:00", "2026-03-02T07:00:00+01:00", {"Ra": 1}])


@pytest.mark.parametrize("values", [VALUES, dict(reversed(VALUES.items())), VALUES | {"nest": " \u1100\u1161"}])
def test_a_stations_usual_record_takes_the_short_cut(values):
    payload = json.dumps(USUAL | {"values": values}, ensure_ascii=False).encode()
    assert QUICK.row(payload).digest == row_of(decode(payload)).digest


@given(
    st.dictionaries(st.sampled_from([*USUAL, "measured", "other"]), ODD | WORDS, max_size=1),
    st.dictionaries(st.sampled_from([*VALUES, "nest ", "new"]), ODD, max_size=2),
    st.sampled_from([*VALUES, *[None] * 9]),
)
def test_it_gives_the_same_row_or_none(fields, changes, absent):
    values = {name: value for name, value in (VALUES | changes).items() if name != absent}
    payload = json.dumps(USUAL | {"values": values} | fields, ensure_ascii=False).encode()
    if row := QUICK.row(payload):
        expected = row_of(decode(payload))
        assert (row.digest, *astuple(row)[2:]) == (expected.digest, *astuple(expected)[2:])


def test_stations_with_the_same_names_may_take_turns_or_send_in_runs():
    quick, stations = taught(VALUES), ["wind", "press", "wind", "wind", "wind", "press", "press", "press", "wind"]
    payloads = {name: json.dumps(USUAL | {"station": name, "values": VALUES}).encode() for name in stations}
    for _ in range(PROVING_RUN):
        quick.learn(row_of(decode(payloads["press"])))
    for payload in map(payloads.get, stations):
        assert quick.row(payload).digest == row_of(decode(payload)).digest


def test_names_that_json_escapes_go_the_long_way():
    assert taught({'1/4"': 1}).row(json.dumps(USUAL | {"values": {'1/4"': 1}}).encode()) is None
