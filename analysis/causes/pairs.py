"""Screens for two features that only hurt together, where neither shows anything alone."""

import numpy as np

from analysis.causes.case_control import CaseControlSample
from analysis.causes.logistic import Fit, block_means
from analysis.causes.screen import Candidate, rough_evidence
from analysis.causes.terms import Term, Trend
from analysis.causes.views import FEW_LEVELS, View

MOST_SHAPES = 600  # the work grows with their square, so those of the best-scoring features are taken
CORNER = 0.2  # the share of parts at each end of a measurement
ROWS_FOR_VARIANCE = 2000
KEPT = 3
SKEW = 0.3


def pair_candidates(
    sample: CaseControlSample, views: list[View], fitted: Fit, known: list[str], cost: float
) -> list[Candidate]:
    """`views` are in falling order of net evidence. One of a pair may be a `known` cause."""
    every = [(view, shape) for view in views for shape in _coarse(view)]
    chosen = every[:MOST_SHAPES]
    if len({view.feature for view, _ in chosen}) < 2:
        return []
    weight = fitted.weight.astype(np.float32)
    values = np.array([view.shapes[:, shape].astype(np.float32).take(view.bins) for view, shape in chosen])
    centres = values @ weight / weight.sum()
    values -= block_means(values, weight, sample.block)[:, sample.block]

    values *= np.sqrt(np.abs(sample.failed - fitted.probability)).astype(np.float32)
    failures = np.ascontiguousarray(values[:, sample.failed])
    score = 2 * (failures @ failures.T) - values @ values.T
    # A good part's squared value now carries its probability of failing, which is about its weight.
    good = np.flatnonzero(~sample.failed & (fitted.probability > 1e-4))
    some = good[:: max(len(good) // ROWS_FOR_VARIANCE, 1)]
    squares = values[:, some] ** 2 / np.sqrt(fitted.probability[some]).astype(np.float32)
    variance = squares @ squares.T * (len(good) / max(len(some), 1))

    names = np.unique([view.feature for view, _ in chosen], return_inverse=True)[1]
    trend = np.array([view.ordered and shape == 0 for view, shape in chosen])
    new = np.array([view.feature not in known for view, _ in chosen])
    # Trends pair with trends, ranges with ranges. Only trends need both signs: a range has its opposite.
    allowed = (names[:, None] < names) & (trend[:, None] == trend) & (new[:, None] | new)
    evidence = np.where(allowed, rough_evidence(np.where(trend, np.abs(score), score), variance, SKEW), 0)
    cost += np.log(len(every) ** 2 / 2)
    candidates = []
    for first, second in zip(*np.unravel_index(np.argsort(-evidence, axis=None)[:KEPT], evidence.shape), strict=True):
        if not allowed[first, second]:
            continue
        one, other = (view.shape(shape) for view, shape in (chosen[first], chosen[second]))
        middles = (float(centres[first]), float(centres[second]))
        if isinstance(other, Trend) and score[first, second] < 0:
            other, middles = chosen[second][0].shape(1), (middles[0], -middles[1])
        term = Term((one, other), (0, int(sample.starts[-1])), middles)
        tested = tuple(at for at, own in enumerate((first, second)) if new[own])
        candidates.append(Candidate(term, cost, float(evidence[first, second]) - cost, tested=tested))
    return candidates


def _coarse(view: View) -> list[int]:
    """The trend and the two ends of a measurement, or each of a few levels."""
    if not view.ordered:
        levels = len(view.shapes) - 2
        return list(range(levels)) if 1 < levels <= FEW_LEVELS else []
    cuts = len(view.shapes) - 2
    if not cuts:
        return []
    shares = np.bincount(view.bins, minlength=len(view.shapes)) @ view.shapes[:, 2 : 2 + 2 * cuts] / len(view.bins)
    high, low = np.abs(shares - CORNER).reshape(2, cuts).argmin(axis=1)
    return [0, 2 + int(high), 2 + cuts + int(low)]
