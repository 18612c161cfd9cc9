"""Charts over time. Items stand side by side at equal distances, so that a stopped line leaves no hole."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from analysis.findings import Cause
from analysis.quality.options import Measure
from scrapwatch.plots import BAD, BLUE, GREY, one_chart
from storage.predictions import StoredPrediction

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TIME_LABELS = 4


def timeline_figure(cause: Cause, fixed_at: datetime | None) -> Figure:
    starts = [period.start for period in cause.timeline]
    figure, axes = _over_time(starts)
    for side, label, colour, shift in (("exposed", "exposed parts", BAD, 0.5), ("others", "all others", GREY, 0.08)):
        rates = {at: rate for at, period in enumerate(cause.timeline) if (rate := getattr(period, side)).parts}
        places, shares = np.array([*rates]) + shift, [100 * rate.share for rate in rates.values()]
        # The edge shows a rate of zero, which is not the same as having no parts.
        axes.bar(places, shares, 0.38, align="edge", color=colour, edgecolor=colour, clip_on=False, label=label)
    axes.yaxis.set_major_formatter("{x:g}%")
    for name, time, side in (("onset", cause.since, "right"), ("fix", fixed_at, "left")):
        if time and time >= starts[0]:
            stamps = [start.timestamp() for start in starts]
            place = float(np.interp(time.timestamp(), stamps, range(len(starts)), right=len(starts) - 0.5))
            axes.axvline(place, color="black", linestyle="--", linewidth=1)
            axes.text(place, 1.02, name, ha=side, transform=axes.get_xaxis_transform())
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def live_figure(rows: Sequence[StoredPrediction], measure: Measure | None) -> Figure:
    figure, axes = _over_time([row.time for row in rows])
    places = np.arange(len(rows)) + 0.5
    axes.vlines(places, [row.low for row in rows], [row.high for row in rows], BLUE, alpha=0.3, linewidth=3)
    axes.scatter(places, [row.value for row in rows], 12, [BAD if row.out_of_tolerance else BLUE for row in rows])
    axes.plot(places, np.array([row.measured for row in rows], float), "k_")
    for limit in (measure.lower, measure.upper) if measure else ():
        if limit is not None:
            axes.axhline(limit, color="black", linestyle="--", linewidth=1)
            axes.text(1.01, limit, "limit", va="center", transform=axes.get_yaxis_transform())
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    return figure


def _over_time(times: Sequence[datetime]) -> tuple[Figure, Axes]:
    figure, axes = one_chart("", 5.6, 3)
    places = range(0, len(times), -(-len(times) // TIME_LABELS))
    axes.set_xticks(places, [times[place].strftime("%d %b\n%H:%M") for place in places])
    axes.set_xlim(0, len(times))
    return figure, axes
