import json
from datetime import UTC, datetime

import pytest
from kafka import KafkaConsumer, TopicPartition

from scrapwatch.cli import main
from storage.archive import archive_line
from storage.database import Database
from stream.decode import decode, encode
from stream.mapping.records import records
from tests.scrapwatch.monitor import Monitor
from tests.stream.exports import Folder, assert_same_parts, parts_of, reading_of, verdicts_of

# Newest first, with a retest of 007, a corrected verdict for 008, and a part that is pending.
EXPORT = """Teil;Station;Zeit;Kraft;Träger;Ra;Urteil
007;weld;13.03.2026 07:30:00;2,5;17;;i.O.
009;press;13.03.2026 07:02:00;n/a;18;;
008;press;13.03.2026 07:01:00;0,1;18;0,41;Riss
008;press;13.03.2026 07:01:00;0,1;18;0,41;i.O.
007;weld;13.03.2026 07:00:30;1.234,5;17;;Pore
007;press;13.03.2026 07:00:00;3,25;17;0,39;i.O.
"""
ROLES = {
    "outcome": "Urteil",
    "time": "Zeit",
    "id": "Teil",
    "station_column": "Station",
    "categories": "Träger",
    "measured": "Ra",
    "line": "coil-1",
}
OPTIONS = [f"--{role.replace('_', '-').replace('ies', 'y')}={name}" for role, name in ROLES.items()]


@pytest.fixture
def export(tmp_path):
    return Folder(tmp_path).write(EXPORT.encode("cp1252"))


def run(capsys, *words):
    main(list(map(str, words)))
    return capsys.readouterr().out.splitlines()[-1]


def test_a_monitor_holds_the_files_parts_and_its_archive_gives_them_back(export, tmp_path, capsys):
    read = reading_of(export, **ROLES)
    assert verdicts_of(read) == ["OK+Pore", "OK", None]
    with Monitor(tmp_path / "monitor") as monitor:
        assert run(capsys, "send", export, *OPTIONS, "--url", monitor.url) == "Sent 6 records: 6 new, 0 stored already."
        assert run(capsys, "send", export, *OPTIONS, "--url", monitor.url) == "Sent 6 records: 0 new, 6 stored already."
        run(capsys, "export", "records", tmp_path / "stored.parquet", "--url", monitor.url)
        assert_same_parts(parts_of(reading_of(tmp_path / "stored.parquet")), parts_of(read))
        monitor.stop()

    with Database(monitor.data) as database:
        future = datetime(2100, 1, 1, tzinfo=UTC)
        archive_line(database, "coil-1", future, through_seq=2**62)
    Folder(monitor.data).write(b"PAR1\x15", "archive/rankings/coil-1/2026-03-13.parquet")
    archived = reading_of(monitor.data / "archive")
    assert_same_parts(parts_of(archived), parts_of(read))
    assert list(records(archived)) == list(records(read))


def test_records_reach_kafka_oldest_first_and_keyed_by_line(export, broker, tmp_path, capsys):
    topic = broker.new_topic()
    said = run(capsys, "send", export, *OPTIONS, "--kafka", broker.address, "--topic", topic)
    assert said == f"Sent 6 records to {topic}."
    with KafkaConsumer(
        bootstrap_servers=broker.address, auto_offset_reset="earliest", consumer_timeout_ms=60_000
    ) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        messages = [next(consumer) for _ in range(6)]
    assert {message.key for message in messages} == {b"coil-1"}
    times = [decode(message.value).time for message in messages]
    assert times == sorted(times)
    sent = Folder(tmp_path).write(b"\n".join(message.value for message in messages), "sent.jsonl")
    assert_same_parts(parts_of(reading_of(sent)), parts_of(reading_of(export, **ROLES)))


def test_a_file_of_records_is_sent_oldest_first_with_corrections_still_last(tmp_path):
    rows = [("P2", "06:01", "A"), ("P1", "06:00", "OK"), ("P2", "06:01", "OK")]
    lines = (json.dumps({"part": part, "time": f"2026-03-02T{at}:00Z", "result": result}) for part, at, result in rows)
    sent = records(Folder(tmp_path).read("\n".join(lines)))
    assert [(record.part, record.result) for record in sent] == [("P1", "OK"), ("P2", "A"), ("P2", "OK")]


def test_rows_without_serials_or_times_are_the_same_records_each_time(tmp_path):
    text = "x,a,b\n" + "1.5,0,0\n" * 7 + "2.5,1,1\n"
    first, second = (list(records(reading_of(Folder(tmp_path).write(text, name), outcome=("a", "b")))) for name in "12")
    assert first == second == [decode(encode(record)) for record in first]
    assert len({record.part for record in first}) == 8
    assert first[-1].result == ("a", "b")


def test_a_topic_of_the_plants_own_messages_gets_no_records(export, broker, tmp_path, capsys):
    own, ours = broker.new_topic(), broker.new_topic()
    settings = (
        f'[kafka]\nbrokers = ["{broker.address}"]\nparts_topics = ["{own}", "{ours}"]\n[mapping.{own}]\npart = "sn"'
    )
    words = ["send", export, *OPTIONS, "--config", Folder(tmp_path).write(settings, "settings.toml")]
    assert run(capsys, *words) == f"Sent 6 records to {ours}."
    with pytest.raises(SystemExit):
        run(capsys, *words, "--topic", own)
    assert f"{own} has a mapping" in capsys.readouterr().err


def test_a_forgotten_outcome_sends_nothing_and_a_mapping_for_http_lets_records_pass(export, tmp_path, capsys):
    with Monitor(tmp_path / "monitor", '[mapping.http]\npart = "head.sn"') as monitor:
        with pytest.raises(SystemExit):
            main(["send", str(export), "--url", monitor.url, *OPTIONS[1:]])
        assert "give --outcome 'Urteil'" in capsys.readouterr().err
        assert monitor.get("/api/status")["records"] == 0
        main(["send", str(export), "--url", monitor.url, *OPTIONS])
        assert monitor.get("/api/status")["records"] == 6
