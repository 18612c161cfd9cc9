"""A real broker that is away, refuses or loses messages, and a database that cannot be written."""

import json
import re
import subprocess

import psutil
import pytest

from scrapwatch.service import mqtt_inbox
from storage.errors import StorageError
from storage.writer import Writer
from stream.errors import DeliveryError
from stream.sources.mqtt import subscriber
from stream.sources.mqtt.connection import MqttConnection
from tests.scrapwatch.lines import message
from tests.servers.mosquitto import Mosquitto
from tests.servers.process import eventually
from tests.servers.programs import on_path
from tests.stream.sources.mqtt.feed import reading

pytestmark = pytest.mark.slow

PASSWORD = "made-for-this-test"


def says(feed, words):
    eventually(lambda: words in (feed.status.fault or ""), what=f"the fault {words!r}")
    assert not feed.status.connected


def test_a_broker_that_is_down_then_restarts_and_then_loses_the_session(mosquitto, tmp_path, protocol):
    settings = mosquitto.table("parts") + protocol
    mosquitto.stop()
    with reading(tmp_path, settings, connected=False) as feed:
        for part, forgets in (("P1", False), ("P2", False), ("P3", True)):
            says(feed, "cannot be reached: Connection refused")
            assert not feed.status.gaps
            if forgets:
                mosquitto.forget_sessions()
            mosquitto.start()
            eventually(lambda: feed.status.connected)
            mosquitto.publish("parts", message(part))
            feed.parts_up_to(part)
            mosquitto.stop()
        gaps = feed.status.gaps
        assert list(gaps) == ["session"]
    with reading(tmp_path, settings, connected=False) as feed:
        assert feed.troubles() == ["MQTT cannot be read", "The MQTT broker has lost messages"]
        assert (feed.status.gaps, feed.parts_up_to("P3")) == (gaps, ["P1", "P2", "P3"])


def test_messages_that_a_full_queue_dropped_are_noticed(mosquitto, tmp_path, protocol, caplog):
    with reading(tmp_path, mosquitto.table("parts") + protocol):
        pass
    mosquitto.publish("parts", *(message(f"P{number}") for number in range(1200)))
    with reading(tmp_path, mosquitto.table("parts") + protocol) as feed:
        feed.parts_up_to("P999")
        assert not feed.status.gaps  # only the next message tells, and the queue may still be full for the first
        eventually(lambda: mosquitto.publish("parts", message("live")) or feed.status.gaps)
        assert list(feed.status.gaps) == ["dropped"]
        missing = 1201 - len(feed.parts_up_to("live"))
        assert 0 < missing <= int(re.search(r"dropped (\d+) messages", caplog.text)[1])


def test_a_backlog_larger_than_the_monitor_holds_is_read(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(subscriber, "HELD_BYTES", 2000)
    with reading(tmp_path, mosquitto.table("parts")):
        pass
    parts = [f"P{number}" for number in range(200)]
    mosquitto.publish("parts", *map(message, parts))
    with reading(tmp_path, mosquitto.table("parts")) as feed:
        assert feed.parts_up_to(parts[-1]) == parts


@pytest.mark.parametrize("step", [(mqtt_inbox, "put_in_inbox"), (Writer, "append")], ids=["inbox", "records"])
def test_nothing_is_lost_while_the_disk_is_full(mosquitto, tmp_path, monkeypatch, step):
    def full(*_):
        raise StorageError("no space left")

    with monkeypatch.context() as patch, reading(tmp_path, mosquitto.table("parts")) as feed:
        patch.setattr(*step, full)
        mosquitto.publish("parts", message("P1"))
        says(feed, "no space left")
    with reading(tmp_path, mosquitto.table("parts")) as feed:
        feed.parts_up_to("P1")
        with monkeypatch.context() as patch:
            patch.setattr(*step, full)
            mosquitto.publish("parts", message("P2"), qos=0)
            says(feed, "no space left")
        assert feed.parts_up_to("P2") == ["P1", "P2"]
        eventually(lambda: feed.status.connected)


def test_a_refused_subscription_is_named_leaves_the_others_and_is_tried_again(tmp_path, protocol):
    rights = [("subscribePattern", "open"), ("publishClientSend", "$CONTROL/#")]
    security = {
        "defaultACLAccess": {"publishClientReceive": True, "subscribe": False, "unsubscribe": True},
        "roles": [{"rolename": "r", "acls": [{"acltype": kind, "topic": own, "allow": True} for kind, own in rights]}],
        "groups": [{"groupname": "all", "roles": [{"rolename": "r"}]}],
        "anonymousGroup": "all",
    }
    (tmp_path / "rights.json").write_text(json.dumps(security))
    mosquitto = Mosquitto(tmp_path)
    [plugin] = mosquitto.files.rglob("mosquitto_dynamic_security.so")
    mosquitto.configure(f"plugin {plugin}", f"plugin_opt_config_file {tmp_path / 'rights.json'}")
    with mosquitto, reading(tmp_path, mosquitto.table("open", "closed") + protocol) as feed:
        assert list(feed.status.faults) == ["closed"]
        assert feed.troubles() == ["The MQTT topic closed is failing"]
        assert "refuses the subscription" in feed.status.faults["closed"]
        mosquitto.publish("open", message("P1"))
        feed.parts_up_to("P1")
        grant = {"command": "setDefaultACLAccess", "acls": [{"acltype": "subscribe", "allow": True}]}
        with mosquitto.client(mosquitto.port) as client:
            client.publish("$CONTROL/dynamic-security/v1", json.dumps({"commands": [grant]}))
            eventually(lambda: not feed.status.faults)
        mosquitto.publish("closed", message("P2"))
        assert feed.parts_up_to("P2") == ["P1", "P2"]


def test_a_broker_that_grants_only_qos_0_is_a_fault(tmp_path):
    with Mosquitto(tmp_path, "max_qos 0") as mosquitto, reading(tmp_path, mosquitto.table("parts")) as feed:
        assert "only QoS 0" in feed.status.faults["parts"]


def test_a_client_id_that_two_monitors_share_is_named(mosquitto, tmp_path, caplog):
    settings = mosquitto.table("parts") + 'client_id = "twice"'
    with reading(tmp_path / "a", settings), reading(tmp_path / "b", settings, connected=False):
        eventually(lambda: "another program uses the client id twice" in caplog.text)


def test_tls_with_a_client_certificate_and_a_password_and_each_of_them_wrong(tmp_path, protocol, monkeypatch, caplog):
    for name, protection in (("broker", ["-nodes"]), ("monitor", ["-passout", f"pass:{PASSWORD}"])):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key", *protection]
        subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-out", f"{name}.pem"]
        subprocess.run([on_path("openssl"), "req", "-x509", *key, *subject], cwd=tmp_path, check=True)
    mosquitto = Mosquitto(tmp_path)
    mosquitto.configure(
        "allow_anonymous false",
        f"password_file {mosquitto.password_file('plant', PASSWORD)}",
        f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key\ncafile {tmp_path}/monitor.pem",
        "require_certificate true",
    )
    monkeypatch.setenv("SCRAPWATCH_MQTT_KEY_PASSWORD", PASSWORD)
    monkeypatch.setenv("SCRAPWATCH_MQTT_PASSWORD", "wrong")
    settings = mosquitto.table("parts") + protocol + 'username = "plant"\n'
    with mosquitto:
        for more, fault in (
            ("", "`mqtt.tls`"),
            ("tls = true", "certificate verify failed"),
            (f'ca_file = "{tmp_path}/broker.pem"', "the certificate"),
            (f'certificate_file = "{tmp_path}/monitor.pem"\nkey_file = "{tmp_path}/monitor.key"', "_MQTT_PASSWORD"),
        ):
            settings += more + "\n"
            with reading(tmp_path, settings, connected=False) as feed:
                says(feed, fault)
        monkeypatch.setenv("SCRAPWATCH_MQTT_PASSWORD", PASSWORD)
        with reading(tmp_path, settings) as feed:
            mosquitto.publish("parts", message("P1"))
            assert feed.parts_up_to("P1") == ["P1"]
    assert PASSWORD not in caplog.text


def test_a_weekend_of_refusals_leaves_no_sockets_open(tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous false") as mosquitto:
        connection = MqttConnection(broker=f"127.0.0.1:{mosquitto.port}", topics=("parts",))
        before = psutil.Process().num_fds()
        for _ in range(30):
            with pytest.raises(DeliveryError, match="refuses the connection"):
                subscriber.Subscriber(connection, "refused", persistent=True)
        assert psutil.Process().num_fds() < before + 10


def test_a_client_whose_thread_dies_connects_again(mosquitto, tmp_path, monkeypatch, caplog):
    with reading(tmp_path, mosquitto.table("parts")) as feed:
        with monkeypatch.context() as patch:
            patch.setattr(subscriber, "Delivery", None)
            mosquitto.publish("parts", message("P1"))
            eventually(lambda: "cannot be read" in caplog.text)
        assert feed.parts_up_to("P1") == ["P1"]
