"""Retests, corrections and duplicates mean in a file what they mean in messages."""

import json

import pandas as pd
import pytest

from tests.stream.exports import features_of, parts_of, reading_of, refused, says, verdicts_of

# P1 is retested, P2's verdict is corrected and its first row comes again, and P3's force is corrected.
ROWS = [
    ("P1", "06:30", 5.5, "OK"),
    ("P1", "06:00", 1.5, "A"),
    ("P2", "06:01", 2.5, "A"),
    ("P2", "06:01", 2.5, "OK"),
    ("P2", "06:01", 2.5, "A"),
    ("P3", "06:02", 9.5, "OK"),
    ("P3", "06:02", 3.5, "OK"),
    ("P4", "06:03", 4.5, ""),
]
COLUMNS = {"outcome": "result", "time": "time", "id": "part"}
LONG = {"name_column": "name", "value_column": "value"}


def wide():
    return "part,time,force,nest,result\n" + "".join(f"{p},2026-03-02 {t},{f},K,{r}\n" for p, t, f, r in ROWS), {}


def long():
    rows = (f"{p},2026-03-02 {t},{pair},{r}\n" for p, t, f, r in ROWS for pair in (f"force,{f}", "nest,K"))
    return "part,time,name,value,result\n" + "".join(rows), LONG


def records():
    fields = (
        {"part": p, "time": f"2026-03-02T{t}:00Z", "values": {"force": f, "nest": "K"}, "result": r}
        for p, t, f, r in ROWS
    )
    return "\n".join(map(json.dumps, fields)), {}


@pytest.mark.parametrize("form", [wide, long, records])
def test_the_first_attempt_counts_as_last_corrected(folder, form):
    text, roles = form()
    reading = folder.read(text, **COLUMNS, **roles)
    assert verdicts_of(reading) == ["A", "A", "OK", None]
    assert features_of(reading) == {"force": [1.5, 2.5, 3.5, 4.5], "nest": ["K"] * 4}
    assert says(reading, "the first attempt counts")


def test_without_times_a_parts_later_row_is_a_retest(folder):
    reading = folder.read("part,x,result\n007,1,A\n7,2,OK\n007,3,OK\n", outcome="result", id="part")
    assert parts_of(reading).ids.tolist() == ["007", "7"]
    assert verdicts_of(reading) == ["A", "OK"]


def test_serials_that_repeat_are_pointed_out_where_no_id_is_given(folder):
    text = "Serial,x\n" + "".join(f"S{row % 48},{row}.5\n" for row in range(50))
    assert says(folder.read(text), "Serial repeats in 2 rows: if it names the part, --id 'Serial'")


def test_unread_serials_are_parts_of_their_own_and_rounded_ones_are_refused(folder):
    assert len(parts_of(folder.read("part,x\nP1,1\nNOREAD,2\nNOREAD,3\n,4\n", id="part"))) == 4
    with refused("a spreadsheet has rounded the serial to 1.23457E"):
        folder.read("part,x\n1.23457E+15,1\n1.23457E+15,2\n", id="part")


def test_a_row_for_each_station_and_line(folder):
    text = "line,part,station,force,result\na,P1,press,1,OK\na,P1,weld,2,B\na,P2,Press,3,OK\nb,P1,press,4,OK\n"
    reading = folder.read(text, outcome="result", id="part", station_column="station", line_column="line")
    del reading.parts["b"]
    assert features_of(reading) == {"press.force": [1, 3], "weld.force": [2, None]}
    assert parts_of(reading).verdicts["station"].tolist() == ["press", "weld", "press"]


def test_a_long_table_is_judged_by_its_own_limits(folder):
    text = "part,name,value,low,high,unit\nP1,bore,10,9,11,mm\nP1,Ra,1.7,,1.6,µm\nP2,Bore,9,9,11,mm\nP2,Ra,1,,1.6,µm\n"
    reading = folder.read(text, id="part", lower_column="low", upper_column="high", **LONG)
    assert verdicts_of(reading) == ["Ra", "OK"]
    assert features_of(reading) == {"Ra": [1.7, 1], "bore": [10, 9]}


def test_a_long_tables_outcome_may_be_one_of_its_names(folder):
    text = "part,name,value\nP1,force,1.5\nP1,result,OK\nP2,result,A\nP2,force,2.5\n"
    assert verdicts_of(folder.read(text, id="part", outcome="result", **LONG)) == ["OK", "A"]


def test_a_long_tables_names_may_be_numbers(folder):
    text = pd.DataFrame({"part": "P1", "name": [10, 20], "value": [1.5, 2.5]}).to_parquet()
    assert features_of(folder.read(text, id="part", **LONG)) == {"10": [1.5], "20": [2.5]}


def test_a_value_that_changes_type_between_files_stays_one_feature(folder):
    folder.write('{"force": 1.5, "carrier": 17}\n{"force": 2.5, "carrier": 18}\n', "1.jsonl")
    folder.write('{"force": "3.5", "carrier": "17"}\n{"force": "n/a", "carrier": "X"}\n', "2.jsonl")
    reading = reading_of(folder.path)
    assert features_of(reading) == {"carrier": ["17", "18", "17", "X"], "force": [1.5, 2.5, 3.5, None]}


def test_records_keep_their_own_outcome(folder):
    with refused("--outcome force: these are records"):
        folder.read(records()[0], outcome="force")


def test_a_long_table_is_not_taken_for_corrections(folder):
    rows = [f"P{part},{name},{part + at}.5,OK\n" for part in range(60) for at, name in enumerate(("force", "heat"))]
    text = "part,name,value,result\n" + "".join(rows)
    with refused("differ in name and value.*--name-column"):
        folder.read(text, id="part", outcome="result")
    assert list(features_of(folder.read(text, id="part", outcome="result", **LONG))) == ["force", "heat"]
    assert len(parts_of(folder.read(text, id="part", outcome="result", keep=("name", "value")))) == 60


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_with_only_a_date_a_parts_later_row_is_a_retest(folder, step):
    rows = ["P1,2026-03-02,1.5,A\n", "P1,2026-03-02,2.5,OK\n", "P2,2026-03-03,3.5,OK\n"]
    reading = folder.read("part,time,x,result\n" + "".join(rows[::step]), **COLUMNS)
    assert (verdicts_of(reading), features_of(reading)) == (["A", "OK"], {"x": [1.5, 3.5]})
    assert says(reading, "2 parts with 1 feature; 1 good, 1 failed (A: 1)")
    assert says(reading, "1 repeated verdict")


def made(serials):
    times = pd.date_range("2026-03-02 06:00", periods=len(serials), freq="min")
    rows = (f"{serial},{times[at]},{at * 7 % 101}.5,{'OK' if at % 10 else 'A'}\n" for at, serial in enumerate(serials))
    return "part,time,x,result\n" + "".join(rows)


@pytest.mark.parametrize(
    "serials", [[f"S{at % 50}" for at in range(200)], [f"S{at}" if at % 5 else "UNKNOWN_DUT" for at in range(200)]]
)
def test_serials_that_start_again_or_stand_in_hide_no_part(folder, serials):
    reading = folder.read(made(serials), **COLUMNS)
    assert says(reading, "200 parts with 1 feature; 180 good, 20 failed (A: 20)")
    assert says(reading, "each counted by itself")


def test_records_are_read_whatever_their_number_of_codes(folder):
    fields = ({"part": f"P{n}", "time": "2026-03-02T06:00:00Z", "result": f"E{n}"} for n in range(1_200))
    assert says(folder.read("\n".join(map(json.dumps, fields))), "0 good, 1,200 failed")


def test_two_tests_with_one_name_are_told_apart_by_their_numbers(folder):
    tests = [(10, "leak"), (20, "gap"), (30, "leak")]
    rows = (f"P{part},2026-03-02 06:0{part},{no},{name},{no + part}.5\n" for part in range(2) for no, name in tests)
    reading = folder.read("part,time,step,name,value\n" + "".join(rows), id="part", **LONG)
    assert features_of(reading) == {"gap 20": [20.5, 21.5], "leak 10": [10.5, 11.5], "leak 30": [30.5, 31.5]}


@pytest.mark.parametrize(("low", "high"), [(-0.1, 0.1), (11.9, 12.1)], ids=["from the nominal", "absolute"])
def test_limits_may_count_from_the_nominal(folder, low, high):
    rows = (f"P{part},bore,{value},12,{low},{high}\n" for part, value in enumerate((12.1, 11.95, 12.11)))
    text = "part,name,value,Nominal,low,high\n" + "".join(rows)
    reading = folder.read(text, id="part", lower_column="low", upper_column="high", **LONG)
    assert verdicts_of(reading) == ["OK", "OK", "bore"]
