"""The Faust worker, as a process on a real broker."""

import subprocess
import sys
from base64 import b64encode
from contextlib import suppress

import duckdb
import numpy as np
import pytest
from kafka import KafkaProducer

from stream.errors import DeliveryError
from stream.limits import MAX_SIGNAL_BYTES
from stream.sources.kafka.connection import PASSWORD_VARIABLE
from stream.sources.kafka.consumer import REJECTED_HEADER
from stream.sources.kafka.signal_queue import SignalQueue
from tests.scrapwatch.cuts import TIME, dynoware, expected_summary, forces, signal
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.broker import Broker
from tests.servers.process import eventually, free_port
from tests.servers.programs import on_path
from tests.stream.sources.kafka.cell import Cell

pytestmark = pytest.mark.slow


@pytest.fixture
def cell(broker, tmp_path):
    with Cell(broker, tmp_path) as topics:
        yield topics


def names(count, prefix="P"):
    return [f"{prefix}{number}" for number in range(count)]


def stored_numbers(monitor):
    (file,) = monitor.data.glob("*.duckdb")
    query = """
        SELECT part, name, number
        FROM (SELECT line, part, unnest(number_ids) AS id, unnest(numbers) AS number FROM records)
        JOIN names USING (line, id) WHERE kind = 'value'"""
    stored = {}
    with duckdb.connect(file, read_only=True) as database:
        for part, name, number in database.execute(query).fetchall():
            stored.setdefault(part, {})[name] = number
    return stored


def largest_signal(part, samples):
    """Of exactly the largest size that is allowed."""
    packed = np.resize(np.array(samples, "<f4"), (MAX_SIGNAL_BYTES - 200) // 16 * 3)
    return signal(part, channels={"fz": b64encode(packed).decode()}).ljust(MAX_SIGNAL_BYTES)


def test_exports_and_the_largest_signals_reach_the_database_and_a_bad_one_the_rejections(cell, tmp_path):
    cuts = {part: forces(seed) for seed, part in enumerate(names(3))}
    for part, channels in cuts.items():
        (tmp_path / f"{part}.csv").write_text(dynoware(channels))
    *through_kafka, over_http = (tmp_path / f"{part}.csv" for part in cuts)
    options = ["--line", "mill-1", "--time", TIME, "--set", "feed=0.1"]
    bad = largest_signal("bad", [1, np.nan])
    cell.broker.publish(cell.signals, [bad, largest_signal("large-1", [1, 0, -1, 0])], partition=1)
    cell.broker.publish(cell.signals, [largest_signal("large-2", [2, 0, -2, 0])], partition=2)
    scrapwatch("summarise", *through_kafka, "--config", cell.config, *options)
    cell.worker()

    with Monitor(tmp_path / "monitor", cell.config.read_text()) as monitor:
        scrapwatch("summarise", over_http, "--url", monitor.url, *options)
        monitor.get("/api/signals", largest_signal("large-3", [3, 0, -3, 0]))
        monitor.wait_for_records(6)
        (rejection,) = eventually(lambda: monitor.get("/api/rejected")["rejected"])
        assert monitor.stop() == 0

    stored = stored_numbers(monitor)
    for part, channels in cuts.items():
        assert stored[part] == pytest.approx(expected_summary(channels) | {"feed": 0.1}, rel=1e-9)
    assert [stored[f"large-{number}"]["fz_fd_max"] for number in (1, 2, 3)] == pytest.approx([1, 2, 3], rel=0.001)
    assert f"{cell.signals}, partition 1, offset 0: sample 2 of channel `fz` is nan" in rejection["reason"]
    assert [message.value == bad for message in cell.written() if message.headers] == [True]
    assert {message.key for message in cell.written() if not message.headers} == {b"mill-1"}


def test_nothing_is_committed_or_lost_while_the_broker_refuses_writes(cell, tmp_path, monkeypatch):
    (working_folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(working_folder)
    cell.limit_summaries(100)
    cell.send(names(20))
    stopped = cell.worker()
    stopped.wait_for_log("Cannot write")
    assert stopped.stop() == 0
    assert "Traceback" not in stopped.log.read_text()
    assert (cell.committed(), cell.written(), list(working_folder.iterdir())) == (0, [], [])

    cell.worker().wait_for_log("Cannot write")
    cell.limit_summaries(100_000)
    cell.wait_for_parts(names(20))

    # Neither a bad signal that the topic cannot take nor a tombstone holds up those behind it.
    cell.broker.publish(cell.signals, [b"x" * 200_000, None], partition=0, key=b"mill-1")
    cell.send(["last"])
    cell.wait_for_parts([*names(20), "last"])
    (shortened,) = (message for message in cell.written() if message.headers)
    assert b"offset 20: not a signal" in dict(shortened.headers)[REJECTED_HEADER]
    eventually(lambda: cell.committed() == 23, what="the commits")


def test_workers_share_the_topic_and_one_takes_over_from_another_that_is_killed(cell):
    workers = [cell.worker(), cell.worker()]
    for worker in workers:
        worker.wait_for_log("Summarising 3 partitions")
    for partition in range(6):
        cell.send(names(2, f"early-{partition}-"), partition)
    parts = [part for partition in range(6) for part in names(2, f"early-{partition}-")]
    cell.wait_for_parts(parts)

    # Each worker now holds a signal that it has read and cannot pass on.
    cell.limit_summaries(100)
    for partition in range(6):
        cell.send(late := names(10, f"late-{partition}-"), partition)
        parts += late
    for worker in workers:
        worker.wait_for_log("Cannot write")
    logged = len(workers[1].log.read_text())
    workers[0].kill()
    # The rebalance empties the survivor's queue of signals that it had fetched and not begun.
    workers[1].wait_for_log("Summarising 6 partitions", after=logged)
    cell.limit_summaries(100_000)
    cell.wait_for_parts(parts)


def test_a_worker_signs_in_over_tls_and_outlasts_a_restart_of_the_broker(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    command = [on_path("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    (tmp_path / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_quality="secret";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": tmp_path / "keystore.pem",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
    }
    security = {"brokers": [f"127.0.0.1:{port}"], "tls": True, "ca_file": str(certificate)}
    security |= {"sasl_mechanism": "PLAIN", "username": "quality"}
    with Broker(tmp_path, {"SASL_SSL": port}, properties) as broker, Cell(broker, tmp_path, security) as cell:
        worker = cell.worker({PASSWORD_VARIABLE: "secret"})
        cell.send(["before"])
        cell.wait_for_parts(["before"])
        broker.stop()
        broker.start()
        cell.send(["after"])
        cell.wait_for_parts(["before", "after"])
        assert worker.stop() == 0
        assert "secret" not in worker.log.read_text()


def test_the_monitor_notices_signals_that_no_worker_takes(cell, tmp_path):
    def stalled():
        return [sample.value for sample in monitor.metric("scrapwatch_signals_stalled_seconds")]

    cell.send(["M1"])
    with Monitor(tmp_path / "monitor", cell.config.read_text()) as monitor:
        eventually(lambda: any(stalled()))
        cell.worker()
        eventually(lambda: stalled() == [0])


def test_an_aborted_signal_is_not_summarised_and_a_marker_is_no_waiting_signal(cell):
    def waiting():
        queue = SignalQueue(cell.connection)
        with suppress(DeliveryError):  # a new broker sets up its groups when it is first asked for one
            queue.stalled_seconds()
            return queue.stalled_seconds() > 0

    with KafkaProducer(bootstrap_servers=cell.broker.address, transactional_id=cell.signals) as producer:

        def send(part, end):
            producer.begin_transaction()
            producer.send(cell.signals, signal(part), partition=0).get(30)
            end()

        producer.init_transactions()
        send("aborted", producer.abort_transaction)
        send("kept", producer.commit_transaction)
        eventually(waiting)
        cell.worker()
        cell.wait_for_parts(["kept"])
        eventually(lambda: cell.committed() == 3)
        assert waiting() is False
        send("aborted too", producer.abort_transaction)
        assert waiting() is False


def test_a_worker_runs_and_stops_where_the_event_loop_takes_no_signal_handlers(cell):
    as_on_windows = (
        "import asyncio, runpy; del asyncio.SelectorEventLoop.add_signal_handler; "
        "runpy.run_module('scrapwatch', run_name='__main__')"
    )
    worker = cell.worker(program=[sys.executable, "-c", as_on_windows])
    worker.wait_for_log("Summarising 6 partitions")
    assert worker.stop() == 0
