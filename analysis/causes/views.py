"""Each feature in bins, with the shapes that a cause could take over them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analysis.causes.terms import Shape, Trend
from analysis.columns import has_fractions
from analysis.findings import Condition
from analysis.parts.when import HOUR

QUANTILES = np.array([0.003, 0.01, 0.025, 0.05, *np.arange(1, 10) / 10, 0.95, 0.975, 0.99, 0.997])
BAND_WIDTHS = (1, 2, 4)  # in bins
FEW_LEVELS = 8  # as many as can go bad together
MOST_LEVELS = 64  # of more, those with the highest failure counts for their size are tried
MOST_CODED_LEVELS = 2000  # whole numbers with more values than this are no names
FEWEST_FAILURES = 3

# How alpha is shared out among a feature's shapes.
TREND_SHARE, LIMIT_SHARE, TAILS_SHARE, BAND_SHARE, RECORDED_SHARE = 0.25, 0.5, 0.1, 0.1, 0.05
SETS_SHARE = 0.25  # of names, for several levels at once
CODED_SHARE = 0.3  # of a column of whole numbers, for reading them as names


@dataclass(frozen=True)
class View:
    """One way to read a feature, as a measurement or as names. The last bin holds the parts without a value."""

    feature: str
    bins: np.ndarray  # of each part
    shapes: np.ndarray  # a row for each bin and a column for each shape
    priors: np.ndarray  # each shape's share of the feature's allowance
    shape: Callable[[int], Shape]
    ordered: bool  # if so, the first two shapes are the rising and the falling trend

    def values(self, shape: int) -> np.ndarray:
        return self.shapes[:, shape][self.bins]


def views_of(features: pd.DataFrame, failed: np.ndarray, probability: np.ndarray) -> list[View]:
    """`probability` is each part's, were no feature a cause."""
    views = []
    for name, column in features.items():
        if name == HOUR and column.dtype == float and column.isin(range(24)).all():
            views.append(_hours(column.to_numpy()))
        elif isinstance(column.dtype, pd.CategoricalDtype):
            label = column.dtype.categories.__getitem__
            views.append(_names(name, column.array.codes, label, failed, probability, 1.0))
        else:
            views += _numeric(name, column.to_numpy(), failed, probability)
    return views


def bins_of(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """How many of a few cuts lie below each value. Gaps get a bin of their own, after the last."""
    bins = (values > cuts[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    bins[np.isnan(values)] = len(cuts) + 1
    return bins


def _numeric(name: str, values: np.ndarray, failed: np.ndarray, probability: np.ndarray) -> list[View]:
    known = ~np.isnan(values)
    if np.count_nonzero(known & failed) < FEWEST_FAILURES and known.mean() < 0.5:
        return []
    ordered = np.sort(values[known])
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]])
    coded = 2 < len(distinct) <= min(MOST_CODED_LEVELS, len(ordered) / 4) and not has_fractions(distinct)
    cuts = _cuts(ordered, distinct)
    views = [_measurement(name, bins_of(values, cuts), cuts, ordered, 1 - CODED_SHARE * coded)]
    if coded:
        codes = np.where(known, np.searchsorted(distinct, values), -1)
        views.append(_names(name, codes, lambda level: f"{distinct[level]:.15g}", failed, probability, CODED_SHARE))
    return views


def _cuts(ordered: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Halfway between neighbouring values, so that no tie is split. A value that many parts share gets its own bin."""
    if len(distinct) <= len(QUANTILES) + 1:
        return (distinct[1:] + distinct[:-1]) / 2
    at = np.searchsorted(distinct, ordered[(QUANTILES * len(ordered)).astype(int)])
    shared = at[1:][at[1:] == at[:-1]]
    gaps = np.unique(np.concatenate([at - (QUANTILES > 0.5), shared, shared - 1]).clip(0, len(distinct) - 2))
    return (distinct[gaps] + distinct[gaps + 1]) / 2


def _measurement(name: str, bins: np.ndarray, cuts: np.ndarray, ordered: np.ndarray, share: float) -> View:
    edges = np.concatenate([[0], np.searchsorted(ordered, cuts, side="right"), [len(ordered)]])
    middles = (edges[1:] + edges[:-1]) / 2
    scores = ndtri(np.clip(middles / len(ordered), 1e-3, 1 - 1e-3))
    knots = ordered[np.minimum(middles.astype(int), len(ordered) - 1)]
    limits, table, priors = _layout(len(cuts), len(ordered) < len(bins))
    shapes = table.copy()
    shapes[:-1, 0], shapes[:-1, 1] = scores, -scores

    def shape(at: int) -> Shape:
        if at < 2:
            return Trend(name, tuple(knots), tuple(shapes[:-1, at]))
        if at - 2 >= len(limits):
            return Condition(feature=name, recorded=at - 2 > len(limits))
        above, below = (None if cut is None else float(cuts[cut]) for cut in limits[at - 2])
        return Condition(feature=name, above=above, below=below)

    return View(name, bins, shapes, share * priors, shape, ordered=True)


@cache
def _layout(cuts: int, gaps: bool) -> tuple[list[tuple[int | None, int | None]], np.ndarray, np.ndarray]:
    """The cuts (above, below) of each range, and all shapes with their priors: trends, ranges, then missing or not."""
    margin = cuts // 5  # a band this far out is as good as a limit
    kinds: list[tuple[float, list[tuple[int | None, int | None]]]] = [
        (LIMIT_SHARE, [(at, None) for at in range(cuts)] + [(None, at) for at in range(cuts)]),
        (TAILS_SHARE, [(cuts - 1 - at, at) for at in range(cuts // 2)]),
        (BAND_SHARE, [(at, at + width) for width in BAND_WIDTHS for at in range(margin, cuts - margin - width)]),
    ]
    limits = [pair for _, pairs in kinds for pair in pairs]
    priors = [TREND_SHARE / 2] * 2 + [share / len(pairs) for share, pairs in kinds for _ in pairs]
    table = np.zeros((cuts + 2, len(priors) + 2 * gaps))
    bins = np.arange(cuts + 1)
    for at, (above, below) in enumerate(limits, start=2):
        over, under = bins > (cuts if above is None else above), bins <= (-1 if below is None else below)
        table[:-1, at] = over & under if above is not None and below is not None and above < below else over | under
    if gaps:
        table[-1, -2] = table[:-1, -1] = 1
        priors += [RECORDED_SHARE / 2] * 2
    return limits, table, np.array(priors) / sum(priors)


def _hours(hours: np.ndarray) -> View:
    """The shapes are the stretches of a day, also those across midnight."""
    arcs = [(first, (first + length) % 24) for length in range(1, 13) for first in range(24)]
    shapes = np.array([(np.arange(25) - first) % 24 < (stop - first) % 24 for first, stop in arcs], dtype=float).T

    def shape(at: int) -> Shape:
        first, stop = arcs[at]
        return Condition(feature=HOUR, above=first - 0.5 if first else None, below=stop - 0.5 if stop else None)

    return View(HOUR, hours.astype(np.uint8), shapes, np.full(len(arcs), 1 / len(arcs)), shape, ordered=False)


def _names(
    name: str, codes: np.ndarray, label: Callable[[int], str], failed: np.ndarray, probability: np.ndarray, share: float
) -> View:
    """The shapes are each level, then the worst two, the worst three and so on, then missing or not."""
    codes = codes.astype(np.intp)
    usual = np.bincount(codes + 1, probability)[1:]
    failures = np.bincount(codes[failed] + 1, minlength=len(usual) + 1)[1:]
    levels = np.flatnonzero(usual)
    tried = np.sort(levels[np.argsort(((usual - failures) / np.sqrt(usual + 1))[levels], kind="stable")[:MOST_LEVELS]])
    bin_of = np.full(len(usual) + 1, len(tried), dtype=np.uint8)
    bin_of[tried], bin_of[-1] = np.arange(len(tried)), len(tried) + 1
    worst = np.argsort(((usual + 1) / (failures + 1))[tried], kind="stable")[: min(FEW_LEVELS, len(tried) - 1)]
    alone = np.eye(len(tried) + 2)
    sets = np.cumsum(alone[:, worst], axis=1)[:, 1:]
    shapes = np.concatenate([alone[:, : len(tried)], sets, alone[:, -1:], 1 - alone[:, -1:]], axis=1)
    # The levels and sets that were not tried were looked at all the same, so they keep their share.
    sizes = range(2, len(worst) + 1)
    priors = [(1 - RECORDED_SHARE - SETS_SHARE * bool(sizes)) / max(len(levels), 1)] * len(tried)
    priors += [SETS_SHARE / len(sizes) / comb(len(levels), size) for size in sizes] + [RECORDED_SHARE / 2] * 2

    def shape(at: int) -> Shape:
        if at >= len(priors) - 2:
            return Condition(feature=name, recorded=at == len(priors) - 1)
        return Condition(feature=name, levels=tuple(label(level) for level in tried[shapes[: len(tried), at] > 0]))

    return View(name, bin_of[codes], shapes, share * np.array(priors), shape, ordered=False)
