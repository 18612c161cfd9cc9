"""What the pages of a contrast and of a trial show beside the result: scrap over time, and the choices to offer."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from analysis.columns import is_category
from analysis.contrast.names import as_meant
from scrapwatch.engine.contrasts import Group
from scrapwatch.engine.ledger import Ledger
from scrapwatch.pages.charts import BLUE, GREY, INK, Figure, figure, time_mark
from storage.dating import EARLIEST
from storage.notes import Note
from storage.records import LATEST

POINTS, PARTS_IN_A_POINT = 120, 100
SLICES_FOR_CHOICES, MOST_LEVELS = 5, 40
LONGEST_LABEL = 16


def scrap_figure(ledger: Ledger, span: Group, shaded: dict[str, Group], notes: Sequence[Note]) -> Figure | None:
    """Each point is the same number of parts. Blocks."""
    rows = ledger.read(span.since or EARLIEST, span.until or LATEST)
    time, failed = rows.time[rows.finished], rows.failed[rows.finished]
    if not len(time):
        return None
    points = np.array_split(np.arange(len(time)), np.clip(len(time) // PARTS_IN_A_POINT, 1, POINTS))
    first, last = pd.DatetimeIndex(time[[0, -1]], tz=UTC)
    trace = {
        "x": pd.DatetimeIndex(time[[own[len(own) // 2] for own in points]], tz=UTC),
        "y": [failed[own].mean() for own in points],
        "customdata": [(failed[own].sum(), len(own)) for own in points],
        "mode": "lines+markers",
        "marker": {"color": INK, "size": 4},
        "line": {"width": 1},
        "cliponaxis": False,
        "hovertemplate": "%{x}<br>%{customdata[0]:,} of %{customdata[1]:,} failed (%{y:.1%})<extra></extra>",
    }
    shapes = [
        _shade(name, max(own.since or first, first), min(own.until or last, last), colour)
        for (name, own), colour in zip(shaded.items(), (BLUE, GREY), strict=False)
        if own.timed and (own.since or first) < last and (own.until or last) > first
    ]
    shapes += [time_mark(own.at, _short(own.text) * (len(notes) < 5)) for own in notes if first <= own.at <= last]
    yaxis = {"tickformat": "~%", "rangemode": "tozero", "title": {"text": "scrap"}}
    return figure(trace, height=220, shapes=shapes, showlegend=False, yaxis=yaxis, xaxis={"range": [first, last]})


def _shade(name: str, since: datetime, until: datetime, colour: str) -> dict[str, object]:
    place = {"x0": since, "x1": until, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    label = {"text": name, "textposition": "top center"}
    return {"type": "rect", **place, "fillcolor": f"{colour}26", "line": {"width": 0}, "label": label}


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…"


def levels_to_offer(ledger: Ledger) -> dict[str, list[str]]:
    """Of each category with few levels, going by a few slices from all the line's history. Blocks."""
    places = np.unique(np.linspace(0, len(ledger.slices) - 1, min(SLICES_FOR_CHOICES, len(ledger.slices))).astype(int))
    found: dict[str, set[str]] = {}
    for own in (ledger.slices[at] for at in places):
        values = ledger.read(own.first, own.last + datetime.resolution, ledger.names).values
        for name, column in values.items():
            if is_category(column := as_meant(name, column)):
                found.setdefault(name, set()).update(column.dropna().unique()[: MOST_LEVELS + 1])
    return {
        name: sorted(own, key=lambda level: (len(level), level))
        for name, own in found.items()
        if 1 < len(own) <= MOST_LEVELS
    }
