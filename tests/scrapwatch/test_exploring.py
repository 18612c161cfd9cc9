"""The plant, a line, a feature and a part in a real browser, against a count of the table behind the records."""

import json
import re
from datetime import timedelta
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import pandas as pd
import pytest

from tests.scrapwatch.browser import browser_page
from tests.scrapwatch.lines import START, message
from tests.scrapwatch.monitor import Monitor
from tests.servers.process import eventually

pytestmark = pytest.mark.slow
LINE, LEAK, MOULD = "1호기 <i>&", "=누설 <b>A</b>", "금형 <5"
LONG_LINE = "제2공장 다이캐스팅 3호기 알루미늄 하우징 Gehäusedeckel_Vorderseite_Druckguss_Zelle_03"
LONG_NAME = "Spritzeinheit_Nachdruckumschaltpunkt_Istwert_Schneckenposition_Kavität_2_mm"
SETTINGS = f"""
    [windows]
    every = "2d"
    lookback = "4d"
    longest_lookback = "4d"
    [retention]
    archive_after = "4d"
    [analysis]
    method = "select-k-best"
    [line."{LINE}"]
    timezone = "Asia/Seoul"
    exclude = ["trial=yes"]
    scrap_cost = 2
    code_costs = {{ "{LEAK}" = 30 }}
    currency = "€"
    limits = {{ "press.force" = {{ lower = 7, upper = 13.5 }} }}
"""
PARTS, CYCLE, LATER = 4000, timedelta(minutes=3), timedelta(minutes=20)


def truth():
    """Mould 3 leaks at the end, and cracks come with a high force. Half the failed parts pass a retest."""
    rng = np.random.default_rng(7)
    table = pd.DataFrame({"part": [f"S{n}" for n in range(PARTS)], "time": [START + n * CYCLE for n in range(PARTS)]})
    table["mould"], table["force"] = rng.integers(1, 5, PARTS).astype(str), rng.normal(10, 1, PARTS).round(2)
    table["trial"] = np.where(table.index % 50 == 1, "yes", "no")
    leaks = rng.random(PARTS) < np.where((table["mould"] == "3") & (table.index >= 3500), 0.6, 0.005)
    cracks = rng.random(PARTS) < np.where(table["force"] >= 10.5, 0.06, 0.002)
    table["result"] = np.select([leaks, cracks], [LEAK, "CRACK"], "OK")
    table["failed"] = table["result"] != "OK"
    table["scrapped"] = table["failed"] & (table.index % 2 == 0)
    table["cost"] = table["scrapped"] * np.where(table["result"] == LEAK, 30, 2)
    table["day"] = table["time"].dt.tz_convert("Asia/Seoul").dt.strftime("%Y-%m-%d")
    table.loc[10, "force"] = 16.5
    return table


def records(table):
    for part in table.itertuples():
        values = {MOULD: part.mould, "force": part.force, "trial": part.trial}
        if part.Index == 10:
            yield message(part.part, part.time, line=LINE, station="press", values=values | {"force": 1650})
        yield message(part.part, part.time, line=LINE, station="press", values=values)
        yield message(part.part, part.time + LATER, line=LINE, station="test", result=part.result)
        if part.failed:
            again = part.result if part.scrapped else "OK"
            yield message(part.part, part.time + 2 * LATER, line=LINE, station="test", result=again)


def plain_line(name, failing, count=600, days_before=0):
    end = START + PARTS * CYCLE - timedelta(days=days_before)
    times = (end - (count - n) * 3 * CYCLE for n in range(count))
    return [message(f"P{n}", time, line=name, result="A" if failing(n) else "OK") for n, time in enumerate(times)]


def long_names():
    for n in range(100):
        values, result = {LONG_NAME: f"{LONG_LINE} {n % 3}"}, LONG_NAME if n == 5 else "OK"
        yield message(f"L{n}", START + (PARTS - 100 + n) * CYCLE, line=LONG_LINE, values=values, result=result)


TRUTH = truth()
COUNTED = TRUTH[TRUTH["trial"] == "no"]


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    with Monitor(tmp_path_factory.mktemp("exploring"), SETTINGS) as monitor:
        monitor.post(records(TRUTH))
        monitor.post(plain_line("a fine line", lambda n: n % 100 == 0))
        monitor.post(plain_line("x stopped", lambda n: False, 100, days_before=8))
        monitor.post(plain_line("y all fail", lambda n: True, 100))
        monitor.post(plain_line("z jumped", lambda n: n % 100 == 0 or (n > 540 and n % 3 > 0)))
        monitor.post(long_names())
        monitor.wait_for_windows()
        eventually(lambda: list(monitor.data.glob("archive/records/1*/2024-03-04.parquet")))
        monitor.get("/api/plant")
        yield monitor


@pytest.fixture(scope="module")
def page(monitor):
    with browser_page(monitor.url) as page:
        yield page


def rows(page, table):
    return page.locator(f"#{table} tr:has(td)").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim().replace(/\\s+/g, ' ')))"
    )


def downloaded(page, table):
    with page.expect_download() as download:
        page.locator(f"a.csv[href$='csv={table}']").click()
    return pd.read_csv(download.value.path())


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def api(monitor, path, **query):
    return monitor.get(f"/api/{path}?{urlencode(query, doseq=True)}")


def test_the_plant_has_the_worst_line_first_with_its_yield_and_cost(monitor, page):
    page.goto(monitor.url)
    shown = {row[0]: row for row in rows(page, "lines")}
    assert list(shown)[:4] == ["y all fail", "z jumped", LINE, "x stopped"]
    assert (shown["y all fail"][1], shown["x stopped"][1]) == ("0%", "–")
    assert "idle" in shown["x stopped"][-1]
    assert "jumped" in shown["z jumped"][-1]
    day = COUNTED[COUNTED["time"] >= TRUTH["time"].max().floor("h") - timedelta(hours=23)]
    assert shown[LINE][1] == f"{1 - day['failed'].mean():.1%}"
    assert shown[LINE][5:7] == [f"{len(day)}", f"{day['cost'].sum():,} €"]
    assert "open cause" in shown[LINE][-1]
    assert f"{LINE}: found {LEAK}: press.{MOULD} 3" in page.inner_text("#news")
    assert downloaded(page, "lines")["Cost"].sum() == day["cost"].sum()
    assert [own["line"] for own in api(monitor, "plant")["lines"]] == list(shown)
    link = page.get_by_role("link", name="What is different?").first.get_attribute("href")
    assert parse_qs(urlsplit(link).query)["line"] == ["z jumped"]
    press(page, "dearest first", "link")
    assert rows(page, "lines")[0][0] == LINE


def test_a_line_by_day_by_code_and_by_mould_archived_parts_included(monitor, page):
    page.goto(monitor.url)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # skips the navigation
    for _ in range(5):  # two other orders, and two worse lines
        page.keyboard.press("Tab")
        while page.locator(".tag:focus").count():
            page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.inner_text("h1") == f"Yield of {LINE}"
    page.locator("[name=by]").select_option("day")
    page.get_by_label("Compare by").select_option(f"press.{MOULD}")
    press(page, "Show")
    totals = page.locator("#totals b").all_inner_texts()
    yields = [f"{1 - COUNTED[lost].mean():.1%}" for lost in ("failed", "scrapped")]
    assert totals == [*yields, f"{COUNTED['failed'].sum()}", f"{COUNTED['cost'].sum():,} €"]

    page.get_by_text("Each day as a table").click()
    days, expected = downloaded(page, "periods"), COUNTED.groupby("day")
    assert list(days["From"]) == [f"{day} 00:00 KST" for day in expected.groups]
    assert list(days["Parts"]) == list(expected.size())
    assert list(days["First-pass yield"]) == pytest.approx(list(1 - expected["failed"].mean()))
    assert list(days["Final yield"]) == pytest.approx(list(1 - expected["scrapped"].mean()))
    assert list(days["Remark"].fillna(""))[::8] == ["", "below the limit"]
    codes = COUNTED[COUNTED["failed"]].groupby("result").agg({"failed": "sum", "cost": "sum"})
    assert {row[0]: [row[1], row[4]] for row in rows(page, "codes")} == {
        code: [f"{own.failed}", f"{own.cost:,} €"] for code, own in codes.iterrows()
    }
    assert LEAK in page.locator("#pareto .ytick").all_text_contents()
    assert re.search(rf"2024-03-1[12] \d\d:\d\d KST {LEAK}: press.{MOULD} 3 began", page.inner_text("#time-marks"))
    moulds = COUNTED.groupby("mould")["failed"].agg(["size", "sum"])
    assert [row[:3] for row in rows(page, "levels")] == [[name, f"{n:,}", f"{k}"] for name, (n, k) in moulds.iterrows()]

    press(page, "3", "link")
    own = COUNTED[COUNTED["mould"] == "3"]
    assert f"{own['failed'].sum()}\nof {len(own):,} parts failed" in page.inner_text("#totals")
    point = page.locator("#yield .scatterlayer .point").nth(2)
    point.hover(force=True)
    third = own[own["day"] == "2024-03-06"]
    page.locator(".hoverlayer").get_by_text(f"{third['failed'].sum()} of {len(third)} failed").wait_for()

    box = page.locator("#yield .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 50, steps=5)
    page.mouse.up()
    page.wait_for_function("() => document.getElementById('stretch').elements.until.value")
    since, until = (
        pd.Timestamp(page.get_by_label(f"Stretch {side}").input_value(), tz="Asia/Seoul") for side in ("from", "to")
    )
    press(page, "What was different?")
    assert parse_qs(urlsplit(page.url).query)["where"] == [f"press.{MOULD}=3"]
    assert f"from {since:%Y-%m-%d %H:%M} KST until {until:%Y-%m-%d %H:%M} KST" in page.inner_text("main")
    page.go_back()
    for side, time in (("from", since), ("to", until)):
        page.get_by_label(f"Stretch {side}").fill(f"{time:%Y-%m-%dT%H:%M}")
    press(page, "Zoom in")
    picked = own[own["time"].between(since, until, inclusive="left")]
    assert timedelta(days=2) < until - since < timedelta(days=4)
    assert f"of {len(picked):,} parts failed" in page.inner_text("#totals")
    counts = monitor.get(page.url.replace(monitor.url, "/api"))["counts"]
    assert (counts["parts"], counts["failed"]) == (len(picked), picked["failed"].sum())


def test_a_feature_against_scrap_with_its_best_range_and_capability(monitor, page):
    page.goto(f"{monitor.url}/line?{urlencode({'line': LINE})}")
    press(page, "Features", "link")
    press(page, "press.force", "link")
    page.get_by_label("Failed with").select_option("CRACK")
    page.get_by_label("Compare by").select_option(f"press.{MOULD}")
    press(page, "Show")
    force, judged = COUNTED["force"], COUNTED[COUNTED["result"] != LEAK]
    assert page.locator("#totals b").all_inner_texts()[:2] == [f"{len(force):,}", f"{force.mean():.2f}"]
    limit, failed, parts = re.search(r"lowest below ([\d.]+): (\d+) of ([\d,]+)", page.inner_text("#best")).groups()
    inside = judged[judged["force"] < float(limit)]
    assert (float(limit), failed, parts) == (
        pytest.approx(10.5, abs=0.3),
        f"{inside['failed'].sum()}",
        f"{len(inside):,}",
    )
    within = force.diff().abs().mean() / 1.128
    cp, cpk = 6.5 / (6 * within), (force.mean() - 7) / (3 * within)
    assert page.locator("#capability b").all_inner_texts()[:2] == [f"{cp:.2f}", f"{cpk:.2f}"]
    assert [row[1] for row in rows(page, "variants")] == [f"{size:,}" for size in judged.groupby("mould").size()]
    page.wait_for_function("() => document.querySelectorAll('.chart.js-plotly-plot').length == 4")

    answer = api(monitor, "feature", line=LINE, feature="force", code="CRACK", by="day", upper=11)
    for own in answer["overall"]["rates"]:
        inside = judged[judged["force"].between(own["low"] or -np.inf, own["high"] or np.inf, inclusive="left")]
        assert (own["rate"]["parts"], own["rate"]["failed"]) == (len(inside), inside["failed"].sum())
    assert [own["median"] for own in answer["course"]] == pytest.approx(list(COUNTED.groupby("day")["force"].median()))
    assert sum(own["rate"]["parts"] for own in answer["histogram"]) == len(judged)
    assert answer["overall"]["capability"]["outside"] == (~force.between(7, 11)).sum()

    page.locator("select[name=feature]").select_option(f"press.{MOULD}")
    press(page, "Show")
    page.locator("#course .heatmaplayer image").wait_for()
    assert [row[2] for row in rows(page, "rates")] == [f"{count}" for count in judged.groupby("mould")["failed"].sum()]


def test_a_part_shows_its_correction_retest_and_hold_list(monitor, page):
    def find(serial):
        page.get_by_label("Find a part").fill(serial)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto(monitor.url)
    find("S10")  # archived
    assert [row[:2] for row in rows(page, "unusual")] == [["press.force", "16.5"]]
    first, corrected, *_ = rows(page, "records")
    assert first[:3] == ["2024-03-04 09:30 KST", "press", "first"]
    assert "press.force: was 1650, now 16.5" in corrected[4]

    held = COUNTED[(COUNTED["result"] == LEAK) & (COUNTED["mould"] == "3") & ~COUNTED["scrapped"]].iloc[-5]
    find(held["part"])
    assert page.inner_text("h1") == f"Part {held['part']} passed a retest"
    assert [row[2:4] for row in rows(page, "records")[1:]] == [["first", LEAK], ["retest", "OK"]]
    assert f"On hold in the list for code {LEAK}" in page.inner_text("#part")
    [hold] = (own for own in api(monitor, "part", serial=held["part"])["trace"]["holds"] if own["code"] == LEAK)
    mark = {"line": LINE, "incident": hold["incident"], "action": "release", "parts": [held["part"]]}
    monitor.get("/api/marks", json.dumps(mark).encode())
    page.get_by_text("Released from").wait_for()

    find("S1")
    assert "left out by the settings" in page.inner_text("h1")
    find("P7")
    assert {row[1] for row in rows(page, "parts")} == {"a fine line", "x stopped", "y all fail", "z jumped"}
    find("s399")
    assert "S3999" in page.inner_text("main")


def test_long_names_stay_whole_on_a_tablet_and_on_paper(monitor, page):
    cut_off = """() => [...document.querySelectorAll("h1, h2, td, th, .ytick, .legendtext, .main-svg")].filter(one => {
        const box = one.getBoundingClientRect();
        const frame = (one.closest(".chart") ?? document.body).getBoundingClientRect();
        return box.width && (box.left < frame.left - 1 || box.right > frame.right + 1);
    }).map(one => one.textContent)"""
    chosen = {"line": LONG_LINE, "split": LONG_NAME}
    paths = [
        "/",
        f"/line?{urlencode(chosen)}",
        f"/feature?{urlencode(chosen | {'feature': LONG_NAME})}",
        "/part?serial=L1",
    ]
    for path in paths:
        page.set_viewport_size({"width": 768, "height": 1024})
        page.emulate_media(media="screen")
        page.goto(monitor.url + path)
        page.wait_for_function(
            "() => [...document.querySelectorAll('.chart')].every(one => one.querySelector('.ytick'))"
        )
        assert page.evaluate(cut_off) == []
        page.set_viewport_size({"width": 718, "height": 1024})  # A4 within its margins
        page.emulate_media(media="print")
        page.evaluate("() => dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate(cut_off) == []
        assert not page.get_by_role("button").count()
    page.set_viewport_size({"width": 1200, "height": 900})
    page.emulate_media(media="screen")


def test_an_unknown_line_is_never_an_empty_list(monitor):
    for path in ("events", "predictions", "incidents", "windows"):
        status, text = monitor.request(f"/api/{path}?line=nope")
        assert (status, "nope" in text) == (404, True)


@pytest.mark.parametrize(
    ("path", "query", "status", "said"),
    [
        ("line", {"line": "nope"}, 404, "no records of a line called nope"),
        ("feature", {"feature": "froce"}, 404, "Did you mean press.force?"),
        ("line", {"split": "nope"}, 404, "no feature called nope"),
        ("line", {"where": "forse>3"}, 400, "Did you mean press.force?"),
        ("line", {"where": "force"}, 400, "is no test"),
        ("line", {"since": "soon"}, 400, "must be like"),
        ("line", {"since": "0001-01-01"}, 400, "must"),
        ("line", {"since": "2024-03-05", "until": "2024-03-04"}, 400, "must end after"),
        ("line", {"by": "year"}, 400, "hour, shift, day or week"),
        ("line", {"last": "ever"}, 400, "not a duration"),
        ("feature", {"feature": "force", "lower": "20"}, 400, "must be under the upper limit"),
        ("feature", {"feature": "force", "code": "nope"}, 200, ""),
        ("line", {"since": "2020-01-01", "until": "2020-02-01"}, 200, ""),
        ("feature", {"feature": "force", "where": "force>99", "split": "trial"}, 200, ""),
        ("feature", {"feature": "trial", "where": "part=S5", "split": "force", "last": "all"}, 200, ""),
        ("feature", {"feature": "force", "where": "part=S5", "split": "trial"}, 200, ""),
        ("part", {"serial": " "}, 400, "give the serial"),
    ],
)
def test_an_odd_address_gets_a_page_that_says_why(monitor, path, query, status, said):
    for prefix in ("", "/api"):
        answer = monitor.request(
            f"{prefix}/{path}?{urlencode({'line': LINE} | query)}", headers={"Accept": "text/html"}
        )
        assert (answer[0], said.lower() in answer[1].lower(), "<main" in answer[1]) == (status, True, not prefix)
        assert "?.<" not in answer[1]
