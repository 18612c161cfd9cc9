"""The charts of a line over time."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate
from statistics import median
from typing import Any

from scrapwatch.pages.charts import BAD, BLUE, FAINT, GOOD, GREY, INK, Figure, figure, labelled_rows, wrapped
from scrapwatch.public.exploring import LineYield, TimeMark, ValuePeriod, YieldPeriod
from scrapwatch.public.types import Rate

MARKS = {  # each has its colour, shape and name
    "cause": (BAD, "triangle-down", "cause"),
    "fix": (GOOD, "square", "fix"),
    "end": (FAINT, "triangle-up", "cause ended"),
    "note": (INK, "diamond-open", "note"),
}
MOST_CODES = 12
PALE_GOOD = "#7cc4a0"  # a thin line shows on it
RATE_HOVER = "%{customdata[0]}: %{customdata[1]:,} of %{customdata[2]:,} failed (%{customdata[3]:.2%})"
RATE_AXIS = {"tickformat": ".3~%", "rangemode": "tozero", "showgrid": True}


def yield_figure(shown: LineYield) -> Figure:
    periods = [own for own in shown.periods if own.counts.parts]
    out = [own for own in periods if own.out]
    time = middles(periods)
    limits: list[dict[str, Any]] = [
        {
            "x": [time for own in periods for time in (own.start, own.end)],
            "y": [getattr(own, side) for own in periods for _ in range(2)],
            "mode": "lines",
            "line": {"width": 0},
            "hoverinfo": "skip",
        }
        for side in ("upper_limit", "lower_limit")
    ]
    limits[0] |= {"showlegend": False}
    limits[1] |= {"name": "control limits", "fill": "tonexty", "fillcolor": "rgba(147,161,177,.22)"}
    first_pass = {
        "name": "first pass",
        "x": time,
        "y": [own.counts.first_pass for own in periods],
        "text": [period_name(own) for own in periods],
        "customdata": [(own.counts.failed, own.counts.parts) for own in periods],
        "mode": "lines+markers",
        "line": {"color": BLUE, "width": 2},
        "marker": {
            "size": 6 if len(periods) < 80 else 3,
            "symbol": ["circle" if own.settled else "circle-open" for own in periods],
        },
        "hovertemplate": "%{y:.2%}, %{customdata[0]:,} of %{customdata[1]:,} failed %{text}",
    }
    final = {
        "name": "after retests",
        "x": time,
        "y": [own.counts.final for own in periods],
        "mode": "lines",
        "line": {"color": GOOD, "width": 1.5, "dash": "dot"},
        "hovertemplate": "%{y:.2%}",
    }
    beyond = {
        "name": "below the limit",
        "x": middles(out),
        "y": [own.counts.first_pass for own in out],
        "mode": "markers",
        "marker": {"color": BAD, "symbol": "x", "size": 9},
        "hoverinfo": "skip",
    }
    traces = [
        *limits * (shown.usual is not None),
        *[final] * (shown.counts.scrapped < shown.counts.failed),
        first_pass,
        beyond,
    ]
    # The limit of a period with a handful of parts lies far down, and would flatten the course.
    usual_limit = median([own.lower_limit for own in periods if own.lower_limit is not None] or [1])
    lowest = min(usual_limit, 0.999, *(own.counts.first_pass or 0 for own in periods))
    shares = {"tickformat": ".4~%", "range": [lowest - (1 - lowest) / 8, 1 + (1 - lowest) / 25]}
    return with_marks(traces, periods, shown.marks, 340, yaxis=shares)


def with_marks(
    traces: Sequence[dict[str, Any]],
    periods: Sequence[YieldPeriod | ValuePeriod],
    marks: Sequence[TimeMark],
    height: int,
    **layout: Any,
) -> Figure:
    """A chart over time, with a strip of marks above it. Their words are on hover, since they would overlap."""
    strip = [
        {
            "name": name,
            "x": [mark.time for mark in own],
            "y": [0] * len(own),
            "yaxis": "y2",
            "text": [wrapped(mark.sentence[:240], 60) for mark in own],
            "mode": "markers",
            "marker": {"color": colour, "symbol": symbol, "size": 10},
            "hovertemplate": "%{text}",
        }
        for kind, (colour, symbol, name) in MARKS.items()
        if (own := [mark for mark in marks if mark.kind == kind])
    ]
    lines = [
        {"type": "line", "x0": mark.time, "x1": mark.time, "y0": 0, "y1": 0.95, "yref": "paper", "layer": "below"}
        | {"line": {"color": MARKS[mark.kind][0], "width": 1, "dash": "dot"}}
        for mark in marks
    ]
    layout["yaxis"] = layout.get("yaxis", {}) | {"domain": [0, 0.93 if marks else 1]}
    top = {"domain": [0.94, 1], "visible": False, "fixedrange": True}
    shapes = [*layout.pop("shapes", ()), *lines]
    times = [periods[0].start, periods[-1].end, *(mark.time for mark in marks)]
    hours = max(own.end - own.start for own in periods) / timedelta(hours=1)  # a point stands in its period's middle
    hover = (
        "Week %V of %G"
        if hours > 25
        else "%a %Y-%m-%d" + (", from %H:00" if hours <= 1 else ", around %H:%M" * (hours < 23))
    )
    room = (max(times) - min(times)) / 100
    layout |= {
        "xaxis": {"type": "date", "hoverformat": hover, "range": [min(times) - room, max(times) + room]},
        "yaxis2": top,
        "shapes": shapes,
        "hovermode": "x unified",
        "margin": {"t": 8},
    }
    return figure(*traces, *strip, height=height, showlegend=True, **layout)


def middles(periods: Sequence[YieldPeriod | ValuePeriod]) -> list[Any]:
    return [own.start + (own.end - own.start) / 2 for own in periods]


def period_name(period: YieldPeriod) -> str:
    notes = [period.shift and f"{period.shift} shift", not period.settled and "more verdicts to come"]
    return f"({said})" if (said := ", ".join(own for own in notes if own)) else ""


def pareto_figure(shown: LineYield) -> Figure:
    codes, rest = shown.codes[:MOST_CODES], shown.codes[MOST_CODES:]
    names = [wrapped(own.code) for own in codes] + [wrapped(f"{len(rest):,} other codes")] * bool(rest)
    counts = [own.failed for own in codes] + [sum(own.failed for own in rest)] * bool(rest)
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": range(len(names)),
        "x": counts,
        "customdata": [running / sum(counts) for running in accumulate(counts)],
        "marker": {"color": [BLUE] * len(codes) + [GREY]},
        "texttemplate": "%{x:,} (Σ %{customdata:.0%})",
        "textposition": "outside",
        "cliponaxis": False,
        "hovertemplate": "%{x:,} parts; with the codes above, %{customdata:.0%} of all failures<extra></extra>",
    }
    return labelled_rows(bars, names=names, xaxis={"visible": False, "range": [0, 1.3 * max(counts)]})


def levels_figure(shown: LineYield) -> Figure:
    rates = [(own.level, own.rate) for own in shown.levels if own.rate.parts]
    return rates_figure(rates, [False] * len(rates))


def rates_figure(rates: Sequence[tuple[str, Rate]], ticked: Sequence[bool]) -> Figure:
    """With 95% intervals. That of a handful of parts may run off the chart, or it would squeeze all the others."""
    shares = [own.failed / own.parts for _, own in rates]
    spans = [(share - own.low, own.high - share) for (_, own), share in zip(rates, shares, strict=True)]
    less, more = zip(*spans, strict=True)
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": range(len(rates)),
        "x": shares,
        "error_x": {"array": more, "arrayminus": less, "color": INK, "thickness": 1, "width": 0},
        "marker": {"color": [PALE_GOOD if own else GREY for own in ticked]},
        "customdata": [rate_hover(*own) for own in rates],
        "hovertemplate": RATE_HOVER + "<extra></extra>",
    }
    names = [wrapped(f"{'✓ ' * own}{label}") for (label, _), own in zip(rates, ticked, strict=True)]
    widest = min(1.03 * max(own.high for _, own in rates), 2 * max(shares) or 1)
    return labelled_rows(bars, names=names, xaxis=RATE_AXIS | {"range": [0, widest]})


def rate_hover(label: str, rate: Rate) -> tuple[str, int, int, float]:
    return wrapped(label, 60), rate.failed, rate.parts, rate.failed / rate.parts
