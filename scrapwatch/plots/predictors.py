"""Pictures of a quality predictor's report."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from analysis.quality.training_report import TrainingReport
from scrapwatch.plots import BLUE, COLOURS, GREY, literal, new_figure, one_chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKERS = "os^Dv"
EFFECTS_ACROSS = 3
LONGEST_LABEL = 32


def pruning_figure(report: TrainingReport) -> Figure:
    """The error against the share of features kept, for each ranking."""
    figure, axes = one_chart(f"{_label(report.measure)}: error against features kept", 7.5)
    for ranking, colour, marker in zip(report.rankings, COLOURS, MARKERS, strict=False):
        percents, errors = [step.percent for step in ranking.curve], [step.error.headline for step in ranking.curve]
        axes.plot(percents, errors, color=colour, marker=marker, label=ranking.method)
    axes.axhline(report.error_baseline.headline, color=GREY, linestyle="--", label="always the mean")
    if report.evidence != "none":
        kept = 100 * len(report.kept) / report.features
        axes.plot(kept, report.error.headline, "k*", markersize=14, label="kept, with the choosing tested too")
    steps = report.rankings[0].curve
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks([step.percent for step in steps], [f"{step.percent:.0f}%\n{step.features}" for step in steps])
    axes.set_xlabel(f"features kept, as a share and a count ({report.curve_model})")
    axes.set_ylabel("MAE on held-out parts" if report.error.mape is None else "MAPE on held-out parts, %")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def rankings_figure(report: TrainingReport) -> Figure:
    """The rankings side by side. Kept features are in colour."""
    rows = max(len(ranking.top) for ranking in report.rankings)
    figure = new_figure(4 * len(report.rankings), 1.6 + 0.28 * rows)
    note = "kept features in colour" if report.skill else "skill is not proven, so these ranks may be noise"
    figure.suptitle(f"{_label(report.measure)}: top features by each ranking ({note})")
    kept = {item.feature for item in report.kept}
    charts = figure.subplots(1, len(report.rankings), squeeze=False)[0]
    for axes, ranking, colour in zip(charts, report.rankings, COLOURS, strict=False):
        places = range(len(ranking.top))
        colours = [colour if item.feature in kept else GREY for item in ranking.top]
        axes.barh(places, [item.share for item in ranking.top], color=colours)
        axes.set_yticks(places, [_label(item.feature) for item in ranking.top])
        axes.invert_yaxis()
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.set(title=ranking.method, xlabel="share of all scores")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def predictions_figure(report: TrainingReport) -> Figure:
    """Each part's prediction, made while it was held out, against its measurement."""
    error = f"MAE {report.error.mae:.3g}" + ("" if report.skill else ", skill not proven")
    name = _label(report.measure)
    figure, axes = one_chart(f"{name}: held-out parts, {error}", 5.2)
    ends = [min(report.measured + report.predicted), max(report.measured + report.predicted)]
    axes.plot(ends, ends, color=GREY, linestyle="--")
    axes.scatter(report.measured, report.predicted, s=16, color=BLUE, alpha=0.6, linewidths=0)
    axes.set(xlabel=f"measured {name}", ylabel=f"predicted {name}", aspect="equal")
    return figure


def effects_figure(report: TrainingReport) -> Figure:
    """The measure against each leading feature, all on one scale."""
    across = min(len(report.effects), EFFECTS_ACROSS)
    down = -(-len(report.effects) // across)
    figure = new_figure(max(3.2 * across, 6.4), 0.6 + 2.6 * down)
    note = "the other features as they were" if report.evidence != "none" else "no skill, so this may be noise"
    figure.suptitle(f"{_label(report.measure)}: effects ({note})")
    charts = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, effect in zip(charts, report.effects, strict=False):
        if isinstance(effect.values[0], str):
            axes.plot(effect.predicted, "o", color=BLUE)
            axes.set_xticks(range(len(effect.values)), [_label(str(own)) for own in effect.values], rotation=30)
        else:
            axes.plot(effect.values, effect.predicted, color=BLUE)
        axes.set_xlabel(_label(effect.feature))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in charts[len(report.effects) :]:
        axes.remove()
    return figure


FIGURES: dict[str, Callable[[TrainingReport], Figure]] = {
    "predictions": predictions_figure,
    "effects": effects_figure,
    "pruning": pruning_figure,
    "rankings": rankings_figure,
}


def _label(name: str) -> str:
    half = LONGEST_LABEL // 2
    return literal(name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}")
