"""A real `scrapwatch serve`, and short ways to talk to it."""

import json
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.servers.process import Server, eventually, free_port

SCRAPWATCH = [sys.executable, "-m", "scrapwatch"]


def scrapwatch(*words, check=True, **options):
    done = subprocess.run([*SCRAPWATCH, *map(str, words)], capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def kafka_settings(broker, partitions=1):
    """The `[kafka]` table for fresh topics, and the names of its parts and events topics."""
    parts, summaries, events = broker.new_topic(partitions=partitions), broker.new_topic(), broker.new_topic()
    table = f"""
        [kafka]
        brokers = ["{broker.address}"]
        parts_topics = ["{parts}"]
        summaries_topic = "{summaries}"
        events_topic = "{events}"
    """
    return table, parts, events


class Monitor(Server):
    def __init__(self, folder, settings="", env=None):
        folder.mkdir(exist_ok=True)
        port = free_port()
        self.url, self.data, self.config = f"http://127.0.0.1:{port}", folder / "data", folder / "settings.toml"
        self.config.write_text(settings, encoding="utf-8")
        self.headers = {}
        command = [*SCRAPWATCH, "serve", "--config", self.config, "--data", self.data, "--port", port]
        super().__init__(command, port, folder / "monitor.log", env)

    def request(self, path, body=None, headers=None):
        """The status and the text of the answer."""
        try:
            with urlopen(Request(self.url + path, body, self.headers | (headers or {})), timeout=120) as answer:
                return answer.status, answer.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    def get(self, path, body=None):
        status, text = self.request(path, body)
        assert status == 200, text
        return json.loads(text)

    def post(self, payloads):
        return self.get("/api/records", b"\n".join(payloads))

    def metric(self, name, **labels):
        """The samples of one metric that have these labels."""
        families = text_string_to_metric_families(self.request("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return [sample for sample in samples if sample.name == name and labels.items() <= sample.labels.items()]

    def wait_for_records(self, count):
        eventually(lambda: self.get("/api/status")["records"] >= count, what=f"{count} records")
        assert self.get("/api/status")["records"] == count

    def wait_for_windows(self):
        def analysed():
            lines = self.get("/api/status")["lines"].values()
            assert not any(line["window_failure"] for line in lines), self.log.read_text()[-3000:]
            return all(line["analysed"] for line in lines)

        eventually(analysed, seconds=240, what="the windows")

    def events(self, kind=None):
        return [event for event in self.get("/api/events")["events"] if kind in (None, event["event"])]
