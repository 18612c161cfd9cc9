"""`scrapwatch tools`."""

import json
import re

import pandas as pd
import pytest

from scrapwatch.cli import main
from tests.analysis.quality.test_tool_life import cuts

TABLE = cuts(105, 105, 60)
MEASURED = TABLE.dropna()
FILES = {
    "every part": (TABLE[["tool", "VB"]], []),
    "the measured parts": (MEASURED, ["--age", "age"]),
    "the newest first": (MEASURED[::-1], ["--age", "age"]),
    "wear alone": (TABLE[["age", "VB"]], []),
}


@pytest.fixture
def tools(tmp_path, capsys):
    def run(table, *options):
        table.to_csv(tmp_path / "wear.csv", index=False)
        main(["tools", str(tmp_path / "wear.csv"), "--target", "vb", *options])
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("file", FILES)
def test_the_last_tool_has_about_forty_parts_left(tools, file):
    table, options = FILES[file]
    last = json.loads(tools(table, "--upper", "0.3", "--json", *options))["tools"][-1]
    assert (last["age"], last["parts_left"]) == (60, pytest.approx(40, abs=6))
    assert last["low"] < 40 < last["high"]
    assert last["sentence"][:40] in tools(table, "--upper", "0.3", *options)


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (TABLE, [], "give the limit"),
        (TABLE, ["--upper", "nan"], "finite number"),
        (TABLE, ["--upper", "0.05"], "beyond the limit already"),
        (TABLE, ["--lower", "0.05"], "do not move towards the limit"),
        (TABLE[:20], ["--upper", "0.3"], "4 measurements so far"),
        (TABLE.assign(VB="worn"), ["--upper", "0.3"], "VB must hold numbers"),
    ],
)
def test_a_mistake_is_named(tools, capsys, table, options, reason):
    with pytest.raises(SystemExit):
        tools(table, *options)
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize(
    ("column", "scale", "unit"),
    [("time [min]", 1, "min"), ("minutes", 1, "min"), ("hours", 1 / 60, "min"), ("time", 1, "units of time")],
)
def test_an_age_that_counts_no_parts_is_told_in_its_own_unit(tools, column, scale, unit):
    table = MEASURED.assign(age=MEASURED["age"] * scale).rename(columns={"age": column})
    last = json.loads(tools(table, "--upper", "0.3", "--json", "--age", column))["tools"][-1]
    assert last["parts_left"] == pytest.approx(40, abs=6)
    assert f"about {last['parts_left']} {unit} left" in last["sentence"]
    assert f"It has cut for 60 {unit}." in last["sentence"]


def test_records_are_named_plainly_and_ordered_by_their_own_time(tools):
    times = pd.date_range("2026-03-02", periods=len(TABLE), freq="min")
    table = pd.DataFrame({"time": times, "values.edge": TABLE["tool"], "measured.VB": TABLE["VB"]})
    text = tools(table.sample(frac=1, random_state=0), "--upper", "0.3", "--tool", "edge")
    assert re.search(r"Tool 2 has about (3[4-9]|4[0-6]) parts left .* until VB reaches 0.3. It has made 60.", text)


def test_the_changes_that_were_read_from_the_wear_are_listed(tools):
    assert "start at wear.csv line 107 and wear.csv line 212" in tools(TABLE[["age", "VB"]], "--upper", "0.3")
