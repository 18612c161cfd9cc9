"""Fills the templates. Everything is escaped, so users' names stay text."""

from contextvars import ContextVar
from datetime import UTC, tzinfo
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl, urlencode
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.causes import wording
from analysis.incident import Incident
from analysis.watch.words import STATES, hold_span
from analysis.zones import moment, times_in
from scrapwatch.pages.assets import script_address, with_chart_scripts
from scrapwatch.pages.charts import figure_json
from scrapwatch.pages.course import live_figure, timeline_figure
from scrapwatch.pages.wear import wear_figure
from scrapwatch.plots import data_url
from scrapwatch.wording import blocks, causes, predictors, tools
from scrapwatch.wording.live import standing

# Imported macros see no context, and these two are needed in any of them.
_zone: ContextVar[tzinfo] = ContextVar("zone")
_address: ContextVar[str] = ContextVar("address")


def render(template: str, *, live: bool, zone: tzinfo = UTC, address: str = "", **context: Any) -> str:
    """A page that is not `live` is a file. `address` is where a live one can be asked for again, if anywhere."""
    _zone.set(zone)
    _address.set(address)
    with times_in(zone):
        page = _environment.get_template(template).render(context, live=live, zone=zone, address=address)
    return page if live else with_chart_scripts(page)


def here(**changes: str | None) -> str:
    """This page's address with some of its query changed, or left out. Empty where it has no address."""
    path, _, query = _address.get().partition("?")
    kept = [pair for pair in parse_qsl(query) if pair[0] not in changes]
    return path and f"{path}?{urlencode(kept + [pair for pair in changes.items() if pair[1] is not None])}"


def link(path: str, **query: str) -> str:
    return f"{path}?{urlencode(query)}"


def finding_link(line: str, incident: Incident) -> str:
    return link("/finding", line=line, incident=incident.id)


_environment = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters |= {
    "count": "{:,}".format,
    "digest": lambda value: f"{crc32(repr(value).encode()):x}",
    "figure_json": lambda figure: figure_json(figure, _zone.get()),
    "moment": moment,
    "percent": wording.percent,
    "picture": data_url,
}
_environment.globals |= {
    "bad_values": wording.bad_values,
    "finding_link": finding_link,
    "here": here,
    "hold_span": hold_span,
    "link": link,
    "live_figure": live_figure,
    "predictor": predictors,
    "script_address": script_address,
    "standing": standing,
    "states": STATES,
    "subject": wording.subject,
    "timeline_figure": timeline_figure,
    "tool_words": tools,
    "version": version("scrapwatch"),
    "wear_figure": wear_figure,
    "words": causes,
}
_environment.tests["kind"] = lambda block, name: isinstance(block, getattr(blocks, name))
