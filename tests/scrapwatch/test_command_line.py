"""What holds for every command: repeated options, patterns, outputs, letters and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analysis.quality.folds import joint_groups
from scrapwatch.cli import main
from tests.scrapwatch.monitor import scrapwatch

ROWS = np.arange(120)
FORCE = np.random.default_rng(0).normal(10, 1, 120).round(2)
PARTS = pd.DataFrame({"a.Δp": FORCE, "b.Ø": FORCE[::-1], "result": np.where(FORCE > 10.8, "LEAK", "OK")})
CAUSES = ["--outcome", "result", "--method", "select-k-best"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("week").mkdir()
    PARTS[:60].to_csv("week/a.csv", index=False)
    PARTS[60:].to_csv("week/b.csv", index=False)

    def run(*words):
        try:
            main(words)
        except SystemExit:
            return capsys.readouterr().err
        return capsys.readouterr().out

    return run


def test_a_pattern_that_the_shell_left_alone_is_expanded(run):
    assert "a.csv and b.csv: 120 rows" in run("causes", "week/*.csv", *CAUSES)
    assert "no file fits" in run("causes", "week/*.xlsx", *CAUSES)
    for cut in ("cut1", "cut2"):
        pd.DataFrame({"Fx": FORCE}).to_csv(f"{cut}.csv", index=False)
    records = run("summarise", "cut?.csv", "--rate", "100").splitlines()
    assert [json.loads(record)["part"] for record in records] == ["cut1", "cut2"]


@pytest.mark.parametrize(
    "words",
    [
        "quality week/a.csv --target b.Ø --predict week/b.csv --html week/b.csv",
        "causes week --html week/b.csv",
        "causes week/*.csv --html week/../week/b.csv",
        "compare b.svg --plot b.svg",
        "compare week --plot b.svg --html b.svg",
    ],
)
def test_no_output_takes_the_place_of_an_input_or_of_another_output(run, words):
    Path("b.svg").write_bytes(before := Path("week/b.csv").read_bytes())
    answer = run(*words.split())
    assert "will not write over" in answer or "written twice" in answer
    assert Path("b.svg").read_bytes() == Path("week/b.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("causes week --line a --line b", "either --line a or --line b"),
        ("causes week --day-first --month-first", "either --day-first or --month-first"),
        ("replay week --method gini --method shap", "either --method gini or --method shap"),
        ("restore x --data a --data b", "either --data a or --data b"),
        ("summarise week/a.csv --set feed=1 --set feed=2", "gives feed twice"),
    ],
)
def test_an_option_that_takes_one_value_refuses_a_second(run, words, reason):
    assert reason in run(*words.split())


def test_repeated_methods_stations_and_limits_all_count(run):
    def defect(*words):
        return json.loads(run(*words, "--json"))["defects"][0]

    both = [*CAUSES, "--method", "mutual-information"]
    assert defect("causes", "week", *both)["method"] == "select-k-best and mutual-information"
    assert defect("causes", "week", *CAUSES, "--stations", "b", "--stations", "a")["station"] == "a"
    assert "each station once" in run("causes", "week", *CAUSES, "--stations", "a", "--stations", "a")
    compared = defect("compare", "week", *both, "--classifier", "svm")
    assert list(compared["methods"]) == ["select-k-best", "mutual-information"]
    limits = ["--limits", "a.Δp=9..", "--limits", "a.Δp=..11", "--ignore", "result"]
    assert defect("causes", "week", *CAUSES[2:], *limits)["failed"] == ((FORCE < 9) | (FORCE > 11)).sum()


@pytest.mark.slow
def test_both_groups_are_held_out(run):
    PARTS.assign(tool=ROWS // 10, lot=ROWS // 30).to_csv("cuts.csv", index=False)
    answer = run("quality", "cuts.csv", "--target", "b.Ø", "--group", "lot", "--group", "tool", "--json")
    (target,) = json.loads(answer)["targets"]
    assert (target["held_out"], target["folds"]) == ("whole groups of lot and of tool", 4)


def test_groups_that_cross_are_held_out_as_pairs():
    groups = joint_groups(pd.DataFrame({"machine": ROWS % 2, "tool": ROWS // 40}))
    assert (groups.name, groups.nunique()) == ("machine with tool", 6)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_any_letter_is_printed_whatever_the_locale(run, encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = scrapwatch("causes", "week", *CAUSES, "--html", "r.html", env=environment, encoding="utf-8")
    assert "a.Δp" in done.stdout
    assert "a.Δp" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
@pytest.mark.parametrize("name", ["huge.csv", "huge.parquet"])
def test_a_file_that_cannot_fit_into_memory_is_refused_as_too_large(tmp_path, name):
    import resource

    if name == "huge.csv":
        (tmp_path / name).write_text("force,result\n")
        os.truncate(tmp_path / name, 2 * 10**9)
    else:
        rows = pa.table({"force": np.zeros(10**6, np.int8)})
        with pq.ParquetWriter(tmp_path / name, rows.schema) as file:
            for _ in range(200):
                file.write(rows)
    cap = (4 * 10**9,) * 2
    done = scrapwatch(
        "causes", tmp_path / name, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap)
    )
    assert f"{name} is too large" in done.stderr


def test_settings_that_come_through_a_pipe_count(run):
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w") as pipe:
        pipe.write('[mapping.files]\nresult = "result"\nignore = ["a.Δp"]')
        pipe.close()
        piped = run("causes", "week", "--config", f"/dev/fd/{reading}", "--method", "select-k-best")
    assert piped == run("causes", "week", *CAUSES, "--ignore", "a.Δp")


def test_the_usual_search_does_not_wait_for_scikit_learn_to_load(tmp_path):
    PARTS.assign(result=np.where(ROWS % 7, "OK", "LEAK")).to_csv(path := tmp_path / "parts.csv", index=False)
    program = "import sys; from scrapwatch.cli import main; main(); assert 'sklearn' not in sys.modules"
    words = ["causes", path, "--outcome", "result", "--json"]
    (defect,) = json.loads(subprocess.check_output([sys.executable, "-c", program, *words]))["defects"]
    assert defect["method"] == "drop-column"


def test_the_report_is_written_though_the_reader_of_the_text_has_left(tmp_path, monkeypatch):
    PARTS.to_csv(path := tmp_path / "parts.csv", index=False)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        main(["causes", str(path), *CAUSES, "--html", str(report := tmp_path / "report.html")])
    assert report.read_text().endswith("</html>")
