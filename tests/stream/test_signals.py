import json
import struct
from base64 import b64encode, encodebytes

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.decode import decode, encode, record_of
from stream.errors import InputError
from stream.limits import MAX_SIGNAL_BYTES
from stream.signals import MAX_CHANNELS, Signal, decode_signal, encode_signal, summarise_message

CUT = {"line": "mill-1", "part": "M1", "time": "2026-03-02T06:00:00Z"}


def message(**fields):
    return json.dumps(CUT | {"rate_hz": 10_000, "channels": {"fz": [1, 2]}} | fields).encode()


def test_the_summary_keeps_what_the_signal_says_about_the_part():
    record = summarise_message(message(station="rough", values={"feed": 0.1, "tool": "07"}, measured={"Ra": 0.4}))
    assert (record.line, record.part, record.station, record.measured) == ("mill-1", "M1", "rough", {"Ra": 0.4})
    assert (record.values["feed"], record.values["tool"], record.values["fz_ts_median"]) == (0.1, "07", 1.5)
    assert record.result is None


@pytest.mark.parametrize("encoder", [b64encode, encodebytes])
def test_packed_samples_give_the_same_summary_as_numbers(encoder):
    samples = [index % 7 / 4 for index in range(100)]
    packed = encoder(struct.pack("<100f", *samples)).decode()
    assert summarise_message(message(channels={"a": packed})) == summarise_message(message(channels={"a": samples}))


def test_forces_have_one_spelling_and_other_channels_keep_theirs():
    values = summarise_message(message(channels={"Fx": [3, 3], "FY": [4, 4], "AE": [0, 1]})).values
    assert {name.removesuffix("_ts_max"): value for name, value in values.items() if "_ts_max" in name} == {
        "fx": 3,
        "fy": 4,
        "fa": 5,
        "AE": 1,
    }


def test_a_signal_is_packed_only_where_its_numbers_would_not_fit():
    samples = np.random.default_rng(1).normal(size=2_000_000)
    few, many = (
        decode_signal(encode_signal(Signal(record_of(CUT), 50, {"a": some}))) for some in (samples[:9], samples)
    )
    assert (few.cut, few.rate_hz) == (record_of(CUT), 50)
    np.testing.assert_array_equal(few.channels["a"], samples[:9])
    np.testing.assert_array_equal(many.channels["a"], samples.astype(np.float32))
    with pytest.raises(InputError, match="9,000,000 samples do not fit"):
        encode_signal(Signal(record_of(CUT), 50, {"a": np.zeros(9_000_000)}))


BAD_SIGNALS = {
    "not a signal: JSON is malformed": b"cut 7",
    "missing required field `rate_hz`": json.dumps(CUT | {"channels": {}}).encode(),
    "unknown field `settings`": message(settings={}),
    "`time` has no zone": message(time="2026-03-02T06:00:00"),
    "sampling rate is 0 Hz": message(rate_hz=0),
    "there are 0 channels": message(channels={}),
    "there are 257 channels": message(channels={str(name): [1, 2] for name in range(MAX_CHANNELS + 1)}),
    "two channels are named `fx`": message(channels={"fx": [1, 2], "Fx": [1, 2]}),
    r"channel `fz` is neither.*got `null` - at `\$\[1\]`": message(channels={"fz": [1, None]}),
    "channel `fz` is neither.*base64": message(channels={"fz": "1.5, 2.5"}),
    "channel `fz` is neither.*multiple of": message(channels={"fz": "AAAA"}),
    "sample 2 of channel `fz` is inf": message(channels={"fz": b64encode(struct.pack("<2f", 1, np.inf)).decode()}),
    "`fz_ts_max` has the name of": message(values={"fz_ts_max": 1}),
    "not a signal": b'{"values":' + b"[" * 500_000,
}


@pytest.mark.parametrize("reason", BAD_SIGNALS)
def test_a_bad_signal_gets_its_reason(reason):
    with pytest.raises(InputError, match=reason):
        summarise_message(BAD_SIGNALS[reason])


def test_a_signal_past_the_limit_is_refused_unread():
    with pytest.raises(InputError, match="the limit is 33,554,432"):
        summarise_message(bytes(MAX_SIGNAL_BYTES + 1))


seeded = settings(max_examples=400, derandomize=True, database=None, deadline=None)
plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
anything = st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)
samples = st.one_of(
    st.lists(st.floats(-1e38, 1e38), min_size=2, max_size=20),
    st.binary(min_size=8, max_size=16).map(lambda packed: b64encode(packed).decode()),
    anything,
)
channels = st.dictionaries(st.sampled_from(["fx", "fy", "Fx"]) | st.text(max_size=3), samples, min_size=1, max_size=2)
others = st.dictionaries(st.sampled_from([*CUT, "rate_hz", "values", "measured", "result"]), anything, max_size=1)


def check(payload):
    try:
        record, reason = summarise_message(payload), None
    except InputError as error:
        record, reason = None, str(error)
    assert reason or decode(encode(record)) == record
    assert reason or sum("_ts_q1" in n for n in record.values) == sum("_fd_q1" in n for n in record.values) > 0


@seeded
@given(channels, others)
@pytest.mark.filterwarnings("error")
def test_any_signal_yields_a_whole_summary_or_a_reason(channels, fields):
    check(message(channels=channels, **fields))


@seeded
@given(st.integers(0, 120), st.binary(max_size=6), st.integers(0, 20))
def test_damaged_bytes_yield_a_whole_summary_or_a_reason(at, inserted, removed):
    check(message()[:at] + inserted + message()[at + removed :])
