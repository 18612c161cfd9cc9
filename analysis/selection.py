"""Chooses parts by tests such as `carrier=17`, `tryshot!=D` or `time>=2026-03-02`."""

import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from msgspec import Struct

from analysis.columns import is_category
from analysis.errors import AnalysisError
from analysis.parts.assembly import Parts
from analysis.parts.history import CODE_SEPARATOR, OK
from analysis.stations import without_station
from analysis.vocabulary import listed

Columns = Mapping[str, pd.Series]  # each has an entry for each part

FORM = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
MOST_NAMED = 12


class PartTest(Struct, frozen=True):
    column: str
    sign: str
    value: str  # empty for a blank

    @classmethod
    def parse(cls, text: str) -> "PartTest":
        """Raises ValueError."""
        match = FORM.fullmatch(normalize("NFC", text).strip())
        if not match or match[1] in "!<>=" or (match[2] in ("=", "<") and match[3].startswith((">", "<="))):
            raise ValueError(f"{text!r} is no test: write COL=VALUE, COL!=VALUE, or COL with <, <=, > or >=")
        test = cls(match[1].strip(), match[2].replace("==", "="), match[3].strip())
        if test.sign in ORDERS and _number(test.value) is None and _time(test.value) is None:
            raise ValueError(f"{text!r} needs a number after {test.sign}, or a time such as 2026-03-02T06:00")
        return test

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{self.value}"

    def names(self, known: Collection[str]) -> list[str]:
        """The columns that it means, however they are typed. A name without its station means every station's."""
        if self.column in known:
            return [self.column]
        wanted = _key(self.column)
        same = [name for name in known if _key(name) == wanted]
        return same or [
            name for name in known if _key(name).endswith(f".{wanted}") or _key(without_station(name)) == wanted
        ]

    def holds(self, columns: Columns, parts: int, timezone: str | None = None) -> np.ndarray:
        """For each part. `!=` is the opposite of `=`, so it holds for a blank, and where there is no such column."""
        own = [columns[name] for name in self.names(columns)]
        if self.value:
            found = [_compared(column, self, timezone or "UTC") for column in own]
        else:
            found = [column.notna().to_numpy() for column in own]
        anywhere = np.logical_or.reduce([np.zeros(parts, dtype=bool), *found])
        return ~anywhere if (self.sign == "!=") == bool(self.value) else anywhere


def results(parts: Parts) -> pd.Series:
    """Each one's codes, or OK; missing without a verdict."""
    failures = parts.verdicts[parts.verdicts["code"] != OK].set_index("row")["code"]
    result = pd.Series(OK, parts.verdicts["row"].unique(), "str").reindex(parts.ids.index)
    result.update((failures + CODE_SEPARATOR).groupby(level=0).sum().str.removesuffix(CODE_SEPARATOR))
    return result


def columns_of(parts: Parts) -> dict[str, pd.Series]:
    """Their values and measures; and `part`, `time` and `result`, unless a value has that name."""
    own = {"part": parts.ids, "result": results(parts)} | ({"time": parts.time} if parts.timed else {})
    return own | dict(parts.measured.items()) | dict(parts.features.items())


def passing(tests: Sequence[PartTest], columns: Columns, timezone: str | None = None) -> np.ndarray:
    """Where all tests hold. Raises AnalysisError for an unknown column, or if no part is left."""
    kept = np.ones(len(next(iter(columns.values()))), dtype=bool)
    for test in tests:
        check_column(test, columns)
        if not (own := test.holds(columns, len(kept), timezone)).any():
            raise AnalysisError(f"{test} holds for no part. {what_there_is(test, columns, timezone)}")
        kept &= own
    if not kept.any():
        raise AnalysisError(f"no part passes all of {listed(map(str, tests), most=MOST_NAMED)}")
    return kept


def excluded(exclude: Iterable[str], columns: Columns, parts: int, timezone: str | None) -> np.ndarray:
    """Where any test of the setting holds. One whose column has not come yet is passed over."""
    tests = [test for test in map(PartTest.parse, exclude) if test.names(columns)]
    return np.logical_or.reduce([np.zeros(parts, dtype=bool), *(own.holds(columns, parts, timezone) for own in tests)])


def counted_parts(parts: Parts, exclude: Collection[str], timezone: str | None) -> Parts:
    """Those that the setting `exclude` leaves."""
    return only(parts, ~excluded(exclude, columns_of(parts), len(parts), timezone)) if exclude else parts


def only(parts: Parts, kept: np.ndarray) -> Parts:
    """As if the others had never been made. `kept` says it for each part."""
    if kept.all():
        return parts
    parts = parts.rows(kept)
    features, measured = parts.features.dropna(axis=1, how="all"), parts.measured.dropna(axis=1, how="all")
    for name in features.select_dtypes("category"):
        features[name] = features[name].cat.remove_unused_categories()
    return replace(
        parts, features=features, measured=measured, stations={name: parts.stations[name] for name in features}
    )


def nearest_columns(test: PartTest, known: Collection[str]) -> list[str]:
    wanted = _key(test.column)
    keys = {_key(own): name for name in known for own in (without_station(name), name)}
    near = [*get_close_matches(wanted, keys), *(key for key in keys if wanted in key)]
    return list(dict.fromkeys(keys[key] for key in near))[:3]


def check_column(test: PartTest, known: Collection[str]) -> None:
    """Raises AnalysisError, with the nearest names."""
    if not test.names(known):
        near = nearest_columns(test, known)
        offer = f"Did you mean {listed(near, 'or')}?" if near else f"The columns are {listed(known, most=MOST_NAMED)}."
        raise AnalysisError(f"{test}: there is no column {test.column}. {offer}")


def what_there_is(test: PartTest, columns: Columns, timezone: str | None) -> str:
    """A sentence on the values of the test's column, the nearest first."""
    values = pd.concat([columns[name] for name in test.names(columns)]).dropna()
    if values.empty:
        return f"{test.column} is blank in every part."
    if values.dtype.kind == "M":
        first, last = _wall(values, timezone or "UTC").agg(["min", "max"])
        return f"The times run from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, in {timezone or 'UTC'}."
    if values.dtype.kind == "f" and (test.sign in ORDERS or values.nunique() > MOST_NAMED):
        return f"Its values run from {values.min():.10g} to {values.max():.10g}."
    levels = list(dict.fromkeys(word for own in values.value_counts().index for word in _words(own)))
    near = get_close_matches(test.value, levels[: 1000 * MOST_NAMED])
    return f"Its values are {listed(dict.fromkeys([*near, *levels]), most=MOST_NAMED)}."


def _compared(column: pd.Series, test: PartTest, timezone: str) -> np.ndarray:
    compare, number, when = ORDERS.get(test.sign, operator.eq), _number(test.value), _time(test.value)
    if column.dtype.kind == "M":
        return _times_compared(column, compare, when, timezone)
    if column.dtype.kind == "f":
        return compare(column.to_numpy(), np.nan if number is None else number)
    levels = (column if is_category(column) else column.astype("category")).array
    names = pd.Series(levels.categories, dtype="str")
    if test.sign not in ORDERS:
        found = _named(names, test.value)
    elif number is None:
        found = _times_compared(pd.to_datetime(names.map(_wall_of_text(timezone))), compare, when, timezone)
    else:
        found = compare(np.array([_number(name) for name in names], dtype=float), number)
    return np.append(found, False)[levels.codes]


def _named(levels: pd.Series, value: str) -> np.ndarray:
    """Upper and lower case are told apart only where some part has the value as it was typed."""
    words, wanted = [_words(level) for level in levels], _words(value)[0]
    exact = np.array([wanted in own for own in words], dtype=bool)
    return exact if exact.any() else np.array([wanted.casefold() in map(str.casefold, own) for own in words], bool)


def _words(level: str | float) -> list[str]:
    """A part's several codes, with 17.0 as 17."""
    text = level if isinstance(level, str) else f"{level:.15g}"
    return [re.sub(r"^(-?\d+)[.,]0+$", r"\1", word.strip()) for word in text.split(CODE_SEPARATOR)]


def _times_compared(times: pd.Series, compare: Any, when: date | time | None, timezone: str) -> np.ndarray:
    """A date stands for its whole day, and a time of day for that time on every day."""
    wall = _wall(times, timezone)
    if isinstance(when, datetime):
        if when.tzinfo and times.dt.tz:
            return compare(times, when).to_numpy()
        return compare(wall, _wall(pd.Series([when]), timezone)[0]).to_numpy()
    if isinstance(when, date):
        return compare(wall.dt.normalize(), pd.Timestamp(when)).to_numpy()
    if isinstance(when, time):
        return compare(wall - wall.dt.normalize(), pd.Timedelta(f"{when:%H:%M:%S.%f}")).to_numpy()
    return np.zeros(len(times), dtype=bool)


def _wall(times: pd.Series, timezone: str) -> pd.Series:
    return times.dt.tz_convert(timezone).dt.tz_localize(None) if times.dt.tz else times


def _wall_of_text(timezone: str) -> Any:
    def read(text: str) -> pd.Timestamp | None:
        when = _time(text)
        return _wall(pd.Series([pd.Timestamp(when)]), timezone)[0] if isinstance(when, date) else None

    return read


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def _time(text: str) -> date | time | None:
    for kind in () if NUMBER.fullmatch(text) else (date, datetime, time):
        with suppress(ValueError):
            return kind.fromisoformat(text.zfill(5))  # 6:00
    return None


def _key(name: str) -> str:
    return re.sub(r"[\s_]", "", name.casefold())
