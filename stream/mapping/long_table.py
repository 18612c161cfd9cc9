"""Turns a long table, with a row for each part and measurement, into a row for each attempt at a station."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.parts.assembly import as_labels
from analysis.parts.history import OK
from stream.errors import InputError
from stream.limits import MAX_NAMES_PER_LINE
from stream.mapping.numbers import decimal_mark, typed
from stream.mapping.outcomes import joined
from stream.mapping.table import Table
from stream.names import clean, counted, key, listed

MAX_CELLS = 500_000_000  # 4 GB of numbers


@dataclass(frozen=True)
class Attempts:
    """`places` and `frame` have a row for each attempt."""

    places: pd.DataFrame
    frame: pd.DataFrame
    of_row: np.ndarray  # the attempt that each long row belongs to, or -1 for a duplicate or a corrected row
    names: pd.Series  # of each long row
    numbers: pd.Series  # each long row's value, where it is a number

    def verdicts(self, results: pd.Series) -> pd.Series:
        """From those of the long rows: every code among them, or OK if there are only good ones."""
        results = results.astype("str").set_axis(self.of_row).dropna()
        results = results[results.index >= 0]
        merged = pd.Series(OK, results.index.unique(), "str").reindex(self.frame.index)
        merged.update(results[results != OK].groupby(level=0).agg(joined))
        return merged


def widen(
    table: Table, frame: pd.DataFrame, places: pd.DataFrame, name: str, value: str, *, judging: list[str], timed: bool
) -> Attempts:
    """`places` has each row's line, part, station and time. `frame` has the columns to carry along, and
    `judging` names those that the verdicts come from.

    A name that comes again later starts a retest. One that comes again at the same time corrects the first.
    """
    names = _one_spelling(as_labels(table.frame[name].loc[places.index]))
    if (nameless := names.isna() & table.frame[value].loc[places.index].notna()).any():
        raise InputError(f"--name-column {name}: {table.where(int(nameless.idxmax()))} has a value without a name")
    if len(names.cat.categories) > MAX_NAMES_PER_LINE:
        raise InputError(f"--name-column {name} holds more than {MAX_NAMES_PER_LINE:,} names, which is the limit")
    visit = places.groupby(["line", "part", "station"], sort=False).ngroup()
    readings = pd.DataFrame({"visit": visit, "name": names.cat.codes, "value": table.frame[value].loc[places.index]})
    said = pd.concat([readings, table.frame[judging].loc[places.index]], axis=1, ignore_index=True)
    again = said.duplicated() & (not timed)  # with times, a repeat may put back what a correction changed
    attempt = _attempts(readings[~again], places["time"][~again])
    corrected = pd.DataFrame({"attempt": attempt, "name": readings["name"][~again]}).duplicated(keep="last")
    attempt = attempt[~corrected]
    of_row = attempt.reindex(places.index, fill_value=-1).to_numpy()
    stands = of_row >= 0
    count = int(of_row.max()) + 1
    if count * len(names.cat.categories) > MAX_CELLS:
        raise InputError(f"{count:,} parts by {len(names.cat.categories):,} names is too much: is --name-column right?")

    grouped = places[stands].groupby(attempt)
    wide_places = grouped.first().assign(time=grouped["time"].max() if timed else grouped["time"].min())
    columns = _carried(frame[stands], attempt, table.notes)
    numbers = pd.Series(np.nan, places.index)
    kept = readings[stands & names.notna()]
    is_text = kept["value"].dtype == "str"
    mark = table.layout.decimal or table.decimal
    if is_text and mark is None:
        mark = decimal_mark([pa.array(kept["value"])], None)
    for code, rows in kept.groupby("name")["value"]:
        label = names.cat.categories[code]
        values = _typed(table, label, rows, mark) if is_text else rows
        if values.dtype == np.float64:
            numbers[rows.index] = values.to_numpy()
        spread = values.set_axis(attempt[rows.index]).reindex(wide_places.index)
        columns[f"{label} ({value})" if label in columns else label] = spread
    table.notes.append(f"long table: {counted(len(names.cat.categories), 'name')} in {name}, with values in {value}")
    wide = pd.DataFrame(columns, wide_places.index, copy=False)
    return Attempts(wide_places.reset_index(drop=True), wide.reset_index(drop=True), of_row, names, numbers)


def _typed(table: Table, label: str, texts: pd.Series, mark: str | None) -> pd.Series:
    return typed(label, pa.array(texts), mark, lambda row: table.where(texts.index[row]), table.notes)


def _one_spelling(names: pd.Series) -> pd.Series:
    first: dict[str, str] = {}
    spelling = {name: first.setdefault(clean(name).casefold(), clean(name)) for name in names.dropna().unique()}
    return names.map({name: known for name, known in spelling.items() if key(known)}).astype("category")


def _attempts(readings: pd.DataFrame, times: pd.Series) -> pd.Series:
    """Numbered from 0. The nth reading of each name belongs to the nth attempt, so a retest may repeat only some."""
    rows = readings[["visit", "name"]].assign(time=times)
    if not rows.duplicated(["visit", "name"]).any():
        return rows.groupby("visit", sort=False).ngroup()
    turn = rows.groupby(["visit", "name"])["time"].rank(method="dense")
    return rows.assign(turn=turn).groupby(["visit", "turn"], sort=False).ngroup()


def _carried(frame: pd.DataFrame, attempt: pd.Series, notes: list[str]) -> dict[str, pd.Series]:
    """Columns that describe the part, such as its lot, and not the measurement, such as its unit."""
    grouped = frame.groupby(attempt)
    varying = [name for name in frame if (grouped[name].nunique() > 1).mean() > 0.5]
    if varying:
        notes.append(f"set aside, as they differ between a part's rows: {listed(varying)}")
    return {name: grouped[name].first() for name in frame if name not in varying}
