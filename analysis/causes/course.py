"""When a cause began and when it ended, as far as the parts show it.

It can be absent in two ways: parts with the bad values fail no more than others, or no part has those values.
"""

from dataclasses import dataclass

import numpy as np

from analysis.causes.rates import difference_of, rate_of, run_size
from analysis.causes.terms import Span
from analysis.findings import Rate

PROOF = 7.0  # the log-likelihood ratio that shows a cause to be absent
BEGUN = 4.0  # less will do to date its start, which closes no alert
BACK = 4.0  # the one that withdraws an absence, if it comes later
LINGERS = 1.5  # and the one that keeps a weakened cause from counting as absent
CAUTION = 0.7  # a cause is first seen at its worst, so it counts as present at this share of the least excess shown
VANISHED = 0.1  # the share of its exposure that may be left of a cause that has vanished
SPELL = 10  # exposed parts close together that make a return
LONGER = 2.0  # an absence must last this many times the longest that the cause came back from
RESTLESS = 10  # times the proof that it takes to call a cause vanished while the scrap stays high
FEWEST_OTHERS = 0.25  # as a share of the exposed parts; a lot has no others beside it in its own time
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
    return Effect(rate_of(failed[inside]), rate_of(failed[~inside]))


def effect_in(inside: np.ndarray, failed: np.ndarray, span: Span) -> Effect:
    """Against the other parts of the same span, or against all other parts where it has too few."""
    own = effect_of(inside[slice(*span)], failed[slice(*span)])
    return (
        own if own.others.parts >= FEWEST_OTHERS * own.exposed.parts else Effect(own.exposed, rate_of(failed[~inside]))
    )


def support(inside: np.ndarray, failed: np.ndarray, effect: Effect) -> np.ndarray:
    """For each part, the log-likelihood ratio of "exposed parts still fail more" to "they fail like the others"."""
    base = _base_rate(inside, failed)
    # When all scrap falls for reasons of its own, a cause that multiplies it is expected to fall too.
    calmer = np.minimum(base / effect.others.share, 1) if effect.others.failed >= NEIGHBOURS else 1
    raised = base + (1 - base) * np.clip(effect.excess * calmer, 1e-9, 0.9)
    ratio = np.where(failed, np.log(raised / base), np.log((1 - raised) / (1 - base)))
    return inside * ratio / run_size(failed & inside)


def ended(inside: np.ndarray, failed: np.ndarray, effect: Effect, first: int = 0, proof: float = PROOF) -> int | None:
    """The row from which the cause is shown to be absent, if there is one. It began no sooner than row `first`."""
    if first >= len(inside):
        return None
    if (row := _harmless(support(inside, failed, effect)[first:], proof)) is not None:
        row += first
        if excess_shown(inside[row:], failed[row:]) < LINGERS:
            return row
        # It has only grown weaker, and must be judged by what it does now.
        if row > first:
            return ended(inside, failed, effect_of(inside[row:], failed[row:]), row, proof)
    row = _vanished(inside, failed, effect)
    return None if row is None else max(row, first)


def active_span(inside: np.ndarray, failed: np.ndarray, seen: Span) -> Span:
    """From the cause's start to its end, given a span in which it was seen."""
    span, parts = seen, len(inside)
    for _ in range(2):  # the second time with the rates of the span that the first time found
        rows = span[0] + np.flatnonzero(inside[span[0] : span[1]])
        if not len(rows):
            return seen
        effect = effect_in(inside, failed, (rows[0], rows[-1] + 1))
        before, after = ended(inside[::-1], failed[::-1], effect, proof=BEGUN), ended(inside, failed, effect)
        found = (0 if before is None else parts - before, parts if after is None else after)
        if found[0] >= found[1] or not (inside & failed)[found[0] : found[1]].any():
            return span
        span = found
    return span


def excess_shown(inside: np.ndarray, failed: np.ndarray) -> float:
    """The log-likelihood ratio for exposed parts failing more at all."""
    return difference_of(inside, failed) / run_size(failed & inside)


def strongest_run(weights: np.ndarray) -> np.ndarray:
    """Before the first row and after each, the largest sum of the weights that lead up to there (Page's CUSUM)."""
    total = np.r_[0, np.cumsum(weights)]
    return total - np.minimum.accumulate(total)


def _harmless(weights: np.ndarray, proof: float) -> int | None:
    """The end of the cause's last spell, where the parts after it prove that it is over."""
    row = int(strongest_run(weights).argmax())
    while True:
        runs, against = strongest_run(weights[row:]), -weights[row:].sum()
        # The longer the quiet, the more chances it had to look like a spell for a while.
        if runs.max() < PROOF + np.log1p(max(against, 0)):
            return row if against > proof and runs[-1] < BACK else None
        row += int(runs.argmax())


def _vanished(inside: np.ndarray, failed: np.ndarray, effect: Effect) -> int | None:
    at = np.flatnonzero(inside)
    exposure = max(effect.exposure, len(at) / (at[-1] - at[0] + 1) if len(at) > 1 else 0)
    weights, row = inside - 2 * VANISHED * exposure, 0
    while (runs := strongest_run(weights[row:])).max() > (SPELL if row else 0):
        row += int(runs.argmax())
    parts, left = len(inside) - row, np.count_nonzero(inside[row:])
    # Values may thin out without ever stopping, so a lull is the time that as many took before as are left now.
    earlier = at[: len(at) - left]
    longest = (earlier[left + 1 :] - earlier[: -left - 1]).max(initial=0)
    if left > VANISHED * parts * exposure or parts <= LONGER * longest:
        return None
    spared = parts * exposure * effect.excess
    calm = failed[row:].sum() < parts * effect.others.high + spared / 2
    proof = spared / run_size(failed & inside) - 2 * (inside & failed)[row:].sum()
    return row if proof > PROOF * (1 if calm else RESTLESS) else None


def _base_rate(inside: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """For each part, the failure rate of the unexposed parts around it."""
    others = np.cumsum(~inside)
    at = np.r_[0, others[failed & ~inside], others[-1]]
    passed = np.cumsum(failed & ~inside)
    low, high = np.maximum(passed - NEIGHBOURS, 0), np.minimum(passed + NEIGHBOURS + 1, len(at) - 1)
    return np.clip((high - low - 0.5) / (at[high] - at[low] + 1), 1e-6, 0.99)
