import numpy as np
import pandas as pd
import pytest

from tests.stream.exports import features_of, refused, says, verdicts_of


def table(name, cells):
    return f"x,{name}\n" + "".join(f"{row}.5,{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("name", "cells", "ok", "expected"),
    [
        ("result", ["OK", " ok ", "ＯＫ", "Crack", "crack", "Crack", ""], (), ["OK"] * 3 + ["Crack"] * 3 + [None]),
        ("result", ["i.O.", "n.i.O.", "pending"], (), ["OK", "n.i.O.", None]),
        ("result", ["PASS", "Fail"], (), ["OK", "Fail"]),
        ("Pass/Fail", [-1, -1, -1, 1], (), ["OK", "OK", "OK", "Pass/Fail"]),
        ("failed", [0, 0, 1], (), ["OK", "OK", "failed"]),
        ("passed", ["TRUE", "TRUE", "TRUE", "FALSE"], (), ["OK", "OK", "OK", "passed"]),
        ("code", [0, 0, "0.0", 0, 0, 0, 17, "17.0"], (), ["OK"] * 6 + ["17", "17"]),
        ("y", [0, 1], "1.0", ["y", "OK"]),
        ("reason", ["None", "gas"], "none", ["OK", "gas"]),
        ("reason", ["", "gas"], "", ["OK", "gas"]),
        ("result", ["OK", "A", "B", "b; A", '"A, deep"'], (), ["OK", "A", "B", "A+B", "A, deep"]),
    ],
)
def test_verdicts(folder, name, cells, ok, expected):
    assert verdicts_of(folder.read(table(name, cells), outcome=name.upper(), ok=ok)) == expected


@pytest.mark.parametrize("cells", [[0, 1, 0, 1], ["A", "A", "A", "B"], ["", "", "", "gas"], ["", "", "", "1"]])
def test_where_good_is_in_doubt_it_is_asked(folder, cells):
    with refused("Name the good value with --ok VALUE"):
        folder.read(table("y", cells), outcome="y")


@pytest.mark.parametrize(
    ("good", "failed", "expected"),
    [
        ("OK,", ["NOK,E1", "NOK,"], ["E1", "NOK"]),
        ("pass,0", ["fail,17", ","], ["17", None]),
        ("0,None", ["1,gas", "1,None"], ["gas", "result"]),
        ("OK,OK", ["NOK,E1", "OK,E2"], ["E1+result", "E2"]),
    ],
)
def test_a_second_column_says_why_a_part_failed(folder, good, failed, expected):
    text = table("result,code", [good] * 6 + failed)
    assert verdicts_of(folder.read(text, outcome=("code", "result"))) == ["OK"] * 6 + expected


def test_each_flag_or_count_column_is_a_code(folder):
    text = "x,defect_a,defect_b\n" + "1.5,0,0\n" * 6 + "2.5,2,0\n3.5,1,1\n4.5,0,\n"
    assert verdicts_of(folder.read(text, outcome="defect_*"))[5:] == ["OK", "defect_a", "defect_a+defect_b", None]


def test_one_of_the_counts_under_a_heading_is_a_code_and_the_others_are_no_features(folder):
    text = "Process,Process,Defects,Defects,Defects\nx,y,Dent,Stain,Crack\n" + "1.5,2,0,0,0\n" * 9
    reading = folder.read(text + "2.5,3,1,1,0\n3.5,4,2,0,1\n", outcome="Dent")
    assert verdicts_of(reading)[-3:] == ["OK", "Dent", "Dent"]
    assert list(features_of(reading)) == ["x", "y"]


def test_none_beside_codes_is_asked_about_and_not_called_bad(folder):
    with refused("not clear which value is good"):
        folder.read(table("Reason", ["None"] * 9 + ["gas"]), outcome="Reason")


def test_limits_judge_a_measurement(folder):
    text = table("bore", [9.98, 10.02, 10.021, 9.9, ""])
    assert verdicts_of(folder.read(text, limits="bore=9.98..10.02")) == ["OK", "OK", "bore", "bore", None]
    assert verdicts_of(folder.read(text, limits="bore=..10,02")) == ["OK", "OK", "bore", "OK", None]
    with pytest.raises(ValueError, match=r"write COL=LOW\.\.HIGH"):
        folder.read(text, limits="bore=10..9")


def test_a_misspelt_column_gets_the_nearest_names(folder):
    with refused(r"--outcome reslut: no such column. Did you mean Result\?"):
        folder.read(table("Result", ["OK"]), outcome="reslut")


def test_too_many_codes_are_refused(folder):
    with refused("1,001 error codes, over the limit of 1,000"):
        folder.read(table("result", ["OK", *(f"E{n}" for n in range(1_001))]), outcome="result")


def test_what_cannot_be_a_cause_is_set_aside_and_a_perfect_cause_is_not(folder):
    rng, rows = np.random.default_rng(1), np.arange(200)
    failed = rows % 10 == 3
    kept = {
        "carrier": np.where(failed, "17", "4"),
        "force": rng.normal(size=200) + 20 * failed,
        "press.alarm": failed.astype(int),
        "shots since cleaning": rows % 70,
        "tool wear": rows,
    }
    aside = {
        "barcode": [f"X{n}" for n in rng.permutation(200)],
        "cycle": 5_000 + rows,
        "PassOrFail": failed.astype(int),
        "judgement": np.where(failed, "NG", "OK"),
        "remark": np.where(failed, "see report", ""),
    }
    text = pd.DataFrame(kept | aside | {"result": np.where(failed, "A", "OK")}).to_csv(index=False)
    reading = folder.read(text, outcome="result")
    assert list(features_of(reading)) == list(kept)
    assert says(reading, "set aside as serial numbers or free text: barcode")
    assert says(reading, "set aside as counters: cycle")
    assert says(reading, "set aside as restating the outcome: PassOrFail, judgement and remark")
    assert "cycle" in features_of(folder.read(text, outcome="result", keep="cycle"))


def test_a_star_is_no_verdict(folder):
    assert verdicts_of(folder.read(table("y", [0, 1, "*"]), outcome="y", ok="0")) == ["OK", "y", None]


def test_a_code_beside_a_good_verdict_is_a_warning(folder):
    text = table("result,code", ["OK,"] * 3 + ["NOK,E1"] * 5 + ["OK,W7"])
    assert verdicts_of(folder.read(text, outcome=("result", "code"))) == ["OK"] * 3 + ["E1"] * 5 + ["OK"]


def test_a_controllers_filler_fails_no_limit_but_a_real_reading_below_zero_does(folder):
    leaks = [round(0.1 * n, 1) for n in range(1, 42)]
    reading = folder.read(table("leak", [*leaks, -250, -250]), limits="leak=0..4")
    assert verdicts_of(reading)[-4:] == ["OK", "leak", None, None]
    assert features_of(reading)["leak"][-1] is None
    assert says(reading, "-250 stands for no reading, so it gives no verdict in 2 rows")
    assert verdicts_of(folder.read(table("leak", [*leaks, -1, -1]), limits="leak=0..4"))[-1] == "leak"


def test_a_category_in_two_cases_is_one_unless_it_is_kept(folder):
    text = table("ink", ["MATT", "matt", "MATT", "Gloss"])
    assert features_of(folder.read(text))["ink"] == ["MATT", "MATT", "MATT", "Gloss"]
    assert features_of(folder.read(text, keep="ink"))["ink"][1] == "matt"
