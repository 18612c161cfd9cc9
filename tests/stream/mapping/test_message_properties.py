"""Whatever a topic holds, a mapping gives a record, nothing, or a reason."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from stream.decode import decode, encode
from stream.errors import InputError
from stream.formats.debezium import DECIMAL, NANOSECONDS, VARIABLE_DECIMAL
from tests.stream.mapping.messages import PART, mapping_of, reader_of

seeded = settings(max_examples=400, derandomize=True, database=None, deadline=None)

READERS = [
    reader_of(mapping_of(text))
    for text in (
        "",
        'time_unit = "ms"\ngood = [1]\nbad = [0]\nresult = "result"\ncode = "a"\ncategories = ["*"]',
        'timezone = "Europe/Berlin"\nnumbers = ["*"]\npairs = [{ path = "a" }, { path = "b", value = "value.0" }]',
        'time = ["time", "a"]\ntime_format = "%d.%m.%Y %H:%M"\ntimezone = "Asia/Tokyo"\nline = "b"',
        'envelope = "debezium"\ntimezone = "UTC"\nvalues = ["a", "b.0"]\nmeasured = ["a"]\ncategories = ["b*"]',
        'envelope = "debezium"',
    )
]
WORDS = ["part", "time", "line", "result", "values", "measured", "a", "b", "name", "value", "scale", "op", "after", ""]
keys = st.sampled_from(WORDS) | st.text(max_size=3)
plain = st.one_of(
    st.sampled_from([None, True, False, "OK", "c", "1,5", "BOI=", "\ud800", "9" * 5_000, 10**400, 1772431200000]),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.datetimes().map(str),
)
anything = st.recursive(
    plain, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
)
rows = st.dictionaries(keys, anything, max_size=4).map(lambda fields: PART | fields)
columns = st.fixed_dictionaries(
    {"field": keys, "name": st.sampled_from([*NANOSECONDS, DECIMAL, VARIABLE_DECIMAL]) | anything},
    optional={"parameters": st.fixed_dictionaries({"scale": plain}) | anything},
)
events = st.fixed_dictionaries(
    {
        "schema": st.fixed_dictionaries({"fields": st.lists(columns, max_size=4)}) | anything,
        "payload": rows | st.fixed_dictionaries({"op": st.just("c") | anything, "after": rows | anything}),
    }
)


def check(payload):
    for read in READERS:
        try:
            record, reason = read(payload), None
        except InputError as error:
            record, reason = None, str(error)
        assert record is None or decode(encode(record)) == record
        assert reason is None or 0 < len(reason.encode()) < 2_000


@seeded
@given(rows | anything)
def test_any_json_yields_a_record_or_a_reason(message):
    check(json.dumps(message).encode())


@seeded
@given(events)
def test_any_change_event_yields_a_record_or_a_reason(message):
    check(json.dumps(message).encode())


@seeded
@given(st.integers(0, 80), st.binary(max_size=6), st.integers(0, 80))
def test_damaged_bytes_yield_a_record_or_a_reason(at, inserted, removed):
    whole = json.dumps(PART | {"a": [1.5, None], "result": "OK"}).encode()
    check(whole[:at] + inserted + whole[at + removed :])
