"""The scheduler, the windows and their metrics, in a real monitor."""

import json
import signal
import sys
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import psutil
import pytest
from kafka import KafkaConsumer

from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import Monitor, kafka_settings, scrapwatch
from tests.servers.process import Server, eventually, free_port
from tests.servers.prometheus import Prometheus

pytestmark = pytest.mark.slow


def active(monitor):
    return [sample.labels for sample in monitor.metric("scrapwatch_cause_active")]


def window_end(monitor):
    return datetime.fromisoformat(monitor.get("/api/status")["lines"]["a"]["window_end"])


def workers(monitor):
    children = psutil.Process(monitor.process.pid).children()
    return [child for child in children if child.status() != "zombie" and "spawn_main" in " ".join(child.cmdline())]


def test_a_file_goes_through_kafka_to_prometheus(broker, tmp_path):
    settings, _, events_topic = kafka_settings(broker)
    rows = [json.loads(payload) for payload in production(0, 2000, "K", code='긁힘 "A"')]
    pd.DataFrame([{"id": r["part"], "at": r["time"], "out": r["result"], **r["values"]} for r in rows]).to_csv(
        tmp_path / "old.csv", index=False
    )
    with Monitor(tmp_path, settings) as monitor, Prometheus(tmp_path, monitor.port) as prometheus:
        options = ["--outcome", "out", "--time", "at", "--id", "id", "--line", "a"]
        scrapwatch("send", tmp_path / "old.csv", "--config", monitor.config, *options)
        monitor.wait_for_records(2000)
        [cause] = eventually(lambda: prometheus.query("scrapwatch_cause_active"))
        assert (
            cause["metric"].items()
            >= {"line": "a", "code": '긁힘 "A"', "feature": "nest", "evidence": "strong"}.items()
        )
        assert prometheus.query("scrapwatch_feature_rank == 1")[0]["metric"]["feature"] == "nest"
        assert prometheus.query("scrapwatch_cause_info")[0]["metric"]["bad"] == "K"
        with KafkaConsumer(events_topic, bootstrap_servers=broker.address, auto_offset_reset="earliest") as consumer:
            event = json.loads(next(consumer).value)
        assert (event["event"], event["line"], event["features"], event["active"]) == ("new_cause", "a", ["nest"], True)


def test_a_cause_alerts_once_across_kills_and_its_series_goes_with_it(tmp_path):
    with Monitor(tmp_path) as monitor:
        monitor.post(production(0, 2000, "K"))
        eventually(lambda: monitor.metric("scrapwatch_windows_total", outcome="finished")[0].value >= 2)
        orphans = workers(monitor)
        monitor.kill()  # in mid-backlog
        eventually(lambda: not any(w.is_running() and w.status() != "zombie" for w in orphans), what="workers to end")
        monitor.start()
        eventually(lambda: active(monitor))
        monitor.kill()
        monitor.start()
        assert active(monitor) == [{"line": "a", "code": "A", "feature": "nest", "evidence": "strong"}]
        assert monitor.metric("scrapwatch_window_wait_seconds")[0].value == 0

        monitor.post(
            [message("absurd", datetime(2099, 1, 1, tzinfo=UTC)), message("unset", datetime.min.replace(tzinfo=UTC))]
        )
        monitor.post(production(2000, 100, "K"))
        monitor.wait_for_windows()
        assert window_end(monitor) == START + 2099 * CYCLE

        monitor.post(production(2100, 4000))
        monitor.wait_for_windows()
        eventually(lambda: not active(monitor))
        assert [event["event"] for event in monitor.events()] == ["new_cause", "cause_gone"]


def test_a_cause_that_came_and_went_in_a_backlog_is_stored_and_never_alerts(tmp_path):
    with Monitor(tmp_path) as monitor:
        monitor.post(production(0, 2000, "K") + production(2000, 5000))
        while not monitor.get("/api/status")["lines"]["a"]["analysed"]:
            assert active(monitor) == []
            time.sleep(0.1)
        began, ended = monitor.events()
        assert (began["event"], began["active"], ended["event"]) == ("new_cause", False, "cause_gone")
        assert datetime.fromisoformat(began["time"]) < START + 2000 * CYCLE


def test_history_sent_after_going_live_is_analysed_and_pages_nobody(tmp_path):
    with Monitor(tmp_path) as monitor:
        monitor.post(production(5000, 600))
        monitor.wait_for_windows()
        end = window_end(monitor)
        monitor.post(production(0, 2000, "K", start=START - timedelta(days=900), code="B"))
        monitor.wait_for_windows()
        assert eventually(lambda: monitor.metric("scrapwatch_feature_rank", code="B", feature="nest"))[0].value == 1
        assert [(event["code"], event["active"]) for event in monitor.events("new_cause")] == [("B", False)]
        monitor.post(production(0, 2000, "L", start=START - timedelta(days=800), code="C"))
        monitor.wait_for_windows()
        assert [(event["code"], event["active"]) for event in monitor.events("new_cause")][1:] == [("C", False)]
        assert (active(monitor), window_end(monitor)) == ([], end)


def test_the_start_of_a_backlog_alerts_nobody_while_the_rest_pours_in(tmp_path):
    with Monitor(tmp_path, '[windows]\nevery = "1d"\nlookback = "2d"') as monitor:
        sent = 0
        while len(monitor.events()) < 1 or monitor.metric("scrapwatch_windows_total", outcome="finished")[0].value < 16:
            monitor.post(production(sent, 100, "K", start=START + 5 * sent * CYCLE))
            sent += 100
            assert active(monitor) == []
            time.sleep(0.3)
        assert eventually(lambda: active(monitor))[0]["feature"] == "nest"


def test_a_line_that_cannot_be_seen_rightly_says_so_and_one_handed_over_falls_silent(tmp_path):
    unset = datetime(1970, 1, 1, tzinfo=UTC)
    with Monitor(tmp_path, '[windows]\nevery = "12h"') as monitor:
        monitor.post(production(0, 1000, "K"))
        for n in range(0, 200, 100):
            numbers = range(n, n + 100)
            monitor.post([message(f"P{n // 10}", START + n * CYCLE, line="reused", result="A") for n in numbers])
            monitor.post([message(f"P{n}", START + n * CYCLE, line="unset", station="wind") for n in numbers])
            monitor.post([message(f"P{n}", unset, line="unset", station="test", result="A") for n in numbers])
        monitor.wait_for_windows()
        for metric, expected in (("misdated", {"unset": 0.5}), ("retest", {"reused": 0.9})):
            samples = monitor.metric(f"scrapwatch_{metric}_ratio")
            assert {sample.labels["line"]: sample.value for sample in samples if sample.value} == expected
        page = monitor.request("/")[1]
        assert "50% of the newest records have a time" in page
        assert "90% of the verdicts are retests" in page

        eventually(lambda: active(monitor))
        monitor.stop()
        monitor.config.write_text('[service]\nlines = ["unset"]')
        assert active(monitor.start()) == []


def test_a_hung_worker_is_reported_and_a_killed_one_replaced(tmp_path):
    with Monitor(tmp_path, '[windows]\ntimeout = "25s"\nevery = "12h"\n[service]\nworkers = 1') as monitor:
        monitor.post(production(0, 300, "K"))
        monitor.wait_for_windows()
        [hung] = workers(monitor)
        hung.suspend()
        assert monitor.post(production(300, 300, "K"))["stored"] == 300
        eventually(lambda: monitor.metric("scrapwatch_windows_total", outcome="overran")[0].value == 1)
        assert monitor.metric("scrapwatch_window_failing")[0].value == 1

        monitor.post(production(600, 700, "K"))
        eventually(lambda: [worker for worker in workers(monitor) if worker != hung])[0].kill()
        eventually(lambda: window_end(monitor) == START + 1299 * CYCLE)
        assert monitor.metric("scrapwatch_window_failing")[0].value == 0
        assert [event["features"] for event in monitor.events("new_cause")] == [["nest"]]


def test_dask_gives_the_same_findings_also_when_a_worker_dies(tmp_path):
    port, backlog = free_port(), production(0, 2500, "K")
    address = f"tcp://127.0.0.1:{port}"

    def dask(*words, port):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        return Server([*command, "--dashboard-address", "127.0.0.1:0"], port, tmp_path / f"dask-{port}.log")

    def worker(port):
        return dask("worker", address, "--no-nanny", "--nthreads", 1, "--worker-port", port, port=port)

    with Monitor(tmp_path / "local") as local:
        local.post(backlog)
        local.wait_for_windows()
        expected = local.get("/api/causes"), local.events()
    with (
        dask("scheduler", "--port", port, port=port),
        worker(free_port()) as first,
        Monitor(tmp_path / "remote", f'[service]\ndask_scheduler = "{address}"') as remote,
    ):
        remote.post(backlog)
        eventually(lambda: remote.metric("scrapwatch_windows_total", outcome="finished")[0].value >= 1)
        first.process.send_signal(signal.SIGSTOP)  # it holds the next job when it dies
        with worker(free_port()):
            first.kill()
            remote.wait_for_windows()
        assert (remote.get("/api/causes"), remote.events()) == expected
        assert workers(remote) == []
    assert expected[0]["defects"][0]["causes"]
