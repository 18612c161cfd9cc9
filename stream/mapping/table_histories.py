"""From a table and its columns' roles to each line's history."""

import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.parts.assembly import as_labels
from analysis.parts.history import History, Sheet
from stream.errors import InputError
from stream.mapping import outcomes, tolerances
from stream.mapping.long_table import widen
from stream.mapping.places import find_places
from stream.mapping.roles import Roles
from stream.mapping.set_aside import OTHER_DEFECT, SERIAL, SERIAL_WORDS, set_aside
from stream.mapping.table import Table
from stream.names import column, columns, counted, listed, matching, words

FEWEST_TO_REPEAT = 5  # columns of numbers, for equal rows to be no chance
MANY_ROWS = 100
NEARLY_ALL = 0.9


def table_histories(table: Table, roles: Roles) -> dict[str, History]:
    """Adds what it decided to the table's notes. Raises InputError."""
    places, used, timed = find_places(table, roles)
    frame = table.frame.drop(columns=list(set(used)))
    if len(places) < len(frame):
        frame = frame.loc[places.index]
    checks: list[pd.Series] = []
    wanted = list(roles.outcome)
    if roles.name_column or roles.value_column or roles.lower_column or roles.upper_column:
        frame, places, checks, wanted = _from_long(table, frame, places, roles, timed=timed)
    frame, places = frame.reset_index(drop=True), places.reset_index(drop=True)

    def chosen(patterns: tuple[str, ...], option: str) -> list[str]:
        """An option may also name a column that another has taken already."""
        left = [
            pattern
            for pattern in patterns
            if matching(list(frame), pattern) or not matching(list(table.frame), pattern)
        ]
        return columns(frame, left, option, table.headings)

    ignored = chosen(roles.ignore, "--ignore")
    outcome = columns(frame, wanted, "--outcome", table.headings)
    outcome = [name for name in outcome if name not in ignored] or outcome
    if outcome:
        counts = roles.counts or _stands_among_counts(table, outcome[0])
        checks += outcomes.verdicts({n: frame[n] for n in outcome}, roles.ok, counts=counts, notes=table.notes)
    judged = [tolerances.check_limits(frame, limits, table.notes) for limits in roles.limits]
    limited = dict(judged)
    checks += [verdicts for _, verdicts in judged]
    if own := table.roles.get("outcome"):
        ignored.append(own)
        if not checks:
            checks.append(frame[own])
            table.notes.append("outcome: the file's own limits; the error code is the characteristic that is outside")
    places["result"] = outcomes.combined(checks) if checks else pd.Series(index=places.index, dtype="str")

    measured = chosen(roles.measured, "--measured")
    if texts := [name for name in measured if frame[name].dtype != np.float64 and frame[name].notna().any()]:
        raise InputError(f"--measured {texts[0]}: it does not hold numbers")
    categories = chosen(roles.categories, "--category")
    taken = {*ignored, *outcome, *measured}
    kept = {*chosen(roles.keep, "--keep"), *categories, *limited}
    candidates = [name for name in frame if name not in taken | kept]
    reasons = _reasons(table, frame, places, candidates, outcome)
    features = {
        name: _feature(frame[name], as_category=name in categories)
        for name in frame
        if name not in taken and name not in reasons
    }
    values = pd.DataFrame(features, frame.index, copy=False)
    if not (roles.id or "id" in table.roles):
        table.notes += _repeats(frame, [name for name in reasons if reasons[name] == SERIAL], values)
    elif roles.id and not roles.name_column:
        _refuse_overwriting(places, values.drop(columns=list(kept), errors="ignore"), roles)
    return {
        line: History(_sheets(rows, values, frame[measured]), timed=timed)
        for line, rows in places.groupby("line", observed=True)
    }


def _from_long(
    table: Table, frame: pd.DataFrame, places: pd.DataFrame, roles: Roles, *, timed: bool
) -> tuple[pd.DataFrame, pd.DataFrame, list[pd.Series], list[str]]:
    """The wide frame and its places, the verdicts that the long rows gave, and the outcomes still to be found."""
    if not (roles.name_column and roles.value_column):
        raise InputError("a long table needs both --name-column and --value-column")
    name, value = column(frame, roles.name_column, "--name-column"), column(frame, roles.value_column, "--value-column")
    given = {"--lower-column": roles.lower_column, "--upper-column": roles.upper_column}
    bounds = {option: column(frame, bound, option) for option, bound in given.items() if bound}
    for option, bound in bounds.items():
        if frame[bound].dtype != np.float64:
            raise InputError(f"{option} {bound}: it does not hold numbers")
    beside = {pattern: matching(list(frame), pattern, table.headings) for pattern in roles.outcome}
    outcome = {known: frame[known] for found in beside.values() for known in found}
    carried = frame.drop(columns=list({name, value, *bounds.values(), *outcome}))
    attempts = widen(table, carried, places, name, value, judging=[*outcome, *bounds.values()], timed=timed)

    checks = outcomes.verdicts(outcome, roles.ok, counts=roles.counts, notes=table.notes) if outcome else []
    if bounds:
        low, high = (frame[bounds[option]] if option in bounds else np.nan for option in given)
        limited = attempts.numbers.where(frame[list(bounds.values())].notna().any(axis=1))
        checks.append(tolerances.within(limited, low, high, attempts.names.astype("str")))
        table.notes.append(f"outcome: {value} against {listed(bounds.values())}")
    wanted = [pattern for pattern, found in beside.items() if not found]
    return attempts.frame, attempts.places, [attempts.verdicts(check) for check in checks], wanted


def _reasons(
    table: Table, frame: pd.DataFrame, places: pd.DataFrame, candidates: list[str], outcome: list[str]
) -> dict[str, str]:
    flags = bool(set(outcome) & set(places["result"].dropna().unique())) or len(outcome) > 1
    reasons = dict(set_aside(frame, places, candidates, flags=flags))
    headings = {table.headings.get(name) for name in outcome if flags} - {None}
    reasons |= {n: OTHER_DEFECT for n in candidates if table.headings.get(n) in headings and _is_count(frame[n])}
    for reason in dict.fromkeys(reasons.values()):
        table.notes.append(f"set aside as {reason}: {listed(name for name in reasons if reasons[name] == reason)}")
    if reasons:
        table.notes[-1] += " (--keep COL takes one back)"
    return reasons


def _is_count(values: pd.Series) -> bool:
    filled = values.dropna()
    return bool(filled.dtype == np.float64 and not (filled % 1).any() and (filled == 0).mean() > 0.5)


def _stands_among_counts(table: Table, outcome: str) -> bool:
    """Under a heading such as Defects, where the other columns count defects too."""
    heading = table.headings.get(outcome)
    beside = [name for name in table.frame if name != outcome and heading and table.headings.get(name) == heading]
    return len(beside) > 1 and "code" not in words(outcome) and all(_is_count(table.frame[name]) for name in beside)


def _repeats(frame: pd.DataFrame, serials: list[str], values: pd.DataFrame) -> Iterator[str]:
    """Rows that may not be parts of their own. Nothing proves it, so they stay."""
    for name in serials:
        if words(name) & (SERIAL_WORDS | {"part"}) and (again := frame[name].dropna().duplicated().sum()):
            yield f"{name} repeats in {counted(again, 'row')}: if it names the part, --id '{name}' makes them retests"
    numbers = [column.to_numpy() for _, column in values.items() if column.dtype == np.float64]
    if len(numbers) >= FEWEST_TO_REPEAT:
        rows = np.arange(1, len(values))
        for cells in numbers:
            rows = rows[(cells[rows] == cells[rows - 1]) | (np.isnan(cells[rows]) & np.isnan(cells[rows - 1]))]
        if 20 * len(rows) > len(values):
            yield f"{counted(len(rows), 'row')} with every number of the row before, each still taken as a part"


def _refuse_overwriting(places: pd.DataFrame, values: pd.DataFrame, roles: Roles) -> None:
    """Retests and corrections are the exception. Where nearly every part has them, the rows are something else."""
    part = places.groupby(["line", "station", "part"], observed=True).ngroup()
    if len(part) < MANY_ROWS or 2 * part.nunique() > len(part):
        return
    if differing := [name for name in values if (values[name].groupby(part).nunique() > 1).mean() > NEARLY_ALL]:
        raise InputError(
            f"--id {listed(roles.id)}: nearly every part has rows that differ in {listed(differing)}. "
            "For a row to each measurement give --name-column and --value-column, and for a row to each station "
            "--station-column. If the rows are parts, leave out --id; if they are retests, --keep those columns"
        )


def _feature(values: pd.Series, *, as_category: bool) -> pd.Series:
    if values.dtype == np.float64 and not as_category:
        return values
    labels = as_labels(values).astype("category")
    spelling = {label: unicodedata.normalize("NFC", label) for label in labels.cat.categories}
    return (
        labels if list(spelling) == list(spelling.values()) else labels.map(spelling).astype("str").astype("category")
    )


def _sheets(places: pd.DataFrame, values: pd.DataFrame, measured: pd.DataFrame) -> dict[str, Sheet]:
    sheets = {}
    for station, rows in places.groupby("station", observed=True):
        prefix = f"{station}." if station else ""
        own = _filled(values, rows.index)
        names = [name if name.startswith(prefix) else prefix + name for name in own]
        if len(set(names)) < len(names):
            names = [prefix + name for name in own]
        records = rows[["part", "time", "result"]].reset_index(drop=True)
        sheets[station] = Sheet(records, own.set_axis(names, axis=1), _filled(measured, rows.index))
    return sheets


def _filled(frame: pd.DataFrame, rows: pd.Index) -> pd.DataFrame:
    """These rows of the columns that have something in them."""
    whole = len(rows) == len(frame)
    picked = ((name, values if whole else values.iloc[rows].reset_index(drop=True)) for name, values in frame.items())
    filled = {name: values for name, values in picked if values.notna().any()}
    return pd.DataFrame(filled, pd.RangeIndex(len(rows)), copy=False)
