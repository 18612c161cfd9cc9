import json
from argparse import ArgumentParser

import pytest

from analysis.options import Options
from scrapwatch.cli import main
from scrapwatch.commands.analysis_options import add_analysis_options, analysis_options
from tests.analysis.sorting_line import count, sort_out, table

QUICK = ["--method", "select-k-best", "--classifier", "svm"]


@pytest.fixture(scope="module")
def frame():
    """Code A is noise, B follows st1.x, and the third has three failures."""
    frame = table(parts=1200).replace({"result": {"B": "OK", "C": "OK"}})
    frame.loc[(frame["st1.x"] > 22.5) & (frame.index % 2 == 0), "result"] = "B"
    frame = sort_out(frame)
    frame.loc[frame.index[frame["result"] == "OK"][:3], "result"] = "$5 to $9"
    return frame


@pytest.fixture
def run(frame, tmp_path, capsys):
    def run(*words, parts=frame):
        parts.to_csv(tmp_path / "parts.csv", index=False)
        main(["compare", str(tmp_path / "parts.csv"), "--outcome", "result", "--id", "part", *map(str, words)])
        return capsys.readouterr().out

    return run


def test_json_has_the_scores_and_rankings_of_the_chosen_code(run, frame):
    (defect,) = json.loads(run("--code", "B", "--json", *QUICK))["defects"]
    assert (defect["code"], defect["failed"], defect["features"]) == ("B", count(frame, "B"), 9)
    assert defect["left_out"] == [{"features": ["st4.x", "st4.y", "st4.z"], "reason": "recorded after the check"}]
    measures = ("balanced_accuracy", "sensitivity", "specificity")
    assert set(defect["classifiers"]["svm"]) == {name + end for name in measures for end in ("", "_std")}
    assert 0.8 < defect["classifiers"]["svm"]["balanced_accuracy"] <= 1
    method = defect["methods"]["select-k-best"]
    assert method["ranking"][0] == "st1.x"
    assert [size for size, _ in method["quality"]] == [1, 2, 3, 5, 9]
    assert method["quality"][0][1] > 0.95


def test_text_and_plot_tell_a_cause_from_noise_and_from_too_few_failures(run, tmp_path):
    few, noise, caused = run("--plot", tmp_path / "plot.svg", *QUICK).split("\nCode ")[1:]
    assert "Too few failures" in few
    assert "No classifier beats guessing" in noise
    assert "No classifier beats guessing" not in caused
    assert "st1.x" in caused
    picture = (tmp_path / "plot.svg").read_text()
    assert picture.count("no classifier beats guessing") == 1
    assert "Code $5 to $9" in picture
    assert "3 failed" in picture


def test_a_file_without_scrap_says_so(run, frame, tmp_path):
    assert "No part has an error code." in run("--plot", tmp_path / "plot.png", parts=frame.assign(result="OK"))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--code", "Z"], "no part has the error code 'Z'"),
        (["--plot", "plot.doc"], "end it in .png"),
        (["--plot", "absent/plot.png"], "there is no folder"),
        (["--upstream", "st1.xx"], "did you mean 'st1.x'"),
        (["--check", "B"], "takes CODE=STATION"),
        (["--check", "B=st9"], "there is no station 'st9'"),
        (["--defining", "Z=st3.x"], "there is no error code 'Z'"),
        (["--defining", "B=st3.x", "--upstream", "st3.x"], "cannot be both"),
        (["--stations", "st1,st1"], "each station once"),
        (["--false-alerts-per-month", "nan"], "above 0"),
    ],
)
def test_a_wrong_option_is_named(run, capsys, words, message):
    with pytest.raises(SystemExit, match="1"):
        run(*words)
    assert message in capsys.readouterr().err


def test_options_become_the_analysis_settings():
    parser = ArgumentParser()
    add_analysis_options(parser)
    assert analysis_options(parser.parse_args([])) == Options()
    words = ["--stations", "a, b", "--check", "A=b", "--defining", "A=b.x", "--defining", "B=", "--method", "gini"]
    assert analysis_options(parser.parse_args(words)) == Options(
        method="gini", stations=("a", "b"), checks={"A": "b"}, defining={"A": ("b.x",), "B": ()}
    )
