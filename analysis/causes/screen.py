"""A quick look at every shape of every feature in every span, to choose the few that get the real tests."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.causes.case_control import CaseControlSample
from analysis.causes.logistic import RIDGE, Fit
from analysis.causes.terms import Span, Term
from analysis.causes.views import View

FEWEST_IN_SPAN = 8  # failures
GROWTH = 1.5  # from one look-back to the next
SLICES = (2, 4, 8, 16)  # a cause that ended is sought in stretches with these fractions of the failures
UNUSUAL = 0.1  # the share of the time
TREND_SKEW = 0.15

Shares = tuple[float, float, float]
"""Of the allowance for false findings: for all parts, for the newest ones, and for stretches in the past."""


@dataclass(frozen=True)
class Spans:
    rows: list[Span]
    blocks: np.ndarray  # a row for each span: its first block, and the one after its last. The first span has all.
    priors: np.ndarray

    @property
    def whole(self) -> "Spans":
        return Spans(self.rows[:1], self.blocks[:1], np.ones(1))

    def sums(self, by_block: np.ndarray) -> np.ndarray:
        """A row for each span, of a table with a column for each block."""
        firsts, inside = self._pieces
        return inside @ np.add.reduceat(by_block, firsts, axis=1).T

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """The first block of each piece that the spans' ends cut, and for each span, 1 for its pieces."""
        firsts = np.unique(self.blocks)[:-1]
        return firsts, ((firsts >= self.blocks[:, :1]) & (firsts < self.blocks[:, 1:])).astype(float)


@dataclass(frozen=True)
class Candidate:
    term: Term
    cost: float  # the evidence that it takes to make up for all the other terms that were looked at
    net_evidence: float  # roughly, the evidence for it less that cost
    tested: tuple[int, ...] = (0,)  # the shapes that are on trial; the others are known causes


def spans_of(sample: CaseControlSample, shares: Shares) -> Spans:
    before = np.r_[0, np.cumsum(np.bincount(sample.block, sample.failed))]
    total, blocks = before[-1], len(before) - 1

    def edge(failures: float) -> int:
        return int(np.abs(before - failures).argmin())

    lengths = FEWEST_IN_SPAN * GROWTH ** np.arange(np.log(total / FEWEST_IN_SPAN) / np.log(GROWTH) - 0.5)
    newest = {(min(edge(total - length), blocks - 1), blocks) for length in lengths} - {(0, blocks)}
    past = {
        (edge(total * step / slices / 2), edge(total * (step + 2) / slices / 2))
        for slices in SLICES
        for step in range(2 * slices - 2)
        if total / slices >= 2 * FEWEST_IN_SPAN
    }
    kinds = [[(0, blocks)], sorted(newest), sorted((low, high) for low, high in past if low < high < blocks)]
    ranges = np.array([pair for kind in kinds for pair in kind])
    priors = np.array([share / len(kind) for share, kind in zip(shares, kinds, strict=True) for _ in kind])
    rows = [(int(first), int(stop)) for first, stop in sample.starts[ranges]]
    priors /= priors.sum()
    for at in range(1, 1 + len(newest)):
        priors[at] *= _attention(sample.rows[sample.failed], rows[at])
    return Spans(rows, ranges, priors)


def _attention(failures: np.ndarray, span: Span) -> float:
    """Half of the allowance is saved for times when scrap is unusually high, since that is what a new cause does.

    It averages 1, and the tests take the number of failures as given, so no more false findings come of it.
    """
    first, length = span[0], span[1] - span[0]
    if length > 2 * UNUSUAL * first:
        return 1.0
    starts = np.linspace(0, first - length, 200)
    counts = np.searchsorted(failures, starts + length) - np.searchsorted(failures, starts)
    return 0.5 + 0.5 / UNUSUAL * bool(np.mean(counts >= np.count_nonzero(failures >= first)) <= UNUSUAL / 2)


def rough_evidence(score: np.ndarray, variance: np.ndarray, skew: np.ndarray | float) -> np.ndarray:
    """Bennett's exponent, which unlike a normal score does not make much of three failures in a rare range."""
    variance = np.maximum(variance, 0) + RIDGE
    ratio = skew * np.maximum(score, 0) / variance
    return variance / skew**2 * ((1 + ratio) * np.log1p(ratio) - ratio)


class Screen:
    """Scores shapes against what a fit leaves unexplained, if asked only as multiplied by the term `by`."""

    def __init__(self, sample: CaseControlSample, spans: Spans, fitted: Fit, by: Term | None = None):
        self.by, self.spans = by, spans
        self.residual, self.weight = sample.failed - fitted.probability, fitted.weight
        self.rows: np.ndarray | slice = slice(None)
        self.block = sample.block
        if by:
            # Few parts of a block are exposed, so they are pooled; the real tests compare within blocks again.
            factor = by.values(sample.features, sample.rows)
            self.rows = np.flatnonzero(factor)
            self.residual, self.weight = (self.residual * factor)[self.rows], (self.weight * factor**2)[self.rows]
            self.block = np.zeros(len(self.rows), dtype=int)
            self.spans = Spans([by.span], np.array([[0, 1]]), np.ones(1))
        self.total = np.bincount(self.block, self.weight, self.spans.blocks[0, 1]) + 1e-12
        self.residual -= self.weight * (np.bincount(self.block, self.residual) / self.total)[self.block]

    def best(self, view: View, cost: float) -> Candidate:
        """`cost` is what it takes to make up for the other features."""
        shapes, sums = view.shapes, self.spans.sums
        size = (len(shapes), self.spans.blocks[0, 1])
        cell = view.bins[self.rows].astype(np.intp) * size[1] + self.block
        weight, residual = (np.bincount(cell, x, size[0] * size[1]).reshape(size) for x in (self.weight, self.residual))
        pooled = sums(weight)
        score = sums(residual) @ shapes
        means = shapes.T.astype(np.float32) @ (weight / np.sqrt(self.total)).astype(np.float32)  # half the time
        variance = pooled @ shapes**2 - sums(np.square(means, out=means))
        skew = np.clip(1 - 2 * (pooled @ shapes) / (pooled.sum(axis=1, keepdims=True) + 1e-12), 0.05, 1)
        if view.ordered:
            skew[:, :2] = TREND_SKEW
        costs = cost - np.log(self.spans.priors)[:, None] - np.log(view.priors)
        net_evidence = rough_evidence(score, variance, skew) - costs
        span, shape = np.unravel_index(net_evidence.argmax(), net_evidence.shape)
        return Candidate(
            Term((view.shape(int(shape)), *(self.by.shapes if self.by else ())), self.spans.rows[span]),
            cost=float(costs[span, shape]),
            net_evidence=float(net_evidence[span, shape]),
        )
