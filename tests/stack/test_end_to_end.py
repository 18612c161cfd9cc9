"""The demo plant through the compose file's own services, to a webhook; and the dashboards on what that leaves.

A second monitor keeps a line with awkward names, and is restarted while its cause is open. It has a folder, MQTT
and notifications, for their panels.
"""

import json
import signal
import time
from html import escape
from urllib.parse import parse_qs, urlencode, urlsplit
from urllib.request import Request, urlopen

import pytest

from tests.scrapwatch.lines import production
from tests.scrapwatch.monitor import Monitor
from tests.servers import receivers
from tests.servers.alertmanager import Webhook
from tests.servers.mosquitto import Mosquitto
from tests.servers.process import eventually
from tests.servers.prometheus import ask
from tests.stack.compose import Stack
from tests.stack.dashboards import PANELS, follow, interpolate, links, listed, variable_query

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

PATIENCE_SECONDS = 400
CARRIER = {"line": "coil-1", "code": "INSULATION", "feature": "winding.carrier"}
AWKWARD = {"line": 'O\'Neil "2" (a|b)+ \\d/$x', "code": "=긁힘 <b>&amp;", "feature": "nest #1 {{.}} 50%"}
CAUSE = {"alertname": "ScrapwatchRootCause"}
ALL_THERE = (
    'scrapwatch:cause{feature="winding.carrier"} and on () count(up == 1) == 2 and on () count(scrapwatch:url) == 2'
    ' and on () scrapwatch_quality_error{kind="live"} and on () scrapwatch:cause{line!="coil-1"}'
)


class Story:
    """Each step waits for what the one before it should bring about."""

    def __init__(self, stack, webhook):
        self.stack, self.webhook, self.began = stack, webhook, time.time()
        self.opened = set()
        stack.start_kafka()
        stack.start_alertmanager(webhook)
        self.url = f"http://127.0.0.1:{stack.start('monitor').port}"
        token = stack.folder / "volumes/token/token"
        self.headers = {"Authorization": f"Bearer {token.read_text()}"}
        (folder := stack.folder / "gauge").mkdir()
        mosquitto, hook = stack.enter_context(Mosquitto(stack.folder)), stack.enter_context(receivers.Webhook())
        settings = f"service.token_file = '{token}'\nfolder.gauge.path = '{folder}'\n{mosquitto.table('parts')}"
        notify = {"SCRAPWATCH_NOTIFY": hook.address()}
        self.second = stack.enter_context(Monitor(stack.folder / "second", settings, notify))
        self.second.headers = self.headers

        def hasten(content):
            content["global"] |= {"scrape_interval": "2s", "evaluation_interval": "1s"}
            content["scrape_configs"][0]["static_configs"][0]["targets"].append(f"127.0.0.1:{self.second.port}")

        stack.edit("prometheus/prometheus.yml", hasten)
        self.prometheus = stack.start("prometheus").port
        self.plant = stack.start("demo", {"--fault-after": "0"})
        self.services = [stack.start("summariser"), self.plant]

    def play(self):
        self.second.post(production(0, 2000, "K", **AWKWARD))
        self.wait("the second monitor's cause", lambda: self.webhook.alerts(**CAUSE, **AWKWARD))
        self.second.kill()
        self.settle(f'up{{instance="127.0.0.1:{self.second.port}"}} == 0')
        self.second.start()

        self.wait("the planted cause", lambda: self.webhook.alerts(**CAUSE, **CARRIER))
        self.mark("acknowledge")
        self.settle(f'{ALL_THERE} and on () scrapwatch:cause{{state="acknowledged"}}')
        self.fix()
        self.wait("the cause to resolve", lambda: self.webhook.alerts(**CAUSE, **CARRIER)[-1]["status"] == "resolved")
        self.settle("count(up == 1) == 2")
        self.ended = time.time()
        self.moment = self.over_time(ALL_THERE)[0]["values"][-1][0]

    def wait(self, what, probe):
        def watchful():
            for service in self.services:
                assert service.process.poll() is None, service.log.read_text()[-3000:]
            return probe()

        return eventually(watchful, PATIENCE_SECONDS, what)

    def settle(self, expression):
        """Until it holds, and the rules have run three times since."""
        [since, *_] = self.wait(expression, lambda: self.now(f"vector(0) and on () ({expression})"))
        self.wait("the rules", lambda: self.now(f"timestamp(scrapwatch:url) > {since['value'][0] + 3}"))

    def fix(self):
        """The plant swaps the carrier when it sees the mark. It stands meanwhile, as a second is ten of its minutes."""
        self.plant.process.send_signal(signal.SIGSTOP)
        self.settle(
            'scrapwatch_last_record_age_seconds{line="coil-1"} > 2 and on () sum(scrapwatch_kafka_lag_records) == 0'
        )
        self.mark("fixed")
        self.plant.process.send_signal(signal.SIGCONT)

    def mark(self, action):
        defects = json.loads(self.read(f"{self.url}/api/causes"))["defects"]
        [cause] = [c for d in defects for c in d["causes"] if CARRIER["feature"] in c["features"]]
        form = {"line": CARRIER["line"], "incident": cause["incident"], "action": action}
        self.read(f"{self.url}/finding/mark", urlencode(form).encode())

    def read(self, url, body=None):
        with urlopen(Request(url, body, self.headers)) as answer:
            return answer.read().decode()

    def now(self, expression, **moment):
        return ask(self.prometheus, "query", query=expression, **moment).get("result")

    def over_time(self, expression):
        return ask(self.prometheus, "query_range", query=expression, start=self.began, end=self.ended, step=2)["result"]

    def shown(self, target, **chosen):
        """The labels of each series that a panel's query gives."""
        expression = interpolate(target["expr"], **chosen)
        result = self.now(expression, time=self.moment) if target["instant"] else self.over_time(expression)
        return [series["metric"] for series in result]

    def options(self, variable, **chosen):
        series, label = variable_query(variable)
        return ask(self.prometheus, f"label/{label}/values", **{"match[]": interpolate(series, **chosen)})


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as stack, Webhook() as webhook:
        told = Story(stack, webhook)
        told.play()
        for service in told.services:
            service.kill()
        yield told


def test_the_planted_cause_arrives_once_by_name_and_resolves_after_the_fix(story):
    firing, resolved = story.webhook.alerts(line="coil-1", code="INSULATION")
    assert (firing["status"], resolved["status"]) == ("firing", "resolved")
    assert firing["labels"] == resolved["labels"]
    assert firing["labels"].items() >= (CAUSE | CARRIER | {"severity": "critical"}).items()
    assert firing["annotations"]["summary"] == "coil-1: INSULATION failures go with winding.carrier (17)."
    assert firing["annotations"]["link"] == f"{story.url}/finding?{urlencode(CARRIER)}"
    assert firing["annotations"]["state"] == "new"
    assert resolved["annotations"]["state"] in ("acknowledged", "fix waiting")


def test_the_coil_line_pages_for_its_real_causes_alone_and_no_monitor_for_its_health(story):
    paged = {
        (a["labels"]["code"], a["labels"]["feature"]) for a in story.webhook.alerts(line="coil-1", severity="critical")
    }
    assert paged - {("POSITION", "winding.wire_spacing"), ("FIT", "bobbin/moulding.cavity")} == {
        ("INSULATION", "winding.carrier")
    }
    assert [alert for alert in story.webhook.received if "instance" in alert["labels"]] == []


def test_a_cause_neither_resolves_nor_fires_again_over_a_restart_and_its_names_stay_text(story):
    [alert] = story.webhook.alerts(**CAUSE, line=AWKWARD["line"])
    assert alert["annotations"]["summary"] == "{line}: {code} failures go with {feature} (K).".format(**AWKWARD)
    assert alert["annotations"]["description"].count("%") == 2
    link = alert["annotations"]["link"]
    assert link.startswith(f"{story.second.url}/finding?")
    assert parse_qs(urlsplit(link).query) == {name: [value] for name, value in AWKWARD.items()}
    assert escape(AWKWARD["feature"]) in story.read(link)


def test_no_rule_ever_failed(story):
    assert "Evaluating rule failed" not in (story.stack.folder / "prometheus.log").read_text()
    assert "error expanding template" not in str(story.webhook.received)


@pytest.mark.parametrize("name", PANELS)
def test_a_panels_queries_return_data_and_its_links_open(story, name):
    panel, addresses = PANELS[name], set()
    for target in panel["targets"]:
        shown = story.shown(target)
        assert shown, target["expr"]
        addresses |= {follow(link, labels) for link in links(panel) for labels in shown}
    for address in addresses - story.opened:
        assert "<html" in story.read(address)
    story.opened |= addresses
    for step in panel.get("transformations", [])[:1]:
        columns = set(step["options"]["include"]["names"]) - {"Value", "instance"}  # only a health alert has a monitor
        assert columns <= {label for labels in shown for label in labels}


@pytest.mark.parametrize("name", listed("annotations"))
def test_an_annotations_query_returns_data(story, name):
    assert story.over_time(interpolate(listed("annotations")[name]["expr"]))


def test_a_new_cause_is_marked_once_also_over_a_restart(story):
    marks = story.over_time(interpolate(listed("annotations")["causes/New cause"]["expr"]))
    for cause in (CARRIER, AWKWARD):
        assert [len(series["values"]) for series in marks if series["metric"] == cause] == [1]


@pytest.mark.parametrize("name", listed("templating"))
def test_a_variables_query_returns_data(story, name):
    assert story.options(listed("templating")[name])


@pytest.mark.parametrize("board", ["plant", "causes"])
def test_choosing_an_awkward_name_shows_that_line_of_that_monitor_alone(story, board):
    variables, chosen = listed("templating"), {"line": AWKWARD["line"], "code": AWKWARD["code"]}
    assert set(story.options(variables[f"{board}/line"])) == {"bobbin-1", "coil-1", "mill-1", AWKWARD["line"]}
    assert story.options(variables[f"{board}/code"], line=AWKWARD["line"]) == [AWKWARD["code"]]
    for name, panel in PANELS.items():
        for target in panel["targets"] if name.startswith(board) else ():
            shown = {(labels["line"], labels["url"]) for labels in story.shown(target, **chosen)}
            assert shown == {(AWKWARD["line"], story.second.url)}, name
