"""The committed routes, in a real Alertmanager."""

import json
from datetime import UTC, datetime
from urllib.request import Request, urlopen

import pytest

from tests.servers.alertmanager import Webhook
from tests.servers.process import eventually
from tests.stack.compose import Stack, config, read_yaml

pytestmark = pytest.mark.slow
CAUSE = {"line": "coil", "code": "A", "feature": "lot", "opened": "Monday"}
STRONG = CAUSE | {"alertname": "ScrapwatchRootCause", "severity": "critical"}
TIME_LINKED = CAUSE | {"alertname": "ScrapwatchTimeLinkedCause", "severity": "warning"}


class Sender:
    def __init__(self, port, webhook):
        self._url, self._webhook, self._rounds = f"http://127.0.0.1:{port}/api/v2/alerts", webhook, 0

    def send(self, firing=(), resolved=(), state="new"):
        """Returns once Alertmanager has had two turns in which to pass them on."""
        ended = {"endsAt": datetime.now(UTC).isoformat()}
        alerts = [{"labels": labels, "annotations": {"state": state}} for labels in firing]
        self._post(alerts + [{"labels": labels} | ended for labels in resolved])
        for _ in range(2):
            self._rounds += 1
            self._post([{"labels": {"alertname": f"Round{self._rounds}"}}])
            eventually(lambda: self._webhook.alerts(alertname=f"Round{self._rounds}"))

    def statuses(self, labels):
        return [alert["status"] for alert in self._webhook.alerts(**labels)]

    def _post(self, alerts):
        urlopen(Request(self._url, json.dumps(alerts).encode(), {"Content-Type": "application/json"})).close()


@pytest.fixture
def sender(tmp_path):
    with Stack(tmp_path) as stack, Webhook() as webhook:
        yield Sender(stack.start_alertmanager(webhook).port, webhook)


def test_a_cause_that_grows_strong_and_is_taken_up_is_announced_once_at_each_level(sender):
    shift = {"alertname": "ScrapwatchRankShift", "severity": "info", "line": "coil", "code": "A"}
    sender.send([TIME_LINKED, shift])
    sender.send([STRONG], resolved=[TIME_LINKED])
    sender.send([STRONG, STRONG | {"feature": "carrier"}], state="acknowledged")
    assert sender.statuses(TIME_LINKED) == ["firing"]
    assert sender.statuses(STRONG) == ["firing"]
    assert sender.statuses(shift) == []


def test_alertmanager_remembers_a_cause_until_it_is_due_again():
    routes = read_yaml("prometheus/alertmanager.yml")["route"]["routes"]
    [weeks] = [route["repeat_interval"] for route in routes if "ScrapwatchRootCause" in route["matchers"][0]]
    flags = dict(word.split("=") for word in config()["services"]["alertmanager"]["command"])
    assert int(flags["--data.retention"].removesuffix("h")) >= int(weeks.removesuffix("w")) * 7 * 24
