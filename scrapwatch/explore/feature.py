"""Any feature: its course, and its values against the verdict."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from analysis.causes.rates import rate, rate_of
from analysis.causes.wording import counts, number
from analysis.columns import is_category
from analysis.explore.levels import BLANK, levels_of
from analysis.explore.part_rows import GOOD, PartRows
from analysis.explore.periods import Periods
from analysis.explore.values import FEW_VALUES, BestRange, bar_edges, best_range, capability, glance, range_edges
from analysis.parts.history import CODE_SEPARATOR
from analysis.quality.options import Measure
from scrapwatch.engine.board import Line
from scrapwatch.engine.ledger import Ledger
from scrapwatch.explore.choice import JUST_AFTER, Asked, chosen_parts, time_marks
from scrapwatch.public import exploring
from scrapwatch.public.views import public_rate
from storage.database import Database

MOST_VARIANTS, LEVELS_IN_COURSE = 12, 24


def feature(
    database: Database, line: Line, ledger: Ledger, asked: Asked, name: str, code: str | None, limits: Measure
) -> exploring.Feature:
    """With a `code`, parts that failed with other codes only are neither good nor failed."""
    choice, rows, periods = chosen_parts(line, ledger, asked, [name])
    column, failed = rows.values[name], _failed(rows, code)
    judged, numeric = failed | (rows.fate == GOOD), not is_category(column)
    groups: list[tuple[str | None, np.ndarray | slice]] = [(None, slice(None))]
    if asked.split:
        variant, variants = levels_of(rows.values[asked.split], MOST_VARIANTS)
        groups += [(own, np.flatnonzero(variant == at)) for at, own in enumerate(variants)]
    if numeric:
        values = column.to_numpy()
        overall, *split = (_of_numbers(own, values[at], failed[at], judged[at], limits) for own, at in groups)
    else:
        level, levels = levels_of(column)
        overall, *split = (_of_levels(own, level[at], levels, failed[at], judged[at]) for own, at in groups)
    return exploring.Feature(
        choice=choice,
        feature=name,
        code=code,
        numeric=numeric,
        overall=overall,
        variants=split,
        histogram=_histogram(values[judged], failed[judged]) if numeric else [],
        course=_course(column, failed, periods),
        marks=time_marks(database, line, choice.since, asked.until or choice.until + JUST_AFTER),
    )


def _failed(rows: PartRows, code: str | None) -> np.ndarray:
    if code is None:
        return rows.failed
    named = [code in own.split(CODE_SEPARATOR) for own in rows.result.cat.categories]
    return np.array([*named, False])[rows.result.array.codes] & rows.failed


def _rates(
    place: np.ndarray,
    failed: np.ndarray,
    ranges: Sequence[tuple[str, float | None, float | None]],
    values: np.ndarray | None = None,
) -> list[exploring.ValueRate]:
    parts, failures = (np.bincount(own, minlength=len(ranges)) for own in (place, place[failed]))
    means = (
        [None] * len(ranges) if values is None else (np.bincount(place, values, len(ranges)) / parts.clip(1)).tolist()
    )
    return [
        exploring.ValueRate(label=label, low=low, high=high, mean=mean, rate=public_rate(rate(count, size)))
        for (label, low, high), mean, count, size in zip(ranges, means, failures, parts, strict=True)
        if size
    ]


def _of_levels(
    variant: str | None, level: np.ndarray, levels: list[str], failed: np.ndarray, judged: np.ndarray
) -> exploring.ValueGroup:
    return exploring.ValueGroup(
        variant=variant,
        readings=int(np.count_nonzero(level < len(levels) - (BLANK in levels))),
        **dict.fromkeys(("mean", "deviation", "good_mean", "failed_mean", "best", "capability")),
        rate=public_rate(rate_of(failed[judged])),
        rates=_rates(level[judged], failed[judged], [(own, None, None) for own in levels]),
    )


def _of_numbers(
    variant: str | None, values: np.ndarray, failed: np.ndarray, judged: np.ndarray, limits: Measure
) -> exploring.ValueGroup:
    read = ~np.isnan(values)
    readings, known, verdicts = values[read], values[read & judged], failed[read & judged]
    rates, best = [], None
    if len(known):
        edges = range_edges(ordered := glance(known))
        place, bounds = np.searchsorted(edges, known, "right"), [None, *edges.tolist(), None]
        ranges = [(in_words(low, high), low, high) for low, high in pairwise(bounds)]
        levels = np.r_[ordered[0], edges]
        if len(levels) <= FEW_VALUES and (levels[place] == known).all():  # a setting, not a reading
            ranges = [(number(level), *own[1:]) for level, own in zip(levels, ranges, strict=True)]
        rates, best = _rates(place, verdicts, ranges, known), best_range(place, verdicts, edges)
    blank = failed[judged & ~read]
    return exploring.ValueGroup(
        variant=variant,
        readings=len(readings),
        mean=_mean(readings),
        deviation=float(readings.std(ddof=1)) if len(readings) > 1 else None,
        good_mean=_mean(known[~verdicts]),
        failed_mean=_mean(known[verdicts]),
        rate=public_rate(rate_of(failed[judged])),
        rates=rates + _rates(np.zeros(len(blank), dtype=int), blank, [(BLANK, None, None)]),
        best=_best(best) if best else None,
        capability=exploring.Capability(**asdict(capability(readings, limits))) if limits.has_limits else None,
    )


def in_words(low: float | None, high: float | None) -> str:
    if low is None:
        return "any value" if high is None else f"below {number(high)}"
    return f"{number(low)} or more" if high is None else f"{number(low)} to below {number(high)}"


def _best(best: BestRange) -> exploring.BestRange:
    where = in_words(best.low, best.high)
    where = where if best.low is None else f"at {where}" if best.high is None else f"from {where}"
    sentence = f"Scrap is lowest {where}: {counts(best.inside)} failed, against {counts(best.outside)} elsewhere"
    rates = {"inside": public_rate(best.inside), "outside": public_rate(best.outside)}
    return exploring.BestRange(low=best.low, high=best.high, **rates, steady=best.steady, sentence=sentence)


def _histogram(values: np.ndarray, failed: np.ndarray) -> list[exploring.ValueRate]:
    """The first and the last bar also hold all that lies beyond them."""
    if not (read := ~np.isnan(values)).any():
        return []
    edges = bar_edges(glance(values := values[read]))
    labels = (in_words(*own) for own in pairwise([None, *edges[1:-1].tolist(), None]))
    bars = [(label, low, high) for label, (low, high) in zip(labels, pairwise(edges.tolist()), strict=True)]
    return _rates(np.searchsorted(edges[1:-1], values, "right"), failed[read], bars, values)


def _course(column: pd.Series, failed: np.ndarray, periods: Periods) -> list[exploring.ValuePeriod]:
    values, names = levels_of(column, LEVELS_IN_COURSE) if is_category(column) else (column.to_numpy(), [])
    times = zip(periods.start.to_pydatetime(), periods.end.to_pydatetime(), strict=True) if len(column) else ()
    course = []
    for (start, end), rows in zip(times, pairwise([*periods.first, len(column)]), strict=True):
        own = values[slice(*rows)]
        parts = np.bincount(own, minlength=len(names)).tolist() if names else []
        failures = np.bincount(own[failed[slice(*rows)]], minlength=len(names)).tolist() if names else []
        low, median, high = _quantiles(own[:0] if names else own, (0.05, 0.5, 0.95))
        [failed_median] = _quantiles(own[:0] if names else own[failed[slice(*rows)]], (0.5,))
        course.append(
            exploring.ValuePeriod(
                start=start,
                end=end,
                parts=len(own),
                low=low,
                median=median,
                high=high,
                failed_median=failed_median,
                levels=dict(zip(names, parts, strict=True)),
                failed_levels=dict(zip(names, failures, strict=True)),
            )
        )
    return course


def _quantiles(values: np.ndarray, shares: tuple[float, ...]) -> list[float | None]:
    if not len(ordered := np.sort(values[~np.isnan(values)])):
        return [None] * len(shares)
    places = np.array(shares) * (len(ordered) - 1)  # numpy's own quantile is slow on many short arrays
    return ((ordered[np.floor(places).astype(int)] + ordered[np.ceil(places).astype(int)]) / 2).tolist()


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
