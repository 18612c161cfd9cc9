"""Retention, backup and export, and faults of the machine, in a real monitor."""

import json
import signal
import sys
from datetime import UTC, datetime, timedelta

import pandas as pd
import psutil
import pytest

from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import Monitor, kafka_settings, scrapwatch
from tests.servers.process import eventually

pytestmark = pytest.mark.slow
SHORT_MEMORY = """
    [windows]
    every = "12h"
    lookback = "1d"
    longest_lookback = "1d"
    [retention]
    archive_after = "1d"
"""
LATER = START + timedelta(days=10)


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    """A line that had a cause, long enough ago for its parts to be archived."""
    with Monitor(tmp_path_factory.mktemp("operation"), SHORT_MEMORY) as monitor:
        monitor.post(production(0, 2000, "K", code="=A"))
        monitor.wait_for_windows()
        monitor.post(production(2000, 300, start=LATER, code="=A"))
        monitor.wait_for_windows()
        eventually(lambda: list(monitor.data.glob("archive/rankings/*/*.parquet")))
        yield monitor


def test_archived_parts_still_count_and_causes_and_replay_read_them(monitor):
    assert monitor.post(production(0, 2000, "K", code="=A")) == {"stored": 0, "duplicates": 2000, "rejected": []}
    assert monitor.get("/api/status")["records"] == 2300
    [defect] = json.loads(scrapwatch("causes", monitor.data / "archive/records", "--json").stdout)["defects"]
    assert (defect["failed"] + defect["passed"], defect["causes"][0]["features"]) == (2000, ["nest"])
    events = scrapwatch("replay", monitor.data / "archive/records", "--every", "8h", "--json").stdout
    assert [json.loads(line)["features"] for line in events.splitlines()] == [["nest"]]


def test_exports_hold_archived_and_live_rows(monitor, tmp_path):
    def export(what, name, *options):
        scrapwatch("export", what, tmp_path / name, "--url", monitor.url, *options)
        return pd.read_csv(tmp_path / name) if name.endswith("csv") else pd.read_parquet(tmp_path / name)

    sent = [json.loads(payload) for payload in production(0, 2000, "K", code="=A")]
    parts = export("parts", "parts.csv")
    assert (len(parts), list(parts)) == (
        2300,
        ["line", "part", "first seen", "result", "force", "heat", "nest", "speed"],
    )
    assert list(parts["force"][:2000]) == [part["values"]["force"] for part in sent]
    assert list(parts["result"][:2000]) == [part["result"].replace("=", "'=") for part in sent]
    assert list(export("records", "r.parquet", "--until", (START + 2 * CYCLE).isoformat())["part"]) == ["P0", "P1"]
    assert export("findings", "findings.parquet")[["code", "feature"]].values.tolist() == [["=A", "nest"]]
    assert export("rankings", "rankings.csv", "--line", "a").query("rank == 1")["features"].iloc[0] == "nest"
    span = ["--since", (START + CYCLE).isoformat(), "--until", (START + 3 * CYCLE).isoformat()]
    assert list(export("parts", "some.parquet", *span)["part"]) == ["P1", "P2"]
    assert set(export("parts", "nest.csv", "--where", "nest=K")["part"]) == set(parts["part"][parts["nest"] == "K"])
    assert export("parts", "none.csv", "--since", "2030-01-01").empty

    refused = scrapwatch("export", "parts", tmp_path / "parts.csv", "--url", monitor.url, "--line", "b", check=False)
    assert "There is no line 'b'; the lines are: a" in refused.stderr
    assert len(pd.read_csv(tmp_path / "parts.csv")) == 2300


def test_a_backup_of_a_running_monitor_restores_to_the_same_answers(monitor, tmp_path):
    scrapwatch("backup", tmp_path / "backup.tar", "--url", monitor.url)
    restored = Monitor(tmp_path / "restored", SHORT_MEMORY)
    scrapwatch("restore", tmp_path / "backup.tar", "--data", restored.data)
    with restored:
        for path in ("/api/status", "/api/causes", "/api/events", "/api/incidents"):
            assert restored.get(path) == monitor.get(path)
        assert restored.post(production(0, 2000, "K", code="=A"))["stored"] == 0
    assert "in use by another monitor" in scrapwatch("serve", "--data", monitor.data, check=False, timeout=60).stderr


def test_while_the_disk_is_full_nothing_is_accepted_and_afterwards_all_is_stored_once(broker, tmp_path):
    settings, topic, _ = kafka_settings(broker)
    with Monitor(tmp_path, f'{settings}\n[windows]\nevery = "12h"') as monitor:
        # The day's checkpoint follows the first piece, and the second makes the write-ahead log outgrow the text log.
        for first, count in ((0, 1500), (1500, 500)):
            broker.publish(topic, production(first, count, "K"))
            monitor.wait_for_records(first + count)
            monitor.wait_for_windows()
        # Like a full disk, a limit on file size lets a write begin and fails it half way.
        process, log = psutil.Process(monitor.process.pid), monitor.data / "scrapwatch.duckdb.wal"
        process.rlimit(psutil.RLIMIT_FSIZE, (log.stat().st_size + 500, psutil.RLIM_INFINITY))
        assert monitor.request("/api/records", b"\n".join(production(5000, 100)))[0] == 503
        broker.publish(topic, production(2000, 500, "K"))
        eventually(lambda: "Not reading from Kafka" in monitor.log.read_text())
        assert monitor.request("/healthz")[0] == 503
        assert monitor.metric("scrapwatch_storage_healthy")[0].value == 0

        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        monitor.wait_for_records(2500)
        assert monitor.request("/healthz")[0] == 200
        monitor.kill()
        monitor.start()
        monitor.wait_for_records(2500)
        monitor.wait_for_windows()
        assert len(monitor.events("new_cause")) == 1


JUMPING_CLOCK = """
import signal, sys, time, time_machine
from scrapwatch.cli import main
years = iter([5, -30, 25])
def jump(*_):
    time_machine.travel(time.time() + next(years) * 365 * 86400).start()
    print("jumped", flush=True)
signal.signal(signal.SIGUSR1, jump)
main()
"""


def test_a_wall_clock_that_jumps_loses_nothing_and_repeats_no_alert(tmp_path):
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)
    monitor = Monitor(tmp_path, '[windows]\nevery = "2h"\n[retention]\ndelete_after = "200d"')
    monitor.command[:3] = [sys.executable, "-c", JUMPING_CLOCK]
    with monitor:
        monitor.post([*production(0, 1500, "K", start=start), b"unreadable"])
        monitor.wait_for_windows()
        for jumps, first in enumerate((1500, 2000, 2500), start=1):
            monitor.process.send_signal(signal.SIGUSR1)
            eventually(lambda jumps=jumps: monitor.log.read_text().count("jumped") == jumps)
            monitor.post(production(first, 500, "K", start=start))
            monitor.wait_for_windows()
            assert monitor.metric("scrapwatch_cause_active", feature="nest")
        status = monitor.get("/api/status")
        assert (status["records"], status["rejected"]) == (3000, 1)
        assert datetime.fromisoformat(status["lines"]["a"]["window_end"]) == start + 2999 * CYCLE
        assert [event["event"] for event in monitor.events()] == ["new_cause"]
        assert not (monitor.data / "archive").exists()


def test_logs_for_a_collector_are_one_json_object_a_line(tmp_path):
    with Monitor(tmp_path, '[service]\nlog_format = "json"') as monitor:
        monitor.post([message("P"), b'{"part\\n": 1}'])
        assert monitor.stop() == 0
    entries = [json.loads(line) for line in monitor.log.read_text().splitlines()]
    assert [entry["level"] for entry in entries if "Rejected 1" in entry["message"]] == ["WARNING"]


def test_an_export_or_backup_that_lacks_an_archive_names_it(monitor, tmp_path):
    file = next(monitor.data.glob("archive/records/*/*.parquet"))
    away = file.rename(tmp_path / "away")
    try:
        for words in (["export", "parts", tmp_path / "parts.csv"], ["backup", tmp_path / "backup.tar"]):
            refused = scrapwatch(*words, "--url", monitor.url, check=False)
            assert (refused.returncode, words[-1].exists()) == (1, False)
            assert f"{file.name} is missing" in refused.stderr
            scrapwatch(*words, "--url", monitor.url, "--skip-missing")
        assert len(pd.read_csv(tmp_path / "parts.csv")) == 300
    finally:
        away.rename(file)
