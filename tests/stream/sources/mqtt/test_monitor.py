"""A real monitor and the commands, on a real broker."""

import itertools
import random
import threading
import time
from collections import Counter

import pytest

from storage.database import Database
from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.mosquitto import LONG_QUEUE, Mosquitto
from tests.servers.process import eventually

pytestmark = pytest.mark.slow

KILLS = 4
UNTIMED = '[mapping."scan/+"]\nline = "$topic.1"\npart = "$payload"\ntime = "$arrived"\n'


def status(monitor):
    return monitor.get("/api/status")["mqtt"]


def test_kill_9_at_random_moments_leaves_exactly_the_messages(tmp_path, protocol):
    """Two in three have no time of their own or are rejected, so that no look at a record's content tells a repeat."""
    sent, enough = Counter(), threading.Event()

    def publish():
        with mosquitto.client() as client:
            for number in itertools.count():
                client.publish("parts", message(f"P{number}"), 1)
                client.publish("scan/b", f"S{number % 7}", 1)
                last = client.publish("parts", b"no record", 1)
                sent.update([f"P{number}", f"S{number % 7}", "rejected"])
                if enough.wait(0.01):
                    break
            eventually(last.is_published)

    with (
        Mosquitto(tmp_path, LONG_QUEUE) as mosquitto,
        Monitor(tmp_path, mosquitto.table("parts", "scan/+") + protocol + UNTIMED) as monitor,
    ):
        eventually(lambda: status(monitor)["connected"])
        publisher = threading.Thread(target=publish)
        publisher.start()
        try:
            for _ in range(KILLS):
                eventually(lambda: any(status(monitor)["messages"].values()))
                time.sleep(random.uniform(0, 0.5))
                monitor.kill()
                monitor.start()
        finally:
            enough.set()
            publisher.join()
        mosquitto.publish("parts", message("last", line="end"))
        eventually(lambda: "end" in monitor.get("/api/status")["lines"], seconds=200)
        assert status(monitor)["gaps"] == {}
        assert monitor.stop() == 0
    with Database(monitor.data) as database:
        stored = database.rows("SELECT part FROM records UNION ALL SELECT 'rejected' FROM rejections")
    assert Counter(part for (part,) in stored) == sent + Counter(["last"])


def test_faults_show_on_the_page_and_in_the_metrics_and_records_can_be_taken_back(mosquitto, tmp_path):
    def value(name, **labels):
        return [sample.value for sample in monitor.metric(f"scrapwatch_{name}", **labels)]

    with Monitor(tmp_path, mosquitto.table("plant/#")) as monitor:
        eventually(lambda: status(monitor)["connected"])
        assert status(monitor)["client_id"] == (monitor.data / "mqtt-client-id").read_text()
        mosquitto.publish("plant/a", b"<b>", message("P1"), message("P2", line="b"))
        monitor.wait_for_records(2)
        eventually(lambda: value("mqtt_messages_total", topic="plant/#") == [3])
        eventually(lambda: value("rejected_records_kept", topic="mqtt:plant/#") == [1])
        assert "MQTT" not in monitor.request("/")[1]
        monitor.get("/api/retractions?line=a", b"")

        mosquitto.stop()
        eventually(lambda: "No new parts are coming in from MQTT: 127.0.0.1" in monitor.request("/")[1])
        eventually(lambda: value("mqtt_connected") == [0])
        mosquitto.forget_sessions()
        mosquitto.configure("max_qos 0")
        mosquitto.start()
        eventually(lambda: value("mqtt_topic_failing", topic="plant/#") == [1])
        assert value("mqtt_gap_timestamp_seconds", kind="session")
        page = monitor.request("/")[1]
        assert "The MQTT topic plant/# is failing" in page
        assert "messages sent before then may be missing" in page
        assert monitor.get("/api/status")["records"] == 1


def test_a_dry_run_shows_how_live_messages_would_be_read(mosquitto, tmp_path):
    (tmp_path / "settings.toml").write_text(mosquitto.table("scan/+", "parts") + UNTIMED)
    mosquitto.publish("scan/coil-1", b"C0017", retain=True)
    mosquitto.publish("parts", b"no record", retain=True, qos=0)
    done = scrapwatch("dry-run", "--config", tmp_path / "settings.toml", "--count", 1, check=False)
    shown = " ".join(done.stdout.split())
    assert "scan/coil-1, retained (the monitor skips it" in shown
    assert "message C0017 part C0017 line coil-1" in shown
    assert "parts, retained, QoS 0" in shown
    assert (done.returncode, shown.count("REJECTED")) == (1, 1)
