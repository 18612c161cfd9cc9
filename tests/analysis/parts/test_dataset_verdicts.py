"""Verdicts that are missing, late or repeated."""

import numpy as np
import pandas as pd
import pytest

from tests.analysis.sorting_line import PARTS, columns_of, count, counts, data_of, records, sort_out, table

SETTLED = 2400


def test_a_pending_part_never_counts_as_good():
    frame = sort_out(table())
    frame.loc[::3, "result"] = None
    assert counts(data_of(frame, "C")) == (count(frame, "C"), count(frame, "OK"))


def test_a_stations_ok_clears_that_station_only():
    frame = table()
    given = records(frame)
    given = given[~(given["station"].isin(["st3", "st4"]) & given["part"].isin(frame["part"][SETTLED:]))]
    assert counts(data_of(given, "A"))[1] == count(frame, "OK", "B", "C")
    assert counts(data_of(given, "B"))[1] == count(frame[:SETTLED], "OK", "C")


def test_the_first_attempt_of_a_retested_part_counts():
    given = records(table())
    again = given[given["result"] == "B"].assign(result="OK", **{"st3.x": 99.0})
    again["time"] += pd.Timedelta(hours=1)
    plain, retested = data_of(given, "B"), data_of(pd.concat([again, given]), "B")
    assert counts(retested) == counts(plain)
    pd.testing.assert_frame_equal(retested.features.frame(), plain.features.frame())


def test_a_reworked_part_that_goes_on_brings_no_later_values_in():
    frame = table()
    given = records(frame.replace({"result": {"A": "OK"}}))
    first = given[(given["station"] == "st2") & given["part"].isin(frame["part"][frame["result"] == "A"])]
    first = first.assign(result="A", time=first["time"] - pd.Timedelta(seconds=20))
    data = data_of(pd.concat([given, first]), "A")
    assert list(data.features) == columns_of(frame, "st1", "st2")
    assert counts(data) == (count(frame, "A"), PARTS - count(frame, "A"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("good_parts", ["pending", "unsent", "trickling"])
def test_the_newest_failures_wait_for_the_good_verdicts(good_parts, seed):
    frame = sort_out(table(seed))
    late = (frame.index >= SETTLED) & (frame["result"] == "OK")
    if good_parts == "trickling":
        late &= np.random.default_rng(seed).random(PARTS) < (frame.index - SETTLED) / 200
    given = frame[~late] if good_parts == "unsent" else frame.assign(result=frame["result"].mask(late))
    for code in "AC":
        data = data_of(given, code)
        assert SETTLED - 30 <= data.rows.max() <= SETTLED + (100 if good_parts == "trickling" else 5)
        assert "wait for the good verdicts" in data.left_out[-1].reason


def test_a_line_that_fails_every_part_does_not_wait():
    frame = table()
    frame.loc[PARTS - 60 :, "result"] = "C"
    frame.loc[PARTS - 20 :, "result"] = None  # still on their way
    assert counts(data_of(frame, "C"))[0] == count(frame, "C")


def test_an_outbreak_after_a_batch_without_verdicts_does_not_wait():
    frame = table()
    frame.loc[2000:2900, "result"] = None
    frame.loc[2901::2, "result"] = "C"
    assert counts(data_of(frame, "C"))[0] == count(frame, "C")


def test_a_parts_time_is_that_of_the_check():
    frame = table()
    data = data_of(records(frame), "B")
    assert (data.time.to_numpy() == (frame["time"][data.rows] + pd.Timedelta(minutes=2)).to_numpy()).all()


def test_good_verdicts_dated_hours_later_leave_neighbours_together():
    frame = table()
    delay = pd.to_timedelta(np.where(frame["result"] == "OK", 7200, 5), unit="s")
    verdicts = frame[["part", "result"]].assign(time=frame["time"] + delay)
    data = data_of(pd.concat([frame.assign(result=None), verdicts]), "C")
    assert (np.diff(data.rows) > 0).all()


def test_rejects_reported_before_their_values_keep_the_station_in_the_search():
    frame = table()
    unread = (frame["result"] == "C") & (frame.index % 4 == 0)
    frame.loc[unread, columns_of(frame, "st2")] = np.nan
    data = data_of(frame, "C")
    assert "st2.x" in data.features
    assert not data.features.frame().isna().any().any()
    assert data.left_out[-1].reason == f"{unread.sum()} failed and 0 good parts lack a station's values"


def test_a_check_that_reports_rejects_only_is_passed_by_parts_that_got_further():
    frame = table()
    given = records(frame)
    given = given[(given["station"] != "st3") | (given["result"] == "B")]
    assert counts(data_of(given, "B")) == (count(frame, "B"), count(frame, "OK", "C"))
