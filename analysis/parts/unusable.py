"""Columns that cannot be a cause: constants, serial numbers, and the verdict under another name."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from analysis.columns import has_fractions, is_category
from analysis.parts.assembly import as_labels
from analysis.parts.serials import SERIAL_WORDS, is_counter, is_serial
from analysis.parts.turns import NUMBERING
from analysis.vocabulary import AGE_WORDS, BAD, PLANT_WORDS, plain, words, words_in_order

GLANCE = 64  # the first values, which for most columns settle the question
MOST_CATEGORIES = 100  # so many are always accepted
PARTS_PER_CATEGORY = 5  # beyond that, a label shared by fewer parts names a shot or a tray
VERDICT_NAME = re.compile(r"(result|verdict|outcome|error|defect|reason|fehler)[^.]*$", re.IGNORECASE)


def is_constant(column: pd.Series) -> bool:
    """A tick in some parts and a blank in the others are two values."""
    values = column.array.codes if is_category(column) else column.to_numpy()
    glances = (np.where(np.isnan(part), np.inf, part) for part in (values[:GLANCE], values))
    return not any((part != part[:1]).any() for part in glances)


def is_identifier(name: str, column: pd.Series) -> bool:
    """A serial or a counter, or a name for every few parts."""
    if is_serial(name, column) or is_counter(column):
        return True
    if not (len(column.dtype.categories) > MOST_CATEGORIES if is_category(column) else _rises(column.to_numpy())):
        return False
    serial = words(name) & SERIAL_WORDS and not words(name) & PLANT_WORDS
    return bool(column.nunique() > max(MOST_CATEGORIES, 0 if serial else column.count() / PARTS_PER_CATEGORY))


def numbers_things(name: str, column: pd.Series) -> bool:
    """Whether its whole numbers are names. Read as amounts, those of workpieces would stand in for time."""
    *_, thing, last = "", "", *words_in_order(name)
    named = "id" in words(name) or (thing in PLANT_WORDS - AGE_WORDS and last in NUMBERING)
    return named and not is_category(column) and not has_fractions(column.to_numpy())


def _rises(values: np.ndarray) -> bool:
    glances = (part[~np.isnan(part)] for part in (values[:GLANCE], values))
    return all(not has_fractions(part) and (part[1:] >= part[:-1]).all() for part in glances)


def restates_verdict(column: pd.Series, good: np.ndarray, scrapped: np.ndarray, codes: Collection[str]) -> bool:
    """Whether all good parts share one value that no scrapped part has. `good` and `scrapped` hold rows.

    With one code, a category like that may be a perfect cause, so its words or its name must read as a verdict too.
    """
    values = column.array.codes if is_category(column) else column.to_numpy()
    if not len(good) or (values[good[:GLANCE]] != values[good[0]]).any():
        return False
    if (values[good] != values[good[0]]).any() or (values[scrapped] == values[good[0]]).any():
        return False
    said = {plain(word) for word in as_labels(column.iloc[scrapped].dropna().drop_duplicates())}
    if not said:
        return False
    worded = said <= BAD.union(map(plain, codes))
    return worded or bool(VERDICT_NAME.search(str(column.name))) or (len(codes) > 1 and len(said) <= len(codes))
