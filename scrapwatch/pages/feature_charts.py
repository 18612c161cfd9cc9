"""The charts of one feature."""

from typing import Any

from analysis.explore.levels import BLANK
from analysis.quality.options import Measure
from scrapwatch.pages.charts import (
    BAD,
    BLUE,
    GREY,
    SYMBOLS,
    Figure,
    figure,
    labelled_rows,
    level_mark,
    room_for,
    time_mark,
    wrapped,
)
from scrapwatch.pages.yield_charts import RATE_AXIS, RATE_HOVER, middles, rate_hover, rates_figure, with_marks
from scrapwatch.public.exploring import Feature, ValueGroup, ValueRate

FEW_PARTS = 5  # one failure in so few must not set the scale of the colours


def course_figure(shown: Feature, limits: Measure) -> Figure:
    course, time = shown.course, middles(shown.course)
    if not shown.numeric:
        return _levels_course(shown)
    edge = {"x": time, "mode": "lines", "line": {"width": 0}, "connectgaps": True}
    traces: list[dict[str, Any]] = [
        edge | {"y": [own.high for own in course], "showlegend": False, "hoverinfo": "skip"},
        edge
        | {
            "name": "nine parts in ten",
            "y": [own.low for own in course],
            "customdata": [own.high for own in course],
            "fill": "tonexty",
            "fillcolor": "rgba(11,98,168,.14)",
            "hovertemplate": "%{y:.7~r} to %{customdata:.7~r}",
        },
        {
            "name": "median",
            "x": time,
            "y": [own.median for own in course],
            "mode": "lines+markers",
            "line": {"color": BLUE},
            "marker": {"size": 5 if len(course) < 80 else 2},
            "hovertemplate": "%{y:.7~r}",
        },
        {
            "name": "median of the failed parts",
            "x": time,
            "y": [own.failed_median for own in course],
            "mode": "markers",
            "marker": {"color": BAD, "symbol": "x-thin-open", "size": 6},
            "hovertemplate": "%{y:.7~r}",
        },
    ]
    return with_marks(
        traces,
        shown.course,
        shown.marks,
        320,
        shapes=[level_mark(*own) for own in _limits(limits)],
        yaxis=room_for([at for at, _ in _limits(limits)], [own.low for own in course] + [own.high for own in course]),
    )


def _levels_course(shown: Feature) -> Figure:
    """A row for each level: blank where it did not run, and the darker the more of its parts failed."""
    edges = sorted({time for own in shown.course for time in (own.start, own.end)})
    periods, levels = {own.start: own for own in shown.course}, list(shown.course[0].levels)
    counts = [
        [(own.failed_levels[level], own.levels[level]) if (own := periods.get(time)) else (0, 0) for time in edges[:-1]]
        for level in levels
    ]
    cells = {
        "type": "heatmap",
        "x": edges,
        "y": range(len(levels)),
        "z": [[failed / parts if parts else None for failed, parts in row] for row in counts],
        "zmin": 0,
        "zmax": max(0.01, *(failed / (parts + FEW_PARTS) for row in counts for failed, parts in row)),
        "colorscale": [[0, "#dde2e8"], [0.5, "#e8935f"], [1, "#7c2504"]],
        "colorbar": {"tickformat": ".2~%", "thickness": 10, "outlinewidth": 0, "title": {"text": "failed"}},
        "ygap": 2,
        "customdata": counts,
        "hoverongaps": False,
        "hovertemplate": "%{x}: %{customdata[0]:,} of %{customdata[1]:,} failed<extra></extra>",
    }
    rows = labelled_rows(names=[wrapped(level) for level in levels])["layout"]
    chart = with_marks([cells], shown.course, shown.marks, max(rows["height"] + 40, 220), yaxis=rows["yaxis"])
    return chart | {"layout": chart["layout"] | {"hovermode": "closest"}}


def spread_figure(shown: Feature, limits: Measure) -> Figure:
    """Each side adds up to 100%, or the few failed parts would not show."""
    bars = [(own.low or 0, own.high or 0, own) for own in shown.histogram]
    sides = (
        ("good parts", [own.rate.parts - own.rate.failed for *_, own in bars], {"color": GREY}, 0.94),
        ("failed parts", [own.rate.failed for *_, own in bars], {"color": BAD}, 0.36),
    )
    traces = [
        {
            "type": "bar",
            "name": f"{name} ({total:,})",
            "x": [(low + high) / 2 for low, high, _ in bars],
            "y": [count / total for count in counts],
            "width": [width * (high - low) for low, high, _ in bars],
            "customdata": [(own.label, count) for (*_, own), count in zip(bars, counts, strict=True)],
            "marker": marker,
            "hovertemplate": "%{customdata[0]}: %{customdata[1]:,} (%{y:.1%})",
        }
        for name, counts, marker, width in sides
        if (total := sum(counts))
    ]
    across = room_for([at for at, _ in _limits(limits)], [bars[0][0], bars[-1][1]])
    marks = [time_mark(*own) for own in _limits(limits)]
    return figure(
        *traces,
        height=310,
        barmode="overlay",
        showlegend=True,
        shapes=marks,
        xaxis=across,
        yaxis={"tickformat": ".3~%"},
    )


def rate_figure(group: ValueGroup) -> Figure:
    best = group.best
    lowest = [bool(best and own.label != BLANK and _within(own, best.low, best.high)) for own in group.rates]
    return rates_figure([(own.label, own.rate) for own in group.rates], lowest)


def variants_figure(shown: Feature) -> Figure:
    """The failure rate along the feature's values, a line for each of the largest variants."""
    largest = sorted(shown.variants, key=lambda own: -own.rate.parts)[: len(SYMBOLS)]
    traces = []
    for group, symbol in zip((own for own in shown.variants if own in largest), SYMBOLS, strict=False):
        rates = [own for own in group.rates if not shown.numeric or own.label != BLANK]
        traces.append(
            {
                "name": wrapped(group.variant or ""),
                "x": [own.mean if shown.numeric else wrapped(own.label, 16) for own in rates],
                "y": [own.rate.failed / own.rate.parts for own in rates],
                "mode": "lines+markers" if shown.numeric else "markers",
                "marker": {"symbol": symbol, "size": 8},
                "cliponaxis": False,
                "customdata": [rate_hover(own.label, own.rate) for own in rates],
                "hovertemplate": RATE_HOVER,
            }
        )
    across = {"type": "linear" if shown.numeric else "category"}
    return figure(*traces, height=300 + 16 * len(traces), xaxis=across, yaxis=RATE_AXIS, showlegend=True)


def _within(own: ValueRate, low: float | None, high: float | None) -> bool:
    return (low is None or (own.low is not None and own.low >= low)) and (
        high is None or (own.high is not None and own.high <= high)
    )


def _limits(limits: Measure) -> list[tuple[float, str]]:
    return [(at, name) for at, name in ((limits.lower, "lower limit"), (limits.upper, "upper limit")) if at is not None]
