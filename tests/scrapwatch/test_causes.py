import json
from datetime import timedelta

import numpy as np
import pytest

from benchmarks import cases
from scrapwatch.cli import main
from tests.scrapwatch.lines import START

COLUMNS = ["--outcome", "result", "--time", "time", "--id", "part"]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Force, with its twin travel, moves the depth that defines DEEP. Nothing explains LEAK, and DENT is rare."""
    shop = cases.Shop(1, 8000, sensors=0)
    force, flow = shop.rng.standard_normal((2, shop.parts))
    depth = 0.6 * force + shop.rng.standard_normal(shop.parts)
    deep = depth > 2.4
    shop.columns = {
        "st1.force": force.round(2),
        "st1.travel": (force + shop.rng.normal(0, 0.2, shop.parts)).round(2),
        "st1.speed": shop.rng.normal(9, 1, shop.parts).round(2),
        "st2.depth": depth.round(4),
        "st3.flow": np.where(deep, np.nan, flow.round(2)),
    }
    table = shop.table(deep)
    codes = [deep, shop.draw(0.01), shop.draw(0.1 * (flow > 1.5)), shop.row % 2500 == 700]
    table["result"] = np.select(codes, ["DEEP", "LEAK", "FLOW", "DENT"], "OK")
    path = tmp_path_factory.mktemp("causes") / "parts.csv"
    table.to_csv(path, index=False)
    return str(path)


def test_json_has_each_codes_answer(export, capsys):
    main(["causes", export, *COLUMNS, "--json"])
    defects = {defect["code"]: defect for defect in json.loads(capsys.readouterr().out)["defects"]}
    deep = defects["DEEP"]
    assert next(iter(defects)) == "DEEP"
    assert deep["failed"] + deep["passed"] == 8000
    assert deep["defining"] == ["st2.depth"]
    assert [(sorted(c["features"]), c["evidence"]) for c in deep["causes"]] == [(["st1.force", "st1.travel"], "strong")]
    assert deep["ranking"][2:] == ["st1.speed"]
    assert (defects["LEAK"]["status"], defects["DENT"]["status"]) == ("nothing found", "too few failures")


def test_text_tells_causes_from_leads_and_says_what_was_left_out(export, capsys):
    main(["causes", export, *COLUMNS, "--method", "select-k-best"])
    text = " ".join(capsys.readouterr().out.split())
    for words in (
        "Code DEEP, checked at st2:",
        "1. st1.force above",
        "[strong]",
        "its twins too: st1.travel",
        "define the code and are no cause: st2.depth",
        "Left out, recorded after the check: st3.flow",
        "st3.flow is from the check's own station",
        "Nothing found",
        "Unproven leads",
        "Too few failures",
        "an association",
    ):
        assert words in text


def test_a_file_without_failures_says_so(tmp_path, capsys):
    (path := tmp_path / "good.csv").write_text("force,result\n1.5,OK\n1.7,OK\n")
    main(["causes", str(path), "--outcome", "result"])
    assert capsys.readouterr().out.endswith("No part has an error code.\n")


def test_a_misspelt_column_is_named(export, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["causes", export, *COLUMNS, "--upstream", "st2.dept"])
    assert "did you mean 'st2.depth'" in capsys.readouterr().err


def test_a_misspelt_station_is_named(export, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["causes", export, *COLUMNS, "--stations", "st1,st2,sst3"])
    assert "did you mean 'st3'" in capsys.readouterr().err


def test_records_judged_by_limits_join_their_late_measurements(tmp_path, capsys):
    rng, rows = np.random.default_rng(1), []
    for number in range(1000):
        feed, part = rng.normal(), {"line": "mill", "part": f"M{number}"}
        made, measured = (f"{START + timedelta(minutes=number + delay)}" for delay in (0, 120))
        rows += [part | {"time": made, "values": {"feed": feed, "heat": rng.normal()}}]
        rows += [part | {"time": measured, "measured": {"Ra": feed + rng.normal()}}] * (number % 2)
    (path := tmp_path / "records.jsonl").write_text("\n".join(map(json.dumps, rows)))
    main(["causes", str(path), "--limits", "measured.Ra=..2", "--method", "select-k-best", "--json"])
    output = capsys.readouterr()
    (defect,) = json.loads(output.out)["defects"]
    assert (defect["line"], defect["defining"]) == ("mill", ["measured.Ra"])
    assert [cause["features"] for cause in defect["causes"]] == [["values.feed"]]
    assert "500 without a verdict" in output.err


def test_the_settings_for_the_analysis_count_and_an_option_goes_before_them(export, tmp_path, capsys):
    (config := tmp_path / "plant.toml").write_text('[analysis]\nignore = ["st1.travel"]\nmethod = "gini"')
    main(["causes", export, *COLUMNS, "--config", str(config), "--method", "select-k-best", "--json"])
    deep = json.loads(capsys.readouterr().out)["defects"][0]
    assert ([cause["features"] for cause in deep["causes"]], deep["method"]) == ([["st1.force"]], "select-k-best")
