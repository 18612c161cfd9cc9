"""Finds what follows from a verdict or is read along with it, among the features that may come from the check.

Such a feature goes with the failures better than any cause does, and would hide it.
"""

import re

import numpy as np
import pandas as pd

from analysis.columns import is_category, matrix, numbers, some
from analysis.gauges import roughness_with
from analysis.parts.defining import FEWEST_RUNS_ANYWHERE
from analysis.parts.leaks import MANY_VALUES, NEARLY_ALL, more_often
from analysis.parts.turns import names_places
from analysis.twins import twin_pairs
from analysis.vocabulary import OUTCOME_WORDS, PLANT_WORDS, YES_OR_NO, words

SAME_DIMENSION = "as read together with the check's own measurement"
OF_THE_TEST = "as written by the test or after it"
OTHER_DEFECT = "as the flag of another defect"
UNDECIDED = "as it all but decides the verdict"

STATISTIC = re.compile(
    r"(min|max)(imum)?|mean|avg|average|median|range|stdev|std|sigma|spread|rms|peak|mittel(wert)?|spanne"
    r"|kleinst|gr(ö|oe)sst|[\W_]"
)
TEST = re.compile(r"test|inspect|pr(ü|ue?)f|ensayo|essai|prueba")
DURATION = re.compile(r"time|zeit|dauer|dura[tcz]|dur[ée]e|temps|tiempo|elapsed|minut|second")
COUNT_WORDS = {"t", "num", "count", "steps"}
EARLIER = re.compile(r"before|until|wait|warte|burn|cycle|zyklus|takt")
LATER_WORDS = {"disposition", "retest", "retests", "retested", "mrb", "attempts", "verwendungsentscheid"}
HANDLING_WORDS = OUTCOME_WORDS | {"repair", "repaired", "reworked", "reparatur", "nacharbeit", "quarantine", "action"}
DEFECT_WORDS = {"scratch", "dent", "crack", "burr", "stain", "bump", "blister", "bubble", "flash", "porosity", "pore"}
DEFECT_WORDS |= {"chip", "warp", "leak", "void", "dirt", "rust", "inclusion", "deformation", "contamination", "defect"}
DEFECT_WORDS |= {"fault", "kratzer", "delle", "riss", "grat", "lunker", "fleck", "fehler"}
_DEFECTS = {word + ending for word in DEFECT_WORDS for ending in ("", "s", "es", "e", "n")}
MOSTLY = 0.8
HALF = 0.5
ROWS = 4000


def find_consequences(
    features: pd.DataFrame, failed: np.ndarray, defining: tuple[str, ...], *, stated: bool
) -> dict[str, str]:
    """Each such feature, and how that shows. Rows are in order of time, and `features` has the `defining` ones.

    Where the user has `stated` those, no other measurement is taken for the check's own.
    """
    if failed.all() or not failed.any():
        return {}
    rows = np.sort(np.r_[some(np.flatnonzero(failed), ROWS), some(np.flatnonzero(~failed), ROWS)])
    weight = np.where(failed[rows], failed.sum() / failed[rows].sum(), (~failed).sum() / (~failed[rows]).sum())
    values = dict(zip(features.columns, matrix(features, rows).T, strict=True))
    runs = np.count_nonzero(failed[1:] & ~failed[:-1])
    found = dict.fromkeys(_other_defects(features, failed), OTHER_DEFECT)
    for name, column in features.items():
        if name in defining or name in found:
            continue
        own, said = values[name], "" if words(name) & PLANT_WORDS or EARLIER.search(name.casefold()) else name
        if said and _follows(said, own, failed[rows], weight):
            found[name] = OF_THE_TEST
        elif stated or runs < FEWEST_RUNS_ANYWHERE:
            continue
        elif is_category(column):
            found |= {name: UNDECIDED} if said and _sorts(name, own, failed[rows], weight) else {}
        # A test that stops at the first fault, or a repair, leaves its mark on a duration.
        elif _decides(own, failed[rows], weight, HALF if DURATION.search(said.casefold()) else NEARLY_ALL):
            found |= {} if names_places(name, column) else {name: UNDECIDED}
    measured = [*defining, *(name for name, reason in found.items() if reason == UNDECIDED)]
    found |= dict.fromkeys(_read_with(features, measured), SAME_DIMENSION) if measured and not stated else {}
    return {name: reason for name, reason in found.items() if name not in defining}


def _follows(name: str, values: np.ndarray, failed: np.ndarray, weight: np.ndarray) -> bool:
    """By its name; or nearly all good parts share one value, and the parts with any other have mostly failed."""
    named, name = words(name), name.casefold()
    if named & LATER_WORDS or (TEST.search(name) and (DURATION.search(name) or named & COUNT_WORDS)):
        return True
    values = np.nan_to_num(values, nan=-np.inf)
    unusual = values != np.partition(values[~failed], middle := np.count_nonzero(~failed) // 2)[middle]
    if not unusual.any() or unusual[~failed].mean() > 1 - NEARLY_ALL or not _share(unusual, failed, weight) >= MOSTLY:
        return False
    # A flag or a few names could as well be a cause. Minutes of repair take many values.
    return bool(named & HANDLING_WORDS or DURATION.search(name)) or len(np.unique(values[unusual])) >= MANY_VALUES


def _decides(values: np.ndarray, failed: np.ndarray, weight: np.ndarray, reach: float) -> bool:
    """Whether that share of the failed parts lies past one limit, and nearly all parts past it have failed."""
    bad = np.sort(values[failed])
    if np.isnan(bad[-1 - (spared := int((1 - reach) * len(bad)))]):
        return False
    beyond = (values >= bad[spared], values <= bad[-1 - spared])
    sharp = any(_share(own, failed, weight) >= NEARLY_ALL and own[~failed].mean() < 1 - NEARLY_ALL for own in beyond)
    return sharp and len(np.unique(bad)) >= MANY_VALUES


def _sorts(name: str, values: np.ndarray, failed: np.ndarray, weight: np.ndarray) -> bool:
    """Whether most failed parts are spread over several names that good parts hardly have, such as scrap and rework.

    Cavities can be as bad, but are all used about as often. One such name could as well be a cause, unless it has
    nearly all the failures and the column is called a status, a bin or the like.
    """
    levels = pd.factorize(values, use_na_sentinel=False)[0]
    parts, failures = np.bincount(levels, weight), np.bincount(levels, weight * failed)
    bad = (failures >= NEARLY_ALL * parts) & (failures > 1)
    if words(name) & HANDLING_WORDS and failures[bad].sum() >= NEARLY_ALL * failures.sum():
        return True
    return bool(bad.sum() > 1 and failures[bad].sum() > HALF * failures.sum() and parts.max() > 2 * parts[bad].max())


def _share(rows: np.ndarray, failed: np.ndarray, weight: np.ndarray) -> float:
    return float(weight[rows & failed].sum() / weight[rows].sum())


def _read_with(features: pd.DataFrame, measured: list[str]) -> list[str]:
    """The other statistics of the same dimension, by their names or as twins."""
    readings = features.select_dtypes("number")
    if not (measured := [name for name in measured if name in readings]):
        return []
    stems = [_stem(name) for name in measured]
    namesakes = [name for name in readings if name not in measured and _stem(name) in stems]
    namesakes += sorted({name for own in measured for name in roughness_with(readings.columns, own)} - {*measured})
    sample = readings.take(some(np.arange(len(readings)), ROWS))
    near = [name for own in measured for name in readings.columns[sample.corrwith(sample[own]).abs() > MOSTLY - 0.2]]
    pairs = twin_pairs(readings[list(dict.fromkeys([*measured, *near]))])
    twins = [name for name in near if name not in measured and any({name, own} in pairs for own in measured)]
    found = [*namesakes, *twins]
    # What these all but determine, as the largest and the smallest diameter do the roundness.
    changes = sample.diff().fillna(0)
    known = changes[list(dict.fromkeys([*measured, *found]))].to_numpy()
    left = changes - known @ np.linalg.lstsq(known, changes.to_numpy())[0]
    found += [name for name in readings.columns[left.var() < (1 - NEARLY_ALL) * changes.var()] if name not in measured]
    return [name for name in found if not names_places(name, readings[name])]


def _stem(name: str) -> str:
    """What is left of a name without `max`, `mean` and the like."""
    return STATISTIC.sub("", name.casefold()) or name


def _other_defects(features: pd.DataFrame, failed: np.ndarray) -> list[str]:
    """Flags that are named like defects. Also those of a list in which a part has one kind of defect at most."""
    flags = {name: raised for name, column in features.items() if (raised := _flag(column)) is not None}
    flags = {name: raised for name, raised in flags.items() if not words(name) & PLANT_WORDS}
    named = [name for name in flags if words(name) & _DEFECTS]
    apart = [name for name, raised in flags.items() if not (raised & failed).any()]
    raised = np.sum([flags[name] for name in apart], axis=0)
    one_list = len(apart) > 1 and raised.max() == 1
    one_list = one_list and more_often(failed.sum(), np.sum(raised == 0), 0, np.sum(raised > 0))
    return named + (apart if one_list else [])


def _flag(column: pd.Series) -> np.ndarray | None:
    """Where it says yes, if it says nothing but yes and no."""
    if is_category(column):
        said = [YES_OR_NO.get(label.casefold()) for label in column.cat.categories[:3]]
        return None if None in said or len(said) > 2 else np.array([*said, False])[column.array.codes]
    for values in (numbers(column, np.arange(min(len(column), 64))), column.to_numpy()):
        if (np.abs(np.abs(values - 0.5) - 0.5) > 0).any():
            return None
    return values == 1
