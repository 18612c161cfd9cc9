"""Finds the `time-linked` causes: features that change too slowly to differ between neighbouring parts.

The failure rate of successive stretches is modelled as a drift of its own plus noise, and a feature must explain it
better than that drift does. Any two drifts may look alike, so what counts is mostly that their changes coincide.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import log_ndtr

from analysis.causes.exposure import holds
from analysis.causes.limits import contrast, contrast_of, sharpened
from analysis.causes.model import chances
from analysis.causes.rates import run_size
from analysis.causes.sample import blocks_of
from analysis.causes.views import View, views_of
from analysis.dataset import Dataset
from analysis.findings import Condition

MOST_CAUSES = 3
ROWS = 8192  # evenly spread; enough to follow a slow feature
STRETCHES = (96, 384)  # the data is cut into about this many, in turn
FEWEST_STRETCHES = 16
FEWEST_WITNESSES = 6
SLOW = 0.4  # the share of a shape's variance that must lie between stretches
SPIKE = 2.0  # a stretch counts as at most this many standard deviations above both of its neighbours
MEMORIES = (0.02, 0.1, 0.4, 1.0)  # one minus the drift's correlation from stretch to stretch
DRIFTS = (0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)  # its variance, over that of the noise
SLIDES = 400
SLIDE_DOUBT = 0.08
AS_LIKELY = 2.5  # a feature whose evidence is this close, for much the same parts, cannot be told from the best
SAME_PARTS = 0.6


@dataclass(frozen=True)
class Link:
    condition: Condition
    twins: tuple[str, ...]  # its own feature first


@dataclass(frozen=True)
class _Candidate:
    view: View
    shape: int
    margin: float


def time_links(data: Dataset, log_odds: np.ndarray, known: set[str], doubt: float) -> list[Link]:
    """`log_odds` holds what the strong causes do to each part, and `known` their features."""
    failed, links = data.failed, list[Link]()
    sizes = sorted({min(count, int(failed.sum()), len(failed) // 8) for count in STRETCHES})
    chance = chances(log_odds, failed, np.zeros(len(failed), dtype=int))
    if sizes[0] < FEWEST_STRETCHES or not any(_uneven(_surplus(failed, chance, size), doubt) for size in sizes):
        return []
    rows = np.unique(np.linspace(0, len(failed) - 1, ROWS).astype(int))
    views = _slow_views(data, rows, known, sizes[-1])
    cost = np.log(max(len({view.feature for view in views}), 1) * len(sizes) / doubt)
    while views and len(links) < MOST_CAUSES:
        candidates = [c for size in sizes for c in _candidates(views, rows, _surplus(failed, chance, size), cost)]
        candidates.sort(key=lambda candidate: -candidate.margin)
        link = _first_that_holds(data, chance, candidates, rows, cost)
        if link is None:
            break
        links.append(link)
        inside = holds(data.features[link.condition.feature], link.condition)
        for group in (inside, ~inside):
            chance[group] = np.minimum(chance[group] * (failed[group].sum() + 0.5) / chance[group].sum(), 0.99)
        views = [view for view in views if view.feature not in link.twins]
    return links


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
    by_chance = stretches / len(rows)
    return means, (total > 1e-9) & (means.var(axis=0) > (SLOW + (1 - SLOW) * by_chance) * total)


def _surplus(failed: np.ndarray, chance: np.ndarray, stretches: int) -> np.ndarray:
    """Each stretch's failures beyond those expected, on a scale where their noise is about 1."""
    stretch = np.arange(len(failed)) * stretches // len(failed)
    parts = np.bincount(stretch)
    seen, due = (np.arcsin(np.sqrt((np.bincount(stretch, x) + 3 / 8) / (parts + 3 / 4))) for x in (failed, chance))
    surplus = 2 * np.sqrt(parts) * (seen - due)
    # One jam is one witness, whatever the features were at the time.
    return np.minimum(surplus, np.maximum(np.r_[surplus[1:], 0], np.r_[0, surplus[:-1]]).clip(0) + SPIKE)


def _uneven(surplus: np.ndarray, doubt: float) -> bool:
    """Whether any run of stretches stands out enough for a feature to have something to explain."""
    sums = np.r_[0, np.cumsum(surplus - surplus.mean())]
    widths = 2 ** np.arange(1, int(np.log2(len(surplus))))
    highest = max(np.abs(sums[width:] - sums[:-width]).max() / np.sqrt(width) for width in widths)
    alike = np.corrcoef(surplus[1:], surplus[:-1])[0, 1] * np.sqrt(len(surplus)) if np.ptp(surplus[1:-1]) else 0
    return bool(max(highest / max(min(surplus.std(), 1), 0.5) - 1, alike) ** 2 / 2 > -np.log(doubt) / 2)


def _candidates(views: list[View], rows: np.ndarray, surplus: np.ndarray, cost: float) -> list[_Candidate]:
    """The likelihood ratio of each view's best shape, with the drift fitted anew with it and without it.

    The cosine transform makes such a drift's covariance nearly diagonal (Whittle's approximation).
    """
    count = len(surplus)
    wave = 2 - 2 * np.cos(np.pi * np.arange(1, count) / count)
    spectra = np.array([1 + drift * m * (2 - m) / (m**2 + (1 - m) * wave) for m in MEMORIES for drift in DRIFTS])
    outcome = fft.dct(surplus, norm="ortho")[1:]
    scatter, spread = (outcome**2 / spectra).sum(axis=1, keepdims=True), np.log(spectra).sum(axis=1, keepdims=True)

    def likelihood(left: np.ndarray) -> np.ndarray:
        return (-((count - 2) * np.log(np.maximum(left, 1e-9)) + spread) / 2).max(axis=0)

    candidates = []
    for view in views:
        means, slow = _stretch_means(view, rows, count)
        if not slow.any():
            continue
        shapes = fft.dct(means[:, slow], norm="ortho", axis=0)[1:]
        explained = np.maximum((outcome / spectra) @ shapes, 0) ** 2 / ((1 / spectra) @ shapes**2)
        gain = np.maximum(likelihood(scatter - explained) - likelihood(scatter), 0)
        margins = -log_ndtr(-np.sqrt(2 * gain)) + np.log(view.priors[slow]) - cost
        candidates.append(_Candidate(view, int(np.flatnonzero(slow)[margins.argmax()]), float(margins.max())))
    return candidates


def _first_that_holds(
    data: Dataset, chance: np.ndarray, candidates: list[_Candidate], rows: np.ndarray, cost: float
) -> Link | None:
    failed = data.failed
    for candidate in [c for c in candidates[:MOST_CAUSES] if c.margin > 0]:
        condition = _condition(data, chance, candidate)
        inside = holds(data.features[condition.feature], condition)
        size = run_size(failed & inside)
        if (
            (failed & inside).sum() >= FEWEST_WITNESSES * size
            and contrast_of(inside, failed, chance) > cost * size
            and not _contradicted(inside, failed, chance)
            and _beats_sliding(candidate.view, rows, failed, chance, inside)
        ):
            twins = [condition.feature]
            for other in candidates:
                if other.margin > candidate.margin - AS_LIKELY and other.view.feature not in twins:
                    also = holds(data.features[other.view.feature], _condition(data, chance, other))
                    if (also & inside).sum() >= SAME_PARTS * (also | inside).sum():
                        twins.append(other.view.feature)
            return Link(condition, tuple(twins))
    return None


def _condition(data: Dataset, chance: np.ndarray, candidate: _Candidate) -> Condition:
    shape = candidate.view.shape(candidate.shape)
    column: pd.Series = data.features[shape.feature]
    if not isinstance(shape, Condition):
        middle = float(
            np.interp(
                0, *((shape.scores, shape.knots) if candidate.shape == 0 else (shape.scores[::-1], shape.knots[::-1]))
            )
        )
        rising = candidate.shape == 0
        shape = Condition(feature=shape.feature, above=middle if rising else None, below=None if rising else middle)
    # Other lots would join on the strength of the drift alone; each must pass the test itself.
    return shape if shape.levels else sharpened(shape, column, data.failed, chance)


def _contradicted(inside: np.ndarray, failed: np.ndarray, chance: np.ndarray) -> bool:
    """Whether, where exposed and other parts were made side by side, the exposed ones did not fail as claimed."""
    block = blocks_of(len(failed), 64)
    ratio = failed[inside].sum() / chance[inside].sum() * chance[~inside].sum() / (failed[~inside].sum() + 0.5)
    failures = np.bincount(block, failed)
    share = np.bincount(block, chance * inside) / np.maximum(np.bincount(block, chance), 1e-12)
    gain = (failed & inside).sum() * np.log(ratio) - failures @ np.log1p(share * (ratio - 1))
    return bool(gain < -AS_LIKELY * run_size(failed))


def _beats_sliding(view: View, rows: np.ndarray, failed: np.ndarray, chance: np.ndarray, inside: np.ndarray) -> bool:
    """Slides the verdicts along the whole data set: a bad spell always falls on some lot, but seldom fits one."""
    cell = np.searchsorted(rows, np.arange(len(failed)), side="right") - 1
    totals = np.array([np.bincount(cell, x) for x in (failed, chance, np.ones(len(failed)))])
    ranges = view.shapes[:, 2 * view.ordered :]
    bins = view.bins[: len(rows)]
    best = []
    for slide in np.arange(SLIDES) * len(rows) // SLIDES:
        moved = np.roll(bins, slide)
        sums = np.array([np.bincount(moved, own, len(ranges)) for own in totals]) @ ranges
        best.append(contrast(sums[0], sums[1], sums[2], failed, chance).max())
    return bool(np.mean(np.array(best) >= best[0]) <= SLIDE_DOUBT)
