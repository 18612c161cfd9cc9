"""The reports of `--html`, opened as files in a real browser."""

import numpy as np
import pandas as pd
import pytest

from scrapwatch.cli import main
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


def test_each_report_stands_alone_and_keeps_names_as_text(parts, tmp_path):
    cuts, report = tmp_path / "cuts.csv", tmp_path / "report.html"
    outcome = [parts, "--outcome", "result", "--time", "time"]
    cases = [
        (["causes", *outcome], 0, [f"Code {CODE}", f"{FEATURE} above", "Failure rate over time", "1,500 rows"]),
        (["compare", *outcome, "--method", "gini", "--classifier", "svm"], 1, [f"Code {CODE}", FEATURE, "Q(1)"]),
        (["quality", cuts, "--target", "Ra", "--predict", cuts], 3, [FEATURE, "always the mean", "90% range"]),
    ]
    with browser_page(report.as_uri()) as page:
        for words, pictures, texts in cases:
            main([*map(str, words), "--html", str(report)])
            page.goto(report.as_uri())
            assert [text for text in texts if text not in page.inner_text("main")] == []
            assert page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth > 0)") == [True] * pictures
            assert page.locator("a, form, script").count() == 0


def test_a_report_never_replaces_its_own_input(parts, capsys):
    before = parts.read_bytes()
    with pytest.raises(SystemExit):
        main(["causes", str(parts), "--outcome", "result", "--html", str(parts)])
    assert "one of the files to read" in capsys.readouterr().err
    assert parts.read_bytes() == before
