"""Fills the templates. Everything is escaped, so users' names stay text."""

from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.causes import wording
from analysis.incident import Incident
from analysis.watch.words import STATES, hold_span
from scrapwatch.plots import data_url
from scrapwatch.plots.course import live_figure, timeline_figure
from scrapwatch.wording import blocks, causes, predictors


def render(template: str, **context: Any) -> str:
    return _environment.get_template(template).render(context)


def link(path: str, **query: str) -> str:
    return f"{path}?{urlencode(query)}"


def finding_link(line: str, incident: Incident) -> str:
    return link("/finding", line=line, incident=incident.id)


_environment = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters |= {
    "count": "{:,}".format,
    "moment": wording.moment,
    "percent": wording.percent,
    "picture": data_url,
}
_environment.globals |= {
    "bad_values": wording.bad_values,
    "finding_link": finding_link,
    "hold_span": hold_span,
    "link": link,
    "live_figure": live_figure,
    "predictor": predictors,
    "states": STATES,
    "subject": wording.subject,
    "timeline_figure": timeline_figure,
    "version": version("scrapwatch"),
    "words": causes,
}
_environment.tests["kind"] = lambda block, name: isinstance(block, getattr(blocks, name))
