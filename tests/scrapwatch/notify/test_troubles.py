"""The monitor's own troubles, floods, and who hears of what."""

from datetime import UTC, datetime

from msgspec.structs import replace

from scrapwatch.engine.folder_status import FolderStatus
from scrapwatch.engine.intake import HTTP, HTTP_RECORDS, Message
from scrapwatch.notify.notice import Audience
from stream.sources.kafka.connection import Connection
from tests.scrapwatch.lines import message
from tests.scrapwatch.notify.office import SETTINGS, URL


def add_lines(office, *names):
    office.engine.intake.take(Message(HTTP, message("P1", line=name)) for name in names)
    return [office.board.lines[name] for name in names]


def test_a_trouble_is_told_once_it_has_lasted_and_its_end_too_across_flickers_and_restarts(office):
    settings = replace(SETTINGS, kafka=Connection(brokers=("127.0.0.1:1",)))
    office.restart(settings)
    assert office.subjects(minutes=14) == []
    office.board.kafka_connected = True
    assert office.subjects(minutes=6) == []
    office.board.kafka_connected = False
    assert office.subjects(minutes=14) == []
    assert office.subjects(minutes=1) == ["Kafka is out of reach"]
    for connected in (True, False, True, False):
        office.board.kafka_connected = connected
        assert office.subjects(minutes=3) == []
    office.restart(settings)
    assert office.subjects(minutes=60) == []
    office.board.kafka_connected = True
    [end] = office.heard(minutes=60)
    assert (end.subject, end.whole["type"], "lasted from" in end.text) == ("Kafka can be read again", "success", True)


def test_a_folder_that_is_out_of_reach_and_its_bad_files(office):
    office.board.folders["cmm"] = FolderStatus("cmm", unreachable="no route", bad_files={"a.dfq": "damaged"})
    assert office.subjects(minutes=16) == ["The folder cmm is out of reach"]
    assert office.subjects(minutes=15) == ["1 file in the folder cmm cannot be read"]
    office.restart()
    status = office.board.folders["cmm"] = FolderStatus("cmm")
    assert office.subjects(minutes=10) == []
    status.looked, status.behind, status.bad_files = datetime.now(UTC), False, {"a.dfq": "damaged"}
    assert office.subjects(minutes=10) == ["The folder cmm can be read again"]


def test_further_bad_files_are_told_while_the_first_remains_but_ever_more_rarely(office):
    def folder(*names, **more):
        files = dict.fromkeys(names, "damaged")
        office.board.folders["cmm"] = FolderStatus(
            "cmm", looked=datetime.now(UTC), bad_files=files, **{"behind": False} | more
        )

    folder("a.dfq")
    assert office.subjects(minutes=31) == ["1 file in the folder cmm cannot be read"]
    folder("a.dfq", "b.dfq")
    assert office.subjects(minutes=20) == []
    [told] = office.heard(minutes=11)
    assert (told.subject, "b.dfq: damaged" in told.text) == ("2 files in the folder cmm cannot be read", True)
    office.restart()
    folder(behind=True)
    assert office.subjects(minutes=1) == []
    folder("a.dfq", "b.dfq")
    assert office.subjects(minutes=120) == []
    folder("a.dfq")
    assert office.subjects(minutes=1) == []
    folder("a.dfq", "c.dfq")
    assert office.subjects(minutes=50) == []
    assert office.subjects(minutes=11) == ["2 files in the folder cmm cannot be read"]


def test_an_mqtt_broker_that_is_away_and_has_lost_messages(office):
    office.restart(replace(SETTINGS, mqtt=replace(SETTINGS.mqtt, broker="127.0.0.1:1", topics=("parts",))))
    assert office.subjects(minutes=15) == ["MQTT cannot be read"]
    office.board.mqtt.connected, office.board.mqtt.gaps = True, {"session": datetime.now(UTC)}
    assert office.subjects(minutes=1) == ["The MQTT broker has lost messages"]
    assert office.subjects(minutes=10) == ["MQTT can be read again"]


def test_a_database_that_fails_is_told_of_without_it(office):
    office.database.close()
    office.engine.intake.check()
    assert office.subjects(minutes=10) == ["The database cannot be written"]
    assert office.subjects(minutes=10) == []


def test_a_trickle_of_rejections_is_one_trouble_and_an_upload_s_are_none(office):
    def reject(count, topic=HTTP):
        office.engine.intake.take(Message(topic, b"?") for _ in range(count))

    reject(4)
    reject(50, HTTP_RECORDS)
    assert office.subjects(minutes=10) == []
    reject(1)
    assert office.subjects(minutes=5) == ["Messages from http are being rejected"]
    office.restart()
    for _ in range(3):
        assert office.subjects(minutes=50) == []
        reject(1)
    assert office.subjects(minutes=70) == ["Messages from http are no longer rejected"]


def test_a_flood_is_bundled_and_none_of_it_is_left_out(office):
    names = [line.name for line in add_lines(office, *(f"line {number:02}" for number in range(50)))]
    office.silence.lines = dict.fromkeys(names, datetime.now(UTC))
    [first], [second] = office.heard(minutes=5), office.heard()
    assert len(first.text) < 20_000
    assert first.subject.endswith(f": the line has stopped sending (and {first.text.count(URL) - 1} more)")
    assert [(first.text + second.text).count(f". {name}: the line has stopped") for name in names] == [1] * len(names)


def test_what_still_lasts_gives_a_bundle_its_subject(office):
    press, paint = add_lines(office, "press", "paint")
    office.hook.status, press.failure = 503, "the window overran"
    office.heard(minutes=20)
    press.failure, paint.failure = None, "the window overran"
    office.heard(minutes=20)
    office.hook.status = 200
    [told] = office.heard()
    assert (told.subject, told.whole["type"]) == ("paint: the analysis keeps failing (and 2 more)", "warning")
    assert "2. [over by now] press: the analysis keeps failing" in told.text
    assert "3. press: the analysis works again" in told.text


def test_a_topic_is_not_said_to_work_while_kafka_is_away(office):
    settings = replace(SETTINGS, kafka=Connection(brokers=("127.0.0.1:1",), parts_topics=("parts",)))
    office.restart(settings)
    office.board.kafka_connected, office.board.kafka_faults = True, {"parts": "it may not be read"}
    assert office.subjects(minutes=15) == ["The Kafka topic parts is failing"]
    office.restart(settings)
    assert office.subjects(minutes=14) == []
    office.board.kafka_connected = True
    assert office.subjects(minutes=5) == ["The Kafka topic parts works again"]


def test_a_name_adds_no_header_and_no_paragraph(office, mail, monkeypatch):
    monkeypatch.setenv("SCRAPWATCH_NOTIFY", mail.address())
    office.restart(replace(SETTINGS, kafka=Connection(brokers=("127.0.0.1:1",))))
    office.board.kafka_connected, office.board.kafka_faults = True, {"ü\r\nBcc: x@plant.example": "a\n\n\x1bb"}
    office.heard(minutes=15)
    [got] = mail.received
    assert (got.subject, got.to) == ("The Kafka topic ü Bcc: x@plant.example is failing", ["kim@plant.example"])
    assert got.text.startswith("A b. The monitor noticed it at ")
    assert got.text.split("\n\n")[1] == f"{URL}/"


def test_each_hears_of_its_lines_and_a_dead_one_neither_blocks_nor_repeats_the_others(office, mail, monkeypatch):
    monkeypatch.setenv("SCRAPWATCH_NOTIFY_PAINT", mail.address("nobody@plant.example,kim@plant.example"))
    monkeypatch.setenv("SCRAPWATCH_NOTIFY_TOOLROOM", mail.address("lee@plant.example"))
    audiences = {"paint": Audience(lines=("paint",)), "toolroom": Audience(topics=("tools",))}
    office.restart(replace(SETTINGS, notify=audiences))
    press, paint = add_lines(office, "press", "paint")
    press.failure = "the window overran"
    assert office.subjects(minutes=20) == ["press: the analysis keeps failing"]
    paint.failure = "the window overran"
    assert office.subjects(minutes=20) == ["paint: the analysis keeps failing"]
    assert office.subjects(minutes=14) == []
    assert office.subjects(minutes=1) == ["Notifications to paint are failing"]
    subjects = ["paint: the analysis keeps failing", "Notifications to paint are failing"]
    assert [(own.subject, own.to) for own in mail.received] == [(own, ["kim@plant.example"]) for own in subjects]

    monkeypatch.setenv("SCRAPWATCH_NOTIFY_PAINT", mail.address("max@plant.example,kim@plant.example"))
    office.restart(office.settings)
    office.heard()
    assert [(own.subject, own.to) for own in mail.received[2:]] == [(subjects[0], ["max@plant.example"])]
