"""Which features differ between the sides: in level, in spread, in their categories' shares, or in being recorded."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import stdtrit

from analysis.columns import is_category
from analysis.contrast.blocks import Blocks, Sums
from analysis.contrast.results import Aspect, Difference
from analysis.twins import twin_groups

ALPHA = 0.02  # for all features together. The promise is 5%; the rest is for drift that no process on the grid fits
SIDE_SHOW = 0.1  # the share of a feature's alpha for its spread, and for its being recorded
TAILS = 0.02  # of a side's values at each end are pulled in, so that a few wild readings decide nothing
FEWEST_VALUES = 5
MOST_LEVELS = 50  # the commonest are compared
SMALLEST, LARGE, LARGEST = 0.02, 0.4, 99  # in standard deviations
WIDER = 1.1  # a spread is told only where the plain standard deviations differ by this factor too
UNLIKE = 1 / 4  # two estimates that differ by this share tell different stories


@dataclass(frozen=True)
class _Series:
    feature: str
    aspect: Aspect
    level: str | None
    share: float  # of its feature's alpha
    sums: Sums
    plain: float  # these less those
    deviation: float  # within a side
    error: float  # of `plain`, were there no drift
    degrees: int


def differing(
    features: pd.DataFrame, these: np.ndarray, blocks: Blocks, among: int
) -> tuple[list[Difference], list[Difference]]:
    """Those that differ by more than drift, and the large ones that do not.

    Rows are in order of time. Alpha is shared `among` so many features.
    """
    sides = np.flatnonzero(these), np.flatnonzero(~these)
    series = [own for _, column in features.items() for own in _series(column, sides, blocks)]
    shown: dict[str, Difference] = {}
    large: dict[str, Difference] = {}
    tested = [
        (series[at], float(change), float(p_value))
        for places, changes, chance in blocks.compare([own.sums for own in series])
        for at, change, p_value in zip(places, changes, chance.p_values(changes), strict=True)
    ]
    # A change of level also changes other aspects, so it is the one to tell.
    for own, change, p_value in sorted(tested, key=lambda one: (one[0].aspect == "spread", -abs(one[0].plain))):
        alpha, level = ALPHA * own.share / among, own.aspect != "spread"
        standing = level and abs(change) >= LARGE * own.deviation and blocks.throughout(own.sums)
        if (p_value <= alpha or standing) and _beyond_noise(own, change, SMALLEST, alpha):
            into = shown
        elif level and _beyond_noise(own, own.plain, LARGE, alpha):
            into, change = large, own.plain
        else:
            continue
        if own.feature not in into:
            found = _described(own, features[own.feature], these, change)
            narrow, wide = found.values[::-1] if change > 0 else found.values
            if own.aspect != "spread" or wide >= WIDER * narrow:
                into[own.feature] = found
    return _grouped(shown, features), _grouped({name: large[name] for name in large if name not in shown}, features)


def _beyond_noise(own: _Series, change: float, least: float, alpha: float) -> bool:
    """Welch's test. It holds back what the blocks let through: a small, noisy side, or one part with a rare value."""
    return abs(change) > max(least * own.deviation, -stdtrit(own.degrees, alpha / 2) * own.error)


def _series(column: pd.Series, sides: tuple[np.ndarray, np.ndarray], blocks: Blocks) -> Iterator[_Series]:
    for aspect, level, share, values in _aspects(column, sides, blocks):
        known = [own[~np.isnan(own)] for own in (values[rows] for rows in sides)]
        if min(map(len, known)) < FEWEST_VALUES:
            continue
        deviation = float(np.sqrt((known[0].var() + known[1].var()) / 2))
        if (plain := float(known[0].mean() - known[1].mean())) or deviation:
            error = steady_error(*known)
            degrees = min(map(len, known)) - 1
            yield _Series(str(column.name), aspect, level, share, blocks.sums(values), plain, deviation, error, degrees)


def _aspects(
    column: pd.Series, sides: tuple[np.ndarray, np.ndarray], blocks: Blocks
) -> Iterator[tuple[Aspect, str | None, float, np.ndarray]]:
    recorded = column.notna().to_numpy()
    if not recorded.all():
        yield "recorded", None, SIDE_SHOW, recorded.astype(float)
    if min(recorded[rows].sum() for rows in sides) < FEWEST_VALUES:
        return
    if is_category(column):
        codes = column.array.codes
        shares = sum(np.bincount(codes[rows] + 1, minlength=codes.max() + 2)[1:] / len(rows) for rows in sides)
        levels = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), MOST_LEVELS)]
        levels = levels[1:] if len(levels) == 2 else levels  # the one says it all
        for at in levels:
            share = (1 - SIDE_SHOW) / len(levels)
            yield "share", str(column.cat.categories[at]), share, np.where(recorded, codes == at, np.nan)
        return
    values = column.to_numpy()
    low, middle, high = np.transpose([np.nanquantile(values[rows], [TAILS, 0.5, 1 - TAILS]) for rows in sides])
    # Without its offset, a constant's blocks do not differ by rounding.
    values = (np.clip(values, low.min(), high.max()) if high.max() > low.min() else values) - middle[1]
    yield "mean", None, 1 - 2 * SIDE_SHOW, values
    yield "spread", None, SIDE_SHOW, blocks.scatter(values)


def _described(own: _Series, column: pd.Series, these: np.ndarray, change: float) -> Difference:
    size = np.clip(change / own.deviation, -LARGEST, LARGEST) if own.deviation else np.sign(change) * LARGEST
    found = Difference(
        features=(own.feature,),
        aspect=own.aspect,
        level=own.level,
        size=float(size),
        at_the_same_time=change if own.aspect != "spread" and _unlike(own.plain, change) else None,
    )
    found = with_figures(found, column, these)
    if own.aspect == "mean" and _unlike(found.values[0] - found.values[1], own.plain):  # wild readings move the means
        medians = with_figures(replace(found, aspect="median"), column, these)
        return medians if (medians.values[0] - medians.values[1]) * own.plain > 0 else found
    return found


def with_figures(found: Difference, column: pd.Series, these: np.ndarray) -> Difference:
    """With its plain figures, from these parts."""
    if found.aspect == "recorded":
        column = column.notna()
    elif found.aspect == "share":
        column = (
            (column == (found.level if is_category(column) else float(found.level or 0)))
            .astype(float)
            .where(column.notna())
        )
    first, second = column[these], column[~these]
    statistic = {"spread": "std", "median": "median"}.get(found.aspect, "mean")
    values = float(first.agg(statistic)), float(second.agg(statistic))
    return replace(found, values=values, parts=(int(first.count()), int(second.count())))


def _unlike(estimate: float, reference: float) -> bool:
    return abs(estimate - reference) > UNLIKE * abs(reference)


def _grouped(found: dict[str, Difference], features: pd.DataFrame) -> list[Difference]:
    groups = (sorted(group, key=lambda name: -abs(found[name].size)) for group in twin_groups(features[list(found)]))
    return sorted((replace(found[own[0]], features=tuple(own)) for own in groups), key=lambda own: -abs(own.size))


def steady_error(*sides: np.ndarray) -> float:
    """The standard error of the difference in their means, by the noise between neighbouring parts alone."""
    return float(np.sqrt(sum(np.mean(np.diff(side) ** 2) / 2 / len(side) for side in sides)))
