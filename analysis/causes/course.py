"""When a cause began and when it ended, as far as the parts show it.

It can be absent in two ways: parts with the bad values fail no more than others, or no part has those values.
"""

from dataclasses import dataclass

import numpy as np

from analysis.causes.rates import rate, run_size
from analysis.causes.terms import Span
from analysis.findings import Rate

PROOF = 7.0  # the log-likelihood ratio that shows a cause to be absent
BACK = 4.0  # and the one that withdraws this, if it comes later
CAUTION = 0.7  # a cause is first seen at its worst, so it counts as present at this share of the least excess shown
VANISHED = 0.1  # the share of its exposure that may be left of a cause that has vanished
LONGER = 2.0  # an absence must last this many times the longest that the cause came back from
NEIGHBOURS = 20  # failures of unexposed parts, either side, that give the base rate at a moment


@dataclass(frozen=True)
class Effect:
    """What a cause did while it was active."""

    exposed: Rate
    others: Rate

    @property
    def excess(self) -> float:
        return CAUTION * max(self.exposed.low - self.others.share, self.exposed.share / 10)

    @property
    def exposure(self) -> float:
        return self.exposed.parts / max(self.exposed.parts + self.others.parts, 1)


def effect_of(inside: np.ndarray, failed: np.ndarray) -> Effect:
    return Effect(rate(failed[inside].sum(), inside.sum()), rate(failed[~inside].sum(), (~inside).sum()))


def support(inside: np.ndarray, failed: np.ndarray, effect: Effect) -> np.ndarray:
    """For each part, the log-likelihood ratio of "exposed parts still fail more" to "they fail like the others"."""
    base = _base_rate(inside, failed)
    # When all scrap falls for reasons of its own, a cause that multiplies it is expected to fall too.
    calmer = np.minimum(base / effect.others.share, 1) if effect.others.failed >= NEIGHBOURS else 1
    raised = base + (1 - base) * np.clip(effect.excess * calmer, 1e-9, 0.9)
    ratio = np.where(failed, np.log(raised / base), np.log((1 - raised) / (1 - base)))
    return inside * ratio / run_size(failed & inside)


def ended(inside: np.ndarray, failed: np.ndarray, effect: Effect) -> int | None:
    """The row from which the cause is shown to be absent, if there is one."""
    if not len(inside):
        return None
    later = np.cumsum(support(inside, failed, effect)[::-1])[::-1]
    row = int(later.argmin())
    if later[row] < -PROOF and later[row:].max() < BACK:
        return row
    return _vanished(inside, failed, effect)


def active_span(inside: np.ndarray, failed: np.ndarray, seen: Span) -> Span:
    """From the cause's start to its end, given a span in which it was seen."""
    span, parts = seen, len(inside)
    for _ in range(2):  # the second time with the rates of the span that the first time found
        rows = span[0] + np.flatnonzero(inside[span[0] : span[1]])
        if not len(rows):
            return seen
        brief = rows[-1] - rows[0] < (span[1] - span[0]) / 2
        own = slice(rows[0], rows[-1] + 1) if brief else slice(*span)
        effect = Effect(effect_of(inside[own], failed[own]).exposed, rate(failed[~inside].sum(), (~inside).sum()))
        local = effect_of(inside[own], failed[own])
        if local.others.parts >= local.exposed.parts:
            effect = local
        before, after = ended(inside[::-1], failed[::-1], effect), ended(inside, failed, effect)
        found = (0 if before is None else parts - before, parts if after is None else after)
        if found[0] >= found[1] or not (inside & failed)[found[0] : found[1]].any():
            return span
        span = found
    return span


def _vanished(inside: np.ndarray, failed: np.ndarray, effect: Effect) -> int | None:
    spared = np.cumsum((2 * VANISHED * effect.exposure - inside)[::-1])[::-1]
    row = int(spared.argmax())
    parts, left = len(inside) - row, inside[row:]
    due = parts * effect.exposure
    longest = np.diff(np.flatnonzero(inside[:row])).max(initial=0)
    # Values may thin out without ever stopping, so a lull is measured in the time that a few dozen of them take.
    if left.any():
        at = np.flatnonzero(inside[:row])
        longest = max(longest, (at[len(left[left]) :] - at[: -len(left[left])]).max(initial=0) if len(at) > left.sum() else 0)
    missing = due * effect.excess / run_size(failed & inside) - 2 * (left & failed[row:]).sum()
    return row if left.sum() <= VANISHED * due and parts > LONGER * longest and missing > PROOF else None


def _base_rate(inside: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """For each part, the failure rate of the unexposed parts around it."""
    others = np.cumsum(~inside)
    at = np.r_[0, others[failed & ~inside], others[-1]]
    passed = np.cumsum(failed & ~inside)
    low, high = np.maximum(passed - NEIGHBOURS, 0), np.minimum(passed + NEIGHBOURS + 1, len(at) - 1)
    return np.clip((high - low - 0.5) / (at[high] - at[low] + 1), 1e-6, 0.99)
