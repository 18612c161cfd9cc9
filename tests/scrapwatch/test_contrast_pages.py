"""What is different, a trial and an 8D report in a real browser, against counts made here."""

import json
import re
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

from scrapwatch.public import contrast, eight_d
from tests.scrapwatch.browser import browser_page
from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import Monitor
from tests.scrapwatch.test_pages import CODE, COMMENT, FEATURE, LINE, NAMES, press
from tests.servers.process import eventually

SETTINGS = '[windows]\nevery = "12h"\n[analysis]\ntimezone = "Asia/Seoul"\nmethod = "select-k-best"'
OIL = START + 2000 * CYCLE  # 01:40 on 5 March in Seoul


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    with Monitor(tmp_path_factory.mktemp("monitor"), SETTINGS) as monitor:
        yield monitor


@pytest.fixture(scope="module")
def parts(monitor):
    """Machine 2 presses harder. From OIL on the parts are cooler and smoother, and fail less."""
    rng, at = np.random.default_rng(4), np.arange(4000)
    table = pd.DataFrame(rng.normal(10, 1, (4000, 4)), columns=[FEATURE, "heat", "speed", "Ra"])
    table[FEATURE] += 0.5 * (at % 2)
    table.loc[2000:, ["heat", "Ra"]] -= 2
    table = table.round(3).assign(machine=np.where(at % 2, "M2", "M1"))
    table["result"] = np.where(rng.random(4000) < np.where(at < 2000, 0.12, 0.02), CODE, "OK")
    monitor.post(
        message(
            f"P{n}",
            START + n * CYCLE,
            line="press",
            result=row.pop("result"),
            measured={"Ra": row.pop("Ra")},
            values=row,
        )
        for n, row in enumerate(table.to_dict("records"))
    )
    return table


def rows(page, table):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"#{table} tr").all()[1:]]


def failures(parts):
    return f"{(parts['result'] != 'OK').sum():,} of {len(parts):,} parts"


@pytest.mark.slow
def test_two_machines_a_dragged_stretch_and_two_spans(monitor, parts):
    with browser_page(monitor.url) as page:
        page.goto(f"{monitor.url}/contrast?line=press")
        page.get_by_label("These, only").select_option("machine=M2")
        page.get_by_label("Those, only").select_option("machine=M1")
        press(page, "Compare")
        means = parts.groupby("machine")[FEATURE].mean()
        assert [row[:4] for row in rows(page, "differences")] == [
            [FEATURE, "average", f"{means['M2']:.2f}", f"{means['M1']:.2f}"]
        ]
        assert re.search(f"{failures(parts[1::2])}.*against {failures(parts[::2])}", page.inner_text("#scrap"))
        same = monitor.get(page.url.replace(f"{monitor.url}/", "/api/"))
        assert [own["these"]["value"] for own in same["differences"]] == [pytest.approx(means["M2"])]
        with page.expect_download() as download:
            page.locator("#values").get_by_text("Download CSV").click()
        assert pd.read_csv(download.value.path())["Those"].tolist() == [pytest.approx(means["M1"])]
        page.locator("#differences a").click()
        assert page.get_by_label("Compare by").input_value() == "machine"

        page.goto(f"{monitor.url}/contrast?line=press")
        box = page.locator(".nsewdrag").bounding_box()
        page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 60)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 60, steps=4)
        page.mouse.up()
        page.wait_for_function("() => document.forms.sides.until.value")
        since, until = (
            pd.Timestamp(page.get_by_label(f"These, {end}").input_value(), tz="Asia/Seoul") for end in ("from", "until")
        )
        assert abs(since - OIL) < timedelta(minutes=20)
        press(page, "Compare")
        inside = round((until - since) / CYCLE)
        assert page.locator("#sizes b").all_inner_texts() == [f"{inside:,} parts", f"{4000 - inside:,} parts"]

        for label, time in zip(
            ("These, from", "These, until", "Those, until"), ("05T01:40", "05T10:00", "04T17:20"), strict=True
        ):
            page.get_by_label(label).fill(f"2024-03-{time}")
        press(page, "Compare")
        assert sorted(row[0] for row in rows(page, "differences")) == ["Ra", "heat"]
        assert re.search(f"{failures(parts[2000:3000])}.*against {failures(parts[:1000])}", page.inner_text("#scrap"))
        page.get_by_role("link", name="heat").click()
        assert re.search("from 2024-03-04 09:00 KST to 2024-03-05 10:00 KST", page.inner_text("#chosen"))


@pytest.mark.slow
def test_a_note_written_afterwards_gets_before_against_after(monitor, parts):
    with browser_page(monitor.url) as page:

        def note(text, time):
            page.get_by_role("link", name="Notes", exact=True).click()
            page.get_by_label("What was changed").fill(text)
            page.get_by_label("When, in Asia/Seoul").fill(time)
            press(page, "Add the note")

        page.goto(f"{monitor.url}/notes?line=press")
        page.get_by_label("What was changed").fill(COMMENT)
        page.get_by_label("When").fill("2199-01-01T00:00")
        page.get_by_label("Your name", exact=True).fill("김민지")
        press(page, "Add the note")
        assert "at most a day ahead" in page.get_by_role("alert").inner_text()
        page.get_by_label("When").fill("2024-03-05T01:40")
        press(page, "Add the note")
        note("Back to the old oil", "2024-03-05T14:10")
        assert [row[:3] for row in rows(page, "notes")] == [
            ["2024-03-05 14:10 KST", "Back to the old oil", "김민지"],
            ["2024-03-05 01:40 KST", COMMENT, "김민지"],
        ]
        page.get_by_role("link", name="Before and after").last.click()
        after, before, text = parts[2000:3500], parts[:2000], page.inner_text("#scrap")
        assert re.search(f"lower afterwards.*{failures(after)}.*against {failures(before)}", text, re.DOTALL)
        low, high = map(float, re.search(r"interval (\S+) to (\S+),", text).groups())
        assert -16 < low < -10 < high < -4
        smoother = float(re.search(r"Ra averages.*?: (\S+)", text)[1])
        assert smoother == pytest.approx(after["Ra"].mean() - before["Ra"].mean(), abs=0.006)
        assert "stops at another note: Back to the old oil" in page.inner_text("main")

        page.go_back()
        press(page, "Withdraw: Back to the old oil")
        assert page.get_by_label("What was changed").input_value() == "Back to the old oil"
    monitor.kill()
    monitor.start()
    [kept] = monitor.get("/api/notes?line=press")["notes"]
    again = {"line": "press", "text": COMMENT, "at": "2024-03-05T01:40"}
    assert monitor.get("/api/notes", json.dumps(again).encode()) == kept
    assert monitor.get(f"/api/note?line=press&id={kept['id']}")["contrast"]["these"]["parts"] == 2000


@pytest.mark.slow
def test_wrong_questions_get_a_reason_and_a_jump_finds_its_stretch(monitor, parts):
    for path, status, said in (
        ("/api/contrast?line=press", 400, "say which parts"),
        ("/api/contrast?line=press&since=yesterday", 400, "must be like"),
        ("/api/contrast?line=press&since=2024-03-05&until=2024-03-04", 400, "end after"),
        ("/api/contrast?line=press&these=machin%3DM1", 400, "Did you mean machine?"),
        ("/contrast?line=press&these=machine%3DM3", 200, "Its values are M"),
        ("/contrast?line=press&since=2030-01-01", 200, "they have 0 and 4,000"),
        ("/contrast?line=press&since=2030-01-01&other_since=2031-01-01", 200, "they have 0 and 0"),
        ("/api/contrast?line=none", 404, "no records"),
        ("/note?line=press&id=x", 404, "no such note"),
    ):
        answer = monitor.request(path)
        assert (answer[0], said in answer[1]) == (status, True), path
    assert monitor.request("/api/notes", b'{"line": "press", "text": " "}')[0] == 400
    newest = urlencode({"line": "press", "newest": 200, "until": (START + 3000 * CYCLE).isoformat()})
    assert monitor.get(f"/api/contrast?{newest}")["these"]["parts"] == 200


@pytest.mark.slow
def test_an_incident_as_one_file_with_who_did_what_and_the_proof(monitor):
    monitor.post(made := production(0, 1000, **NAMES) + production(1000, 1000, "K", **NAMES))
    monitor.wait_for_windows()
    made = pd.json_normalize(map(json.loads, made))
    with browser_page(monitor.url) as page:
        page.goto(f"{monitor.url}/finding?{urlencode(NAMES)}")
        page.get_by_label("Comment", exact=True).fill(COMMENT)
        page.get_by_role("textbox", name="Your name").fill("김민지")
        press(page, "Mark fixed")
        assert "김민지" in page.inner_text("#marks")
        monitor.post(production(2000, 1000, **NAMES))
        [incident] = eventually(
            lambda: [
                own for own in monitor.get(f"/api/incidents?{urlencode({'line': LINE})}")["incidents"] if own["closed"]
            ]
        )
        page.goto(f"{monitor.url}/finding?{urlencode({'line': LINE, 'code': CODE})}")
        assert f"The last one was {FEATURE} K: fix verified" in page.inner_text("main")
        assert "Nothing found" not in page.inner_text("main")

        page.get_by_role("link", name=f"{CODE}: {FEATURE} K").click()
        page.get_by_role("link", name="Report for an 8D").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Save as one file").click()
        saved = download.value.path().read_text(encoding="utf-8")
        page.goto("about:blank")
        page.set_content(saved)
        assert page.locator("a, form, script, img").count() == 0
        since = pd.Timestamp(incident["exposures"][0]["since"])
        during = made[pd.to_datetime(made["time"]) >= since]
        failed = (during["result"] == CODE).groupby(during[f"values.{FEATURE}"] == "K").agg(["sum", "size"])
        which = page.locator("#problem tr", has_text="Which parts").locator("td").all_inner_texts()
        assert [re.search(r"(\d+) of (\d+) failed", own).groups() for own in which] == [
            tuple(map(str, failed.loc[side])) for side in (True, False)
        ]
        assert f"{since.tz_convert('Asia/Seoul'):%Y-%m-%d %H:%M} KST" in page.inner_text("#problem")
        serials = re.findall(r"P\d+", page.inner_text("#serials"))
        assert set(during["part"][during[f"values.{FEATURE}"] == "K"]) <= set(serials)
        assert f"{len(serials)} parts on hold" in page.inner_text("#holds")
        assert [row[1:] for row in rows(page, "actions")] == [["김민지", f"Marked fixed\n{COMMENT}"]]
        assert incident["fix"]["sentence"] in page.inner_text("#proof")
        assert "Verified" in page.inner_text("#proof")
    report = monitor.get(f"/api/report?{urlencode({'line': LINE, 'incident': incident['id']})}")
    assert [part for group in report["held"] for part in group["parts"]] == serials


@pytest.mark.parametrize(("module", "section"), [(contrast, "Contrasts and notes"), (eight_d, "Reports for an 8D")])
def test_the_manual_names_every_field(module, section):
    page = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
    text = page.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    kinds = [own for own in vars(module).values() if getattr(own, "__module__", "") == module.__name__]
    fields = {name for own in kinds for name in getattr(own, "__struct_fields__", ())}
    assert fields
    assert fields - set(re.findall(r"`(\w+)`", text)) == set()
