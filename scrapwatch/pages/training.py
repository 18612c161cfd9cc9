"""The charts of a predictor's training, and of `compare`. scrapwatch/plots draws the same as picture files."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

from analysis.compare.results import Comparison
from analysis.quality.training_report import Dependence, RankingCurve, TrainingReport
from scrapwatch.pages.charts import (
    BLUE,
    GREY,
    HATCHED,
    INK,
    SYMBOLS,
    Figure,
    figure,
    labelled_rows,
    level_mark,
    wrapped,
)
from scrapwatch.plots.compare import MEASURES
from scrapwatch.wording.blocks import Chart


def training_charts(report: TrainingReport) -> Iterator[Chart]:
    name, doubt = report.measure, "" if report.skill else " (skill is not proven)"
    if report.measured:
        yield Chart(f"{name}: held-out parts, predicted against measured{doubt}", _held_out(report))
    if report.rankings:
        yield Chart(f"{name}: error against features kept", _pruning(report))
    scale = [value for effect in report.effects for value in effect.predicted]
    for effect in report.effects if report.evidence != "none" else ():
        yield Chart(f"{name} against {effect.feature}, the other features as they were", _effect(effect, scale))
    for ranking in (own for own in report.rankings if own.top):
        yield Chart(f"{name}: top features by {ranking.method}, ✓ if kept{doubt}", _ranking(report, ranking))


def _held_out(report: TrainingReport) -> Figure:
    ends = [min(report.measured + report.predicted), max(report.measured + report.predicted)]
    exact = {"x": ends, "y": ends, "mode": "lines", "line": {"color": GREY, "dash": "dash"}, "hoverinfo": "skip"}
    parts = {
        "x": report.measured,
        "y": report.predicted,
        "mode": "markers",
        "marker": {"color": BLUE, "opacity": 0.6},
        "hovertemplate": "measured %{x:.7~r}, predicted %{y:.7~r}<extra></extra>",
    }
    return figure(exact, parts, height=340, showlegend=False, xaxis=_titled("measured"), yaxis=_titled("predicted"))


def _pruning(report: TrainingReport) -> Figure:
    traces: list[dict[str, Any]] = [
        {
            "name": ranking.method,
            "x": [step.features for step in ranking.curve],
            "y": [step.error.headline for step in ranking.curve],
            "mode": "lines+markers",
            "marker": {"symbol": symbol},
        }
        for ranking, symbol in zip(report.rankings, cycle(SYMBOLS))
    ]
    counts, baseline = traces[0]["x"], report.error_baseline.headline
    if report.evidence != "none":
        star = {"mode": "markers", "marker": {"symbol": "star", "size": 14, "color": INK}}
        traces.append(
            star | {"name": "kept, with the choosing tested too", "x": [len(report.kept)], "y": [report.error.headline]}
        )
    error = _titled("MAE on held-out parts" if report.error.mape is None else "MAPE on held-out parts, %")
    return figure(
        *traces,
        height=340,
        shapes=[level_mark(baseline, "always the mean")],
        xaxis=_titled(f"features kept ({report.curve_model})") | {"type": "log", "tickvals": counts},
        yaxis=error
        | {"range": [0, 1.15 * max(baseline, *(y for own in traces for y in own["y"]))], "hoverformat": ".3~r"},
    )


def _effect(effect: Dependence, scale: list[float]) -> Figure:
    """All of a predictor's effects are on one scale."""
    named = isinstance(effect.values[0], str)
    course = {
        "x": [wrapped(str(own), 16) for own in effect.values] if named else effect.values,
        "y": effect.predicted,
        "mode": "markers" if named else "lines",
        "hovertemplate": "%{x}: %{y:.5~r}<extra></extra>",
    }
    shared = {"autorangeoptions": {"include": [min(scale), max(scale)]}}
    return figure(course, height=240, xaxis={"type": "category" if named else "linear"}, yaxis=shared)


def _ranking(report: TrainingReport, ranking: RankingCurve) -> Figure:
    kept = {item.feature for item in report.kept}
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [item.share for item in ranking.top],
        "marker": {"color": [BLUE if item.feature in kept else GREY for item in ranking.top]},
        "hovertemplate": "%{x:.1%} of all scores<extra></extra>",
    }
    names = [wrapped("✓ " * (item.feature in kept) + item.feature) for item in ranking.top]
    return labelled_rows(bars, names=names, xaxis={"tickformat": ".3~%"})


def comparison_charts(comparison: Comparison) -> Iterator[Chart]:
    scores = [(name, score) for name, score in comparison.classifiers.items() if not score.skipped]
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": [own.replace("_", " ") for own in MEASURES],
            "y": [getattr(score, own) for own in MEASURES],
            "error_y": {"array": [getattr(score, f"{own}_std") for own in MEASURES], "color": INK, "thickness": 1},
            "marker": {"pattern": HATCHED | {"shape": pattern}},
        }
        for (name, score), pattern in zip(scores, cycle(("", "/", ".")))
    ]
    shares = {"tickformat": ".3~%", "range": [0, 1.05]}
    yield Chart("Classifier scores", figure(*bars, showlegend=True, shapes=[level_mark(0.5, "")], yaxis=shares))
    curves = [
        {"name": name, "x": sizes, "y": qualities, "mode": "lines+markers", "marker": {"symbol": symbol}}
        for (name, method), symbol in zip(comparison.methods.items(), cycle(SYMBOLS))
        if method.quality
        for sizes, qualities in [zip(*method.quality, strict=True)]
    ]
    if curves:
        across = _titled("top j features") | {"type": "log", "tickvals": curves[0]["x"]}
        layout = {"xaxis": across, "yaxis": _titled("Q(j)") | {"hoverformat": ".2f"}, "shapes": [level_mark(1, "")]}
        yield Chart("Ranking quality", figure(*curves, height=300, showlegend=True, **layout))


def _titled(text: str) -> dict[str, Any]:
    return {"title": {"text": text}}
