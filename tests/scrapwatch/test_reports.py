"""The reports of `--html`, opened as files in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest

from analysis.causes.rates import rate
from analysis.causes.wording import bad_values
from analysis.findings import Cause, Condition, Defect
from scrapwatch.cli import main
from scrapwatch.pages.render import render
from scrapwatch.wording.causes import causes_report
from scrapwatch.wording.terminal import plain_text
from tests.scrapwatch.browser import browser_page

FEATURE = "압력 <b>$1$</b>"
CODE = '"불량" <script>alert(1)</script>'


@pytest.fixture
def parts(tmp_path):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(10, 1, (1500, 3)).round(3), columns=[FEATURE, "speed", "heat"])
    table["result"] = np.where(rng.random(1500) < np.where(table[FEATURE] > 11, 0.3, 0.01), CODE, "OK")
    table["time"] = pd.date_range("2026-03-02", periods=1500, freq="min")
    table.to_csv(tmp_path / "parts.csv", index=False)
    table.assign(Ra=table[FEATURE] * rng.lognormal(0, 0.01, 1500))[[FEATURE, "heat", "Ra"]][:60].to_csv(
        tmp_path / "cuts.csv", index=False
    )
    return tmp_path / "parts.csv"


@pytest.mark.slow
def test_each_report_stands_alone_and_keeps_names_as_text(parts, tmp_path):
    cuts, report = tmp_path / "cuts.csv", tmp_path / "report.html"
    outcome = [parts, "--outcome", "result", "--time", "time"]
    cases = [
        (["causes", *outcome], 1, [f"Code {CODE}", f"{FEATURE} above", "Failure rate over time", "1,500 rows"]),
        (["compare", *outcome, "--method", "gini", "--classifier", "svm"], 2, [f"Code {CODE}", FEATURE, "Q(1)"]),
        (["quality", cuts, "--target", "Ra", "--predict", cuts], 3, [FEATURE, "always the mean", "90% range"]),
    ]
    with browser_page(report.as_uri()) as page:
        for words, pictures, texts in cases:
            main([*map(str, words), "--html", str(report)])
            page.goto(report.as_uri())
            assert [text for text in texts if text not in page.inner_text("main")] == []
            assert page.locator(".chart").count() >= pictures
            page.wait_for_function("[...document.querySelectorAll('.chart')].every(one => one.querySelector('.ytick'))")
            assert page.locator("main a, form, main script, script[src]").count() == 0


def words_of(text):
    return re.findall(r"[^\s:\[\]]+", text.lower())


@pytest.fixture
def report_of(tmp_path, capsys):
    """The report's text, which must hold every word that the terminal shows, in the same order."""
    report = tmp_path / "report.html"

    def run(command, table, *options):
        table.to_csv(tmp_path / "parts.csv", index=False)
        main([command, str(tmp_path / "parts.csv"), *map(str, options), "--html", str(report)])
        with browser_page(report.as_uri()) as page:
            page.goto(report.as_uri())
            text = page.inner_text("main")
        shown = iter(words_of(text))
        assert [word for word in words_of(capsys.readouterr().out) if word not in shown] == []
        return " ".join(text.split())

    return run


def noise(parts):
    return pd.DataFrame(np.random.default_rng(5).normal(10, 1, (parts, 3)).round(3), columns=["force", "speed", "heat"])


@pytest.mark.slow
def test_a_pair_is_told_once_and_not_again_as_a_lead(report_of):
    table = noise(4000)
    table["result"] = np.where((table["force"] > 10.8) & (table["speed"] < 9.2) | (table.index % 400 == 7), "A", "OK")
    text = report_of("causes", table, "--outcome", "result", "--method", "gini")
    assert text.count("together with") == text.count("elsewhere") == 1
    assert not re.search("force|speed", text.partition("Unproven leads")[2])


def test_a_pair_with_two_kinds_of_evidence_is_one_finding():
    pair = (Condition(feature="heat", above=3), Condition(feature="speed", below=1))
    rest = {"exposed": rate(5, 9), "others": rate(1, 99), "scrap_share": 1, "since": None, "own_station": False}
    causes = tuple(
        Cause(features=(own[0].feature,), evidence=evidence, sentence=bad_values(own), conditions=own, **rest)
        for own, evidence in ((pair, "strong"), (pair[::-1], "time-linked"))
    )
    defect = Defect(code="A", status="causes found", station=None, failed=6, passed=102, causes=causes)
    sections = causes_report({"line": [defect]}, judged=True)
    for text in (plain_text(sections), render("report.html", live=True, title="", readings=[], sections=sections)):
        assert text.count("together with") == text.count("strong, time-linked") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "results", "options", "said", "unsaid"),
    [
        ("causes", ["A"] * 198 + ["OK"] * 2, [], "Too few good parts", "Too few failures"),
        ("causes", [""] * 200, [], "no part has a verdict", "No part has an error code"),
        ("compare", [""] * 200, [], "no part has a verdict", "No part has an error code"),
        ("causes", (["A"] + ["OK"] * 9) * 20, ["--ignore", "heat"], "2 features", "Left out"),
        ("compare", (["A"] + ["OK"] * 9) * 20, ["--method", "gini", "--classifier", "svm"], "may be noise", "Nothing."),
    ],
    ids=["few good parts", "no verdicts", "none to compare", "ignored", "compared"],
)
def test_a_report_without_a_cause_says_what_the_terminal_says(report_of, command, results, options, said, unsaid):
    outcome = ["--outcome", "result"] if any(results) else []
    table = noise(200).assign(result=results) if outcome else noise(200)
    text = report_of(command, table, *outcome, *options)
    assert said in text
    assert unsaid not in text


@pytest.mark.slow
def test_a_quality_report_has_the_verdict_units_serials_and_warnings(report_of, tmp_path):
    table, rng = noise(60), np.random.default_rng(6)
    table["Ra"] = np.exp(0.5 * (table["force"] - 10) + rng.normal(0, 0.12, 60)).round(3)
    table["burr"] = rng.normal(size=60).round(3)
    units = pd.DataFrame([["N", "m/s", "°C", "µm", "mm"]], columns=table.columns)
    table = pd.concat([units, table])
    (new := tmp_path / "new.csv").write_text("serial,force,speed,heat\n007,10,10,10\n008,90,10,10\n")
    text = report_of("quality", table, "--target", "Ra", "burr", "--predict", new)
    for words in ("Not good", "MAE µm", "1 007 ", "2 008 ", "range may not hold", "burr: no skill", "under zero"):
        assert words in text


@pytest.mark.slow
def test_a_contrast_report_says_what_the_terminal_says(report_of):
    table = noise(1200).rename(columns={"force": FEATURE}).assign(nest=["a", "b"] * 600)
    table[FEATURE] += table["nest"] == "a"
    table["result"] = np.where(table.index % 17, "OK", np.where(table.index % 3, CODE, "B"))
    text = report_of("contrast", table, "--outcome", "result", "--these", "nest=a")
    assert f"1. {FEATURE} averages" in text
    assert f"Any code {(table['result'][::2] != 'OK').sum()} (" in text


def test_a_report_never_replaces_its_own_input(parts, capsys):
    before = parts.read_bytes()
    with pytest.raises(SystemExit):
        main(["causes", str(parts), "--outcome", "result", "--html", str(parts)])
    assert "one of the files to read" in capsys.readouterr().err
    assert parts.read_bytes() == before
