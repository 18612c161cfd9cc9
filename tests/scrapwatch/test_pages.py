"""An engineer's night, in a real browser, with names that would break a careless page, query, label or sheet."""

import json
import re
from urllib.parse import urlencode

import pandas as pd
import pytest

from tests.scrapwatch.browser import browser_page
from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import Monitor
from tests.servers.process import eventually

pytestmark = pytest.mark.slow
LINE = "1호기 <i>'; DROP TABLE records; --"
CODE = '=긁힘 "A" & <script>alert(1)</script>'
FEATURE = "=금형\\<b>#"
NAMES = {"line": LINE, "code": CODE, "feature": FEATURE}
COMMENT = "교체함 <img src=x onerror=alert(1)>"
TOKEN = "a-token-for-this-test"


@pytest.fixture
def monitor(tmp_path):
    with Monitor(tmp_path, '[windows]\nevery = "6h"', {"SCRAPWATCH_TOKEN": TOKEN}) as monitor:
        monitor.headers["Authorization"] = f"Bearer {TOKEN}"
        yield monitor


def produce(monitor, first, count, bad_nest=None):
    monitor.post(parts := production(first, count, bad_nest, **NAMES))
    monitor.wait_for_windows()
    return [json.loads(part) for part in parts]


def gauge(monitor, name):
    return [sample.value for sample in monitor.metric(f"scrapwatch_cause_{name}", **NAMES)]


def text_after_reload(page, selector):
    page.reload()
    return " ".join(page.locator(selector).all_inner_texts())


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


def test_from_an_alert_to_a_verified_fix_and_the_cause_returning(monitor):
    made = produce(monitor, 0, 2000, "K")
    monitor.post([message("=waiting", START + 2000 * CYCLE, line=LINE, values={FEATURE: "K"})])
    with browser_page(monitor.url) as page:
        page.goto(alert_link := f"{monitor.url}/finding?{urlencode(NAMES)}")
        page.get_by_label("token").fill("a guess")
        press(page, "Log in")
        assert "not this monitor's token" in page.inner_text("main")
        page.get_by_label("token").fill(TOKEN)
        press(page, "Log in")
        assert page.inner_text("h1") == f"{CODE}: {FEATURE} K"
        exposed = [part for part in made if part["values"][FEATURE] == "K"]
        failed = sum(part["result"] == CODE for part in exposed)
        assert f"{failed} of {len(exposed)} failed" in page.inner_text(".sentence")
        assert page.inner_text("tr.exposed").split()[0] == "K"
        page.get_by_role("img", name="Failure rate over time").locator(".point").first.wait_for()

        with page.expect_download() as download:
            page.get_by_text("Hold list (CSV)").click()
        held = pd.read_csv(download.value.path())
        assert list(held) == ["part", "first seen", "result", f"'{FEATURE}", "passed the station", "added", "reason"]
        expected = [[part["part"], part["result"].replace("=", "'=")] for part in exposed]
        assert held[["part", "result"]].values.tolist() == [*expected, ["'=waiting", "pending"]]

        with page.expect_download() as download:
            page.locator("#holds").get_by_text("Download CSV").click()
        assert pd.read_csv(download.value.path())["Held"].sum() == len(held)
        page.get_by_role("link", name=f"Look at {FEATURE}").click()
        assert page.inner_text("h1") == FEATURE
        page.go_back()

        press(page, "Acknowledge")
        eventually(lambda: gauge(monitor, "acknowledged") == [1])
        page.get_by_label("Comment").fill(COMMENT)
        press(page, "Mark fixed")
        assert COMMENT in page.inner_text("#marks")
        eventually(lambda: gauge(monitor, "fix_waiting") == [1])
        eventually(lambda: "more parts should tell" in text_after_reload(page, "#fix"))

        monitor.kill()
        monitor.start()
        produce(monitor, 2001, 1000)
        page.goto(alert_link)
        assert "Verified" in page.inner_text("#fix")
        assert COMMENT in page.inner_text("#marks")
        eventually(lambda: gauge(monitor, "active") == [])

        produce(monitor, 3001, 1000, "K")
        assert "did not hold" in text_after_reload(page, "#fix")
        eventually(lambda: (gauge(monitor, "active"), gauge(monitor, "acknowledged")) == ([1], [0]))
        page.get_by_role("link", name="Scrapwatch").click()
        assert "back after a fix" in page.inner_text("main")
        page.get_by_role("link", name=LINE).first.click()
        page.get_by_role("link", name=CODE, exact=True).click()
        assert page.inner_text("h1") == f"Code {CODE} on {LINE}"
    assert [event["event"] for event in monitor.events()] == ["new_cause", "cause_gone", "new_cause"]


def test_a_dismissed_cause_stays_quiet_until_that_is_undone(monitor):
    produce(monitor, 0, 1500, "K")
    with browser_page(monitor.url) as page:
        page.set_extra_http_headers(monitor.headers)
        page.goto(f"{monitor.url}/finding?{urlencode(NAMES)}")
        press(page, "Reject")
        produce(monitor, 1500, 800, "K")
        assert gauge(monitor, "active") == []
        page.get_by_role("link", name=CODE, exact=True).click()
        assert f"The last one was {FEATURE} K: rejected" in page.inner_text("main")
        assert "Nothing found" not in page.inner_text("main")
        since, until = map(pd.Timestamp, re.search("those from (.*) up to (.* UTC)", page.inner_text("main")).groups())
        assert since <= START < START + 2290 * CYCLE < until
        [defect] = monitor.get("/api/causes")["defects"]
        assert (defect["status"], defect["causes"]) == ("nothing proven", [])
        assert [own["reason"] for own in defect["observations"] if FEATURE in own["features"]] == ["it was rejected"]
        assert FEATURE not in " ".join(page.locator(".ranking").all_inner_texts())
        page.go_back()
        press(page, "Undo: Rejected")
        assert page.locator("section .tag").all_inner_texts() == ["strong evidence"]
        eventually(lambda: gauge(monitor, "active") == [1])
        page.reload()
        press(page, "It is the check's own measurement")
        eventually(lambda: monitor.metric("scrapwatch_defining_feature", **NAMES))
        assert gauge(monitor, "active") == []
    assert len(monitor.events("new_cause")) == 1


def test_an_engineer_sets_the_limit_and_the_start_releases_the_margins_and_backdates_the_fix(monitor):
    forces = [n * 37 % 100 / 10 for n in range(900)]
    results = ["A" if force > 8.5 and n % 2 else "OK" for n, force in enumerate(forces)]
    monitor.post(
        message(f"P{n}", START + n * CYCLE, values={"force": forces[n]}, result=results[n]) for n in range(900)
    )
    monitor.wait_for_windows()
    with browser_page(monitor.url) as page:

        def set_time(time, button):
            page.get_by_text("Set its start").click()
            page.get_by_label("Time (UTC)").fill(time)
            press(page, button)

        page.set_extra_http_headers(monitor.headers)
        page.goto(f"{monitor.url}/finding?line=a&code=A&feature=force")
        page.get_by_text("Set its start").click()
        page.get_by_label("Bad above").fill("7.05")
        press(page, "Set the limit")
        assert f"{sum(force > 7.05 for force in forces)} parts on hold" in page.inner_text("#holds")
        set_time("2024-03-04T05:00", "It began then")

        page.get_by_text("Release parts").click()
        page.get_by_label("Serials").fill("P2\nP0")
        page.get_by_label("Why they are released").fill(COMMENT)
        press(page, "Release these")
        assert "does not have P0" in page.get_by_role("alert").inner_text()
        assert page.get_by_label("Why they are released").input_value() == COMMENT
        page.get_by_label("Serials").fill("")
        press(page, "Release the margins")
        assert f"{sum(force > 7.05 for force in forces[600:])} parts on hold" in page.inner_text("#holds")

        set_time("2024-03-04T06:00", "It was fixed then")
        assert "as of 2024-03-04 06:00 UTC" in page.inner_text("#marks")
        eventually(lambda: "did not hold" in text_after_reload(page, "#fix"))


def test_wrong_links_and_forms_get_a_reason(monitor):
    assert "No parts yet" in monitor.request("/")[1]
    monitor.post([message("P")])
    assert "1 record has arrived. The search for causes starts by itself" in monitor.request("/")[1]
    assert "<h1>The search for causes is not done yet</h1>" in monitor.request("/")[1]
    monitor.get("/api/plant")
    assert "has no final verdict, so there is no yield" in monitor.request("/line?line=a&last=all")[1]
    for path in ("/finding", "/finding?line=a&code=B", "/finding?line=a&incident=x", "/quality?line=a&measure=Ra"):
        status, text = monitor.request(path, headers={"Accept": "text/html"})
        assert (status, "Not found" in text) == (404, True)
    assert monitor.request("/finding/mark", b"line=a&incident=x&action=fixed")[0] == 404
    assert monitor.request("/login", b"token=" + b"x" * 100_000)[0] == 413
    for elsewhere in ("//other.example", "/\\other.example", "https://other.example"):
        assert 'name="next" value="/"' in monitor.request(f"/login?{urlencode({'next': elsewhere})}")[1]
