"""Tells columns of numbers from columns of names, and finds a file's decimal mark."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import isnan

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.columns import has_fractions
from analysis.vocabulary import NO_VALUE
from stream.errors import InputError
from stream.formats.cells import EITHER_WAY, Column, fits, flags
from stream.mapping.numbers import readings

PADDED = r"^0\d+$"
TOO_LONG = r"^\d{16,}$"  # a float would round it
LIKE_AN_EXPONENT = r"^\d{2,}[eE]\d+$"  # a die's 24E1; a program would write 2.4E+2
SAMPLE_ROWS = 1_000
MOST_LABELS = 100  # more different whole numbers than this are a measurement
FEW_LABELS = 20
NUMBERS_SHARE = 0.8  # of the cells, for stray words among them to count as values not read
CLEAR_MAJORITY = 0.75

Where = Callable[[int], str]


def as_series(cells: Column) -> pd.Series:
    """As str, as datetimes or as finite float64."""
    if not pa.types.is_floating(cells.type):
        return cells.to_pandas() if pa.types.is_timestamp(cells.type) else pd.Series(pd.array(cells, dtype="str"))
    values = cells.to_numpy(zero_copy_only=False)
    infinite = np.isinf(values)
    return pd.Series(np.where(infinite, np.nan, values) if infinite.any() else values, copy=False)


def decimal_mark(columns: Iterable[Column], usual: str | None) -> str | None:
    """The mark that a file's columns of numbers show, or None where they disagree or nothing tells."""
    votes: Counter[str] = Counter()
    samples = [pc.unique(own.take(np.arange(0, len(own), len(own) // SAMPLE_ROWS + 1))).drop_null() for own in columns]
    together = pa.chunked_array([own.cast(pa.large_string()) for own in samples], pa.large_string())
    if usual == "." and not fits(together, r",|\..*\.").any():
        return usual  # nothing could vote for a comma
    for sample in samples:
        if fits(sample, "[.,]").any():
            point, comma = ~np.isnan(_readings(sample)[0])
            if 2 * (point | comma).sum() >= len(sample):
                votes.update(_marks_shown(point, comma))
                usual = None if fits(sample, ",").any() else usual  # "1,234" is quoted whichever it means
    if not votes:
        return usual
    mark, count = votes.most_common(1)[0]
    return mark if count >= CLEAR_MAJORITY * votes.total() else None


def may_be_readings(cells: Column) -> bool:
    """Carrier "17" is a name where a format can tell, but "1.92", or numbers that seldom repeat, were saved as text."""
    sample = cells.drop_null().slice(0, SAMPLE_ROWS)
    different = len(pc.unique(sample))
    if fits(sample, r"^[+-]?\d*[.,]\d+$").any():
        return different > min(FEW_LABELS, len(sample) // 2)
    return different > max(FEW_LABELS, len(sample) // 2) and fits(sample, r"^[+-]?\d+$").mean() > 0.5


def typed(name: str, cells: Column, mark: str | None, where: Where, notes: list[str], *, told: bool) -> pd.Series:
    """Trimmed cells as float64, or as str unless they are `told` to be numbers. `mark` settles a doubtful 1.234."""
    worded = _are_words(cells[:SAMPLE_ROWS].drop_null()[:1])
    if mark == "." and not worded and (plain := _plain_numbers(cells)) is not None:
        return plain
    spellings = pc.unique(cells).drop_null()
    if not told and worded and _are_words(spellings[:SAMPLE_ROWS]):
        return as_series(cells)
    if not told and len(spellings) > SAMPLE_ROWS and np.isnan(_readings(spellings[:SAMPLE_ROWS])[0]).all():
        return as_series(cells)
    index = pc.index_in(cells, spellings).fill_null(len(spellings)).to_numpy()
    counts = np.bincount(index, minlength=len(spellings) + 1)[:-1]
    empty = flags(pc.is_in(pc.utf8_lower(spellings), pa.array(NO_VALUE, spellings.type)))
    values, units = _readings(spellings)
    unit = _shared_unit(spellings.filter(~empty), units[~empty], values[:, ~empty])
    values[:, (units != "") & (units != unit)] = np.nan
    point, comma = ~np.isnan(values)
    number = point | comma
    stray = ~number & ~empty
    blank = len(spellings) == 1 and empty.all()
    if not (told or blank) and (not number.any() or _are_labels(spellings, number, stray, counts)):
        return as_series(cells)

    def example(among: np.ndarray) -> str:
        first = int(among.argmax())
        return f"{spellings[first].as_py()!r}, {where(int((index == first).argmax()))}"

    shown = _marks_shown(point, comma)
    mark = shown[0] if len(shown) == 1 else mark
    if mark is None and (open_to_both := point & comma & (values[0] != values[1])).any():
        raise InputError(
            f"{name} ({example(open_to_both)}) may have a decimal mark or a thousands mark: "
            "give --decimal point or --decimal comma"
        )
    if stray.any():
        notes.append(
            f"{name}: {counts[stray].sum():,} of its cells are no number and count as empty ({example(stray)})"
        )
    if unit:
        notes.append(f"{name}: read as numbers in {unit}")
    chosen = np.where(comma & (~point | (mark == ",")), values[1], values[0])
    return as_series(pa.array(np.append(chosen, np.nan)[index]))


def _are_words(cells: Column) -> bool:
    """There are some, and none is a number or says that there is no value."""
    texts = cells.to_pylist()
    return bool(texts) and all(text.lower() not in NO_VALUE and all(map(isnan, readings(text)[:2])) for text in texts)


def _plain_numbers(cells: Column) -> pd.Series | None:
    """The quick way, for the many columns that need no thought."""
    try:
        cells.slice(0, SAMPLE_ROWS).cast(pa.float64())  # a cast that fails is slow, so fail on a few
        numbers = as_series(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    whole = not has_fractions(numbers.to_numpy()[:SAMPLE_ROWS])
    return None if whole and fits(pc.unique(cells), f"{PADDED}|{TOO_LONG}|{LIKE_AN_EXPONENT}").any() else numbers


def _readings(spellings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each spelling as a number with a point and with a comma, and its unit. Arrow reads the plain ones."""
    plain = fits(spellings, r"^-?\d+([.,]\d+)?([eE][+-]?\d\d?)?$")
    numbers = pc.replace_substring(pc.if_else(plain, spellings, None), ",", ".").cast(pa.float64())
    numbers = numbers.to_numpy(zero_copy_only=False)
    grouped = np.where(fits(spellings, f"^{EITHER_WAY.pattern}$"), np.round(1000 * numbers), np.nan)
    values = np.array([np.where(fits(spellings, other), grouped, numbers) for other in (",", r"\.")])
    units = np.full(len(spellings), "", dtype=object)
    odd = np.flatnonzero(~plain & fits(spellings, r"\pN"))
    for at, text in zip(odd, spellings.take(odd).to_pylist(), strict=True):
        values[0, at], values[1, at], units[at] = readings(text)
    return values, units


def _marks_shown(point: np.ndarray, comma: np.ndarray) -> list[str]:
    return [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]


def _shared_unit(spellings: pa.Array, units: np.ndarray, values: np.ndarray) -> str:
    """1A and 2A are names; 1.5A, 1 A and 1% are numbers."""
    if len(named := set(units) - {""}) != 1 or np.isnan(values).all(axis=0).any():
        return ""
    return named.pop() if fits(spellings, r"[.,]\d+[^\d.,]+$|\d[ \x{a0}]\D+$|[%°$€£]").any() else ""


def _are_labels(spellings: pa.Array, number: np.ndarray, stray: np.ndarray, counts: np.ndarray) -> bool:
    """Lot 0017 and nests 1, 2, 3 and X are names. Forces with one `ERR` among them are not."""
    fractions = (number & fits(spellings, "[.,]")).any()
    if stray.any():
        measurement = fractions or number.sum() > FEW_LABELS
        share = counts[number].sum() / counts[number | stray].sum()
        # Steel grades such as 1.4301 are few, but only many cells show that.
        few_words = fractions and stray.sum() <= 3 and (number.sum() > 3 or counts[number].sum() <= FEW_LABELS)
        if not (few_words or (measurement and share >= NUMBERS_SHARE)):
            return True
    padded = fits(spellings, PADDED).any() and number.sum() <= MOST_LABELS
    return not fractions and bool(padded or fits(spellings, f"{TOO_LONG}|{LIKE_AN_EXPONENT}").any())
