import pandas as pd

from tests.analysis.tables import history_of, parts_of


def at(minute):
    return pd.Timestamp("2026-03-02", tz="UTC") + pd.Timedelta(minutes=minute)


def record(minute, part="P", **fields):
    return {"part": part, "time": at(minute)} | fields


def assembled(*records, measured=()):
    return parts_of(pd.DataFrame(records), measured)


def test_records_of_one_moment_add_up_and_the_later_corrects():
    parts = assembled(record(0, force=1.0, result="A"), record(0, travel=2.0), record(0, force=3.0, result="OK"))
    assert parts.features.iloc[0].to_dict() == {"force": 3.0, "travel": 2.0}
    assert parts.verdicts["code"].tolist() == ["OK"]


def test_the_latest_word_stands_even_if_it_was_said_before():
    first = record(0, force=1.0, result="A")
    parts = assembled(first, record(0, force=3.0, result="OK"), first)
    assert (parts.features["force"][0], parts.verdicts["code"][0]) == (1.0, "A")


def test_the_first_attempt_counts_whenever_it_arrives():
    parts = assembled(record(9, force=5.0, rework=1.0, result="OK"), record(0, force=1.0), record(2, result="A"))
    assert parts.verdicts[["time", "code"]].to_numpy().tolist() == [[at(2), "A"]]
    assert parts.features["force"][0] == 1.0
    assert parts.features["rework"].isna().all()


def test_a_part_without_a_verdict_has_none():
    parts = assembled(record(0, force=1.0), record(1, "Q", result="OK"))
    assert parts.ids[parts.verdicts["row"]].tolist() == ["Q"]


def test_a_measurement_after_a_retest_is_kept():
    parts = assembled(record(0, result="A"), record(1, result="OK"), record(200, Ra=0.4), measured=["Ra"])
    assert parts.measured["Ra"].tolist() == [0.4]


def test_several_codes_give_a_verdict_each():
    assert assembled(record(0, result="A\nB")).verdicts["code"].tolist() == ["A", "B"]


def test_stations_join_in_any_order():
    records = [
        record(0, station="wind", **{"wind.turns": 7.0}, result="OK"),
        record(1, "Q", station="wind", **{"wind.turns": 8.0}, result="W"),
        record(5, station="press", **{"press.nest": "K"}, result="A"),
    ]
    parts, backwards = assembled(*records), assembled(*records[::-1])
    pd.testing.assert_frame_equal(parts.features, backwards.features)
    assert parts.features.iloc[0].to_dict() == {"press.nest": "K", "wind.turns": 7.0}
    assert parts.stations == {"press.nest": "press", "wind.turns": "wind"}
    assert parts.visits["press"].isna().tolist() == [False, True]


def test_a_window_has_its_parts_whole_and_nothing_from_later():
    records = [
        record(0, "old"),
        record(1, force=1.0),
        record(6, result="A"),
        record(11, "new"),
        record(12, result="OK"),
    ]
    window = history_of(pd.DataFrame(records)).between(at(5), at(10))
    assert window.sheets[""].records["time"].tolist() == [at(1), at(6)]


def test_an_instruments_sign_of_overload_is_no_reading():
    values = [1.5, 9.9e37, -1.7976931348623157e308]
    frame = pd.DataFrame({"part": list("ABC"), "time": "2026-03-02", "result": "OK", "x": values, "Ra": values})
    parts = parts_of(frame, measured=["Ra"])
    assert parts.features["x"].dropna().tolist() == parts.measured["Ra"].dropna().tolist() == [1.5]


def test_a_filler_is_no_reading_where_it_lies_far_from_those_that_are():
    columns = {"x": [1.5, 1.7, -999], "speed": [900.0, 990, 999], "valve": [0.0, 0, 65535]}
    parts = parts_of(pd.DataFrame({"part": list("ABC"), "time": "2026-03-02", "result": "OK", **columns}))
    assert {name: own.dropna().tolist() for name, own in parts.features.items()} == columns | {"x": [1.5, 1.7]}
