"""Classifiers and ranking methods side by side."""

from collections.abc import Iterator

from analysis.compare.comparison import FEWEST_PARTS
from analysis.compare.folds import FOLDS
from analysis.compare.ranking_quality import sizes_for
from analysis.compare.results import ClassifierScore, Comparison, MethodScore
from scrapwatch.pages.training import comparison_charts
from scrapwatch.plots.compare import MEASURES
from scrapwatch.wording.blocks import Block, Section, TableBlock, Text
from scrapwatch.wording.causes import checked, set_aside

NAMES_SHOWN = 3
QUALITY = "Q(j): a forest's balanced accuracy on the top j features over that on all, on parts the ranking never saw."
NOISE = "No classifier beats guessing by more than chance, so these rankings and their Q(j) may be noise."


def comparison_section(title: str, comparison: Comparison) -> Section:
    summary = f"{checked(comparison)}; {comparison.features:,} features"
    return Section(title, summary, [*_scores(comparison), *set_aside(comparison)])


def _scores(comparison: Comparison) -> Iterator[Block]:
    if comparison.status != "compared":
        lack = "No data" if comparison.status == "no data" else "Too few failures"
        yield Text(f"{lack}: comparing needs a feature, {FEWEST_PARTS} failed parts and as many good ones.", "note")
        return
    if not comparison.predictable:
        yield Text(NOISE, "note warn")
    yield from comparison_charts(comparison)
    rows = [
        [name, *(f"{getattr(score, own):.1%} ± {getattr(score, f'{own}_std'):.1%}" for own in MEASURES)]
        for name, score in comparison.classifiers.items()
        if not score.skipped
    ]
    yield TableBlock([f"Classifier, mean ± sd of {FOLDS} folds", *(own.replace("_", " ") for own in MEASURES)], rows, 3)
    rows = [
        [name, *(f"{quality:.2f}" for _, quality in method.quality), ", ".join(method.ranking[:NAMES_SHOWN])]
        for name, method in comparison.methods.items()
        if not method.skipped
    ]
    sizes = sizes_for(comparison.features)
    yield TableBlock(["Ranking", *(f"Q({size})" for size in sizes), "top features"], rows, len(sizes))
    yield Text(QUALITY, "faint")
    tried: list[ClassifierScore | MethodScore] = [*comparison.classifiers.values(), *comparison.methods.values()]
    yield from (Text(f"Skipped: {why}", "faint") for why in dict.fromkeys(own.skipped for own in tried) if why)
