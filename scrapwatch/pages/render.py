"""Fills the templates. Everything is escaped, so users' names stay text."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl, urlencode
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec.structs import replace

from analysis.causes import wording
from analysis.findings import Cause
from analysis.incident import Incident
from analysis.parts.when import CLOCK_FEATURES
from analysis.watch.words import STATES, hold_span
from analysis.zones import Zone, moment, times_in, zone_of
from scrapwatch.pages import feature_charts, numbers, yield_charts
from scrapwatch.pages.assets import script_address, with_chart_scripts
from scrapwatch.pages.charts import figure_json
from scrapwatch.pages.course import live_figure, timeline_figure
from scrapwatch.pages.wear import wear_figure
from scrapwatch.wording import blocks, causes, predictors, tools
from scrapwatch.wording.advice import advised_settings
from scrapwatch.wording.live import live_verdict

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


def here(**changes: str | list[str] | None) -> str:
    """This page's address with some of its query changed, or left out. Empty where it has no address."""
    path, _, query = _address.get().partition("?")
    kept = [pair for pair in parse_qsl(query) if pair[0] not in changes]
    query = urlencode([*kept, *(pair for pair in changes.items() if pair[1] is not None)], doseq=True)
    return path and f"{path}?{query}".removesuffix("?")


def wall(time: datetime, zone: Zone = None) -> str:
    """As a form's field for a time holds it."""
    return f"{time.astimezone(zone_of(zone or _zone.get())):%Y-%m-%dT%H:%M}"


def in_zone(zone: Zone, caller: Callable[[], str]) -> str:
    """For `{% call %}`, on a page with lines in several zones."""
    with times_in(zone):
        return caller()


def link(path: str, **query: str | list[str]) -> str:
    return f"{path}?{urlencode(query, doseq=True)}"


def finding_link(line: str, incident: Incident) -> str:
    return link("/finding", line=line, incident=incident.id)


def largest_first(incidents: Iterable[Incident]) -> list[Incident]:
    """Strong ones first, by how many more of their parts failed than would have otherwise."""

    def excess(cause: Cause) -> float:
        return cause.exposed.failed - cause.exposed.parts * cause.others.share

    return sorted(incidents, key=lambda own: (own.cause.evidence != "strong", -excess(own.cause)))


_environment = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters |= {
    "count": "{:,}".format,
    "digest": lambda value: f"{crc32(repr(value).encode()):x}",
    "figure_json": lambda figure: figure_json(figure, _zone.get()),
    "moment": moment,
    "money": numbers.money,
    "reading": numbers.reading,
    "wall": wall,
    "yield_percent": numbers.yield_percent,
    "percent": wording.percent,
}
_environment.globals |= {
    "advised_settings": advised_settings,
    "bad_values": wording.bad_values,
    "chain": wording.chain,
    "clock_features": CLOCK_FEATURES,
    "feature_charts": feature_charts,
    "finding_link": finding_link,
    "here": here,
    "hold_span": hold_span,
    "in_zone": in_zone,
    "largest_first": largest_first,
    "link": link,
    "live_figure": live_figure,
    "predictor": predictors,
    "replace": replace,
    "script_address": script_address,
    "live_verdict": live_verdict,
    "states": STATES,
    "subject": wording.subject,
    "timeline_figure": timeline_figure,
    "tool_words": tools,
    "tuple": tuple,
    "version": version("scrapwatch"),
    "wear_figure": wear_figure,
    "words": causes,
    "yield_charts": yield_charts,
}
_environment.tests["kind"] = lambda block, name: isinstance(block, getattr(blocks, name))
