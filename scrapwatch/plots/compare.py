"""The picture of `scrapwatch compare`: a row for each error code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from analysis.compare.results import Comparison
from analysis.ranking.methods import METHODS
from scrapwatch.plots import COLOURS, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = "osD^vP*X"
MEASURES = ("balanced_accuracy", "sensitivity", "specificity")
WIDTH_INCHES, ROW_INCHES = 11, 3.6


def comparison_figure(comparisons: Sequence[tuple[str, Comparison]]) -> Figure:
    """Each comparison comes with its title."""
    figure = new_figure(WIDTH_INCHES, ROW_INCHES * max(len(comparisons), 1))
    if not comparisons:
        figure.text(0.5, 0.5, "No part has an error code.", ha="center")
        return figure
    rows = figure.subplots(len(comparisons), 2, squeeze=False, width_ratios=(2, 3))
    for (left, right), (title, comparison) in zip(rows, comparisons, strict=True):
        counts = f"{comparison.failed:,} failed, {comparison.passed:,} passed"
        left.set_title(f"{literal(title)}\n{counts}", loc="left", fontweight="bold", fontsize="medium")
        if comparison.status == "compared":
            _classifiers(left, comparison)
            _quality(right, comparison)
        else:
            left.text(0.5, 0.5, comparison.status, ha="center")
            left.set_axis_off()
            right.set_axis_off()
    return figure


def _classifiers(axes: Axes, comparison: Comparison) -> None:
    scores = {name: score for name, score in comparison.classifiers.items() if not score.skipped}
    width = 0.8 / max(len(scores), 1)
    for at, (name, score) in enumerate(scores.items()):
        axes.bar(
            [place - 0.4 + (at + 0.5) * width for place in range(len(MEASURES))],
            [getattr(score, measure) for measure in MEASURES],
            width,
            yerr=[getattr(score, f"{measure}_std") for measure in MEASURES],
            color=COLOURS[at],
            label=name,
        )
    axes.axhline(0.5, color="grey", linewidth=0.8, linestyle=":")
    axes.set_xticks(range(len(MEASURES)), [measure.replace("_", "\n") for measure in MEASURES])
    axes.set(ylim=(0, 1.2), yticks=[0, 0.25, 0.5, 0.75, 1], ylabel="mean ± sd over the folds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", ncols=3, frameon=False)


def _quality(axes: Axes, comparison: Comparison) -> None:
    sizes: tuple[int, ...] = ()
    for at, method in enumerate(METHODS):
        if (score := comparison.methods.get(method)) and score.quality:
            sizes, qualities = zip(*score.quality, strict=True)
            colour, marker = COLOURS[at % len(COLOURS)], MARKERS[at % len(MARKERS)]
            axes.plot(sizes, qualities, label=method, markersize=4, linewidth=1.2, color=colour, marker=marker)
    axes.axhline(1, color="grey", linewidth=0.8, linestyle=":")
    axes.set_xscale("log")
    axes.set_xticks(sizes, [str(size) for size in sizes])
    axes.minorticks_off()
    axes.set(xlabel="top j features", ylabel="Q(j)")
    caveat = "" if comparison.predictable else " (noise: no classifier beats guessing)"
    axes.set_title(f"Ranking quality{caveat}", loc="left", fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    if sizes:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
