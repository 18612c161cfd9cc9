"""When a cause began and ended, whether a fix worked, and whether the cause is back.

One test decides all four: Page's CUSUM (Biometrika 41, 1954), which is Wald's sequential probability ratio test where
the moment of the change is known. A cause is present while its bad values both hurt and come, so the test reads two
series of log-likelihood ratios, and either can show it absent.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from analysis.causes.rates import difference, difference_of, rate_among, run_size
from analysis.findings import Absence, Effect

ALPHA = 0.005  # the probability that one decision is wrong
WALD_BOUND = -np.log(ALPHA)  # the log-likelihood ratio that this takes
MARGIN_RISK = 0.01  # a margin reaches as far as parts have this probability of being exposed
LONGER = 2  # an absence must last this many times the longest lull that the cause came back from

VANISHED = 0.001  # stands for "no longer comes", as a share of how often the bad values came
TRIAL_EXCESSES = (0.5, 0.1, 0.02)  # for a first sight of a cause whose size is not known yet
FEWEST_OTHERS = 0.25  # as a share of the exposed parts; a lot has no others beside it in its own time
NEIGHBOURS = 20  # failures of unexposed parts, either side, that give the base rate at a moment


@dataclass(frozen=True)
class Trail:
    """Parts in order of time, as they bear on some bad values. Slicing it gives a trail of those parts."""

    time: np.ndarray
    inside: np.ndarray  # has the bad values
    failed: np.ndarray
    read: np.ndarray  # has any value: a silent sensor shows no more than a stopped line does
    counted: np.ndarray  # no other known cause accounts for its verdict
    base: np.ndarray  # the failure rate of the unexposed parts around it
    run: float  # failures that make one independent event

    @classmethod
    def of(cls, time: np.ndarray, inside: np.ndarray, failed: np.ndarray, read: np.ndarray, blamed: np.ndarray) -> Self:
        counted = ~blamed if (inside & ~blamed).any() else np.ones(len(inside), dtype=bool)
        base = _base_rate(~inside & read & counted, failed)
        return cls(time, inside, failed, read, counted, base, run_size(failed & inside))

    def __len__(self) -> int:
        return len(self.inside)

    def __getitem__(self, rows: slice | np.ndarray) -> "Trail":
        arrays = (self.time, self.inside, self.failed, self.read, self.counted, self.base)
        time, inside, failed, read, counted, base = (array[rows] for array in arrays)
        return Trail(time, inside, failed, read, counted, base, self.run)

    def all_inside(self) -> "Trail":
        """As if these parts had the bad values."""
        return Trail(self.time, np.ones_like(self.inside), self.failed, self.read, self.counted, self.base, self.run)

    def effect(self, start: int = 0, stop: int | None = None) -> Effect:
        span, own = np.zeros(len(self), dtype=bool), self.inside & self.counted
        span[start:stop] = True
        others = compared(own, ~self.inside & self.read & self.counted, span)
        share = int(np.count_nonzero(self.inside & span)) / max(int(np.count_nonzero(self.read & span)), 1)
        return Effect(rate_among(own & span, self.failed), rate_among(others, self.failed), share, VANISHED * share)

    def hurting(self, effect: Effect, excess: float | None = None) -> np.ndarray:
        """For each part, the log-likelihood ratio of "exposed parts fail more" to "they fail like the others"."""
        rows, ratios = np.flatnonzero(self.inside & self.counted), np.zeros(len(self))
        base = self.base[rows]
        # When all scrap falls for reasons of its own, a cause that multiplies it is expected to fall too.
        calmer = np.minimum(base / effect.others.share, 1) if effect.others.failed >= NEIGHBOURS else 1
        ratios[rows] = _bernoulli(self.failed[rows], base, (excess or effect.excess) * calmer) / self.run
        return ratios

    def coming(self, effect: Effect) -> np.ndarray:
        """The same for "the bad values come as they did" against "no more than usual".

        Values come in runs, so a part counts only for the failure that it stands for.
        """
        ratio = self.inside * np.log(max(effect.share, 1e-9) / max(effect.usual, 1e-9)) - (effect.share - effect.usual)
        return self.read * ratio * effect.excess / self.run

    def scrapping(self, effect: Effect) -> float:
        """The same, in all, for "scrap is as high as the cause made it", as when a carrier is merely no longer read.

        A small cause hardly shows in all scrap, so this is scaled to take at most twice as many parts as `coming`.
        """
        usual, added = effect.others.high + effect.usual * effect.excess, (effect.share - effect.usual) * effect.excess
        pace = 1 - np.log1p(ratio := max(added / usual, 1e-3)) / ratio
        return float(_bernoulli(self.failed[self.counted], usual, added).sum() / self.run / min(2 * pace, 1))


class Course(NamedTuple):
    """Rows of a trail. `held` is the span with its margins."""

    start: int
    stop: int
    held: tuple[int, int]
    effect: Effect
    absence: Absence | None  # how the parts from `stop` on show the end


class End(NamedTuple):
    row: int  # the first from which the cause is absent
    held: int  # the same, with a margin
    absence: Absence


def compared(own: np.ndarray, others: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The other parts of the same span, or all other parts where it has too few."""
    enough = np.count_nonzero(others & span) >= FEWEST_OTHERS * np.count_nonzero(own & span)
    return others & span if enough else others


def course_of(trail: Trail, *, was_absent: bool = False, whole: float = 0.0) -> Course | None:
    """None where exposed parts fail no more than others. A start needs no proof where the cause `was_absent` before.

    A course that leaves out more of the exposed parts than `whole` allows is widened to all of them.
    """
    course = Course(0, len(trail), (0, len(trail)), trail.effect(), None)
    spans = [(0, len(trail)), *(_hull(trail.hurting(course.effect, excess)) for excess in TRIAL_EXCESSES)]
    start, stop = max(spans, key=lambda span: _strength(trail, *span))
    if not _strength(trail, start, stop):
        return None
    for _ in range(2):  # the second time with the rates of the span that the first time found
        assumed, effect = (start, stop), trail.effect(start, stop)
        before, after = end_of(trail[::-1], effect, proven=was_absent), end_of(trail, effect)
        start, first = (len(trail) - before.row, len(trail) - before.held) if before else (0, 0)
        stop, last, absence = after or (len(trail), len(trail), None)
        if start >= stop or trail.inside[start:stop].sum() < whole * trail.inside.sum():
            break
        course = Course(start, stop, (first, last), trail.effect(start, stop), absence)
        if (start, stop) == assumed:
            break
    return course


def end_of(trail: Trail, effect: Effect, *, proven: bool = False) -> End | None:
    """Where the last parts of the trail show the cause to be absent. Run backwards, this finds its start."""
    if (row := _quiet_from(trail.hurting(effect), proven)) is not None:
        later = trail[row:]
        if concurrent(later) < WALD_BOUND:
            return End(row, row + margin(later, effect), "harmless")
        # It has only grown weaker, and must be judged by what it does now.
        if row and (end := end_of(later, later.effect(), proven=proven)):
            return End(row + end.row, row + end.held, end.absence)
    if (row := _quiet_from(trail.coming(effect), False)) is not None and trail[row:].scrapping(effect) < -WALD_BOUND:
        return End(row, row + margin(trail[row:], effect), "rare")
    return None


def is_present(trail: Trail, course: Course, tries: int = 1) -> bool:
    """Whether a course that nobody had pointed to is significant, given that `tries` trails were looked at."""
    own, opportunities = trail[course.start : course.stop], tries * trail.inside.sum() * course.effect.excess
    # The base rate is slow to follow a jump of the whole line, which the parts made at the same time show at once.
    alone = concurrent(own) > WALD_BOUND + np.log(tries) or own.inside.mean() > 1 / (1 + FEWEST_OTHERS)
    return bool(alone and own.hurting(course.effect).sum() > _threshold(opportunities))


def coming_from(trail: Trail, effect: Effect) -> int | None:
    """The row from which bad values that had become rare come as they once did."""
    weights = trail.coming(effect)
    return _hull(weights)[0] if cusum(weights).max() > _threshold(-weights.clip(max=0).sum()) else None


def with_usual(trail: Trail, effect: Effect) -> Effect:
    """Where the bad values have come to be much more frequent towards the end of the trail, with both their shares."""
    inside = trail.inside[trail.read]
    if len(inside) < 2:
        return effect
    before, parts = np.cumsum(inside)[:-1], np.arange(1, len(inside))
    gains = difference(inside.sum() - before, len(inside) - parts, before, parts)
    row = int(gains.argmax()) + 1
    usual, share = float(inside[:row].mean()), float(inside[row:].mean())
    if gains.max() * effect.excess / trail.run < WALD_BOUND or share < LONGER * usual:
        return effect
    return replace(effect, share=share, usual=max(usual, VANISHED * share))


def margin(trail: Trail, effect: Effect) -> int:
    """How many of the first rows the cause may still have reached: a quantile of the change point's posterior."""
    rows = np.flatnonzero(trail.inside)
    likely = (effect.excess + max(effect.exposed.share - effect.others.share, effect.excess)) / 2
    total = np.r_[0, np.cumsum(trail[rows].hurting(effect, likely))]
    further = np.cumsum(np.exp(total - total.max())[::-1])[::-1]
    reached = np.count_nonzero(further[1:] > MARGIN_RISK * further[0])
    return int(rows[reached - 1]) + 1 if reached else 0


def concurrent(trail: Trail) -> float:
    """The log-likelihood ratio for exposed parts failing more than the others of this trail, by whatever amount."""
    rows = trail.read & trail.counted
    return difference_of(trail.inside[rows], trail.failed[rows]) / trail.run


def cusum(weights: np.ndarray) -> np.ndarray:
    """Before the first row and after each, the largest sum of the weights that lead up to there."""
    total = np.r_[0, np.cumsum(weights)]
    return total - np.minimum.accumulate(total)


def _threshold(opportunities: float) -> float:
    """A change at an unknown moment had about one opportunity to be mimicked for each failure that was due."""
    return float(WALD_BOUND + np.log1p(opportunities))


def _hull(weights: np.ndarray) -> tuple[int, int]:
    """From the start of the first spell to the end of the last."""
    sums, edges = _by_sign(weights)
    stop = _last_spell_end(sums)
    return int(edges[stop - _last_spell_end(sums[:stop][::-1])]), int(edges[stop])


def _by_sign(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of the stretches that rise and of those between, with their edges. A CUSUM turns nowhere else."""
    rising = weights > 0
    firsts = np.flatnonzero(np.diff(rising, prepend=~rising[:1]))
    return np.add.reduceat(weights, firsts), np.append(firsts, len(weights))


def _last_spell_end(weights: np.ndarray) -> int:
    row = int(cusum(weights).argmax())
    while (runs := cusum(weights[row:])).max() > _threshold(-weights[row:].clip(max=0).sum()):
        row += int(runs.argmax())
    return row


def _quiet_from(weights: np.ndarray, proven: bool) -> int | None:
    if not proven and np.cumsum(weights[::-1]).min(initial=0) >= -WALD_BOUND:
        return None  # as for most causes, and far quicker to see
    sums, edges = _by_sign(weights)
    start, stop = _hull(sums)
    own = sums[start:stop]
    needed = 0 if proven else max(_threshold(-own.clip(max=0).sum()), LONGER * cusum(-own).max())
    return int(edges[stop]) if -sums[stop:].sum() > needed else None


def _strength(trail: Trail, start: int, stop: int) -> float:
    own, others = trail.effect(start, stop).exposed, rate_among(~trail.inside & trail.counted, trail.failed)
    return float(difference(own.failed, own.parts, others.failed, others.parts))


def _bernoulli(failed: np.ndarray, base: np.ndarray | float, excess: np.ndarray | float) -> np.ndarray:
    base = np.clip(base, 1e-6, 0.99)
    raised = base + (1 - base) * np.clip(excess, 1e-9, 0.9)
    return np.where(failed, np.log(raised / base), np.log((1 - raised) / (1 - base)))


def _base_rate(others: np.ndarray, failed: np.ndarray) -> np.ndarray:
    at = np.r_[0, np.cumsum(others)[failed & others], others.sum()]
    passed = np.arange(len(at) - 1)
    low, high = np.maximum(passed - NEIGHBOURS, 0), np.minimum(passed + NEIGHBOURS + 1, len(at) - 1)
    rates = np.clip((high - low - 0.5) / (at[high] - at[low] + 1), 1e-6, 0.99)
    return rates[np.cumsum(failed & others)]
