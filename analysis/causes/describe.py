"""A finding in numbers from all parts: its sentence, its failure rate by value, and its course in time."""

from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.causes import wording
from analysis.causes.course import Trail, compared, course_of
from analysis.causes.exposure import column_of, exposed, holds, readable
from analysis.causes.finding import Finding
from analysis.causes.limits import roundest
from analysis.causes.rates import RUN, rate, rate_among
from analysis.causes.terms import Span, within
from analysis.causes.values import distinct, joined
from analysis.causes.views import bins_of
from analysis.columns import moments
from analysis.findings import Bin, Cause, Condition, Period, Rate
from analysis.incident import Values
from analysis.parts.assembly import as_labels
from analysis.parts.dataset import Dataset
from analysis.stations import natural
from analysis.zones import moment

PROFILE_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
MOST_BINS = 24
PERIODS = 28
# The evidence for a slow cause rests on all its parts, so hardly any that speak against it may be cut off.
WHOLE = {"strong": 0.0, "time-linked": 0.9}


class Dated(NamedTuple):
    """From a cause's start to its end, with the rates of a plain table for that time."""

    span: Span
    exposed: Rate
    others: Rate


def dated(data: Dataset, finding: Finding, blamed: np.ndarray | None = None) -> Dated:
    """The verdicts of parts that are `blamed` on another cause do not date it."""
    inside, read = exposed(data.features, finding.conditions), readable(data.features, finding.conditions)
    trail = Trail.of(moments(data.time), inside, data.failed, read, np.zeros_like(inside) if blamed is None else blamed)
    course = course_of(trail, whole=WHOLE[finding.evidence])
    # Where a reading is a noisy sign of a bad spell, the other parts of that spell fail as often.
    shown = course and course.effect.exposed.low > course.effect.others.share
    # One jam among its parts is not the whole of a cause that the search has proven with jams counted once.
    jam = course and course.stop - course.start < RUN and course.stop < len(inside)
    span = (course.start, course.stop) if course and shown and not jam else finding.seen
    rows = within(span, np.arange(len(inside)))
    own = inside & rows
    return Dated(span, rate_among(own, data.failed), rate_among(_beside(finding, own, inside, rows), data.failed))


def describe(data: Dataset, finding: Finding, lasted: Span, known: Iterable[Values]) -> Cause:
    """With the counts from the cause's start to its end."""
    inside, parts = exposed(data.features, finding.conditions), len(data.failed)
    start, stop = lasted
    span = within(lasted, np.arange(parts))
    among, words = (span, " since then" * (start > 0)) if stop == parts else (np.ones(parts, dtype=bool), "")
    subject = wording.bad_values(finding.conditions) + when(data, lasted)
    since, until = (time_of(data, row) if data.timed and 0 < row < parts else None for row in lasted)
    cause = cause_of(data, finding, inside & span, span, Words(subject, among, words), known)
    return replace(cause, since=since, until=until)


class Words(NamedTuple):
    """What a sentence says that its counts are of."""

    subject: str
    among: np.ndarray  # the parts of whose scrap the cause's share is given
    then: str  # and the words for them


def cause_of(
    data: Dataset, finding: Finding, own: np.ndarray, span: np.ndarray, words: Words, known: Iterable[Values]
) -> Cause:
    """The failures of the `own` parts, against those of the parts in `span` that lack the bad values.

    The feature's other `known` bad values are left out too, or a second bad carrier would look no worse than the rest.
    """
    inside = exposed(data.features, finding.conditions) | own
    siblings = [values for values in known if len(values) == 1 and distinct(values, finding.conditions)]
    sibling = np.any([exposed(data.features, values) for values in siblings], axis=0)
    beside = _beside(finding, own, inside, span)
    apart = bool((beside & sibling).any() and (beside & ~sibling).any())
    rest = beside & ~sibling if apart else beside
    without = f", leaving out {wording.bad_values(joined(siblings))}" if apart else ""
    hit, others = rate_among(own, data.failed), rate_among(rest, data.failed)
    share = max(hit.failed - hit.parts * others.share, 0) / max(rate_among(words.among, data.failed).failed, 1)
    return Cause(
        features=finding.features,
        evidence=finding.evidence,
        sentence=(
            f"{words.subject}: {wording.comparison(hit, others)}{without}; "
            f"about {wording.percent(share)} of code {data.code}{words.then}"
        ),
        conditions=finding.conditions,
        exposed=hit,
        others=others,
        scrap_share=float(share),
        since=None,
        own_station=data.station is not None and data.stations.get(finding.features[0]) == data.station,
        profile=_profile(data, finding.conditions, own | beside),
        timeline=_timeline(data, inside) if data.timed else (),
        spells=spells_of(own, data.failed) if finding.evidence == "time-linked" else 0,
    )


def _beside(finding: Finding, own: np.ndarray, inside: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The batches that happened to run between a slow cause's own are no fairer a comparison than the rest."""
    return compared(own, ~inside, span) if finding.evidence == "strong" else ~inside


def time_of(data: Dataset, row: int) -> datetime:
    return data.time.iloc[row].to_pydatetime()


def spells_of(own: np.ndarray, failed: np.ndarray) -> int:
    """Those in which a part failed. Gaps shorter than a hundredth of the data are flicker."""
    rows = np.flatnonzero(own)
    return len(np.unique(np.cumsum(np.diff(rows, prepend=0) > len(own) / 100)[failed[rows]]))


def place_of(data: Dataset, row: int) -> str:
    component = f"the {data.in_time_of[:-1]} of " * bool(data.in_time_of)
    return moment(time_of(data, row)) if data.timed else f"{component}row {data.rows[row] + 1:,}"


def when(data: Dataset, span: Span) -> str:
    start, stop = span
    if stop < len(data.failed):
        return f",{f' from {place_of(data, start)}' * (start > 0)} until {place_of(data, stop)}"
    return f", since {place_of(data, start)}" if start else ""


def _profile(data: Dataset, conditions: tuple[Condition, ...], counted: np.ndarray) -> tuple[Bin, ...]:
    """Among the parts that meet the other conditions, since only there does the feature matter."""
    rows = counted & exposed(data.features, conditions[1:])
    condition, failed = conditions[0], data.failed[rows]
    column = column_of(data.features, condition)[rows]
    inside = holds(column, condition)
    named = condition.levels or isinstance(column.dtype, pd.CategoricalDtype)
    bins, labels = _levels(column, inside) if named else _ranges(column.to_numpy(), condition)
    bins = np.where(column.isna(), len(labels), bins)
    if (name := wording.subject(condition)) in wording.COUNTED_BY_CLOCK and column.dtype.kind == "f":
        for at in np.unique(bins[bins < len(labels) - bool(named)]):  # of levels, the last bin is "all others"
            labels[at] = wording.clock_span(name, int(column[bins == at].min()), int(column[bins == at].max()))
    parts, failures, bad = (np.bincount(own, minlength=len(labels) + 1) for own in (bins, bins[failed], bins[inside]))
    return tuple(
        Bin(label, rate(int(failures[at]), int(parts[at])), bool(2 * bad[at] > parts[at]))
        for at, label in enumerate([*labels, "not recorded"])
        if parts[at]
    )


def _levels(column: pd.Series, inside: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The bad levels and the most common ones, and one bin for the rest."""
    codes, levels = pd.factorize(column, sort=True)
    parts, bad = (np.bincount(codes + 1, x, len(levels) + 1)[1:] for x in (None, inside))
    shown = np.sort(np.lexsort((-parts, bad == 0))[:MOST_BINS])
    if isinstance(column.dtype, pd.CategoricalDtype):
        shown = np.array(sorted(shown, key=lambda at: natural(levels[at])), dtype=int)
    bin_of = np.full(len(levels) + 1, len(shown))
    bin_of[shown] = np.arange(len(shown))
    labels = as_labels(pd.Series(levels[shown])).tolist()
    return bin_of[codes], [*labels, "all others"]


def _ranges(values: np.ndarray, condition: Condition) -> tuple[np.ndarray, list[str]]:
    ordered = np.sort(values[~np.isnan(values)])
    limits = [limit for limit in (condition.above, condition.below) if limit is not None]
    cuts = set(limits)
    taken = np.searchsorted(ordered, limits) / max(len(ordered), 1)
    for quantile in PROFILE_QUANTILES if len(ordered) else ():
        slack = min(quantile, 1 - quantile) / 8
        if not (np.abs(taken - quantile) < 3 * slack).any():
            cuts.add(roundest(*(ordered[int(q * len(ordered))] for q in (quantile - slack, quantile + slack))))
    edges = sorted(cuts)
    if not edges:
        return np.zeros(len(values), dtype=int), ["recorded"]
    # A value right on a limit is a good one, on whichever side the bad ones lie.
    bins = bins_of(values, np.array(edges)) + (values == condition.below)
    words = [wording.number(edge) for edge in edges]
    first = f"{'below' if edges[0] == condition.below else 'up to'} {words[0]}"
    last = f"{'from' if edges[-1] == condition.below else 'above'} {words[-1]}"
    return bins, [first, *(f"{low} to {high}" for low, high in pairwise(words)), last]


def _timeline(data: Dataset, inside: np.ndarray) -> tuple[Period, ...]:
    """Periods of equal numbers of parts, so that a stopped line leaves none empty."""
    edges = np.unique(np.linspace(0, len(inside), PERIODS + 1).astype(int))
    periods = ((start, inside[start:stop], data.failed[start:stop]) for start, stop in pairwise(edges))
    return tuple(Period(time_of(data, row), rate_among(own, bad), rate_among(~own, bad)) for row, own, bad in periods)
