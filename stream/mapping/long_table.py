"""Turns a long table, with a row for each part and measurement, into a row for each attempt at a station."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.parts.assembly import as_labels, fillers
from analysis.parts.history import OK
from analysis.vocabulary import listed, words
from stream.errors import InputError
from stream.limits import MAX_NAMES_PER_LINE
from stream.mapping.guess.numbers import decimal_mark, typed
from stream.mapping.mapping import several
from stream.mapping.table import Table
from stream.mapping.verdicts import VerdictReader, combined
from stream.names import clean, column, counted, key, matching

MAX_CELLS = 500_000_000  # 4 GB of numbers
NOMINAL_WORDS = {"nominal", "nom", "target", "soll", "sollwert", "sollmass", "nennmass", "setpoint"}
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Attempts:
    """`places` and `frame` have a row for each attempt. The rest are of the long rows that stand."""

    places: pd.DataFrame
    frame: pd.DataFrame
    table: Table
    attempt: pd.Series
    outcomes: pd.DataFrame
    within: pd.Series | None  # the verdict of each value's own limits

    def checks(self, verdicts: VerdictReader) -> list[np.ndarray]:
        """An attempt has every code of its rows, or is good if only good ones have a verdict."""
        said = self.table.read(self.outcomes, verdicts.read) if len(self.outcomes.columns) else None
        checks = []
        for check in (own for own in (said, self.within) if own is not None):
            own = pd.Series(np.asarray(check), self.attempt.to_numpy(), "str").dropna()
            merged = pd.Series(OK, own.index.unique(), "str").reindex(self.frame.index)
            merged.update(own[own != OK].groupby(level=0).agg(lambda codes: combined(codes.tolist())))
            checks.append(merged.to_numpy(object, na_value=None))
        return checks


def widen(table: Table, rows: pd.DataFrame, places: pd.DataFrame, *, timed: bool) -> Attempts:
    """A name that comes again later starts a retest. One that comes again at the same time corrects the first."""
    given = table.mapping
    keys = [own for own in ("value_column", "lower_column", "upper_column", "nominal_column") if getattr(given, own)]
    table.propose(**{own: column(rows, getattr(given, own), f"--{own.replace('_', '-')}") for own in keys})
    value, bounds = str(table.mapping.value_column), table.mapping.bounds
    if texts := [bound for bound in bounds if rows[bound].dtype != np.float64]:
        raise InputError(f"{texts[0]} is given as a limit, but does not hold numbers")
    patterns = (*several(given.result), *several(given.code))
    outcome = list({name: 0 for pattern in patterns for name in matching(rows, pattern, table.headings)})
    visit = places.groupby(["line", "part", "station"], sort=False).ngroup()
    names = _names(table, rows.drop(columns=list({*bounds, *outcome})), visit)

    readings = pd.DataFrame({"visit": visit, "name": names.cat.codes, "value": rows[value]})
    if not timed:  # with times, a repeat may put back what a correction changed
        readings = readings[~pd.concat([readings, rows[outcome + bounds]], axis=1, ignore_index=True).duplicated()]
    attempt = _attempts(readings, places["time"][readings.index])
    attempt = attempt[~pd.DataFrame({"attempt": attempt, "name": readings["name"]}).duplicated(keep="last")]
    if (count := attempt.max() + 1) * len(names.cat.categories) > MAX_CELLS:
        raise InputError(f"{count:,} parts by {len(names.cat.categories):,} names is too much: is --name-column right?")

    rows, names, grouped = rows.loc[attempt.index], names[attempt.index], places.loc[attempt.index].groupby(attempt)
    began = grouped["time"].min()
    places = grouped.first().assign(time=grouped["time"].max() if timed else began)
    table.attempts = places.assign(began=began), attempt
    naming = several(table.mapping.name_column)
    columns = _carried(rows.drop(columns=list({*naming, value, *bounds, *outcome})), attempt, table.notes)
    numbers = pd.Series(np.nan, rows.index)
    is_text = rows[value].dtype == "str"
    mark = table.decimal or (decimal_mark([pa.array(rows[value])], None) if is_text else None)
    for label, cells in rows[value].groupby(names, observed=True):
        values = _typed(table, label, cells, mark) if is_text else cells
        if values.dtype == np.float64:
            numbers[cells.index] = values.mask(values.isin(fillers(values.to_numpy()))).to_numpy()
        spread = values.set_axis(attempt[cells.index]).reindex(places.index)
        columns[f"{label} ({value})" if label in columns else label] = spread
    held = counted(len(names.cat.categories), "name")
    table.notes.append(f"long table: {held} in {listed(naming)}, with values in {value}")
    within = _within(table, rows, names, numbers) if bounds else None
    return Attempts(places, pd.DataFrame(columns, places.index, copy=False), table, attempt, rows[outcome], within)


def _names(table: Table, rows: pd.DataFrame, visit: pd.Series) -> pd.Series:
    """Where most parts have a name twice, as two tests may share one, a column that tells them apart joins it."""
    naming = [column(rows, name, "--name-column") for name in several(table.mapping.name_column)]
    value = table.mapping.value_column
    names, *more = (as_labels(rows[name]) for name in naming)
    if (nameless := names.isna() & rows[value].notna()).any():
        raise InputError(f"--name-column {naming[0]}: {table.where(nameless.idxmax())} has a value without a name")
    if not more and (twice := pd.concat([visit, names], axis=1).duplicated()).groupby(visit).any().mean() > 0.5:
        for name, cells in rows.drop(columns=list({*naming, value})).items():
            recurs = 2 * cells.nunique() <= len(cells) and names.groupby(cells).nunique().max() == 1
            if recurs and 2 * pd.concat([visit, cells], axis=1).duplicated().sum() < twice.sum():
                naming, more = [*naming, name], [as_labels(cells)]
                break
    table.propose(name_column=tuple(naming))
    names = _one_spelling(names.str.cat([own.fillna("") for own in more], sep=" ") if more else names)
    if len(names.cat.categories) > MAX_NAMES_PER_LINE:
        raise InputError(f"--name-column {naming[0]} holds more than {MAX_NAMES_PER_LINE:,} names, which is the limit")
    return names


def _within(table: Table, rows: pd.DataFrame, names: pd.Series, numbers: pd.Series) -> pd.Series:
    """Measuring machines write their tolerances from the nominal, which shows where a name's values all fail."""
    given = table.mapping
    low, high = (rows[bound] if bound else np.nan * numbers for bound in (given.lower_column, given.upper_column))
    numbers = numbers.where(low.notna() | high.notna())

    def miss(nominal: str | None) -> pd.Series:
        """How far each value lies outside."""
        shift = rows[nominal].fillna(0) if nominal else 0
        below, above = (low + shift).round(12) - numbers, numbers - (high + shift).round(12)
        return below.clip(lower=0).fillna(0) + above.clip(lower=0).fillna(0)

    def outside(nominal: str | None) -> pd.Series:
        return miss(nominal) > 0

    def fits(nominal: str) -> bool:
        """By distance, since the one part of a file may have failed either way."""
        return bool(np.sign(miss(None) - miss(nominal)).sum() > 0)

    if not given.nominal_column and (outside(None).groupby(names, observed=True).mean() > NEARLY_ALL).any():
        named = [name for name in rows.select_dtypes(float) if words(name) & NOMINAL_WORDS and name not in given.bounds]
        table.propose(nominal_column=next(filter(fits, named), None))
    limits, nominal = listed(filter(None, (given.lower_column, given.upper_column))), table.mapping.nominal_column
    table.notes.append(f"outcome: {given.value_column} against {limits}" + f", counted from {nominal}" * bool(nominal))
    return pd.Series(OK, rows.index, "str").mask(outside(nominal), names.astype("str")).where(numbers.notna())


def _typed(table: Table, label: str, texts: pd.Series, mark: str | None) -> pd.Series:
    cells, told = pa.array(texts), label in table.mapping.numbers
    return typed(label, cells, mark, lambda row: table.where(texts.index[row], texts.name), table.notes, told=told)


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
