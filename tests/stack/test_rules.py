import re
import subprocess

import pytest

from scrapwatch.metrics.catalogue import CATALOGUE
from tests.servers.programs import prometheus_program
from tests.stack.compose import ROOT, read_yaml
from tests.stack.dashboards import PANELS, listed

RULES = [
    rule
    for file in sorted(ROOT.glob("prometheus/rules/*.yml"))
    for group in read_yaml(file)["groups"]
    for rule in group["rules"]
]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
TEST_FILES = sorted(ROOT.glob("prometheus/tests/*.yml"))

LABELS = {metric.name: {*metric.labels, "instance", "job"} for metric in CATALOGUE}
OTHER_LABELS = {
    "up": {"instance", "job"},
    "ALERTS": {"alertname", "alertstate", "line", "measure", "instance", "topic"},
    "scrapwatch:url": {"instance", "url"},
    "scrapwatch:cause": {"instance", "line", "code", "feature", "evidence", "bad", "state"},
}
QUERIES = (
    {name: " ".join([rule["expr"], *rule["annotations"].values()]) for name, rule in ALERTS.items()}
    | {"scrapwatch:cause": next(rule["expr"] for rule in RULES if rule.get("record") == "scrapwatch:cause")}
    | {name: " ".join(t["expr"] + t["legendFormat"] for t in panel["targets"]) for name, panel in PANELS.items()}
    | {name: item["expr"] + item["textFormat"] for name, item in listed("annotations").items()}
    | {name: item["query"] for name, item in listed("templating").items()}
)


@pytest.mark.parametrize("file", TEST_FILES, ids=lambda file: file.name)
@pytest.mark.slow
def test_promtool_tests_pass(file):
    done = subprocess.run([prometheus_program("promtool"), "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_tested_firing_and_quiet():
    cases = [
        case for file in TEST_FILES for test in read_yaml(file)["tests"] for case in test.get("alert_rule_test", [])
    ]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == set(ALERTS)
    assert {case["alertname"] for case in cases if not case.get("exp_alerts")} == set(ALERTS)


def test_every_alert_has_its_runbook_and_every_runbook_its_alert():
    manual = (ROOT / "docs/alerts.md").read_text(encoding="utf-8")
    runbooks = dict(re.findall(r"^### (Scrapwatch\w+)\n\n\*\*(\w+)\.\*\* \w", manual, re.MULTILINE))
    severities = {name: rule["labels"]["severity"].title() for name, rule in ALERTS.items()}
    assert runbooks == severities
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"


def labels_of(series, matchers):
    """Raises KeyError for a metric that the monitor does not have."""
    if series != "scrapwatch:held":
        return (LABELS | OTHER_LABELS)[series]
    name = "scrapwatch_" + re.search(r"metric=[\"'](\w+)", matchers)[1]
    kept, left_out = re.findall(r'__name__[=!]~"(.+)"', RULES[0]["expr"])
    assert re.fullmatch(kept, name)
    assert not re.fullmatch(left_out, name)
    return LABELS[name] | {"metric"}


@pytest.mark.parametrize("name", QUERIES)
def test_queries_use_only_the_catalogues_metrics_and_labels(name):
    text, known = re.sub(r"`.*?`", '""', QUERIES[name]), set()
    for series, matchers in re.findall(r"\b(scrapwatch[_:]\w+|ALERTS|up(?=\{))(\{[^}]*\})?", text):
        labels = labels_of(series, matchers)
        assert set(re.findall(r"(\w+)[=!]", matchers)) <= labels, series
        known |= labels
    assert known
    groupings = re.findall(r"\b(?:by|on|ignoring|group_left) \((.*?)\)", text)
    used = {*re.findall(r"\w+", " ".join(groupings)), *re.findall(r"(?:[$.][lL]abels\.|\{\{(?=\w))(\w+)", text)}
    assert used <= known | set(re.findall(r'"(state)"', text))
