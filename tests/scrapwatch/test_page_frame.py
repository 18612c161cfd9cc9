"""What every page is built from: charts, tables as CSV, and following a change."""

import json
from datetime import UTC, datetime
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from scrapwatch.pages.charts import figure, figure_json
from scrapwatch.pages.tables import table_csv
from tests.scrapwatch.browser import browser_page
from tests.scrapwatch.lines import production
from tests.scrapwatch.monitor import Monitor


def test_a_figure_holds_names_as_text_and_times_as_on_the_wall():
    trace = {"name": "<a href='/'>R&D", "x": [datetime(2026, 3, 2, 20, tzinfo=UTC)], "y": np.array([np.nan])}
    [shown] = json.loads(figure_json(figure(trace | {"hovertemplate": "<b>%{y}</b>"}), ZoneInfo("Asia/Seoul")))["data"]
    assert shown == {
        "name": "&lt;a href='/'&gt;R&amp;D",
        "x": ["2026-03-03 05:00:00"],
        "y": [None],
        "hovertemplate": "<b>%{y}</b>",
    }


def test_a_table_downloads_with_plain_numbers_and_no_formula():
    page = """<table id="a"><tr><th>Other</th></tr></table>
        <table id="b"><tr><th>Code</th><th>Parts</th><th>Rate</th></tr>
        <tr><td><a>=금형</a></td><td class="number">1,200</td><td data-value="0.1234">12%</td></tr>
        <tr><td>1,200</td><td class="number">–</td></tr></table>"""
    assert table_csv(page, "b").decode("utf-8-sig").split() == ["Code,Parts,Rate", "'=금형,1200,0.1234", '"1,200",,']
    assert table_csv(page, "a").decode("utf-8-sig").split() == ["Other"]
    assert table_csv(page, "c") is None


@pytest.mark.slow
def test_a_page_follows_a_change_and_keeps_the_readers_text_focus_and_place(tmp_path):
    names = {"line": "a", "code": "LEAK", "feature": "nest"}
    with Monitor(tmp_path, '[windows]\nevery = "6h"') as monitor, browser_page(monitor.url) as page:
        monitor.post(production(0, 1500, "K", **names))
        monitor.wait_for_windows()
        page.set_viewport_size({"width": 768, "height": 400})
        page.goto(f"{monitor.url}/finding?{urlencode(names)}")
        page.locator(".chart .point").first.wait_for()
        page.get_by_text("Release parts").click()
        comment = page.get_by_label("Comment")
        comment.fill("half typed")
        comment.press("Home")
        top, chart = comment.bounding_box()["y"], page.get_attribute(".chart", "data-figure")

        [incident] = monitor.get("/api/incidents")["incidents"]
        monitor.post(production(1500, 400, "K", **names))
        monitor.wait_for_windows()
        mark = {"line": "a", "incident": incident["id"], "action": "acknowledge", "comment": "from another desk"}
        monitor.get("/api/marks", json.dumps(mark).encode())
        page.get_by_text("from another desk").wait_for()
        page.keyboard.type("still ")
        assert comment.input_value() == "still half typed"
        assert comment.bounding_box()["y"] == pytest.approx(top, abs=30)
        assert page.get_by_label("Serials").is_visible()
        assert page.get_attribute(".chart", "data-figure") != chart

        monitor.kill()
        page.get_by_text("The monitor does not answer").wait_for()
