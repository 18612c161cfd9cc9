"""A first guess at the columns that a command would ask for by name. It is only for a page, where the user sees it."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.parts.assembly import as_labels
from analysis.parts.restated import MOST_CODES
from analysis.parts.serials import NEARLY_ALL, SERIAL_WORDS
from analysis.vocabulary import FAILURE_WORDS, GOOD, PENDING, PLANT_WORDS, YES_OR_NO, is_verdict_word, plain, words
from stream.mapping.guess.places import TIME_WORDS, evident_time
from stream.mapping.guess.times import FIRST_CELLS, LOOKS_LIKE_DATE, has_times_of_day, is_clock
from stream.mapping.guess.verdicts import is_count
from stream.mapping.mapping import Mapping
from stream.mapping.table import Table

VERDICT_NAME = re.compile(r"result|verdict|outcome|judge?ment|ergebnis|pass.{0,4}fail|판정")
CODE_NAME = re.compile(r"reason|(error|fault|defect|fail\w*|scrap|reject).?(code|type)|fehler(code|art|bild)|grund")
PART_WORDS = (SERIAL_WORDS - {"index", "row"}) | {"part", "teil", "teilenummer", "bauteil"}
NAMING_WORDS = {"carrier", "pallet", "nest", "cavity", "mould", "mold", "tool", "fixture", "werkzeug", "kavität"}
NAMING_WORDS |= {"lot", "batch", "charge", "track", "lane", "spindle", "machine", "maschine", "variant", "recipe"}
NUMBERING_WORDS = {"no", "nr", "number", "nummer", "id", "code"}
SMALLEST_COUNTED_TIME = 36_526  # a spreadsheet's number for the year 2000; a cycle time is less
LONG_TABLE_WORDS = {
    "name_column": {"characteristic", "merkmal", "parameter", "feature", "measurement", "test", "name"},
    "value_column": {"value", "wert", "messwert", "istwert", "actual", "reading"},
    "lower_column": {"lower", "lsl", "low", "ugw", "utg", "usg"},
    "upper_column": {"upper", "usl", "high", "ogw", "otg", "osg"},
}


def propose_roles(table: Table) -> Mapping:
    """The table's mapping with a verdict, a time, a serial and categories, as far as they show."""
    frame = table.frame
    keys: dict[str, Any] = _long_table(frame)
    if "outcome" not in table.roles:
        keys["result"] = _verdicts(frame, table.headings)
    if not evident_time(table):
        keys["time"] = _times(frame)
    if "id" not in table.roles:
        keys.setdefault("part", _serial(frame))
    keys["categories"] = tuple(name for name in frame if _numbers_are_names(name, frame[name]))
    return replace(table.mapping, **keys)


def _verdicts(frame: pd.DataFrame, headings: dict[str, str]) -> tuple[str, ...]:
    """Columns that say OK, else one that is named so; with the column that says why. Else a heading's defect counts."""
    if counts := [name for name in frame if words(headings.get(name, "")) & FAILURE_WORDS and is_count(frame[name])]:
        return tuple(counts)
    shares = {name: _shares(cells) for name, cells in frame.items() if 0 < cells.nunique() <= MOST_CODES}
    worded = [name for name, own in shares.items() if GOOD & own.keys() and _verdict_share(own) > 0.5]
    named = [name for name in shares if VERDICT_NAME.search(name.casefold()) and _is_whole(frame[name])]
    flags = [name for name, own in shares.items() if words(name) & FAILURE_WORDS and own.keys() <= YES_OR_NO.keys()]
    codes = [name for name in shares if CODE_NAME.search(name.casefold()) and _is_whole(frame[name])]
    # The last stands nearest the end of the line. "Tool status: OK" is no verdict on a part.
    candidates = [name for name in worded if name in named] or [n for n in worded if not words(n) & PLANT_WORDS]
    whether = (candidates or [name for name in named if name not in codes])[-1:] or flags
    return tuple(dict.fromkeys([*whether, *codes[-1:]]))


def _shares(cells: pd.Series) -> dict[str, float]:
    counts = cells.value_counts()
    counts = counts.groupby(as_labels(counts.index.to_series()).map(plain).to_numpy()).sum()
    counts = counts[~counts.index.isin(PENDING)]
    return dict(counts / counts.sum())


def _verdict_share(shares: dict[str, float]) -> float:
    return sum(share for word, share in shares.items() if is_verdict_word(word))


def _is_whole(cells: pd.Series) -> bool:
    return cells.dtype == "str" or (cells.dtype == np.float64 and not (cells.dropna() % 1).any())


def _times(frame: pd.DataFrame) -> tuple[str, ...]:
    """Also dates whose order of day and month is open, so that the reader asks."""
    dates = [name for name in frame if frame[name].notna().mean() >= NEARLY_ALL and _is_date(frame[name])]
    if not dates:
        named = (name for name in frame.select_dtypes(float) if words(name) and words(name) <= TIME_WORDS)
        return tuple(name for name in named if frame[name].min() >= SMALLEST_COUNTED_TIME)[:1]
    best = max(dates, key=lambda name: (has_times_of_day(frame[name]), bool(words(name) & TIME_WORDS)))
    if has_times_of_day(frame[best]) or ":" in str(frame[best].dropna().iloc[0]) * (frame[best].dtype == "str"):
        return (best,)
    return (best, *[name for name in frame.loc[:, best:].columns[1:2] if is_clock(frame[name])])


def _is_date(cells: pd.Series) -> bool:
    first = cells.dropna().iloc[:FIRST_CELLS]
    return cells.dtype.kind == "M" or (cells.dtype == "str" and all(map(LOOKS_LIKE_DATE.fullmatch, first)))


def _serial(frame: pd.DataFrame) -> tuple[str, ...]:
    """A mere row number would make next week's first part a retest of this week's."""
    named = [name for name in _named(frame, PART_WORDS) if _is_whole(frame[name])]
    own = [name for name in named if frame[name].nunique() >= NEARLY_ALL * len(frame)]
    return tuple(name for name in own if frame[name].dtype == "str" or frame[name].min() > 1)[:1]


def _long_table(frame: pd.DataFrame) -> dict[str, Any]:
    """A row for each measurement: serials come again, and so do names unless it is one part, but seldom a pair."""
    found = {key: own[0] for key, known in LONG_TABLE_WORDS.items() if (own := _named(frame, known))}
    if {"name_column", "value_column"} <= found.keys() and len(set(found.values())) == len(found):
        for part in _named(frame, PART_WORDS):
            pairs = frame[list({part, found["name_column"]})]
            different = 1 if frame[part].nunique() == 1 else pairs.nunique().max()
            if 2 * different <= len(frame) and pairs.duplicated().mean() < 0.5:
                return found | {"part": (part,)}
    return {}


def _named(frame: pd.DataFrame, known: Collection[str]) -> list[str]:
    """Those whose name says least else come first, but a bare `id` last."""
    names = [name for name in frame if not words(name).isdisjoint(known)]
    return sorted(names, key=lambda name: (words(name).intersection(known) == {"id"}, len(words(name) - set(known))))


def _numbers_are_names(name: str, cells: pd.Series) -> bool:
    """`wind.carrier` and `mold_code`, but not `mold_temp`."""
    own = words(name.rpartition(".")[2] or name) - NUMBERING_WORDS
    return bool(own) and own <= NAMING_WORDS and cells.dtype == np.float64 and _is_whole(cells)
