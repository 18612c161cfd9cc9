"""The large differences that anyone would see in a table of rates, and why each is no proven cause."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.causes import wording
from analysis.causes.components import in_own_time
from analysis.causes.describe import spells_of
from analysis.causes.exposure import exposed, same_parts
from analysis.causes.plain import Entry, PlainTable
from analysis.causes.rates import RUN, rate_of, run_size
from analysis.causes.upstream import links
from analysis.causes.values import distinct, tail_of
from analysis.causes.views import View
from analysis.columns import is_category
from analysis.findings import Cause, Condition, Observation
from analysis.parts.dataset import FEWEST_FAILURES, Dataset
from analysis.parts.turns import names_places
from analysis.parts.when import CLOCK_FEATURES

ALPHA = 0.01  # that independent failures give any such difference by chance
LARGE = 2.0  # times the odds of the other parts
MOST_FEATURES = 40
MOST_OBSERVATIONS = 3
STRETCHES = 40
MOSTLY = 0.5


class _Seen(NamedTuple):
    condition: Condition
    inside: np.ndarray


def observations_of(data: Dataset, causes: Sequence[Cause], without: Collection[str] = ()) -> tuple[Observation, ...]:
    """The largest first. Features that differ for one reason share an observation."""
    if min(data.failed.sum(), (~data.failed).sum()) < FEWEST_FAILURES:
        return ()
    named = {name for cause in causes for name in (*cause.features, *(own.feature for own in cause.conditions))}
    named |= {name for cause in causes for link in links(cause.upstream) for name in link.features}
    known = {wording.bad_values(cause.conditions): exposed(data.features, cause.conditions) for cause in causes}
    firsts = [cause.conditions[0] for cause in causes]
    partly = {own.feature for own in firsts if (own.levels or tail_of(own)) and own.columns == (own.feature,)}
    groups: dict[str, list[_Seen]] = {}
    loose: list[list[_Seen]] = []
    for seen in _large(data, {*named, *without} - partly | {*CLOCK_FEATURES}, firsts):
        if words := _explanation(seen.inside, data.failed, known):
            groups.setdefault(words, []).append(seen)
        elif group := next((own for own in loose if _goes_with(seen, own[0], data.failed)), None):
            group.append(seen)
        else:
            loose.append([seen])
    loose[MOST_OBSERVATIONS:] = []
    told = [(group, _doubt(data, group[0], bool(causes))) for group in loose]
    told += [(group, f"explained by {words}") for words, group in groups.items()]
    return tuple(_observation(data, group, reason) for group, reason in told)


def _large(data: Dataset, without: Collection[str], named: Sequence[Condition]) -> Iterator[_Seen]:
    """Of a feature with `named` bad values, only the other tail or other levels are news."""
    table = PlainTable(data, np.ones(len(data.failed), dtype=bool), without=without)
    cost = np.log(max(table.features.shape[1], 1) / ALPHA)
    entries = [own for view in table.views for own in _best(table, view, named)]
    entries = [own for own in entries if own.contrast > cost + own.cost]
    entries.sort(key=lambda own: (_says_little(table, own), own.cost - own.contrast))
    for name in list(dict.fromkeys(own.view.feature for own in entries))[:MOST_FEATURES]:
        entry = next(own for own in entries if own.view.feature == name)
        inside = exposed(data.features, [condition := table.condition(entry, sharp=True)])
        own, others = data.failed[inside].mean(), data.failed[~inside].mean()
        if own * (1 - others) >= LARGE * others * (1 - own):
            yield _Seen(condition, inside)


def _best(table: PlainTable, view: View, named: Sequence[Condition]) -> list[Entry]:
    if not (named := [own for own in named if own.feature == view.feature]):
        return table.entries(view, 1)

    def is_news(own: Condition) -> bool:
        return all(distinct((own,), (one,)) and set(own.levels).isdisjoint(one.levels) for one in named)

    return list(islice((own for own in table.entries(view, len(view.priors)) if is_news(own.condition)), 1))


def _explanation(inside: np.ndarray, failed: np.ndarray, known: Mapping[str, np.ndarray]) -> str | None:
    """The cause that accounts for most of a difference, or else all of them."""
    left = {words: _left(inside, failed, own) for words, own in known.items()}
    if left and min(left.values()) < MOSTLY:
        return min(left, key=left.__getitem__)
    together = len(known) > 1 and _left(inside, failed, np.any([*known.values()], axis=0)) < MOSTLY
    return "the causes above together" if together else None


def _says_little(table: PlainTable, entry: Entry) -> bool:
    """Amounts that are read as names, and the names of short runs, can pick out any failures after the fact."""
    view, column = entry.view, table.features[entry.view.feature]
    if view.ordered:
        return False
    levels = column.nunique()
    runs = np.count_nonzero(np.diff(pd.factorize(column)[0])) < levels and len(column) < RUN * levels
    return bool(runs) or not (is_category(column) or names_places(view.feature, column))


def _left(inside: np.ndarray, failed: np.ndarray, strata: np.ndarray) -> float:
    """The share of their difference that is left once parts are only compared within each stratum."""
    strata = strata.astype(np.intp)
    due = (np.bincount(strata, failed) / np.maximum(np.bincount(strata), 1))[strata]
    return float((failed - due)[inside].sum() / (failed - failed.mean())[inside].sum())


def _goes_with(seen: _Seen, other: _Seen, failed: np.ndarray) -> bool:
    return same_parts(seen.inside, other.inside) or _left(seen.inside, failed, other.inside) < MOSTLY


def _doubt(data: Dataset, seen: _Seen, beside_causes: bool) -> str:
    if not data.ordered and not beside_causes:
        return "it is too weak or too rare to prove"
    data, order = in_own_time(data, seen.condition.feature)
    failed, inside = data.failed, seen.inside[order]
    if (run := run_size(failed & inside)) > 2 and (runs := round((failed & inside).sum() / run)) < FEWEST_FAILURES:
        return f"its failures came in {'one run' if runs < 2 else 'a few runs'}, which a jam could explain too"
    if _left(inside, failed, np.arange(len(failed)) * min(STRETCHES, len(failed) // 20) // len(failed)) < MOSTLY:
        spells = wording.stretches(spells_of(inside, failed))
        return f"it is {spells} of time, so anything else that changed then fits too"
    if beside_causes:
        return "it overlaps with the causes above, and the rest could be chance"
    return "among parts made at about the same time, it is too weak or too rare to prove"


def _observation(data: Dataset, group: list[_Seen], reason: str) -> Observation:
    condition, inside = group[0]
    own, others = rate_of(data.failed[inside]), rate_of(data.failed[~inside])
    sentence = (
        f"{wording.bad_values([condition])}: {wording.counts(own)} failed, against {wording.counts(others)} elsewhere"
    )
    return Observation(tuple(seen.condition.feature for seen in group), sentence, reason)
