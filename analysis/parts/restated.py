"""Columns of an export that only say its outcome again.

Losing a real cause is worse than showing a false one, so each rule needs more than a perfect match.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.parts.assembly import as_labels
from analysis.parts.history import CODE_SEPARATOR, OK
from analysis.vocabulary import FAILURE_WORDS, OUTCOME_WORDS, PLANT_WORDS, YES_OR_NO, is_verdict_word, words

RESTATES = "restating the outcome"
OTHER_DEFECT = "other defects' flags"

SAMPLE_ROWS = 2_000
FEWEST_FAILURES = 3
NEARLY_ALL = 0.9
MOST_CODES = 50


def restated(columns: Mapping[str, pd.Series], results: pd.Series, *, flags: bool) -> dict[str, str]:
    """Each such column, and in what way. With `flags` the outcome came from flags, and other defects may too."""
    reasons: dict[str, str] = {}
    scrapped = (results.notna() & (results != OK)).to_numpy()
    good, failed = np.flatnonzero(results == OK), np.flatnonzero(scrapped)
    if len(failed) < FEWEST_FAILURES or not len(good):
        return reasons
    alarms: dict[str, np.ndarray] = {}
    for name, values in columns.items():
        if (raised := _unlike_good(values, good)) is None:
            continue
        if _restates(name, values, raised, results, good, failed):
            reasons[name] = RESTATES
        alarms[name] = raised
    # A flag that is mostly raised in good parts is no piece of the outcome, though it may be of one that restates it.
    suspects = (name for name, raised in alarms.items() if reasons or raised[good].sum() <= raised[failed].sum())
    binary = [name for name in suspects if _is_binary(columns[name])]
    wholes = [alarms[name] for name in binary if flags and reasons.get(name) == RESTATES]
    pieces = {name: alarms[name] for name in binary if name not in reasons and not words(name) & PLANT_WORDS}
    for whole in [scrapped, *wholes]:
        reasons |= dict.fromkeys(_breakdown(pieces, whole, failed), OTHER_DEFECT)
    return reasons


def _unlike_good(values: pd.Series, good: np.ndarray) -> np.ndarray | None:
    """Where the column differs from the one value that most good parts have; None if they have no such value."""
    rows, filled = good[:: len(good) // SAMPLE_ROWS + 1], ~values.array.isna()
    if 2 * np.count_nonzero(filled[rows]) <= len(rows):
        return filled
    levels, seen = values.array.take(rows[filled[rows]]).factorize()
    if 2 * (counts := np.bincount(levels)).max() < len(rows):
        return None
    return filled & np.asarray(values.array != seen[counts.argmax()], dtype=bool)


def _distinct(values: pd.Series) -> list[Any]:
    return [own for own in values.array.unique().tolist() if pd.notna(own)]


def _is_binary(values: pd.Series) -> bool:
    seen = _distinct(values)
    return len(seen) <= 2 and all(text.casefold() in YES_OR_NO for text in as_labels(pd.Series(seen)))


def _restates(
    name: str, values: pd.Series, raised: np.ndarray, results: pd.Series, good: np.ndarray, failed: np.ndarray
) -> bool:
    among_failed, among_good = raised[failed].mean(), raised[good].mean()
    if among_failed <= among_good:
        return False
    marks = values.to_numpy()[raised] if values.dtype == np.float64 else np.empty(0)
    if len(pd.unique(marks)) > MOST_CODES:
        return False  # a defect's size is the check's own measurement
    if values.dtype == "str" and all(map(is_verdict_word, _distinct(values))):
        return bool(among_failed > 5 * among_good)
    if words(name) & OUTCOME_WORDS:
        measured = bool((marks % 1).any())
        # "Machine failure" is a verdict; "tool status" is the state of a tool.
        of_the_plant = words(name) & PLANT_WORDS and not (words(name) & FAILURE_WORDS and "machine" in words(name))
        return not (measured or of_the_plant) and among_failed >= NEARLY_ALL and among_good < 1 - NEARLY_ALL
    if among_good or among_failed < NEARLY_ALL or words(name) & PLANT_WORDS:
        return False
    if values.dtype == "str" and values.iloc[good].isna().all():
        return True  # written only once a part has failed
    codes = results.iloc[failed].str.split(CODE_SEPARATOR).str[0]
    pairs = pd.DataFrame({"code": codes, "mark": values.iloc[failed]}).dropna().drop_duplicates()
    code_for_code = len(pairs) > 1 and pairs["code"].is_unique and pairs["mark"].is_unique
    same_words = (as_labels(pairs["mark"]).str.casefold() == pairs["code"].str.casefold()).all()
    # A station's own flag was recorded before the verdict, so it may well be the cause.
    return bool(code_for_code or same_words or (among_failed == 1 and "." not in name and _is_binary(values)))


def _breakdown(flags: dict[str, np.ndarray], whole: np.ndarray, failed: np.ndarray) -> list[str]:
    """Flags that each imply a failure and together make up nearly all of them: a flag for each kind of defect."""
    pieces = [
        name
        for name, raised in flags.items()
        if "." not in name and raised.any() and whole[raised].mean() >= NEARLY_ALL
    ]
    covered = np.logical_or.reduce([np.zeros_like(whole), *(flags[name] for name in pieces)])
    covered[failed] |= whole.sum() > len(failed)
    return pieces if len(pieces) > 1 and covered[whole].mean() >= NEARLY_ALL else []
