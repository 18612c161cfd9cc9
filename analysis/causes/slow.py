"""Finds the `time-linked` causes: features that change too slowly to differ between neighbouring parts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs
from scipy.ndimage import uniform_filter1d

from analysis.causes.drift import Drift
from analysis.causes.exposure import holds, same_parts
from analysis.causes.finding import Alphas
from analysis.causes.limits import contrast_of
from analysis.causes.logistic import AS_LIKELY, evidence_of
from analysis.causes.plain import PlainTable
from analysis.causes.rates import SHOWN_ALONE
from analysis.causes.terms import within
from analysis.causes.views import FEW_LEVELS, View
from analysis.columns import has_fractions, is_category, numbers
from analysis.findings import Condition
from analysis.parts.dataset import FEWEST_FAILURES, Dataset
from analysis.parts.leaks import NEARLY_ALL
from analysis.parts.when import CLOCK_FEATURES

MOST_ROUNDS = 6
TRIED = (24, 3)  # features in a round, and shapes of each
STRETCHES = 96
SLOW = 0.3  # the share of a shape's variance that must lie between stretches
NAMES_WEIGHT = 6  # a lot or a product gets the alpha of so many measurements
OVERLAP = 2  # neighbouring limits go wrong together, so paying for each in full would leave most of alpha unused


@dataclass(frozen=True)
class Link:
    condition: Condition
    twins: tuple[str, ...]  # its own feature first


class _Cost(NamedTuple):
    """The evidence that makes up for all the other features, and for the other shapes of this one."""

    feature: float
    shape: float


@dataclass(frozen=True)
class _Candidate:
    condition: Condition
    inside: np.ndarray
    margin: float  # of its evidence past the threshold


def time_links(
    data: Dataset,
    probability: np.ndarray,
    known: Mapping[tuple[str, ...], np.ndarray],
    second_choice: Collection[str],
    alphas: Alphas,
) -> list[Link]:
    """`probability` is each part's by the strong causes, and `known` the exposed parts of each.

    A feature of `second_choice` is named only where it does much better than any other.
    """
    failed, links = data.failed, list[Link]()
    counted, taken = np.ones(len(failed), dtype=bool), set[str]()
    causes = list(known.items())
    for _ in range(MOST_ROUNDS):
        for names, inside in causes:
            # Whether a cause adds to a drift or multiplies it is unknown, and a bystander would get the difference.
            # So the search goes on among the parts with its bad values or without, wherever most parts are, or
            # nearly all failures.
            nearly_all = (failed & counted & inside).sum() > NEARLY_ALL * (failed & counted).sum()
            counted &= inside if nearly_all or inside[counted].mean() > 0.5 else ~inside
            taken.update(names[1:])
        if min(np.count_nonzero(failed & counted), np.count_nonzero(~failed & counted)) < FEWEST_FAILURES:
            break
        table = PlainTable(data, counted, probability, taken)
        if not (costs := _shortlist(table, second_choice, alphas.time_linked)):
            break
        drift = Drift(failed, probability, counted)
        candidates = _weighed(data, drift, costs)
        # Another look risks nothing new until the scrap has moved.
        if candidates[0].margin < alphas.repeated * np.log(drift.moves):
            break
        link = _link(data, candidates)
        links.append(link := replace(link, condition=_without_riders(data, drift, link.condition)))
        causes = [(link.twins, holds(data.features[link.condition.feature], link.condition))]
    return links


def _shortlist(table: PlainTable, second_choice: Collection[str], alpha: float) -> dict[Condition, _Cost]:
    """The slow bad values that stand out in a plain table, each with the evidence that it needs."""
    slow = [(view, shapes) for view in table.views if (shapes := _slow_shapes(view, table.failed)).any()]
    weights = (table.features.dtypes == "category").map({True: NAMES_WEIGHT, False: 1})
    cost = np.log(weights.sum() / weights / alpha / OVERLAP)
    shortlists = [
        [
            own
            for own in table.entries(view, TRIED[1])
            if shapes[own.shape] and own.contrast > cost[view.feature] + own.cost
        ]
        for view, shapes in slow
    ]
    costs: dict[Condition, _Cost] = {}
    for entries in sorted(filter(None, shortlists), key=lambda own: own[0].cost - own[0].contrast)[: TRIED[0]]:
        for entry, sharp in [(entries[0], True), *((entry, False) for entry in entries)]:
            own = table.condition(entry, sharp=sharp)
            costs[own] = _Cost(cost[own.feature] + AS_LIKELY * (own.feature in second_choice), entry.cost)
    return costs


def _weighed(data: Dataset, drift: Drift, costs: dict[Condition, _Cost]) -> list[_Candidate]:
    """The best first. Bad values get the best margin of the parts that have them, their spells and their excursion."""
    insides = {own: holds(data.features[own.feature], own) for own in costs}
    names = [name for name in dict.fromkeys(own.feature for own in costs) if not is_category(data.features[name])]
    excursions = {name: _excursion(data.features[name]) for name in names}
    trials = [(own, rows, sum(costs[own])) for own, inside in insides.items() for rows in (inside, _spells(inside))]
    trials += [
        (own, rows, costs[own].feature - np.log(size))
        for own, inside in insides.items()
        if own.feature in excursions
        for rows, size in [excursions[own.feature]]
        if size > 0 and same_parts(rows, inside)
    ]
    margins = dict.fromkeys(costs, -np.inf)
    for (own, _, cost), gain in zip(trials, drift.gains([rows for _, rows, _ in trials]), strict=True):
        margins[own] = max(margins[own], float(evidence_of(gain)) - cost)
    return sorted((_Candidate(own, insides[own], margins[own]) for own in costs), key=lambda own: -own.margin)


def _without_riders(data: Dataset, drift: Drift, condition: Condition) -> Condition:
    """A sound lot that fell into a bad spell can ride along with bad lots. So each must add evidence of its own."""
    while len(levels := condition.levels) > 1:
        fewer = [structs.replace(condition, levels=levels[:at] + levels[at + 1 :]) for at in range(len(levels))]
        whole, *gains = drift.gains([holds(data.features[own.feature], own) for own in (condition, *fewer)])
        if whole - max(gains) > SHOWN_ALONE:
            break
        condition = fewer[int(np.argmax(gains))]
    return condition


def _excursion(column: pd.Series) -> tuple[np.ndarray, float]:
    """The parts between a reading's steepest rise and steepest fall, and the smaller step as a share of its range.

    Verdicts play no part in it, so unlike a limit it is no free choice.
    """
    values, width = column.ffill().bfill().to_numpy(), max(len(column) // STRETCHES, 1)
    low, high = np.quantile(values, [0.01, 0.99])
    sums = np.r_[0, np.cumsum(np.clip(values, low, high) - low)] / width / max(high - low, 1e-300)
    steps = sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]
    first, stop = sorted((int(steps.argmax()) + width, int(steps.argmin()) + width))
    return within((first, stop), np.arange(len(values))), float(min(steps.max(), -steps.min()))


def _spells(inside: np.ndarray) -> np.ndarray:
    """Where the values are mostly bad, since a reading may be a noisy sign of a slow state."""
    return uniform_filter1d(inside.astype(np.float32), len(inside) // STRETCHES | 1) > 0.5


def _slow_shapes(view: View, failed: np.ndarray) -> np.ndarray:
    """For each shape, whether it differs mostly from stretch to stretch of the good parts."""
    bins, size = view.bins[~failed], len(view.shapes)
    stretches = max(min(STRETCHES, len(bins) // 8), 1)
    cell = np.arange(len(bins)) * stretches // len(bins) * size + bins
    shares = np.bincount(cell, minlength=stretches * size).reshape(stretches, size)
    shares = shares / shares.sum(axis=1, keepdims=True)
    means = shares @ view.shapes
    total = shares.mean(axis=0) @ view.shapes**2 - means.mean(axis=0) ** 2
    return (total > 1e-9) & (means.var(axis=0) > (SLOW + (1 - SLOW) * stretches / len(bins)) * total)


def _link(data: Dataset, candidates: list[_Candidate]) -> Link:
    """The best, with the features that mark much the same parts. A variant goes before its set points."""
    best, flat = candidates[0], np.ones(len(data.failed))
    alike = [own for own in candidates if own.margin > best.margin - AS_LIKELY and same_parts(best.inside, own.inside)]
    # Those that change together share their spells, and so their margins. Only their own parts tell them apart.
    alike.sort(key=lambda own: (own is not best, -contrast_of(own.inside, data.failed, flat)))
    condition, names = best.condition, list(dict.fromkeys(own.condition.feature for own in alike))
    if not (condition.levels and is_category(data.features[condition.feature])):
        columns = [data.features[name] for name in names if name not in CLOCK_FEATURES]
        columns.sort(key=lambda column: (not is_category(column), column.nunique()))
        variants = filter(None, (_as_variant(column, best.inside) for column in columns))
        same = (own for own in variants if same_parts(holds(data.features[own.feature], own), best.inside))
        condition = next(same, condition)
    return Link(condition, tuple(dict.fromkeys([condition.feature, *names])))


def _as_variant(column: pd.Series, inside: np.ndarray) -> Condition | None:
    """The levels whose parts are mostly exposed, if the feature is one of a few names or numbers from 0 to 9."""
    values = numbers(column, np.arange(len(column)))
    known = ~np.isnan(values)
    if has_fractions(values) or not 0 <= values[known].min() <= values[known].max() <= FEW_LEVELS + 1:
        return None
    levels = values[known].astype(int)
    bad = np.flatnonzero(2 * np.bincount(levels, inside[known]) > np.bincount(levels))
    labels = tuple(column.cat.categories[bad] if is_category(column) else map(str, bad))
    return Condition(feature=str(column.name), levels=labels) if labels else None
