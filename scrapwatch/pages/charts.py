"""Charts for pages: figures of plotly.js, as plain dictionaries. Its Python side is slow to load and is not needed."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from html import escape
from textwrap import wrap
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from markupsafe import Markup

Figure = dict[str, Any]

# Told apart by colour-blind readers. A series still needs a shape, a dash or a pattern of its own, for paper.
INK, FAINT, RULE, GREY, BLUE, BAD, GOOD = "#1b2430", "#5b6675", "#e6eaef", "#93a1b1", "#0b62a8", "#c2410c", "#1a7346"
HATCHED = {"shape": "/", "fillmode": "overlay", "fgcolor": "#fff", "fgopacity": 0.6, "size": 6, "solidity": 0.25}
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross", "hexagram")
_AXIS = {"automargin": True, "gridcolor": RULE, "linecolor": GREY, "zeroline": False, "exponentformat": "none"}
_TEMPLATE = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    "colorway": [BLUE, "#e69f00", "#009e73", BAD, "#cc79a7", "#56b4e9", "#000000", GREY],
    "margin": {"l": 8, "r": 16, "t": 24, "b": 8},
    "paper_bgcolor": "#fff",
    "plot_bgcolor": "#fff",
    "autotypenumbers": "strict",  # carrier "17" is a name
    "hoverlabel": {"bgcolor": "#fff", "bordercolor": GREY, "font": {"color": INK}, "namelength": -1},
    "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom", "traceorder": "normal"},
    "xaxis": _AXIS | {"showgrid": False, "showline": True, "ticks": "outside", "tickcolor": GREY},
    "yaxis": _AXIS | {"title": {"standoff": 8}, "ticklabelstandoff": 6},
}


def figure(*traces: dict[str, Any], height: int = 300, **layout: Any) -> Figure:
    """Strings are shown as they are, but for `Markup` and for templates, which must hold no user's text."""
    return {"data": traces, "layout": {"template": {"layout": _TEMPLATE}, "height": height, **layout}}


def labelled_rows(*traces: dict[str, Any], names: Sequence[str], **layout: Any) -> Figure:
    """Rows numbered from the top, tall enough for the longest of their wrapped names."""
    row = 10 + 16 * max(name.count("<br>") + 1 for name in map(str, names))
    rows = {"tickvals": range(len(names)), "ticktext": names, "range": [len(names) - 0.5, -0.5], "showgrid": False}
    rows |= {"fixedrange": True}
    return figure(*traces, height=50 + row * len(names), yaxis=rows, margin={"t": 8}, showlegend=False, **layout)


def wrapped(name: str, width: int = 28) -> Markup:
    """A long name on several lines."""
    return Markup("<br>".join(escape(line, quote=False) for line in wrap(name, width) or [name]))


def time_mark(time: datetime | float, label: str, dash: str = "dash", colour: str = INK) -> dict[str, Any]:
    """For `shapes`: an upright line with a word above it, at a time or any other place."""
    words = {"text": label, "textposition": "end", "textangle": 0, "yanchor": "bottom", "font": {"color": colour}}
    place = {"x0": time, "x1": time, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "line", **place, "line": {"color": colour, "width": 1, "dash": dash}, "label": words}


def level_mark(level: float, label: str) -> dict[str, Any]:
    """For `shapes`: a level line, such as a limit."""
    words = {"text": label, "textposition": "end", "yanchor": "bottom"}
    place = {"x0": 0, "x1": 1, "xref": "paper", "y0": level, "y1": level}
    return {"type": "line", **place, "line": {"color": INK, "width": 1, "dash": "dash"}, "label": words}


def room_for(limits: Sequence[float], values: Iterable[float | None]) -> dict[str, Any]:
    """For an axis: it reaches a little past these limits, so that their labels show."""
    known = [*limits, *(own for own in values if own is not None)]
    room = 0.12 * (max(known) - min(known)) if limits else 0
    return {"autorangeoptions": {"include": [own + side for own in limits for side in (-room, room)]}}


def figure_json(chart: Figure, zone: tzinfo) -> str:
    """Plotly knows no zones, so times become those on the wall in `zone`."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: own if _is_template(key, own) else plain(own) for key, own in value.items()}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return value.tolist()
        if isinstance(value, list | tuple | range | np.ndarray | pd.Series | pd.Index):
            return [plain(own) for own in value]
        if value is pd.NaT:
            return None
        if isinstance(value, datetime):
            return f"{value.astimezone(zone) if value.tzinfo else value:%Y-%m-%d %H:%M:%S}"
        if isinstance(value, str):  # Plotly reads tags and links in any text
            return str(value) if isinstance(value, Markup) else escape(value, quote=False)
        return value.item() if isinstance(value, np.generic) else value

    return msgspec.json.encode(plain(chart)).decode()


def _is_template(key: str, value: object) -> bool:
    return key.endswith("template") and isinstance(value, str)
