"""Reads the committed dashboards, and fills in variables and links as Grafana's source does."""

import json
import re
from urllib.parse import quote

from tests.stack.compose import ROOT

BOARDS = {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in ROOT.glob("grafana/dashboards/*.json")}
PANELS = {f"{name}/{panel['title']}": panel for name, board in sorted(BOARDS.items()) for panel in board["panels"]}


def listed(section):
    """Every dashboard's `annotations` or `templating`, by name."""
    return {
        f"{name}/{item['name']}": item
        for name, board in sorted(BOARDS.items())
        for item in board[section].get("list", [])
    }


def variable_query(variable):
    """The series and the label of a `label_values`."""
    return re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()


def interpolate(expression, **chosen):
    """A variable that is not chosen stands at All."""

    def regex(match):
        return re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", chosen[match[1]]) if match[1] in chosen else ".*"

    expression = expression.replace("$__rate_interval", "1m").replace("$__interval", "2s")
    return re.sub(r"\$\{(\w+):regex\}", regex, expression)


def links(panel):
    fields = panel.get("fieldConfig", {})
    settings = (setting for override in fields.get("overrides", []) for setting in override["properties"])
    of_columns = [link for setting in settings if setting["id"] == "links" for link in setting["value"]]
    return [link["url"] for link in fields.get("defaults", {}).get("links", []) + of_columns]


def follow(link, labels):
    """Raises KeyError for a label that the series lacks."""
    formats = {"raw": str, "percentencode": lambda value: quote(value, safe="")}
    pattern = r"\$\{(?:__field\.labels|__data\.fields)\.(\w+):(\w+)\}"
    return re.sub(pattern, lambda match: formats[match[2]](labels[match[1]]), link)
