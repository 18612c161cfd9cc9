"""The Faust worker, as a process on a real broker."""

import json
import subprocess
import uuid
from base64 import b64encode
from contextlib import ExitStack

import duckdb
import numpy as np
import pytest
from kafka.admin import ConfigResource

from stream.kafka.connection import MAX_SIGNAL_BYTES, PASSWORD_VARIABLE, Connection
from stream.kafka.consumer import REJECTED_HEADER
from stream.kafka.peek import peek
from stream.kafka.signal_queue import GROUP_PREFIX
from stream.kafka.topics import ensure_topics
from tests.scrapwatch.cuts import TIME, dynoware, expected_summary, forces, signal
from tests.scrapwatch.monitor import SCRAPWATCH, Monitor, scrapwatch
from tests.servers.broker import Broker
from tests.servers.process import Server, eventually, free_port
from tests.servers.programs import on_path


class Worker(Server):
    def __init__(self, config, log, env):
        super().__init__([*SCRAPWATCH, "summarise", "--config", config], None, log, env)

    def start(self):
        self.launch()
        return self

    def wait_for_log(self, text, after=0):
        def logged():
            assert self.process.poll() is None, self.log.read_text()
            return text in self.log.read_text()[after:]

        eventually(logged, what=f"{text!r} in the log")


class Cell(ExitStack):
    """Topics of its own, and workers on them."""

    def __init__(self, broker, folder, security=None):
        super().__init__()
        self.broker, self.folder = broker, folder
        self.signals, self.summaries, parts, events = (f"test-{uuid.uuid4().hex}" for _ in range(4))
        topics = {"signals_topic": self.signals, "summaries_topic": self.summaries}
        self.connection = Connection(brokers=(broker.address,), **topics)
        ensure_topics(self.connection, topics.values())
        table = (
            {"brokers": [broker.address], "parts_topics": [parts], "events_topic": events} | topics | (security or {})
        )
        self.config = folder / "cell.toml"
        self.config.write_text("[kafka]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))

    def worker(self, env=None):
        return self.enter_context(Worker(self.config, self.folder / f"{uuid.uuid4().hex}.log", env))

    def send(self, parts, partition=0):
        self.broker.publish(self.signals, [signal(part) for part in parts], partition=partition)

    def written(self):
        return peek(self.connection, self.summaries, 10_000)

    def wait_for_parts(self, parts):
        def summarised():
            return {json.loads(message.value)["part"] for message in self.written() if not message.headers}

        eventually(lambda: summarised() >= set(parts), what="the summaries")
        assert summarised() == set(parts)

    def committed(self):
        with self.broker.admin() as admin:
            (offsets,) = admin.list_group_offsets(GROUP_PREFIX + self.signals).values()
        return sum(max(0, position.offset) for position in offsets.values())

    def limit_summaries(self, size):
        with self.broker.admin() as admin:
            admin.alter_configs([ConfigResource("TOPIC", self.summaries, {"max.message.bytes": str(size)})])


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
