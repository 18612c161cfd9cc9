"""Which of a file's columns are categories, and which cannot be causes: restated outcomes, serials and other times."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from analysis.columns import has_fractions
from analysis.parts.assembly import as_labels
from analysis.parts.restated import OTHER_DEFECT, restated
from analysis.parts.serials import SERIAL_WORDS, count_up, is_counter, is_serial
from analysis.vocabulary import PLANT_WORDS, listed, words
from stream.errors import InputError
from stream.mapping.guess.times import is_clock
from stream.mapping.guess.verdicts import is_count
from stream.mapping.mapping import Mapping, several, span
from stream.mapping.table import Table, commonest_spellings
from stream.mapping.values import Values
from stream.names import counted

SERIAL = "serial numbers or free text"
COUNTER = "counters"
OTHER_TIMES = "other times"
GLANCE = 2_000  # rows
FEWEST_TO_REPEAT = 5  # columns of numbers, for equal rows to be no chance


def propose_values(table: Table, frame: pd.DataFrame, places: pd.DataFrame) -> None:
    """`places` has each row's part, time and result."""
    given, columns = table.mapping, dict(frame.items())
    reader = Values(given, nested=False)
    uses = {name: use for name in frame if (use := reader.use(name))}
    measured = [name for name, use in uses.items() if use.measured or name in given.measured]
    if texts := [name for name in measured if frame[name].dtype != np.float64 and frame[name].notna().any()]:
        raise InputError(f"--measured {texts[0]}: it does not hold numbers")
    told = [name for name, use in uses.items() if use.category or name in given.categories]
    kept = {*given.keep, *told, *measured, *(span(limits)[0] for limits in given.limits)}
    candidates, outcome = {name: columns[name] for name in uses if name not in kept}, several(given.result)
    flags = bool(set(outcome) & set(places["result"].dropna().unique())) or len(outcome) > 1
    once = cache(partial(_once, places))
    reasons = {name: reason for name, own in candidates.items() if (reason := _by_itself(name, own, once))}
    reasons |= restated(candidates, places["result"], flags=flags)
    headings = {table.headings.get(name) for name in outcome if flags} - {None}
    reasons |= {n: OTHER_DEFECT for n in candidates if table.headings.get(n) in headings and is_count(frame[n])}
    for reason in dict.fromkeys(reasons.values()):
        table.notes.append(f"set aside as {reason}: {listed(name for name in reasons if reasons[name] == reason)}")
    if reasons:
        table.notes[-1] += " (--keep COL takes one back)"

    no_texts = {*reasons, *measured, *frame.select_dtypes(np.float64)}
    texts = [name for name in uses if name not in no_texts]
    for name in (name for name in texts if name not in given.keep):
        spellings = as_labels(columns[name]).array.unique().dropna().tolist()
        if len(set(map(str.casefold, spellings))) == len(spellings):
            continue
        if labels := commonest_spellings(as_labels(frame[name]).value_counts()):
            table.propose_labels(uses[name].name, labels)
            rare, usual = next(iter(labels.items()))
            table.notes.append(f"{name}: upper and lower case are one, so {rare} is {usual}")

    def renamed(names: Collection[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(uses[name].name if name in uses else name for name in names))

    if "," in (given.decimal, table.decimal):  # JSON has no such numbers, so a message holds them as text
        others = {*texts, *reasons}
        table.propose(numbers=renamed([*given.numbers, *(name for name in uses if name not in others)]))
    table.propose(
        ignore=(*given.ignore, *reasons),
        categories=renamed([*given.categories, *texts]),
        measured=renamed(given.measured),
    )


def repeats(frame: pd.DataFrame, mapping: Mapping) -> Iterator[str]:
    """Rows without a serial that may not be parts of their own. Nothing proves it, so they stay."""
    for name in (name for name in mapping.ignore if name in frame and words(name) & {*SERIAL_WORDS, "part"}):
        if is_serial(name, frame[name]) and (again := frame[name].dropna().duplicated().sum()):
            yield f"{name} repeats in {counted(again, 'row')}: if it names the part, --id '{name}' makes them retests"
    numbers = [cells.to_numpy() for name, cells in frame.items() if cells.dtype == float and name not in mapping.ignore]
    if len(numbers) >= FEWEST_TO_REPEAT:
        rows = np.arange(1, len(frame))
        for cells in numbers:
            rows = rows[(cells[rows] == cells[rows - 1]) | (np.isnan(cells[rows]) & np.isnan(cells[rows - 1]))]
        if 20 * len(rows) > len(frame):
            yield f"{counted(len(rows), 'row')} with every number of the row before, each still taken as a part"


def _once(places: pd.DataFrame) -> np.ndarray:
    """A row for each part, in order of time."""
    order = np.argsort(places["time"].array.asi8, kind="stable")
    return order if count_up(places["part"]) else order[~places["part"].duplicated().to_numpy()[order]]


def _by_itself(name: str, values: pd.Series, once: Callable[[], np.ndarray]) -> str | None:
    of_the_plant = bool(words(name) & PLANT_WORDS)
    if values.dtype.kind == "M" or is_clock(values):
        repeating = 2 * values.nunique() < values.count()
        return None if repeating and (of_the_plant or values.dtype == "str") else OTHER_TIMES
    if values.dtype == np.float64 and (of_the_plant or has_fractions(values.to_numpy()[:GLANCE])):
        return None
    if is_counter(own := values.iloc[once()]) or (is_counter(values) and values.diff().nunique() <= 2):
        return COUNTER
    return SERIAL if is_serial(name, own) and not (of_the_plant and own.count() < GLANCE) else None
