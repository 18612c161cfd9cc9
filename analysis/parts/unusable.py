"""Columns that cannot be a cause: constants, serial numbers, and the verdict under another name."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from analysis.columns import is_category
from analysis.parts.assembly import as_labels

GLANCE = 64  # the first values, which for most columns settle the question
FEWEST_SERIALS = 20
MOST_CATEGORIES = 100  # so many are always accepted
PARTS_PER_CATEGORY = 5  # beyond that, a label shared by fewer parts names a shot or a tray
VERDICT_WORDS = {"bad", "defect", "fail", "failed", "ng", "nio", "nok", "not ok", "reject", "rejected", "scrap"}
VERDICT_NAME = re.compile(r"(result|verdict|outcome|error|defect|reason|fehler)[^.]*$", re.IGNORECASE)


def is_constant(column: pd.Series) -> bool:
    if is_category(column):
        levels = column.array.codes
        return bool((levels[levels >= 0] == levels.max(initial=0)).all())
    values = column.to_numpy()
    return not any(len(part) and np.fmax.reduce(part) > np.fmin.reduce(part) for part in (values[:GLANCE], values))


def is_identifier(column: pd.Series) -> bool:
    """A label that nearly every part has to itself, or a whole number that only counts up."""
    if is_category(column):
        if len(column.cat.categories) < FEWEST_SERIALS:
            return False
        counts = np.bincount(column.array.codes + 1)[1:]
        distinct, parts = np.count_nonzero(counts), counts.sum()
    else:
        values = column.to_numpy()
        if (values[:GLANCE] % 1 > 0).any() or np.count_nonzero(np.diff(values[:GLANCE]) < 0) > GLANCE // 16:
            return False
        values = values[~np.isnan(values)]
        steps = np.diff(values)
        if (values % 1).any() or (steps < 0).any():
            return False
        distinct, parts = np.count_nonzero(steps) + 1, len(values)
    own = distinct >= FEWEST_SERIALS and distinct > 0.9 * parts
    return bool(own or distinct > max(MOST_CATEGORIES, parts / PARTS_PER_CATEGORY))


def restates_verdict(column: pd.Series, good: np.ndarray, scrapped: np.ndarray, codes: Collection[str]) -> bool:
    """Whether all good parts share one value that no scrapped part has. `good` and `scrapped` hold rows.

    With one code, a category like that may be a perfect cause, so its words or its name must read as a verdict too.
    """
    values = column.array.codes if is_category(column) else column.to_numpy()
    if not len(good) or (values[good[:GLANCE]] != values[good[0]]).any():
        return False
    if (values[good] != values[good[0]]).any() or (values[scrapped] == values[good[0]]).any():
        return False
    words = {word.casefold() for word in as_labels(column.iloc[scrapped].dropna().drop_duplicates())}
    if not words:
        return False
    worded = words <= VERDICT_WORDS.union(code.casefold() for code in codes)
    return worded or bool(VERDICT_NAME.search(str(column.name))) or (len(codes) > 1 and len(words) <= len(codes))
