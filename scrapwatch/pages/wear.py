"""The chart of a tool's wear, and where it is heading."""

from analysis.quality.tool_life import PartsLeft
from scrapwatch.pages.charts import BAD, BLUE, INK, Figure, figure, level_mark


def wear_figure(own: PartsLeft, measure: str) -> Figure:
    readings = [
        {"name": name, "x": [age for age, _ in points], "y": [value for _, value in points], "mode": "markers"}
        | {"marker": marker, "hovertemplate": "part %{x:,}: %{y:.4~g}"}
        for name, points, marker in (
            ("predicted", own.predicted, {"color": BLUE, "symbol": "circle-open", "size": 5}),
            ("measured", own.measured, {"color": INK, "size": 7}),
        )
    ]
    end = {
        "name": "likely end",
        "x": [own.age + own.left],
        "y": [own.limit],
        "mode": "markers",
        "marker": {"color": BAD, "symbol": "diamond", "size": 11},
        "error_x": {"array": [own.high - own.left], "arrayminus": [own.left - own.low], "color": BAD, "thickness": 3},
        "hovertemplate": "part %{x:,}",
    }
    # A first tool's range has a far end that would squeeze its readings into a corner.
    last = 1.05 * (own.age + min(own.high, 2 * own.left + own.age))
    return figure(
        *readings,
        *[end] * bool(own.high),
        shapes=[level_mark(own.limit, "limit")],
        xaxis={"title": {"text": "parts made"}, "range": [0, last]},
        yaxis={"title": {"text": measure}},
    )
