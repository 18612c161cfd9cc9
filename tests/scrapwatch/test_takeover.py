"""Monitors that share a topic's lines, and are given further ones."""

import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from kafka import TopicPartition

from scrapwatch.service.takeover import Bookmarks, note_owned_lines
from storage.database import Database
from storage.offsets import Position, load_positions, save_positions
from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import SCRAPWATCH, Monitor, kafka_settings, scrapwatch
from tests.servers.process import eventually

STUCK_AFTER_TWO_MESSAGES = """if __name__ == "__main__":
    import runpy, time
    from stream.sources.kafka import consumer
    def read(reader, real=consumer.Reader.read, seen=[]):
        if len(seen) == 2:
            time.sleep(0.1)
            return [], []
        messages, positions = real(reader)
        seen += messages
        return messages, positions
    consumer.BATCH_RECORDS, consumer.Reader.read = 1, read
    runpy.run_module("scrapwatch", run_name="__main__")"""


def bore(part, value, line="a"):
    return message(part, line=line, values={"bore": value}, result="OK")


@pytest.mark.slow
def test_a_line_that_is_taken_over_gets_its_past_and_no_correction_of_another_is_undone(broker, tmp_path):
    settings, topic, _ = kafka_settings(broker)
    broker.publish(topic, [bore("A0", 99), bore("B0", 5, "b"), b"bad", bore("A1", 99), bore("B1", 5, "b")])
    with Monitor(tmp_path, f'{settings}\n[service]\nlines = ["a"]') as monitor:
        eventually(lambda: monitor.get("/api/status")["kafka"]["lag"].get(topic) == 0)
        monitor.wait_for_records(2)
        assert {s.labels["line"]: s.value for s in monitor.metric("scrapwatch_line_owned")} == {"a": 1, "b": 0}
        monitor.post([bore("A0", 10), bore("A1", 11)])
        monitor.stop()

        broker.publish(topic, [bore("A2", 12)])
        monitor.config.write_text(f'{settings}\n[service]\nlines = ["a", "b"]')
        monitor.command[:3] = [sys.executable, "-c", STUCK_AFTER_TWO_MESSAGES]
        monitor.start()
        monitor.wait_for_records(5)
        monitor.kill()

        monitor.command[:3] = SCRAPWATCH
        monitor.start()
        monitor.wait_for_records(7)
        scrapwatch("export", "parts", tmp_path / "a.csv", "--url", monitor.url, "--line", "a")
        assert dict(pd.read_csv(tmp_path / "a.csv")[["part", "bore"]].values) == {"A0": 10, "A1": 11, "A2": 12}
        status = monitor.get("/api/status")
        assert (status["records"], status["lines"]["b"]["records"], status["rejected"]) == (7, 2, 1)
        assert monitor.metric("scrapwatch_kafka_gap_timestamp_seconds") == []


@pytest.mark.slow
def test_a_takeover_does_not_hide_that_kafka_dropped_unread_messages(broker, tmp_path):
    settings, topic, _ = kafka_settings(broker)
    broker.publish(topic, [bore("A0", 10)])
    with Monitor(tmp_path, f'{settings}\n[service]\nlines = ["a"]') as monitor, broker.admin() as admin:
        monitor.wait_for_records(1)
        monitor.stop()
        broker.publish(topic, [bore("A1", 10), bore("A2", 10), bore("B0", 5, "b")])
        admin.delete_records({TopicPartition(topic, 0): 3})
        monitor.config.write_text(settings)
        monitor.start()
        monitor.wait_for_records(2)
        assert "Kafka dropped 2 messages that were never read" in monitor.log.read_text()


@pytest.fixture
def database(tmp_path):
    with Database(tmp_path) as opened:
        yield opened


def run(database, lines, until):
    """One run of a monitor. Returns the offsets that it started from."""
    note_owned_lines(database, lines)
    started = [position.next_offset for position in load_positions(database)]
    with database.writing() as cursor:
        save_positions(cursor, [Position("parts", 0, "first", until, leader_epoch=3)])
    return started


def skipped(database, line, partition=0, topic_id="first", epoch=3):
    bookmarks = Bookmarks(database)
    messages = (SimpleNamespace(topic="parts", partition=partition, offset=n, leader_epoch=epoch) for n in range(100))
    return sum(bookmarks.cover(message, topic_id, line) for message in messages)


def test_each_line_is_skipped_as_far_as_it_was_ever_read(database):
    assert run(database, ("a", "b"), until=10) == []
    assert run(database, ("a",), until=30) == [10]
    assert run(database, ("a", "c"), until=5) == []
    assert run(database, ("c", "a"), until=7) == [5]
    assert run(database, None, until=2) == []
    assert [skipped(database, line) for line in "abcd"] == [30, 10, 7, 0]
    assert run(database, ("a",), until=50) == [2]
    assert run(database, ("a", "d"), until=1) == []
    assert [skipped(database, line) for line in "abcd"] == [50, 10, 7, 2]


def test_other_messages_at_the_same_offsets_are_not_skipped(database):
    run(database, ("a",), until=10)
    run(database, ("a", "b"), until=1)
    assert skipped(database, "a", epoch=2) == 10
    assert skipped(database, "a", epoch=4) == 0
    assert skipped(database, "a", topic_id="recreated") == 0
    assert skipped(database, "a", partition=1) == 0
