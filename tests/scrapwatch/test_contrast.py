"""`scrapwatch contrast`."""

import json

import numpy as np
import pandas as pd
import pytest

from scrapwatch.cli import main


@pytest.fixture
def table():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(10, 1, (2400, 3)).round(3), columns=["force", "speed", "heat"])
    table["nest"], table["time"] = table.index % 3 + 1, pd.date_range("2026-03-02", periods=2400, freq="min")
    table["force"] += 0.5 * (table["nest"] == 2)
    table["heat"] += 2 * (table["time"] >= "2026-03-03")
    return table.assign(result=np.where(rng.random(2400) < 0.03, "LEAK", "OK"))


@pytest.fixture
def run(table, tmp_path, capsys):
    def run(*words):
        table.to_csv(tmp_path / "parts.csv", index=False)
        main(["contrast", str(tmp_path / "parts.csv"), "--outcome", "result", "--time", "time", "--json", *words])
        return json.loads(capsys.readouterr().out)

    return run


def features(found):
    return [own["features"] for own in found["differences"]]


@pytest.mark.parametrize("more", [[], ["--ignore", "nest"], ["--category", "nest"]])
def test_two_nests_differ_in_the_planted_value_by_the_figures_of_a_pivot_table(run, table, more):
    found, nests = run("--these", "nest=2", "--those", "nest=1", *more), table.groupby("nest")
    assert features(found) == [["force"]]
    means, failed = nests["force"].mean(), nests["result"].agg(lambda own: (own == "LEAK").sum())
    assert f"averages {means[2]:.2f} in these, against {means[1]:.2f} in those" in found["differences"][0]["sentence"]
    assert [found["rates"][0][side] for side in ("these", "those")] == [
        {"failed": failed[n], "parts": 800} for n in (2, 1)
    ]


def test_times_are_by_the_lines_clock_and_those_are_all_others_by_default(run):
    found = run("--these", "time>=2026-03-03", "--timezone", "Asia/Seoul", "--where", "nest=1")
    assert (features(found), found["these"]["parts"], found["those"]["parts"]) == ([["heat"]], 320, 480)


def test_one_line_can_be_held_against_another(run):
    assert features(run("--line-column", "nest", "--these", "line=2", "--those", "line=3")) == [["force"]]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--these", "nset=2"], "Did you mean nest?"),
        (["--these", "nest=7"], "holds for no part"),
        (["--these", "nest=2", "--those", "nest=2"], "they have 800 and 0"),
        (["--these", "nest=2", "--mix", "kind"], "no column kind"),
        ([], "--these"),
    ],
)
def test_a_wrong_choice_gets_its_reason(run, capsys, words, said):
    with pytest.raises(SystemExit):
        run(*words)
    assert said in capsys.readouterr().err
