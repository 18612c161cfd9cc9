"""Each test ends with every record stored once."""

import gc
import json
import logging
import random
import signal
import sys
import threading
import time

import duckdb
import psutil
import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from stream.errors import DeliveryError
from stream.sources.kafka import clients
from stream.sources.kafka.connection import Connection
from tests.scrapwatch.lines import message, production
from tests.scrapwatch.monitor import Monitor, kafka_settings, scrapwatch
from tests.servers.broker import Broker
from tests.servers.process import eventually, free_port

pytestmark = pytest.mark.slow


def parts(first, count, **fields):
    return [message(f"P{number}", **fields) for number in range(first, first + count)]


def stored(monitor, query="SELECT part FROM records"):
    with duckdb.connect(monitor.data / "scrapwatch.duckdb") as database:
        return sorted(value for (value,) in database.execute(query).fetchall())


def test_kills_at_random_moments_and_a_broker_restart_lose_and_repeat_nothing(tmp_path):
    rng, sent, bad, finished = random.Random(1), [], [], threading.Event()
    with Broker(tmp_path) as broker:
        settings, topic, _ = kafka_settings(broker, partitions=3)

        def produce():
            while not finished.wait(0.05):
                fresh = production(len(sent), 60)
                bad.append(f"not a record {len(bad)}".encode())
                broker.publish(topic, [*fresh, bad[-1], *rng.sample(sent or fresh, 5)])
                sent.extend(fresh)

        def while_producing(work):
            finished.clear()
            producer = threading.Thread(target=produce)
            producer.start()
            try:
                work()
            finally:
                finished.set()
                producer.join()

        def kill_often():
            for _ in range(4):
                before = monitor.get("/api/status")["records"]
                eventually(lambda before=before: monitor.get("/api/status")["records"] > before)
                time.sleep(rng.uniform(0, 1))
                monitor.kill()
                monitor.start()

        with Monitor(tmp_path / "monitor", settings) as monitor:
            while_producing(kill_often)
            broker.kill()
            eventually(lambda: not monitor.get("/api/status")["kafka"]["connected"], what="the loss to be noticed")
            assert monitor.metric("scrapwatch_kafka_connected")[0].value == 0
            broker.start()
            while_producing(kill_often)
            monitor.wait_for_records(len(sent))
            eventually(lambda: monitor.get("/api/status")["rejected"] >= len(bad))
            assert monitor.stop() == 0
    assert stored(monitor) == sorted(f"P{number}" for number in range(len(sent)))
    assert stored(monitor, "SELECT payload FROM rejections") == sorted(bad)


def test_a_cause_found_while_the_broker_is_gone_for_minutes_is_announced_once(tmp_path):
    with Broker(tmp_path) as broker:
        settings, topic, events_topic = kafka_settings(broker)
        with Monitor(tmp_path / "monitor", settings) as monitor:
            eventually(lambda: monitor.get("/api/status")["kafka"]["connected"])
            broker.kill()
            back = time.monotonic() + 125  # past every timeout of Kafka's clients
            monitor.post(production(0, 2000, "K"))
            eventually(lambda: monitor.metric("scrapwatch_cause_active"), seconds=120)
            time.sleep(max(back - time.monotonic(), 0))
            broker.start()
            broker.publish(topic, production(0, 2000, "K") + production(2000, 500, "K"))
            monitor.wait_for_records(2500)
            monitor.wait_for_windows()
            with KafkaConsumer(events_topic, bootstrap_servers=broker.address, auto_offset_reset="earliest") as reader:
                assert json.loads(next(reader).value)["event"] == "new_cause"
                assert reader.end_offsets(reader.assignment()) == {TopicPartition(events_topic, 0): 1}
            assert len(monitor.events()) == 1


def test_a_bad_message_is_kept_with_its_place_and_a_tombstone_is_skipped(broker, tmp_path):
    settings, topic, _ = kafka_settings(broker)
    broker.publish(topic, [message("P0"), b"\xff\x00", b"{}", None, message("P1")], key=b"a")
    with Monitor(tmp_path, settings) as monitor:
        monitor.wait_for_records(2)
        kept = monitor.get("/api/rejected")["rejected"]
        assert [(row["topic"], row["partition"], row["offset"]) for row in kept] == [(topic, 0, 2), (topic, 0, 1)]
        assert "not JSON" in kept[1]["reason"]
        assert monitor.metric("scrapwatch_rejected_records_total", topic=topic)[0].value == 2


def test_added_partitions_are_read(broker, tmp_path):
    settings, topic, _ = kafka_settings(broker)
    with Monitor(tmp_path, settings) as monitor, broker.admin() as admin:
        broker.publish(topic, parts(0, 10))
        monitor.wait_for_records(10)
        admin.create_partitions({topic: 3})
        eventually(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 3)
        broker.publish(topic, parts(10, 10), partition=2)
        monitor.wait_for_records(20)
        assert monitor.metric("scrapwatch_kafka_gap_timestamp_seconds") == []


def test_dropped_records_and_a_recreated_topic_are_said_loudly_and_reading_goes_on(broker, tmp_path):
    settings, topic, _ = kafka_settings(broker)
    with Monitor(tmp_path, settings) as monitor, broker.admin() as admin:
        broker.publish(topic, parts(0, 10))
        monitor.wait_for_records(10)
        monitor.stop()
        broker.publish(topic, parts(10, 10))
        admin.delete_records({TopicPartition(topic, 0): 17})
        monitor.start()
        monitor.wait_for_records(13)
        assert "Kafka dropped 7 messages that were never read" in monitor.log.read_text()
        assert monitor.metric("scrapwatch_kafka_gap_timestamp_seconds", topic=topic, kind="dropped")

        # With more messages than before, the stored offset looks valid.
        monitor.process.send_signal(signal.SIGSTOP)
        admin.delete_topics([topic])
        eventually(lambda: topic not in admin.list_topics())
        broker.publish(broker.new_topic(topic), parts(100, 50))
        monitor.process.send_signal(signal.SIGCONT)
        monitor.wait_for_records(63)
        assert monitor.metric("scrapwatch_kafka_gap_timestamp_seconds", topic=topic, kind="recreated")


def test_an_aborted_transaction_is_not_stored_and_leaves_no_lag(broker, tmp_path):
    settings, topic, _ = kafka_settings(broker)
    with KafkaProducer(bootstrap_servers=broker.address, transactional_id=topic, compression_type="zstd") as producer:
        producer.init_transactions()
        for part, end in (("aborted", producer.abort_transaction), ("kept", producer.commit_transaction)):
            producer.begin_transaction()
            producer.send(topic, message(part)).get(30)
            end()
    with Monitor(tmp_path, settings) as monitor:
        monitor.wait_for_records(1)
        eventually(lambda: monitor.get("/api/status")["kafka"]["lag"].get(topic) == 0)
        monitor.stop()
    assert stored(monitor) == ["kept"]


def test_messages_behind_an_open_transaction_are_lag_and_aborted_ones_hide_nothing_from_a_dry_run(broker, tmp_path):
    def newest():
        return scrapwatch("dry-run", "--config", monitor.config, "--newest", "--count", 2)

    settings, topic, _ = kafka_settings(broker)
    broker.publish(topic, parts(0, 5))
    options = {"transactional_id": topic, "transaction_timeout_ms": 600_000}
    with KafkaProducer(bootstrap_servers=broker.address, **options) as producer, Monitor(tmp_path, settings) as monitor:

        def begin(payloads):
            producer.begin_transaction()
            for delivery in [producer.send(topic, payload) for payload in payloads]:
                delivery.get(30)

        producer.init_transactions()
        begin(parts(5, 300))
        producer.abort_transaction()
        begin(parts(305, 1))
        broker.publish(topic, parts(1000, 1999))
        shown = newest()
        assert [f"P{number}" in shown.stdout for number in range(6)] == [False, False, False, True, True, False]
        assert "2,000 messages cannot be read until an open transaction ends" in shown.stderr
        eventually(lambda: monitor.get("/api/status")["kafka"]["lag"].get(topic) == 2000)
        monitor.wait_for_records(5)
        producer.commit_transaction()
        monitor.wait_for_records(2005)
        eventually(lambda: monitor.get("/api/status")["kafka"]["lag"][topic] == 0)


def test_no_error_of_the_client_ends_the_monitor_and_each_shows_until_it_is_over(broker, tmp_path):
    (switch := tmp_path / "broken").touch()
    faulty = f"""if __name__ == "__main__":
        import kafka, os, runpy
        def metadata(*arguments, real=kafka.KafkaAdminClient._get_cluster_metadata):
            return 1 / 0 if os.path.exists({str(switch)!r}) else real(*arguments)
        kafka.KafkaAdminClient._get_cluster_metadata = metadata
        runpy.run_module("scrapwatch", run_name="__main__")"""
    settings, topic, events_topic = kafka_settings(broker)
    monitor = Monitor(tmp_path, settings)
    monitor.command[:3] = [sys.executable, "-c", faulty]
    with monitor:
        monitor.post(production(0, 2000, "K"))
        eventually(lambda: monitor.get("/api/status")["kafka"]["faults"].keys() == {events_topic, "scrapwatch.signals"})
        assert "ZeroDivisionError" in monitor.get("/api/status")["kafka"]["faults"][events_topic]
        assert not monitor.get("/api/status")["kafka"]["connected"]
        switch.unlink()
        broker.publish(topic, production(2000, 1))
        monitor.wait_for_records(2001)
        eventually(lambda: not monitor.get("/api/status")["kafka"]["faults"])


@pytest.mark.parametrize("connect", [clients.admin_client, clients.consumer_client])
def test_failed_connections_leave_no_thread_or_socket_behind(connect, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_TIMEOUT_MS", 50)
    monkeypatch.setattr(logging.Logger, "handle", lambda *_: None)  # pytest would keep the logged errors alive
    nobody = Connection(brokers=(f"127.0.0.1:{free_port()}",))
    threads, files = threading.active_count(), psutil.Process().num_fds()
    with pytest.raises(DeliveryError, match="Unable to bootstrap"), clients.reaching(nobody):
        connect(nobody)
    gc.collect()  # the refused socket hangs on its error's traceback
    assert threading.active_count() <= threads
    assert psutil.Process().num_fds() <= files
