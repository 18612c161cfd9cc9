"""Fills the templates. Everything is escaped, so users' names stay text."""

import threading
import warnings
from base64 import b64encode
from importlib.metadata import version
from io import BytesIO
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.causes import wording
from analysis.incident import Incident
from analysis.quality.report import Report
from scrapwatch.pages.charts import prediction_chart, timeline_chart

_drawing = threading.Lock()  # matplotlib's settings are global


def render(template: str, **context: Any) -> str:
    return _environment.get_template(template).render(context)


def link(path: str, **query: str) -> str:
    return f"{path}?{urlencode(query)}"


def finding_link(line: str, incident: Incident) -> str:
    return link("/finding", line=line, incident=incident.id)


def _picture(figure: Any) -> str:
    """Its letters are left to the browser, which has fonts for every script."""
    import matplotlib

    with _drawing, matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg := BytesIO(), format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()


def _quality_pictures(report: Report) -> dict[str, str]:
    from scrapwatch.plots.quality import FIGURES  # matplotlib is slow to load, and most pages need none

    return {name: _picture(draw(report)) for name, draw in FIGURES.items()}


_environment = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters |= {
    "count": "{:,}".format,
    "digits": "{:.4g}".format,
    "moment": wording.moment,
    "percent": wording.percent,
    "picture": _picture,
}
_environment.globals |= {
    "bad_values": wording.bad_values,
    "finding_link": finding_link,
    "link": link,
    "prediction_chart": prediction_chart,
    "quality_pictures": _quality_pictures,
    "subject": wording.subject,
    "timeline_chart": timeline_chart,
    "version": version("scrapwatch"),
}
