"""Tells columns of numbers from columns of names, and reads numbers in either decimal convention."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stream.errors import InputError
from stream.formats.cells import Column

NO_VALUE = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "??", ".", "*", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "(null)"}
    | {"none", "nil", "missing", "unknown", "\\n", "<na>", "k.a.", "n.v.", "inf", "-inf", "+inf", "infinity"}
    | {"-infinity", "#n/a", "#nv", "#div/0!", "#value!", "#wert!", "#ref!", "#num!", "#name?", "#null!"}
)
EXPONENT = r"(?:[eE][+-]?\d+)?"
SPELLING = {
    ".": rf"^[+-]?(?:\d+\.?\d*|\.\d+|[1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}}(?:\.\d*)?){EXPONENT}$",
    ",": rf"^[+-]?(?:\d+,?\d*|,\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d*)?){EXPONENT}$",
}
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
SPACED_THOUSANDS = r"^[+-]?\d{1,3}(?:[ '’\x{a0}\x{202f}\x{2009}]\d{3})+(?:[.,]\d*)?$"
WITH_UNIT = r"^(?P<before>[$€£]?) ?(?P<number>[+-]?[\d.,]*\d)[ \x{a0}]?(?P<unit>[^\d\s.,+-][^\d\s]{0,7}|)$"
FULL_WIDTH = r"^[－＋]?[０-９][０-９．，.,]*$"
IN_BRACKETS = r"^\(([\d.,]+)\)$"  # a spreadsheet's way to show a minus
PADDED = r"^0\d+$"
TOO_LONG = r"^\d{16,}$"  # a float would round it

SAMPLE_ROWS = 1_000
MOST_LABELS = 100  # more different whole numbers than this are a measurement
FEW_LABELS = 20
NUMBERS_SHARE = 0.8  # of the cells, for stray words among them to count as values not read
CLEAR_MAJORITY = 0.75

Where = Callable[[int], str]


def trimmed(cells: Column) -> Column:
    """Without stray spaces, and null where nothing is left."""
    cells = pc.utf8_trim(cells, " \t\r\n\x00\x1a\u00a0\u202f\u3000\u200b\ufeff")
    return pc.if_else(pc.equal(cells, ""), pa.scalar(None, cells.type), cells)


def as_text(cells: Column) -> pd.Series:
    return pd.Series(pd.array(cells, dtype="str"))


def finite(numbers: Column) -> pd.Series:
    values = numbers.to_numpy(zero_copy_only=False)
    infinite = np.isinf(values)
    return pd.Series(np.where(infinite, np.nan, values) if infinite.any() else values, copy=False)


def decimal_mark(columns: Iterable[Column], usual: str | None) -> str | None:
    """The mark that a file's columns of numbers show, or None where they disagree or nothing tells."""
    votes: Counter[str] = Counter()
    for cells in columns:
        sample = trimmed(cells.take(np.arange(0, len(cells), len(cells) // SAMPLE_ROWS + 1))).drop_null()
        point, comma = (_fits(sample, SPELLING[mark]) for mark in ".,")
        if (point | comma).sum() > len(sample) / 2:
            votes.update(_marks_shown(point, comma))
            usual = None if _fits(sample, ",").any() else usual  # "1,234" is quoted whichever it means
    if not votes:
        return usual
    mark, count = votes.most_common(1)[0]
    return mark if count >= CLEAR_MAJORITY * votes.total() else None


def typed(name: str, cells: Column, mark: str | None, where: Where, notes: list[str]) -> pd.Series:
    """Trimmed cells as float64 or as str. `mark` settles 1.234 where the column itself does not."""
    if mark == "." and (plain := _plain_numbers(cells)) is not None:
        return plain
    spellings = pc.unique(cells).drop_null()
    index = pc.index_in(cells, spellings).fill_null(len(spellings)).to_numpy()
    counts = np.bincount(index, minlength=len(spellings) + 1)[:-1]
    empty = pc.is_in(pc.utf8_lower(spellings), pa.array(NO_VALUE, spellings.type)).to_numpy(zero_copy_only=False)
    if len(spellings) == 1 and empty.all():
        return pd.Series(np.full(len(cells), np.nan))
    bare, unit = _bare(spellings, empty)
    point, comma = (_fits(bare, SPELLING[either]) for either in ".,")
    number = point | comma
    stray = ~number & ~empty
    if not number.any() or _are_labels(spellings, number, stray, counts):
        return as_text(cells)

    def example(among: np.ndarray) -> str:
        first = int(among.argmax())
        return f"{spellings[first].as_py()!r}, {where(int((index == first).argmax()))}"

    shown = _marks_shown(point, comma)
    open_to_both = point & comma & _fits(bare, "[.,]")
    mark = shown[0] if len(shown) == 1 else mark
    if mark is None and open_to_both.any():
        raise InputError(
            f"{name} ({example(open_to_both)}) may have a decimal mark or a thousands mark: "
            "give --decimal point or --decimal comma"
        )
    with_comma = comma & (~point | (mark == ","))
    digits = pc.if_else(
        with_comma,
        pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", "."),
        pc.replace_substring(bare, ",", ""),
    )
    values = finite(pc.if_else(number, digits, None).cast(pa.float64())).to_numpy()
    if stray.any():
        notes.append(
            f"{name}: {counts[stray].sum():,} of its cells are no number and count as empty ({example(stray)})"
        )
    if unit:
        notes.append(f"{name}: read as numbers in {unit}")
    return pd.Series(np.append(values, np.nan)[index], copy=False)


def _plain_numbers(cells: Column) -> pd.Series | None:
    """The quick way, for the many columns that need no thought."""
    try:
        cells.slice(0, SAMPLE_ROWS).cast(pa.float64())  # a cast that fails is slow, so fail on a few
        numbers = finite(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    whole = not (numbers.iloc[:SAMPLE_ROWS] % 1).any()
    return None if whole and _fits(pc.unique(cells).drop_null(), f"{PADDED}|{TOO_LONG}").any() else numbers


def _fits(cells: Column, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _marks_shown(point: np.ndarray, comma: np.ndarray) -> list[str]:
    return [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]


def _bare(spellings: pa.Array, empty: np.ndarray) -> tuple[pa.Array, str]:
    """Without spaces between thousands, a spreadsheet's guards, or a unit that the whole column shares."""
    bare = pc.replace_substring(pc.utf8_ltrim(spellings, "'"), "−", "-")
    if (wide := _fits(bare, FULL_WIDTH)).any():
        bare = pc.if_else(wide, pc.utf8_normalize(bare, "NFKC"), bare)
    if _fits(bare, IN_BRACKETS).any() and _fits(bare, r"^\d").any() and not _fits(bare, r"^-\d").any():
        bare = pc.replace_substring_regex(bare, IN_BRACKETS, r"-\1")
    if (spaced := _fits(bare, SPACED_THOUSANDS)).any():
        bare = pc.if_else(spaced, pc.replace_substring_regex(bare, r"[^\d.,+-]", ""), bare)
    if _fits(bare, r"^[\d.,]+-$").any():  # SAP puts the sign last
        bare = pc.replace_substring_regex(bare, r"^([\d.,]+)-$", r"-\1")
    filled = bare.filter(~empty)
    # 1A and 2A are names; 1.5A, 1 A and 1% are numbers.
    if not _fits(filled, r"[.,]\d+[^\d.,]+$|\d[ \x{a0}]\D+$|[%°$€£]").any() or not _fits(filled, WITH_UNIT).all():
        return bare, ""
    pieces = pc.extract_regex(bare, WITH_UNIT)
    units = set(pc.unique(pc.struct_field(pieces, "unit")).drop_null().to_pylist()) - {""}
    units |= set(pc.unique(pc.struct_field(pieces, "before")).drop_null().to_pylist()) - {""}
    return (pc.struct_field(pieces, "number").fill_null(""), units.pop()) if len(units) == 1 else (bare, "")


def _are_labels(spellings: pa.Array, number: np.ndarray, stray: np.ndarray, counts: np.ndarray) -> bool:
    """Lot 0017 and nests 1, 2, 3 and X are names. Forces with one `ERR` among them are not."""
    fractions = (number & _fits(spellings, "[.,]")).any()
    if stray.any():
        measurement = fractions or number.sum() > FEW_LABELS
        share = counts[number].sum() / counts[number | stray].sum()
        few_words = fractions and stray.sum() <= 3 < number.sum()
        if not (few_words or (measurement and share >= NUMBERS_SHARE)):
            return True
    padded = _fits(spellings, PADDED).any() and number.sum() <= MOST_LABELS
    return not fractions and bool(padded or _fits(spellings, TOO_LONG).any())
