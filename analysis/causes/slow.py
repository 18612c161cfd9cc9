"""Finds the `time-linked` causes: features that change too slowly to differ between neighbouring parts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.causes.case_control import blocks_of
from analysis.causes.drift import Drift
from analysis.causes.exposure import holds
from analysis.causes.limits import contrast_by, contrast_of, sharpened
from analysis.causes.model import probabilities
from analysis.causes.rates import run_size
from analysis.causes.views import FEW_LEVELS, View, views_of
from analysis.columns import is_category, numbers
from analysis.findings import Condition
from analysis.parts.dataset import Dataset

MOST_ROUNDS = 6
TRIED = 3
MOST_LOTS = 5  # in one round
ROWS = 8192  # evenly spread; enough to follow a slow feature
STRETCHES = (96, 384)  # the data is cut into about this many, in turn
FEWEST_STRETCHES = 16
FEWEST_CLUSTERS = 6
SLOW = 0.4  # the share of a shape's variance that must lie between stretches
WORTH_SAYING = 1.3  # times the failure rate of the other parts
SLIDES = 400
SLIDE_ALPHA = 0.08
AS_LIKELY = 2.5  # a feature whose evidence is this close, for much the same parts, cannot be told from the best
NAME_BONUS = 6.0  # a variant's set points outnumber it, and each can fit its limit to the noise
DIFFERENCE_COST = 5.0
LIMITS_SHOWN = 6.0
DECISIVE_MARGIN = 10.0  # of evidence past the threshold
SAME_PARTS = 0.6
LEVELLING_BINS = 10


@dataclass(frozen=True)
class Link:
    condition: Condition
    twins: tuple[str, ...]  # its own feature first


@dataclass(frozen=True)
class _Candidate:
    view: View
    drift: Drift
    shapes: tuple[int, ...]  # one, or several single levels
    margin: float


def time_links(
    data: Dataset,
    log_odds: np.ndarray,
    known: Mapping[tuple[str, ...], np.ndarray],
    differences: Mapping[str, Condition],
    alpha: float,
) -> list[Link]:
    """`log_odds` holds what the strong causes do to each part, and `known` the exposed parts of each.

    `data` has a column for each of the `differences`.
    """
    failed, links = data.failed, dict[str, Link]()
    sizes = sorted({min(count, int(failed.sum()), len(failed) // 8) for count in STRETCHES})
    if sizes[0] < FEWEST_STRETCHES:
        return []
    probability = probabilities(log_odds, failed, np.zeros(len(failed), dtype=int))
    for names, inside in known.items():
        probability = _levelled(probability, failed, inside, data.features.get(names[0]))
    if not any(Drift(failed, probability, size).uneven(alpha) for size in sizes):
        return []
    rows = np.unique(np.linspace(0, len(failed) - 1, ROWS).astype(int))
    views = _slow_views(data, rows, (taken := {name for names in known for name in names}), sizes[-1])
    cost = np.log(max(len({view.feature for view in views}), 1) * len(sizes) / alpha)
    for _ in range(MOST_ROUNDS):
        drifts = [Drift(failed, probability, size) for size in sizes]
        views = [v for v in views if v.feature not in differences or taken.isdisjoint(differences[v.feature].features)]
        candidates = [c for drift in drifts for view in views if (c := _candidate(view, rows, drift, cost))]
        # A difference steps whenever either of its measurements does, so it must do much better than any feature.
        bar = max((c.margin for c in candidates if c.view.feature not in differences), default=0) + DIFFERENCE_COST
        candidates = [c for c in candidates if c.view.feature not in differences or c.margin > bar]
        candidates.sort(key=lambda candidate: -candidate.margin)
        held = (c for c in candidates[:TRIED] if c.margin > 0 and _holds_up(data, probability, c, rows, cost))
        if (best := next(held, None)) is None:
            break
        link = _link(data, probability, best, candidates)
        name, condition = link.twins[0], link.condition
        probability = _levelled(probability, failed, holds(data.features[name], condition), None)
        if not condition.levels:
            probability = _levelled(probability, failed, holds(data.features[name], condition), data.features[name])
        elif name in links:
            levels = tuple(sorted({*links[name].condition.levels, *condition.levels}))
            link = Link(replace(condition, levels=levels), links[name].twins)
        links[name] = link
        taken.update(link.twins)
        # Another lot may be bad too.
        views = [
            v
            for v in views
            if v.feature not in link.twins or (v.feature == name and condition.levels and not v.ordered)
        ]
    return list(links.values())


def _levelled(probability: np.ndarray, failed: np.ndarray, inside: np.ndarray, column: pd.Series | None) -> np.ndarray:
    """Scales the probabilities to the failures seen in and out of a cause's bad values, and along its measurement.

    An effect measured between neighbours may be far off between days, and a bystander would get the difference.
    """
    groupings = [inside.astype(int)]
    if column is not None and not is_category(column):
        values = column.to_numpy()
        groupings.append(np.searchsorted(np.nanquantile(values, np.linspace(0, 1, LEVELLING_BINS + 1)[1:]), values))
    for group in groupings * 2:
        seen, due = np.bincount(group, failed), np.bincount(group, probability)
        probability = np.minimum(probability * ((seen + 0.5) / (due + 0.5))[group], 0.99)
    return probability


def _slow_views(data: Dataset, rows: np.ndarray, known: set[str], stretches: int) -> list[View]:
    names = [name for name in data.features if name not in known]
    # The views choose among many levels by their failures, and an even spread of rows holds too few of those.
    failures = np.flatnonzero(data.failed)[:: max(int(data.failed.sum()) // ROWS, 1)]
    both = np.r_[rows, failures]
    views = views_of(data.features[names].take(both), np.arange(len(both)) >= len(rows))
    return [view for view in views if _stretch_means(view, rows, stretches)[1].any()]


def _stretch_means(view: View, rows: np.ndarray, stretches: int) -> tuple[np.ndarray, np.ndarray]:
    """Each shape's mean in each stretch, and whether it is slow."""
    bins = len(view.shapes)
    cell = rows * stretches // (rows[-1] + 1) * bins + view.bins[: len(rows)]
    shares = np.bincount(cell, minlength=stretches * bins).reshape(stretches, bins) * (stretches / len(rows))
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    means = shares @ view.shapes
    total = shares.mean(axis=0) @ view.shapes**2 - means.mean(axis=0) ** 2
    noise_share = stretches / len(rows)
    return means, (total > 1e-9) & (means.var(axis=0) > (SLOW + (1 - SLOW) * noise_share) * total)


def _candidate(view: View, rows: np.ndarray, drift: Drift, cost: float) -> _Candidate | None:
    means, slow = _stretch_means(view, rows, drift.stretches)
    if not slow.any():
        return None
    shapes, evidence = np.flatnonzero(slow), drift.evidence(means[:, slow])
    margins = evidence + np.log(view.priors[slow]) - cost
    best = _Candidate(view, drift, (int(shapes[margins.argmax()]),), float(margins.max()))
    if view.ordered or len(shapes) <= 2 * FEW_LEVELS:
        return best
    # Tested one by one, several bad lots would pass each other off as drift.
    worst = shapes[np.argsort(-evidence, kind="stable")]
    worst = worst[worst < len(view.priors) - 2][:MOST_LOTS]
    counts = np.arange(1, len(worst) + 1)
    margins = drift.evidence(np.cumsum(means[:, worst], axis=1)) - cost
    margins += np.cumsum(np.log(view.priors[worst] * counts / 2))
    count = int(margins.argmax()) + 1
    return _Candidate(view, drift, tuple(worst[:count]), margins.max()) if margins.max() > best.margin else best


def _holds_up(data: Dataset, probability: np.ndarray, candidate: _Candidate, rows: np.ndarray, cost: float) -> bool:
    failed, condition = data.failed, _condition(data, probability, candidate)
    inside = holds(data.features[condition.feature], condition)
    size = run_size(failed & inside)
    if size > 1:  # a few runs close together hide their own length
        size = max(size, run_size(failed & ~inside))
    # From one part to the next, a noisy reading of a slow cause, such as force of wear, shows only its noise.
    decisive = candidate.view.ordered and candidate.margin > DECISIVE_MARGIN
    return bool(
        (failed & inside).sum() >= FEWEST_CLUSTERS * size
        and contrast_of(inside, failed, probability) > cost * size
        and failed[inside].mean() > WORTH_SAYING * failed[~inside].mean()
        and (decisive or not _contradicted(inside, failed, probability))
        and _beats_sliding(candidate, rows, failed, probability)
    )


def _link(data: Dataset, probability: np.ndarray, best: _Candidate, candidates: list[_Candidate]) -> Link:
    """With the features that mark much the same parts. A variant goes before its set points."""
    condition = _condition(data, probability, best)
    inside, twins = holds(data.features[condition.feature], condition), [condition.feature]
    for other in candidates:
        if other.margin > best.margin - AS_LIKELY and other.view.feature not in twins:
            also = holds(data.features[other.view.feature], _condition(data, probability, other))
            twins += [other.view.feature] * _same_parts(inside, also)
    variants = []
    for name in dict.fromkeys(other.view.feature for other in candidates):
        if variant := _as_variant(data.features[name], inside):
            also = holds(data.features[name], variant)
            own, theirs = best.drift.evidence(np.column_stack([best.drift.means(inside), best.drift.means(also)]))
            if _same_parts(inside, also) and theirs > min(own - NAME_BONUS, SAME_PARTS * own):
                variants.append((not is_category(data.features[name]), data.features[name].nunique(), -theirs, variant))
    if variants and not (condition.levels and is_category(data.features[condition.feature])):
        condition = min(variants, key=lambda entry: entry[:3])[3]
    return Link(condition, tuple(dict.fromkeys([condition.feature, *twins])))


def _as_variant(column: pd.Series, inside: np.ndarray) -> Condition | None:
    """The levels whose parts are mostly exposed, if the feature is one of a few names or numbers from 0 to 9."""
    values = numbers(column, np.arange(len(column)))
    known = ~np.isnan(values)
    if (values[known] % 1).any() or not 0 <= values[known].min() <= values[known].max() <= FEW_LEVELS + 1:
        return None
    levels = values[known].astype(int)
    bad = np.flatnonzero(2 * np.bincount(levels, inside[known]) > np.bincount(levels))
    labels = tuple(column.cat.categories[bad] if is_category(column) else map(str, bad))
    return Condition(feature=str(column.name), levels=labels) if labels else None


def _same_parts(one: np.ndarray, other: np.ndarray) -> bool:
    return bool((one & other).sum() >= SAME_PARTS * (one | other).sum())


def _condition(data: Dataset, probability: np.ndarray, candidate: _Candidate) -> Condition:
    shape, *others = (candidate.view.shape(at) for at in candidate.shapes)
    if not isinstance(shape, Condition):
        rising = candidate.shapes == (0,)
        middle = float(np.interp(0, np.array(shape.scores) * (1 if rising else -1), shape.knots))
        shape = Condition(feature=shape.feature, above=middle if rising else None, below=None if rising else middle)
    # Other lots would join on the strength of the drift alone; each must pass the test itself.
    if shape.levels:
        more = [level for other in others if isinstance(other, Condition) for level in other.levels]
        return replace(shape, levels=tuple(sorted([*shape.levels, *more])))
    column = data.features[shape.feature]
    shape, known = sharpened(shape, column, data.failed, probability), column.notna().to_numpy()
    if shape.recorded is not None or known.all():
        return shape
    # Limits that mean nothing among the parts with a reading only say when the column was recorded.
    telling = contrast_of(holds(column, shape)[known], data.failed[known], probability[known]) >= LIMITS_SHOWN
    return shape if telling else Condition(feature=shape.feature, recorded=True)


def _contradicted(inside: np.ndarray, failed: np.ndarray, probability: np.ndarray) -> bool:
    """Whether, where exposed and other parts were made side by side, the exposed ones did not fail as claimed."""
    block = blocks_of(len(failed), 64)
    ratio = (
        failed[inside].sum() / probability[inside].sum() * probability[~inside].sum() / (failed[~inside].sum() + 0.5)
    )
    failures = np.bincount(block, failed)
    share = np.bincount(block, probability * inside) / np.maximum(np.bincount(block, probability), 1e-12)
    gain = (failed & inside).sum() * np.log(ratio) - failures @ np.log1p(share * (ratio - 1))
    return bool(gain < -AS_LIKELY * run_size(failed))


def _beats_sliding(candidate: _Candidate, rows: np.ndarray, failed: np.ndarray, probability: np.ndarray) -> bool:
    """Slides the verdicts along the whole data set: a bad spell always falls on some lot, but seldom fits one."""
    view, cell = candidate.view, np.searchsorted(rows, np.arange(len(failed)), side="right") - 1
    totals = np.array([np.bincount(cell, x) for x in (failed, probability, np.ones(len(failed)))])
    ranges = view.shapes[:, 2 * view.ordered :]
    bins = view.bins[: len(rows)]
    sums = [
        np.array([np.bincount(np.roll(bins, slide), own, len(ranges)) for own in totals]) @ ranges
        for slide in np.arange(SLIDES) * len(rows) // SLIDES
    ]
    best = np.sort(contrast_by(np.stack(sums, axis=1), failed, probability))[:, -len(candidate.shapes) :].sum(axis=1)
    return bool(np.mean(best >= best[0]) <= SLIDE_ALPHA)
