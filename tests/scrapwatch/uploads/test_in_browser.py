"""From an empty monitor to a line of two weeks, with nothing but a browser."""

import io
import os
import sys
from urllib.request import urlopen

import pandas as pd
import pytest

from tests.scrapwatch.browser import browser_page
from tests.scrapwatch.monitor import SCRAPWATCH, Monitor, scrapwatch
from tests.scrapwatch.test_pages import press
from tests.scrapwatch.uploads.exports import SETTINGS, week, workbook
from tests.servers.process import Server, eventually, free_port

pytestmark = pytest.mark.slow
LINE = "Linie 2 <b>주조</b> & Co"


def choose(page, label, option):
    with page.expect_navigation():
        page.get_by_label(label).select_option(label=option)
    page.wait_for_selector("#choices")


def failed(parts):
    return int((parts["Ergebnis"] == "n.i.O.").sum())


def test_a_german_workbook_is_corrected_searched_kept_continued_and_taken_back(tmp_path):
    first, second = week(0, 1200), week(1200, 300)
    series = first[first["Anfahrteil"] == "Serie"]
    nest = series[series["Form"] == 3]
    with Monitor(tmp_path, SETTINGS) as monitor, browser_page(monitor.url) as page:
        page.goto(monitor.url)
        page.get_by_role("link", name="Drop a file").first.click()
        page.set_input_files("[type=file]", workbook(first, tmp_path / "KW10; Prüfung 1호기.xlsx"))
        assert page.inner_text("#tally").startswith(f"1,200 parts, of which {failed(first)} failed")
        assert page.inner_text("h1") == "KW10; Prüfung 1호기.xlsx"
        roles = [page.get_by_label(f"Role of {name}").input_value() for name in first]
        assert roles == ["part", "time", "time", "number", "categories", "number", "result", "result"]
        assert page.get_by_role("radio", name="i.O.").first.is_checked()
        choose(page, "Role of Form", "Name or group")
        choose(page, "time zone", "Europe/Berlin")

        press(page, "Find the causes")
        press(page, "Leave out parts whose Anfahrteil is Anlauf")
        text = page.inner_text("#findings")
        assert f"{failed(series)} of {len(series):,} parts failed" in text
        assert "1. Form 3" in text
        assert f"{failed(nest)} of {len(nest)} failed" in text
        start_ups = str(len(first) - len(series))
        assert page.locator("#excluded td.number").all_inner_texts() == [start_ups, start_ups]
        with page.expect_download() as download:
            page.get_by_text("Download this report").click()
        assert f"{failed(nest)} of {len(nest)} failed" in download.value.path().read_text(encoding="utf-8")

        page.get_by_role("link", name="Keep it as a line").last.click()
        page.get_by_label("The line's name").fill(LINE)
        press(page, "Keep them")
        assert "1,200 records were stored" in page.inner_text("#kept")
        monitor.wait_for_windows()

        monitor.kill()
        monitor.start()
        page.reload()
        page.get_by_role("link", name="Add the next file").click()
        assert page.get_by_label("Show the line's times in").input_value() == "Europe/Berlin"
        page.set_input_files("[type=file]", workbook(pd.concat([first[-50:], second]), tmp_path / "KW11.xlsx"))
        assert "It has the same columns" in page.inner_text("#choices")
        assert page.get_by_label("Role of Form").input_value() == "categories"
        press(page, "Add it to the line")
        press(page, "Add them")
        assert "300 records were stored. 50 more were there already" in page.inner_text("#kept")

        def counted():
            monitor.wait_for_windows()
            [defect] = monitor.get("/api/causes")["defects"]
            return defect["line"], defect["failed"], defect["failed"] + defect["passed"]

        both = pd.concat([first, second])
        later = both[both["Anfahrteil"] == "Serie"]
        assert counted() == (LINE, failed(later), len(later))
        with urlopen(f"{monitor.url}/api/export/records") as answer:
            assert pd.read_parquet(io.BytesIO(answer.read()))["time"].min() == pd.Timestamp("2024-03-04T05:00Z")

        page.get_by_role("link", name="Take it back").click()
        assert "loses 300 records" in page.inner_text("main")
        press(page, "Take them back")
        assert counted() == (LINE, failed(series), len(series))
        press(page, "Put it back")
        page.get_by_role("link", name="Add the next file").click()
        press(page, "Count them again")
        assert counted() == (LINE, failed(both), len(both))
        assert "Traceback" not in monitor.log.read_text()


def test_one_command_opens_the_page_and_each_question_of_the_reader_is_answered_by_a_click(tmp_path):
    rows = [f"0{3 + n // 20}/04/2024 06:{n:02};1.{n:03};{1 + (n % 5 == 0)};가동" for n in range(40)]
    (tmp_path / "parts.csv").write_text("\n".join(["Time;압력;판정;상태", *rows]).replace(";", "\t"), encoding="cp949")
    opened, browser = tmp_path / "opened", tmp_path / "browser.py"
    browser.write_text(f"import sys; print(sys.argv[1], file=open({str(opened)!r}, 'a'))")
    port, env = free_port(), {"BROWSER": f"{sys.executable} {browser} %s"}
    url, words = f"http://127.0.0.1:{port}", ["open", "--data", tmp_path / "data", "--port", port]
    with Server([*SCRAPWATCH, *words], port, tmp_path / "log", env) as monitor, browser_page(url) as page:
        page.goto(eventually(lambda: opened.exists() and opened.read_text().strip()))
        page.set_input_files("[type=file]", tmp_path / "parts.csv")
        page.wait_for_selector("#choices")
        assert "decimal mark or a thousands mark" in page.inner_text("#question")
        choose(page, "Decimal mark", "Comma: 1,234 is just over one")
        choose(page, "Alphabet", "Korean")
        assert "may be 03 April 2024 or 04 March 2024" in page.inner_text("#question")
        choose(page, "First in a date", "Day: 03/04/05 is 3 April")
        assert "not clear which value is good" in page.inner_text("#question")
        assert "--" not in page.inner_text("main")
        with page.expect_navigation():
            page.get_by_role("radio", name="1 (32 times)").click()
        assert page.inner_text("#tally").startswith("40 parts, of which 8 failed")
        assert "2024-04-03 06:00 to 2024-04-04 06:39" in page.inner_text(".cards")
        assert "1000 to 1039" in page.get_by_role("rowheader", name="압력").inner_text()

        page.get_by_text("Judge parts by limits").click()
        page.get_by_label("A part fails if").select_option("압력")
        page.get_by_label("or above").fill("1035,5")
        press(page, "Add these limits")
        assert page.inner_text("#tally").startswith("40 parts, of which 12 failed")

        page.get_by_label("Role of 상태").focus()
        page.keyboard.press("End")
        assert "Press Enter" in page.inner_text("#pending")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert page.inner_text("tr.ignore th").startswith("상태")
        assert page.evaluate("document.activeElement.ariaLabel") == "Role of 상태"
        press(page, "Delete this upload")
        assert list((tmp_path / "data/uploads").iterdir()) == []

        assert "running already" in scrapwatch(*words, env=os.environ | env).stdout
        assert opened.read_text().split() == [f"{url}/files"] * 2
        page.goto("about:blank")
        assert monitor.stop() == 0
