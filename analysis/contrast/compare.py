"""Compares two groups of a line's parts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from analysis.columns import seconds_of
from analysis.contrast.blocks import Blocks, thinned
from analysis.contrast.features import FEWEST_VALUES, differing, with_figures
from analysis.contrast.means import mean_change
from analysis.contrast.names import as_meant, names_products
from analysis.contrast.rates import rate_changes
from analysis.contrast.results import Contrast, Difference
from analysis.errors import AnalysisError
from analysis.findings import LeftOut
from analysis.parts.unusable import is_constant, is_identifier

MOST_CELLS, FEWEST_SAMPLED = 4_000_000, 2000  # for the tests: parts times features, and parts of a side
RECOUNTED = 20  # after a test on a sample, so many differences get their figures from all parts
MOST_PRODUCT_COLUMNS, MOST_MEASURES = 4, 6


@dataclass(frozen=True)
class Population:
    """The parts to choose from, in order of time. A line's values may not fit in memory, so they are asked for."""

    time: np.ndarray
    result: pd.Series  # OK or the codes, and blank for a part that is not finished
    names: Sequence[str]
    values: Callable[[Sequence[str], np.ndarray], pd.DataFrame]  # these columns of these rows, with a RangeIndex
    # For a component's feature, the column of `values` that says when that component was made, in seconds.
    made_at: Mapping[str, str] = field(default_factory=dict)


def contrast(
    population: Population,
    these: np.ndarray,
    those: np.ndarray,
    *,
    ignore: Collection[str] = (),
    mix: str | None = None,
    measures: Sequence[str] = (),
) -> Contrast:
    """`these` and `those` say for each part whether it fits. A part that fits both is one of these.

    `mix` is the column that names the product, where its name does not show that. The `measures` get an interval
    for the change in their mean, whether or not they differ. Raises AnalysisError.
    """
    those = those & ~these
    parts = int(these.sum()), int(those.sum())
    if min(parts) < FEWEST_VALUES:
        raise AnalysisError(
            f"each side needs {FEWEST_VALUES} parts of its own, and they have {parts[0]:,} and {parts[1]:,}"
        )
    for name in filter(None, (mix, *measures)):
        if name not in population.names:
            raise AnalysisError(f"there is no column {name}")
    rows = np.flatnonzero(these | those)
    these, seconds = these[rows], (population.time[rows] - population.time[rows[0]]) / np.timedelta64(1, "s")
    seconds = seconds if seconds[-1] else rows.astype(float)  # one date for all: their order is all that is known

    names = [name for name in population.names if name not in ignore]
    sample = thinned(these, max(MOST_CELLS // 2 // max(len(names), 1), FEWEST_SAMPLED))
    values = _read(population, names, rows[sample])
    counters = tuple(name for name, column in values.items() if is_identifier(name, column))
    varying = [name for name, column in values.items() if not is_constant(column) or column.hasnans]
    values, blocks = values[[name for name in varying if name not in counters]], Blocks(these[sample], seconds[sample])
    differences, drifting = _in_own_time(population, rows[sample], values, these[sample], blocks)

    products = [name for name in values if names_products(name)]
    products = [mix] if mix else products[:MOST_PRODUCT_COLUMNS]
    recounted = [*differences, *drifting][:RECOUNTED] if len(sample) < len(rows) else []
    measures = [name for name in measures if name not in ignore][:MOST_MEASURES]
    whole = _read(population, {*products, *measures, *(own.features[0] for own in recounted)}, rows)

    def told(found: list[Difference]) -> tuple[Difference, ...]:
        return tuple(with_figures(own, whole[own.features[0]], these) if own in recounted else own for own in found)

    result = population.result.iloc[rows]
    judged = result.notna().to_numpy()
    return Contrast(
        parts=parts,
        compared=(int(these[sample].sum()), int((~these[sample]).sum())),
        side_by_side=blocks.side_by_side,
        features=len(names) - len(counters),
        differences=told(differences),
        drifting=told(drifting),
        rates=rate_changes(result[judged], these[judged], seconds[judged], whole[products][judged]),
        measures=tuple(filter(None, (mean_change(whole[name], these, seconds) for name in measures))),
        left_out=(LeftOut(counters, "names or counts the parts"),) if counters else (),
    )


def _in_own_time(
    population: Population, rows: np.ndarray, values: pd.DataFrame, these: np.ndarray, blocks: Blocks
) -> tuple[list[Difference], list[Difference]]:
    """Stock shuffles components, so their values' drift shows only in the order in which they were made."""
    by_clock: dict[str | None, list[str]] = {}
    for name in values:
        by_clock.setdefault(population.made_at.get(name), []).append(name)
    found = [differing(values[by_clock.pop(None, [])], these, blocks, values.shape[1])]
    for clock, names in by_clock.items():
        made = population.values([str(clock)], rows)[clock].to_numpy()
        made = np.where(np.isnan(made), seconds_of(population.time[rows]), made)
        order = np.argsort(made, kind="stable")
        seconds = made[order] - made.min() if np.ptp(made) else np.arange(len(made), dtype=float)
        own = values[names].take(order).reset_index(drop=True)
        found.append(differing(own, these[order], Blocks(these[order], seconds), values.shape[1]))
    differences, drifting = (
        sorted(chain(*lists), key=lambda own: -abs(own.size)) for lists in zip(*found, strict=True)
    )
    return differences, drifting


def _read(population: Population, names: Collection[str], rows: np.ndarray) -> pd.DataFrame:
    table = population.values(list(names), rows)
    return pd.DataFrame({name: as_meant(name, column) for name, column in table.items()}, table.index, copy=False)
