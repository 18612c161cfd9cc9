"""Taking a mistake back, on a real monitor and with the real commands."""

import io
import json
import re
from datetime import timedelta

import pandas as pd
import pytest

from scrapwatch.cli import main
from stream.limits import MAX_MEASURES_PER_LINE
from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import Monitor, kafka_settings
from tests.scrapwatch.test_operation import LATER, SHORT_MEMORY
from tests.servers.process import eventually

pytestmark = pytest.mark.slow
SETTINGS = '[windows]\nevery = "12h"'


class Desk:
    """An engineer's commands, each returning what it printed."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys, self.monitor = folder, capsys, None

    def open(self, settings=SETTINGS):
        self.monitor = Monitor(self.folder / "monitor", settings).start()
        return self.monitor

    def run(self, *words):
        main([*map(str, words), *(() if "--config" in words else ("--url", self.monitor.url))])
        self.monitor.wait_for_windows()
        return self._capsys.readouterr().out

    def refused(self, *words):
        with pytest.raises(SystemExit, match="1"):
            self.run(*words)
        return self._capsys.readouterr().err

    def send(self, payloads, *words):
        (file := self.folder / "week 10.jsonl").write_bytes(b"\n".join(payloads))
        return re.search(r"retract --send (\S+)", self.run("send", file, *words))[1]

    def retract(self, *words):
        return re.search(r"retract --undo (\S+)", self.run("retract", *words, "--yes"))[1]

    def export(self, what):
        self.run("export", what, self.folder / "export.parquet")
        return pd.read_parquet(self.folder / "export.parquet")

    def causes(self):
        incidents = self.monitor.get("/api/incidents")["incidents"]
        return [exposure["conditions"][0]["levels"] for incident in incidents for exposure in incident["exposures"]]


@pytest.fixture
def desk(tmp_path, capsys):
    desk = Desk(tmp_path, capsys)
    yield desk
    desk.monitor.kill()


def test_a_wrong_send_is_shown_taken_back_put_back_and_replaced(desk, monkeypatch):
    monitor = desk.open()
    desk.send(production(0, 600))
    wrong = desk.send(production(600, 900, "K"))
    before, [alert] = desk.export("records").drop(columns=["seq", "own_turn", "arrived"]), monitor.events("new_cause")

    monkeypatch.setattr("sys.stdin", io.StringIO("\ny\n"))
    assert "nothing was taken back" in desk.refused("retract", "--send", wrong)
    assert monitor.get("/api/status")["records"] == 1500
    said = desk.run("retract", "--send", wrong)
    assert "Line a: 900 records, from 2024-03-04 05:00 UTC to 2024-03-04 12:29 UTC" in said
    assert "Code A, nest K, found" in said
    retraction = re.search(r"--undo (\S+)", said)[1]

    for _ in range(2):
        assert (monitor.get("/api/status")["records"], len(desk.export("parts"))) == (600, 600)
        assert desk.causes() == []
        assert [(own["event"], "is withdrawn" in own["sentence"]) for own in monitor.events()] == [("cause_gone", True)]
        eventually(lambda: not monitor.metric("scrapwatch_cause_active"))
        monitor.kill()
        monitor.start()
    assert retraction in desk.refused("retract", "--send", wrong, "--yes")
    assert re.search(rf"{wrong} .* 900 records of a, .*\(taken back\)", desk.run("retract", "--list"))

    assert "Put back 900 records" in desk.run("retract", "--undo", retraction)
    pd.testing.assert_frame_equal(desk.export("records").drop(columns=["seq", "own_turn", "arrived"]), before)
    first, withdrawn, back = monitor.events()
    assert (first, withdrawn["event"]) == (alert, "cause_gone")
    assert (back["event"], back["incident"], back["active"]) == ("new_cause", alert["incident"], True)
    assert "undone already" in desk.refused("retract", "--undo", retraction)

    desk.retract("--send", wrong)
    desk.send(production(600, 900, "L"))
    assert desk.causes() == [["L"]]


def test_records_stay_while_another_send_or_the_line_has_sent_them_too(desk):
    monitor, parts = desk.open(), production(0, 100)
    first, second = desk.send(parts[:60]), desk.send(parts[40:])
    monitor.post(parts[:10])
    assert "brought them too: 30 records" in desk.run("retract", "--send", first, "--yes")
    assert sorted(desk.export("parts")["part"].str[1:].astype(int)) == [*range(10), *range(40, 100)]
    desk.retract("--send", second)
    assert len(desk.export("parts")) == 10


def test_a_wrong_correction_is_taken_back_and_the_earlier_word_stands_again(desk):
    desk.open().post([message("P", values={"bore": 10.01})])
    retraction = desk.retract("--send", desk.send([message("P", values={"bore": 10010.5})]))
    assert desk.export("parts")["bore"].tolist() == [10.01]
    desk.monitor.post([message("P", values={"bore": 10.02})])
    desk.run("retract", "--undo", retraction)
    assert desk.export("parts")["bore"].tolist() == [10.02]


def test_a_span_is_taken_from_the_archives_and_other_findings_and_their_marks_stay(desk):
    monitor = desk.open(SHORT_MEMORY)
    spells = {"K": START, "L": START + timedelta(days=4)}
    for number, (nest, start) in enumerate(spells.items()):
        monitor.post(production(number * 1500, 900, nest, start) + production(number * 1500 + 900, 600, start=start))
        monitor.wait_for_windows()
    monitor.post(production(3000, 300, start=LATER))
    monitor.wait_for_windows()
    eventually(lambda: len(list(monitor.data.glob("archive/records/*/*.parquet"))) == 3)
    kept = monitor.get("/api/incidents")["incidents"][-1]
    mark = {"line": "a", "incident": kept["id"], "action": "acknowledge", "comment": "seen"}
    monitor.get("/api/marks", json.dumps(mark).encode())
    assert desk.causes() == [["K"], ["L"]]

    retraction = desk.retract("--line", "a", "--until", (START + 900 * CYCLE).isoformat())
    assert desk.causes() == [["L"]]
    assert [own["comment"] for own in monitor.get("/api/incidents")["incidents"][0]["marks"]] == ["seen"]
    assert (len(desk.export("parts")), monitor.metric("scrapwatch_cause_active")) == (2400, [])
    eventually(lambda: len(list(monitor.data.glob("archive/records/*/*.parquet"))) == 3)

    desk.run("backup", desk.folder / "backup.tar")
    monitor.kill()
    desk.monitor = Monitor(desk.folder / "restored", SHORT_MEMORY)
    main(["restore", str(desk.folder / "backup.tar"), "--data", str(desk.monitor.data)])
    desk.monitor.start()
    desk.run("retract", "--undo", retraction)
    assert (len(desk.export("parts")), desk.causes()) == (3300, [["K"], ["L"]])


def test_names_and_lines_that_no_record_uses_are_free_again(desk):
    monitor, real = desk.open(), message("P", START + 9 * CYCLE, measured={"Ra": 0.4}, values={"x": 1})
    monitor.post([message("J", measured={f"junk {n}": 1 for n in range(MAX_MEASURES_PER_LINE)}, values={"y": 2})])
    assert (
        len(monitor.post([message("K", measured={"more junk": 1}), real, message("T", line="typo")])["rejected"]) == 2
    )

    desk.retract("--line", "a", "--until", (START + CYCLE).isoformat())
    retraction = desk.retract("--line", "typo")
    assert list(monitor.get("/api/status")["lines"]) == ["a"]
    [refusal] = monitor.get("/api/rejected/retry", b"")["rejected"]
    assert "it was taken back" in refusal["reason"]
    assert monitor.get("/api/status")["rejected"] == 0
    assert desk.export("parts")[["part", "x", "Ra"]].values.tolist() == [["P", 1, 0.4]]

    monitor.kill()
    monitor.start()
    desk.run("retract", "--undo", retraction)
    assert sorted(monitor.get("/api/status")["lines"]) == ["a", "typo"]


def test_a_send_through_kafka_is_taken_back_with_the_predictor_that_learned_from_it(desk, broker):
    monitor = desk.open(f"{kafka_settings(broker)[0]}\n{SETTINGS}")

    def cuts(first, count):
        numbers = range(first, first + count)
        return [message(f"P{n}", START + n * CYCLE, values={"feed": n % 7}, measured={"Ra": n % 7}) for n in numbers]

    sent = desk.send(cuts(0, 30), "--config", monitor.config)
    eventually(lambda: monitor.metric("scrapwatch_quality_skill"), seconds=300)
    monitor.post([message("Q", START + 40 * CYCLE, values={"feed": 3})])
    later = desk.send(cuts(50, 2))
    eventually(lambda: len(monitor.get("/api/predictions")["predictions"]) == 3)

    desk.retract("--send", later)
    assert desk.export("predictions")["part"].tolist() == ["Q"]
    desk.retract("--send", sent)
    assert monitor.get("/api/status")["records"] == 1
    eventually(lambda: not monitor.metric("scrapwatch_quality_skill"))


def test_a_hold_list_and_its_alert_come_through_a_retraction_and_its_undoing_whole(desk):
    monitor = desk.open('[windows]\nevery = "1h"')
    for first, count, nest in ((0, 900, None), (900, 300, "K"), (1200, 300, "K"), (1500, 300, None), (1800, 300, None)):
        monitor.post(production(first, count, nest))
        monitor.wait_for_windows()
    events = monitor.events()
    address = f"/api/holds?line=a&incident={events[0]['incident']}"
    held = monitor.get(address)["parts"]
    desk.run("retract", "--undo", desk.retract("--line", "a", "--since", (START + 800 * CYCLE).isoformat()))
    assert [part for part in monitor.get(address)["parts"] if part in held] == held
    assert monitor.events() == events


def test_a_line_is_recomputed_from_a_time_without_a_second_alert(desk):
    monitor = desk.open()
    desk.send(production(0, 900, "K"))
    events, windows = monitor.events(), monitor.metric("scrapwatch_windows_total", outcome="finished")[0].value
    assert monitor.request("/api/recompute?line=a&since=2024-01-01", b"")[0] == 202
    monitor.wait_for_windows()
    eventually(lambda: monitor.metric("scrapwatch_windows_total", outcome="finished")[0].value > windows)
    assert monitor.events() == events > []


def test_a_request_that_is_unclear_takes_nothing(desk):
    desk.open().post(production(0, 10))
    for words, reason in (
        (["--send", "x"], "no send 'x' has reached"),
        (["--send", ""], "either a send or a line"),
        (["--line", "b"], "There is no line 'b'"),
        (["--line", "a", "--since", "2030-01-01"], "no record of line 'a' in that span"),
        (["--send", "x", "--since", "2030-01-01"], "go with --line"),
        (["--undo", "x"], "no retraction 'x'"),
    ):
        assert reason in desk.refused("retract", *words, "--yes")
    assert desk.monitor.request("/api/retractions?line=a&from=2030-01-01", b"")[0] == 400
    assert desk.monitor.get("/api/status")["records"] == 10


def test_a_halls_span_is_in_its_own_time_zone(tmp_path, capsys):
    readings = [{"line": "hall", "time": f"2026-03-02T0{hour}:30:00Z", "conditions": {"rh": hour}} for hour in range(8)]
    with Monitor(tmp_path, 'analysis.timezone = "Europe/Berlin"') as monitor:
        monitor.post([json.dumps(own).encode() for own in readings])
        eventually(lambda: monitor.get("/api/status")["conditions"].get("hall") == 8)
        main(["retract", "--line", "hall", "--since", "2026-03-02 06:00", "--yes", "--url", monitor.url])
    assert "3 records, from 2026-03-02 06:30 CET" in capsys.readouterr().out
