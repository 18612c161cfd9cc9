"""From a cause back to its root: the same search, with "has the bad values" in place of "failed"."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from analysis.causes import wording
from analysis.causes.case_control import blocks_of
from analysis.causes.components import comes_first, findings_in_own_time, in_own_time
from analysis.causes.describe import dated, when
from analysis.causes.exposure import exposed, readable
from analysis.causes.finding import Alphas, Finding
from analysis.causes.levels import WORTH_SAYING
from analysis.causes.rates import decides, rate_among
from analysis.columns import is_category
from analysis.findings import Condition, Driver
from analysis.parts.dataset import Dataset
from analysis.parts.leaks import NEARLY_ALL
from analysis.parts.turns import GLANCE, in_turn, names_places
from analysis.parts.when import CLOCK_FEATURES
from analysis.vocabulary import PLANT_WORDS, words

# Bad values are far more common than failures, so a link can afford a tenth of a cause's alpha.
ALPHAS = Alphas(strong=0.002, time_linked=0.002, shares=(0.6, 0.3, 0.1))
DEEPEST, MOST_DRIVERS = 4, 3
MINOR = 0.2  # a driver of fewer bad values than this, as a share of the largest one's, is not told
MOST_BLOCKS = 80  # of neighbouring parts, evenly spread


def drivers_of(data: Dataset, values: tuple[Condition, ...], depth: int = DEEPEST) -> tuple[Driver, ...]:
    """What makes a measurement take the first of these bad values. A carrier or a lot is a root already."""
    target = values[0]
    if not depth or any(name not in data.features for name in target.columns) or not _has_roots(data, target):
        return ()
    if not (names := _earlier(data, target)):
        return ()
    data, _ = in_own_time(data, target.feature)
    own = replace(data, features=data.features[names], failed=exposed(data.features, [target]))
    rows = np.flatnonzero(readable(data.features, [target]))
    blocks = blocks_of(len(rows))
    spread = np.isin(blocks, np.linspace(blocks.max(initial=0), 0, MOST_BLOCKS).round())
    found = [_driver(own, rows, finding, target) for finding in findings_in_own_time(own.take(rows[spread]), ALPHAS)]
    worthy = {frozenset(own.conditions): own for own in found if own.exposed.low > WORTH_SAYING * own.others.share}
    drivers = sorted(worthy.values(), key=_added, reverse=True)[:MOST_DRIVERS]
    drivers = [structs.replace(own, upstream=drivers_of(data, own.conditions, depth - 1)) for own in drivers]
    # What acts through another driver is told there.
    deeper = {link.features[0] for driver in drivers for link in links(driver.upstream)}
    return tuple(_major(own, rows, [driver for driver in drivers if driver.features[0] not in deeper]))


def _major(data: Dataset, read: np.ndarray, drivers: list[Driver]) -> Iterator[Driver]:
    """Those that add enough bad values among the parts that the larger ones leave."""
    left = np.isin(np.arange(len(data.failed)), read, kind="table")
    for driver in drivers:
        inside = exposed(data.features, driver.conditions)
        own, others = (rate_among(left & rows, data.failed) for rows in (inside, ~inside))
        if driver is drivers[0] or own.failed - others.share * own.parts > MINOR * _added(drivers[0]):
            left &= ~inside
            yield driver


def _added(driver: Driver) -> float:
    return driver.exposed.failed - driver.others.share * driver.exposed.parts


def links(drivers: tuple[Driver, ...]) -> Iterator[Driver]:
    """Each, followed by those behind it."""
    for driver in drivers:
        yield driver
        yield from links(driver.upstream)


def _earlier(data: Dataset, target: Condition) -> list[str]:
    """The measurements of earlier stations. A nest, a lot or the hour need only not come later."""
    steps = {name: data.steps.get(data.stations.get(name, "")) for name in data.features}
    step, names = steps[target.feature], []
    # No failures are left to search beside such a name, so anything may lie beyond it.
    verdict = bool(target.levels) and exposed(data.features, [target])[data.failed].mean() > NEARLY_ALL
    glance = data.features.without(target.columns).only(np.arange(min(len(data.failed), GLANCE)))
    for name, column in glance.items():
        own = steps[name]
        if (first := comes_first(data, name, target.feature)) is not None:
            names += [name] * first
        elif step is not None and own is not None and own != step:
            names += [name] * (own < step)
        elif verdict or _is_root(column):
            names.append(name)
    return names


def _has_roots(data: Dataset, target: Condition) -> bool:
    """A name that all but decides the verdict may have been written after it, so what lies beyond it counts too."""
    column = data.features[target.feature]
    if not (target.levels or target.recorded is not None or _is_root(column)):
        return True
    doubted = target.feature not in CLOCK_FEATURES and not words(target.feature) & PLANT_WORDS and not in_turn(column)
    inside = exposed(data.features, [target])
    return doubted and decides(inside, data.failed) and 2 * data.failed[inside].sum() > data.failed.sum()


def _is_root(column: pd.Series) -> bool:
    return column.name in CLOCK_FEATURES or is_category(column) or names_places(str(column.name), column)


def _driver(data: Dataset, read: np.ndarray, finding: Finding, target: Condition) -> Driver:
    """Counted among the rows `read`, which have the target's value."""
    names = dict.fromkeys(name for condition in finding.conditions for name in condition.columns)
    data, _ = in_own_time(replace(data, features=data.features[list(names)]).take(read), finding.features[0])
    span, own, others = dated(data, finding)
    sentence = (
        f"{wording.bad_values(finding.conditions)}{when(data, span)}: {wording.counts(own)} have "
        f"{wording.bad_values([target])}, against {wording.counts(others)} elsewhere"
    )
    return Driver(finding.features, finding.evidence, sentence, finding.conditions, own, others)
