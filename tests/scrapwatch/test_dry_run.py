import json

import pytest

from tests.scrapwatch.monitor import scrapwatch
from tests.stream.formats.test_debezium import COUNTED, ROW, event, with_schema

pytestmark = pytest.mark.slow
MAPPING = """
    part = "serial"
    time = "ts"
    time_unit = "ms"
    line = { constant = "coil-1" }
    result = "state"
    good = ["IO"]
    bad = ["NIO"]
    categories = ["carrier", "nset"]
"""


def result(serial, state):
    return json.dumps({"serial": serial, "ts": 1772431200000, "state": state, "force": 12.5, "carrier": 17}).encode()


def dry_run(broker, folder, topic, *options, mapping=MAPPING):
    settings = f'[kafka]\nbrokers = ["{broker.address}"]\nparts_topics = ["{topic}"]\n[mapping."{topic}"]{mapping}'
    (folder / "settings.toml").write_text(settings)
    return scrapwatch("dry-run", "--config", folder / "settings.toml", *options, check=False)


def traces(broker):
    with broker.admin() as admin:
        return set(admin.list_topics()), {group["group_id"] for group in admin.list_groups()}


def test_it_shows_how_each_message_would_be_read_and_leaves_no_trace(broker, tmp_path):
    topic = broker.new_topic(partitions=3)
    messages = [result("P1", "IO"), None, result("P2", "rework"), b"\x1b[2J", result("P3", "NIO")]
    broker.publish(topic, messages, key=b"coil-1")
    before = traces(broker)

    oldest = dry_run(broker, tmp_path, topic, "--count", 4)
    lines = [" ".join(line.split()) for line in oldest.stdout.splitlines()]
    assert lines[2:9] == [
        "part P1",
        "line coil-1",
        "station none: the record covers the whole part",
        "time 2026-03-02T06:00:00Z",
        "result good",
        "numbers force = 12.5",
        'categories carrier = "17"',
    ]
    assert "REJECTED the result 'rework' is in none of `good`, `bad` and `pending`" in lines
    assert lines[-2:] == [
        f"{topic}: 1 read, 1 skipped, 2 rejected",
        'note: `categories` names "nset", which none of these messages has',
    ]
    assert "\x1b" not in oldest.stdout
    assert oldest.returncode == 1

    newest = dry_run(broker, tmp_path, topic, "--count", 1, "--newest")
    assert (newest.returncode, "failed: NIO" in newest.stdout, "P1" in newest.stdout) == (0, True, False)

    misspelt = dry_run(broker, tmp_path, topic, "--topic", topic + "s")
    assert f"has no topic {topic}s; the nearest is {topic}" in misspelt.stderr
    assert traces(broker) == before


def test_an_empty_topic_is_said_to_be_empty(broker, tmp_path):
    topic = broker.new_topic()
    assert dry_run(broker, tmp_path, topic).stdout == f"{topic}: no messages yet\n"


@pytest.mark.slow
def test_it_says_which_columns_of_a_change_event_are_no_values(broker, tmp_path):
    topic = broker.new_topic()
    row = ROW | {"saved": "2026-03-02T06:00:01Z", "cycle": 12 * 10**6, "depth": "BOI=", "load": "AeJA"}
    message = with_schema(event("c", row), cycle={"name": "io.debezium.time.MicroTime"})
    broker.publish(topic, [json.dumps(message).encode()])
    printed = dry_run(broker, tmp_path, topic, mapping=f"\n{COUNTED}").stdout
    for note in ('"saved" is set aside as a time', '"cycle" is set aside as a time', '"depth" is set aside as a dec'):
        assert note in printed
    assert '"load" is read as a category; if it is a decimal' in printed
