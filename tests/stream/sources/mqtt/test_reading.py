"""What is stored of the messages of a real broker."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from stream.sources.mqtt.subscriber import Subscriber
from tests.scrapwatch.lines import START, message
from tests.servers.process import eventually
from tests.stream.sources.mqtt.feed import reading

pytestmark = pytest.mark.slow

UNTIMED = '[mapping."scan/+"]\nline = "$topic.1"\npart = "$payload"\ntime = "$arrived"\n'


def test_overlapping_filters_give_each_message_once_to_the_narrowest(mosquitto, tmp_path, protocol):
    mappings = """
        [mapping."plant/+/test"]
        line = "$topic.1"
        station = "$topic.-1"
        [mapping."plant/b/#"]
        line = { constant = "only-b" }
    """
    with reading(tmp_path, mosquitto.table("plant/+/test", "plant/b/#") + protocol + mappings) as feed:
        mosquitto.publish("plant/Süd/test", json.dumps({"part": "P1", "time": START.isoformat()}))
        mosquitto.publish("plant/c/other", b"covered by the subscription, and by no filter")
        mosquitto.publish("plant/b/test", b"{", message("P2"))
        feed.parts_up_to("P2")
        assert feed.rows("line, station, numbers") == [("Süd", "test", []), ("only-b", "", [])]
        [reason] = feed.reasons()
        assert "not JSON" in reason
        assert "plant/b/test" in reason
        eventually(lambda: feed.status.messages == {"plant/+/test": 1, "plant/b/#": 2})


def test_what_is_stored_but_not_acknowledged_comes_again_and_counts_once(mosquitto, tmp_path, protocol, monkeypatch):
    settings = mosquitto.table("scan/+") + protocol + UNTIMED
    with monkeypatch.context() as patch:
        patch.setattr(Subscriber, "acknowledge", lambda *_: None)
        with reading(tmp_path, settings) as feed:
            mosquitto.publish("scan/a", b"007", b"\xff", b"007", b"P2")
            feed.parts_up_to("P2")
    mosquitto.publish("scan/a", b"007", b"\xff", b"P3")
    with reading(tmp_path, settings) as feed:
        assert feed.parts_up_to("P3") == ["007", "007", "P2", "007", "P3"]
        assert feed.reasons() == ["the payload is not text in UTF-8 (on scan/a)"] * 2


def test_a_retained_message_is_read_once_and_never_taken_for_a_fresh_one(mosquitto, tmp_path, protocol):
    settings = mosquitto.table("parts", "scan/+") + protocol + UNTIMED
    mosquitto.publish("parts", message("P1", result="LEAK"), retain=True)
    mosquitto.publish("scan/a", b"weeks-old", retain=True)
    with reading(tmp_path, settings) as feed:
        mosquitto.publish("parts", message("P1", result="OK"))
        mosquitto.publish("scan/a", b"live", b"", retain=True)
        mosquitto.publish("parts", message("P2"))
        feed.parts_up_to("P2")
    with reading(tmp_path, settings) as feed:
        mosquitto.publish("parts", message("P3"))
        assert feed.parts_up_to("P3") == ["P1", "P1", "live", "P2", "P3"]
        assert feed.reasons() == []


def test_a_retry_has_the_topic_and_the_time_of_arrival_though_the_filter_changed(mosquitto, tmp_path):
    with reading(tmp_path, mosquitto.table("scan/#")) as feed:
        before = datetime.now(UTC)
        mosquitto.publish("scan/a b", b"P1")
        eventually(feed.reasons)
        after = datetime.now(UTC)
    with reading(tmp_path, mosquitto.table("scan/+") + UNTIMED) as feed:
        assert feed.intake.retry_rejected().stored == 1
        [(line, part, time)] = feed.rows("line, part, time")
        assert (line, part, feed.reasons()) == ("a b", "P1", [])
        assert before <= time <= after


def test_a_removed_filter_is_unsubscribed_and_what_it_had_queued_is_kept_aside(mosquitto, tmp_path, protocol):
    with reading(tmp_path, mosquitto.table("old", "kept") + protocol):
        pass
    mosquitto.publish("old", message("queued"))
    with reading(tmp_path, mosquitto.table("kept") + protocol) as feed:
        mosquitto.publish("old", message("later"))
        mosquitto.publish("kept", message("P1"))
        assert feed.parts_up_to("P1") == ["P1"]
        assert (len(feed.reasons()), feed.board.kept_rejections) == (1, {})
    with reading(tmp_path, mosquitto.table("old", "kept") + protocol) as feed:
        feed.intake.retry_rejected()
        assert feed.parts_up_to("queued") == ["P1", "queued"]


def test_qos_2_and_0_are_stored_and_0_is_counted_since_it_is_not_kept(mosquitto, tmp_path):
    with reading(tmp_path, mosquitto.table("parts")) as feed:
        mosquitto.publish("parts", message("P2"), qos=2)
        mosquitto.publish("parts", message("P0"), qos=0)
        assert feed.parts_up_to("P0") == ["P2", "P0"]
        eventually(lambda: feed.status.qos_0_messages == {"parts": 1})
    mosquitto.publish("parts", message("unheard"), qos=0)
    mosquitto.publish("parts", message("P1"))
    with reading(tmp_path, mosquitto.table("parts")) as feed:
        assert feed.parts_up_to("P1") == ["P2", "P0", "P1"]


def test_two_monitors_each_get_every_message_and_keep_their_own_lines(mosquitto, tmp_path):
    with (
        reading(tmp_path / "a", mosquitto.table("parts") + '[service]\nlines = ["a"]') as first,
        reading(tmp_path / "b", mosquitto.table("parts") + '[service]\nlines = ["b"]') as second,
    ):
        mosquitto.publish("parts", message("B1", line="b"), message("A1"), message("B2", line="b"))
        assert (first.parts_up_to("A1"), second.parts_up_to("B2")) == (["A1"], ["B1", "B2"])
        assert first.reasons() == second.reasons() == []


def test_a_raw_signal_is_stored_as_its_summary(mosquitto, tmp_path):
    wave = np.sin(np.arange(2000) / 5).tolist()
    with reading(tmp_path, mosquitto.table("mill/#") + 'signal_topics = ["mill/+/raw"]') as feed:
        mosquitto.publish("mill/1/raw", message("P1", rate_hz=1000, channels={"force": wave}))
        feed.parts_up_to("P1")
        names = [name for (name,) in feed.database.rows("SELECT name FROM names")]
        assert any("force" in name and "rms" in name for name in names), names


def test_bare_values_are_conditions_with_their_tag_from_the_topic(mosquitto, tmp_path):
    mappings = """
        [mapping."plant/+/tags/+"]
        line = "$topic.1"
        tag = "$topic.-1"
        value = "$payload"
        time = "$arrived"
        [mapping."plant/+/opc/+"]
        line = "$topic.1"
        tag = "$topic.-1"
    """
    with reading(tmp_path, mosquitto.table("plant/+/tags/+", "plant/+/opc/+", "parts") + mappings) as feed:
        mosquitto.publish("plant/paint/tags/humidity", b"63.5", b"63.5", b"64")
        mosquitto.publish("plant/paint/tags/door", b"open")
        mosquitto.publish("plant/paint/opc/oven", json.dumps({"time": START.isoformat(), "value": 180}))
        mosquitto.publish("parts", message("P1"))
        feed.parts_up_to("P1")
        assert feed.reasons() == []
        assert [numbers + texts for numbers, texts in feed.rows("numbers, texts") if numbers + texts] == [
            [63.5],
            [63.5],
            [64],
            ["open"],
            [180],
        ]
        names = feed.database.rows("SELECT name FROM names WHERE line = 'paint'")
        assert sorted(names) == [("door",), ("humidity",), ("oven",)]


def test_the_brokers_queue_is_a_backlog_until_all_of_it_is_stored(mosquitto, tmp_path):
    with reading(tmp_path, settings := mosquitto.table("parts")):
        pass
    mosquitto.publish("parts", *(message(f"P{number}") for number in range(900)))
    with reading(tmp_path, settings, connected=False) as own:
        eventually(lambda: own.board.records and not own.board.behind)
        assert own.board.records == 900
        mosquitto.publish("parts", message("live"))
        own.parts_up_to("live")
        assert not own.board.behind
