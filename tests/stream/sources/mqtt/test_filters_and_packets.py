"""What needs no broker: filters, the settings, the fields beside a payload, and packet ids."""

import json
from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from scrapwatch.errors import UsageError
from scrapwatch.settings import load
from storage.database import Database
from storage.mqtt import Received, empty_inbox, load_fingerprints, put_in_inbox, trim_fingerprints
from stream.mapping.mapping import Mapping
from stream.mapping.mqtt_fields import TopicFields
from stream.sources.mqtt.connection import MqttConnection
from stream.sources.mqtt.drops import LAST_PACKET, Drops
from stream.sources.mqtt.filters import overlap, without_overlap
from stream.sources.mqtt.routes import Origin, Routes
from tests.scrapwatch.lines import START

TOPICS = ["/".join(levels) for size in (1, 2, 3, 4) for levels in product(["a", "$b", "c"], repeat=size)]
FILTERS = st.builds(
    lambda inner, last: "/".join([*inner, last]),
    st.lists(st.sampled_from(["a", "$b", "+"]), max_size=2),
    st.sampled_from(["a", "$b", "+", "#"]),
)


@given(st.lists(FILTERS, min_size=1, max_size=4))
def test_the_subscriptions_bring_each_wanted_topic_exactly_once(filters):
    subscriptions = without_overlap(filters)
    for topic in TOPICS:
        matches = [topic_matches_sub(text, topic) for text in filters]
        assert [overlap(text, topic) for text in filters] == matches
        assert any(matches) <= sum(topic_matches_sub(text, topic) for text in subscriptions) <= 1


def test_filters_that_do_not_overlap_are_subscribed_as_they_are():
    assert without_overlap(["a/+/x", "a/+/y", "b/#", "b/c"]) == ["a/+/x", "a/+/y", "b/#"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('broker = "b"', "`broker` and `topics` go together"),
        ('broker = "mqtt://b:1883"\ntopics = ["a"]', "must be HOST or HOST:PORT"),
        ('broker = "b:99999"\ntopics = ["a"]', "must be HOST or HOST:PORT"),
        ('broker = "b..c"\ntopics = ["a"]', "must be HOST or HOST:PORT"),
        ('broker = "b"\ntopics = ["a/#/b"]', "`#` the last"),
        ('broker = "b"\ntopics = ["line+/a"]', "a whole level"),
        ('broker = "b"\ntopics = ["$share/g/a"]', "only some of the parts"),
        ('broker = "b"\ntopics = ["a"]\nca_file = "ca.pem"', "need `tls = true`"),
        ('broker = "b"\ntopics = ["a/+"]\n[mapping."a/b"]', "`mqtt.topics`"),
    ],
)
def test_wrong_settings_are_named(tmp_path, table, cause):
    (tmp_path / "settings.toml").write_text(f"[mqtt]\n{table}")
    with pytest.raises(UsageError) as error:
        load(tmp_path / "settings.toml")
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("part", "payload", "fields"),
    [
        ("sn", b' {"sn": {}}\r\n', {"sn": {}}),
        ("sn", b"{ }", {}),
        ("sn", b'{"$topic.1": "the sender\'s"}', {}),
        ("$topic.7", b"{}", {}),
        ("$topic", b"{}", {"$topic": 'plant/"a"/x'}),
        ("$payload", b"12E4\n", {"$payload": "12E4"}),
        ("$payload", b'"P1"', {"$payload": "P1"}),
    ],
)
def test_only_the_fields_that_a_mapping_names_are_added(part, payload, fields):
    completed = TopicFields(Mapping(part=part, line="$topic.1"))('plant/"a"/x', payload, START)
    assert json.loads(completed) == fields | {"$topic.1": '"a"'}


def bare_reading(payload):
    mapping = Mapping(tag="$topic.-1", value="$payload", time="$arrived", decimal=",")
    routes = Routes(MqttConnection(broker="b", topics=("#",)), {"#": mapping})
    [outcome] = routes.read([(Origin("hall/heat", START), payload)])
    return outcome


@pytest.mark.parametrize("payload", [b"21.5", b"21,5", b'"21,5"', b"\xef\xbb\xbf21.5\r\n", b"2.15E1"])
def test_a_bare_number_is_read_however_it_is_written(payload):
    assert bare_reading(payload)[0].values == {"heat": 21.5}


@given(st.binary() | st.text().map(str.encode))
@example(b'"\\ud800"')
@example(b"9" * 400)
@example(b"1e999")
@example(b"NaN")
def test_any_payload_gives_a_record_or_a_reason(payload):
    """An exception would stop the monitor at each start, since the message waits in its inbox."""
    assert any(bare_reading(payload)) == bool(payload)


@pytest.mark.parametrize(
    ("packets", "dropped"),
    [
        ([*range(5, 500), 510], 10),
        ([*range(65_000, LAST_PACKET + 1), *range(1, 200)], 0),
        ([*range(65_000, LAST_PACKET), 3], 3),
        ([*range(1, 1001), *range(1, 501), *range(1001, 1100)], 0),  # the lowest that is free
        ([7, 900, 31, 40_000], 0),
    ],
)
def test_only_a_broker_that_counts_up_is_said_to_drop(packets, dropped):
    assert sum(map(Drops().before, packets)) == dropped


def test_the_newest_fingerprints_are_kept_in_order(tmp_path):
    received = [Received("a", b"", START, packet, 2**64 - 1 - packet) for packet in (9, 3, 0, 7, 1)]
    for one in received:
        with Database(tmp_path) as database, database.writing() as cursor:
            empty_inbox(cursor)
            trim_fingerprints(cursor, keep=2)
            put_in_inbox(cursor, [one])
    with Database(tmp_path) as database:
        assert load_fingerprints(database) == [(packet, 2**64 - 1 - packet) for packet in (3, 7, 1)]
