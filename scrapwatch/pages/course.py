"""The charts of a cause and of a predictor over time."""

from collections.abc import Sequence
from datetime import datetime

from analysis.findings import Cause
from analysis.quality.options import Measure
from scrapwatch.pages.charts import BAD, BLUE, GREY, INK, Figure, figure, level_mark, time_mark
from storage.predictions import StoredPrediction


def timeline_figure(cause: Cause, fixed_at: datetime | None) -> Figure:
    traces = []
    for side, name, colour, symbol in (
        ("exposed", "exposed parts", BAD, "diamond"),
        ("others", "all others", GREY, "circle"),
    ):
        rates = [getattr(period, side) for period in cause.timeline]
        traces.append(
            {
                "name": name,
                "x": [period.start for period in cause.timeline],
                "y": [rate.share if rate.parts else None for rate in rates],
                "customdata": [(rate.failed, rate.parts) for rate in rates],
                "mode": "lines+markers",
                "marker": {"color": colour, "symbol": symbol, "size": 7},
                "cliponaxis": False,
                "hovertemplate": "%{customdata[0]:,} of %{customdata[1]:,} failed (%{y:.1%})",
            }
        )
    marks = [time_mark(time, name) for name, time in (("onset", cause.since), ("fix", fixed_at)) if time]
    shown = [mark for mark in marks if mark["x0"] >= cause.timeline[0].start]
    return figure(*traces, shapes=shown, hovermode="x unified", yaxis={"tickformat": "~%", "rangemode": "tozero"})


def live_figure(rows: Sequence[StoredPrediction], measure: Measure | None) -> Figure:
    rows = [row for row in rows if row.out_of_tolerance is not None]
    shared = {"x": [row.time for row in rows], "text": [row.part for row in rows], "mode": "markers"}
    ranges = {
        "array": [row.high - row.value for row in rows],
        "arrayminus": [row.value - row.low for row in rows],
        "color": GREY,
        "width": 0,
    }
    predicted = shared | {
        "name": "predicted",
        "y": [row.value for row in rows],
        "error_y": ranges,
        "marker": {
            "color": [BAD if row.out_of_tolerance else BLUE for row in rows],
            "symbol": ["x" if row.out_of_tolerance else "circle" for row in rows],
        },
        "hovertemplate": "%{text}: %{y}",
    }
    measured = shared | {
        "name": "measured",
        "y": [row.measured for row in rows],
        "marker": {"symbol": "line-ew-open", "color": INK, "size": 9},
        "hovertemplate": "%{text}: %{y}",
    }
    limits = [limit for limit in ((measure.lower, measure.upper) if measure else ()) if limit is not None]
    return figure(predicted, measured, shapes=[level_mark(limit, "limit") for limit in limits], showlegend=False)
