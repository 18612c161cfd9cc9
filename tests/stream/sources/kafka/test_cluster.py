"""Real brokers that stop, lose data and refuse, in one cluster that the tests share."""

import os
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from kafka import KafkaProducer
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from stream.sources.kafka.connection import PASSWORD_VARIABLE, Connection
from stream.sources.kafka.peek import peek
from stream.sources.kafka.signal_queue import GROUP_PREFIX
from tests.scrapwatch.cuts import signal as cut
from tests.scrapwatch.lines import message, production
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.broker import Cluster
from tests.servers.process import eventually
from tests.stream.sources.kafka.cell import Cell

pytestmark = pytest.mark.slow

PASSWORD = "made-for-this-test"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    properties = {
        "min.insync.replicas": 2,
        "offsets.topic.replication.factor": 3,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": f'{module} required user_plant="{PASSWORD}";',
    }
    with Cluster(tmp_path_factory.mktemp("cluster"), properties) as cluster:
        cluster.grow()
        cluster.grow()
        yield cluster


@pytest.fixture
def cluster(pair):
    """The pair with a third broker, so the test of two comes first."""
    if len(pair.brokers) == 2:
        pair.grow()
    pair.wait_until_whole()
    return pair


def settings(cluster, parts_topic):
    """Scrapwatch creates the other topics."""
    others = "".join(f'{kind}_topic = "{parts_topic}.{kind}"\n' for kind in ("signals", "summaries", "events"))
    return f'[kafka]\nbrokers = ["{cluster.brokers[1].address}"]\nparts_topics = ["{parts_topic}"]\n{others}'


def parts(first, count):
    return [message(f"P{number}") for number in range(first, first + count)]


def kafka_status(monitor):
    return monitor.get("/api/status")["kafka"]


def test_with_one_broker_of_two_stopped_records_are_sent_and_read(pair, tmp_path):
    topic = uuid.uuid4().hex
    with Monitor(tmp_path, settings(pair, topic)) as monitor:
        eventually(lambda: kafka_status(monitor)["connected"])
        assert [len(partition["replica_nodes"]) for partition in pair.partitions(topic)] == [2] * 6
        pair.brokers[2].stop()
        (tmp_path / "parts.jsonl").write_bytes(b"\n".join(message("P", line=f"line-{n}") for n in range(30)))
        scrapwatch("send", tmp_path / "parts.jsonl", "--config", monitor.config)
        monitor.wait_for_records(30)


def test_a_rolling_restart_under_load_loses_nothing_and_reports_no_gap(cluster, tmp_path):
    finished, brokers = Event(), [broker.address for broker in cluster.brokers.values()]

    def produce():
        sent = 0
        with KafkaProducer(bootstrap_servers=brokers) as producer:
            while not finished.wait(0.2):
                batch = [(cell.parts, payload) for payload in parts(sent, 19)] + [(cell.signals, cut(f"P{sent + 19}"))]
                for delivery in [producer.send(*addressed) for addressed in batch]:
                    delivery.get()
                sent += 20
        return sent

    with (
        Cell(cluster.brokers[1], tmp_path, {"brokers": brokers}) as cell,
        Monitor(tmp_path / "monitor", cell.config.read_text()) as monitor,
        ThreadPoolExecutor(1) as pool,
    ):
        cell.worker().wait_for_log("Summarising 6 partitions")
        eventually(lambda: kafka_status(monitor)["connected"])
        assert [len(partition["replica_nodes"]) for partition in cluster.partitions(cell.parts)] == [3] * 6
        producing = pool.submit(produce)
        try:
            for broker in cluster.brokers.values():
                broker.stop()
                before = monitor.get("/api/status")["records"]
                eventually(lambda before=before: monitor.get("/api/status")["records"] > before + 40)
                cluster.wait_until_whole()
        finally:
            finished.set()
        monitor.wait_for_records(producing.result())
        assert monitor.metric("scrapwatch_kafka_gap_timestamp_seconds") == []


def test_a_partition_without_a_leader_holds_up_no_other_even_at_a_start(cluster, tmp_path):
    first = cluster.brokers[1]
    topic = first.new_topic(replicas=[[1], [3]], configs={"min.insync.replicas": "1"})
    with Monitor(tmp_path, settings(cluster, topic)) as monitor:
        first.publish(topic, parts(0, 10), partition=1)
        monitor.wait_for_records(10)
        cluster.brokers[3].stop()
        eventually(lambda: kafka_status(monitor)["faults"] == {topic: "partition 1 has no leader"})
        first.publish(topic, parts(10, 10), partition=0)
        monitor.wait_for_records(20)

        assert monitor.stop() == 0
        monitor.start()
        first.publish(topic, parts(20, 10), partition=0)
        monitor.wait_for_records(30)
        eventually(lambda: kafka_status(monitor)["connected"])
        assert monitor.metric("scrapwatch_kafka_topic_failing", topic=topic)[0].value == 1
        assert len(peek(Connection(brokers=(first.address,)), topic, 100)) == 20

        cluster.wait_until_whole()
        first.publish(topic, parts(30, 10), partition=1)
        monitor.wait_for_records(40)
        eventually(lambda: not kafka_status(monitor)["faults"])
        assert monitor.metric("scrapwatch_kafka_gap_timestamp_seconds") == []


def test_what_is_written_in_place_of_a_lost_tail_is_read_and_the_loss_is_reported(cluster, tmp_path):
    first, victim = cluster.brokers[1], cluster.brokers[3]
    topic = first.new_topic(replicas=[[3]], configs={"min.insync.replicas": "1"})
    first.publish(topic, parts(0, 10))
    (segment,) = victim.folder.glob(f"log/{topic}-0/*.log")
    flushed = segment.stat().st_size
    first.publish(topic, parts(10, 5))
    with (
        Monitor(tmp_path / "running", settings(cluster, topic)) as running,
        Monitor(tmp_path / "restarted", settings(cluster, topic)) as restarted,
    ):
        for monitor in (running, restarted):
            monitor.wait_for_records(15)
        # Neither sees the log while it is short, so their offsets look valid.
        running.process.send_signal(signal.SIGSTOP)
        restarted.stop()
        victim.kill()
        os.truncate(segment, flushed)
        eventually(lambda: cluster.partitions(topic)[0]["leader_id"] < 0)
        cluster.wait_until_whole()
        first.publish(topic, parts(100, 8))
        running.process.send_signal(signal.SIGCONT)
        restarted.start()
        for monitor in (running, restarted):
            monitor.wait_for_records(23)
            assert monitor.metric("scrapwatch_kafka_gap_timestamp_seconds", topic=topic, kind="truncated")
            assert "read up to 15. Reading on from offset 10." in monitor.log.read_text()


def test_the_rights_in_the_manual_are_enough_and_a_missing_one_stops_only_its_topic(cluster, tmp_path, monkeypatch):
    def allow(operation, name, kind=ResourceType.TOPIC):
        right = ACL("User:plant", "*", ACLOperation[operation], ACLPermissionType.ALLOW, ResourcePattern(kind, name))
        with first.admin() as admin:
            assert not admin.create_acls([right])["failed"]

    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    first = cluster.brokers[1]
    security = {"brokers": [f"127.0.0.1:{cluster.sasl_ports[1]}"], "sasl_mechanism": "PLAIN", "username": "plant"}
    with Cell(first, tmp_path, security) as cell:
        allow("CREATE", cell.parts)
        allow("CREATE", cell.events)
        allow("READ", cell.parts)
        allow("WRITE", cell.events)
        allow("READ", cell.signals)
        allow("WRITE", cell.summaries)
        allow("READ", GROUP_PREFIX + cell.signals, ResourceType.GROUP)
        cell.send(["cut"])
        cell.worker()
        with Monitor(tmp_path / "monitor", cell.config.read_text()) as monitor:
            eventually(lambda: kafka_status(monitor)["connected"])
            first.publish(cell.parts, production(0, 2000, "K"), partition=0)
            cell.wait_for_parts(["cut"])
            monitor.wait_for_records(2000)
            eventually(lambda: peek(cell.connection, cell.events, 1) if cluster.partitions(cell.events) else None)
            refused = {cell.summaries: "this user lacks the Read right on it"}
            eventually(lambda: kafka_status(monitor)["faults"] == refused)
            assert kafka_status(monitor)["connected"]
            allow("READ", cell.summaries)
            monitor.wait_for_records(2001)
            eventually(lambda: not kafka_status(monitor)["faults"])
