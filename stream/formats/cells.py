"""One file's columns as it holds them, before they are given types."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.names import clean

Column: TypeAlias = pa.Array | pa.ChunkedArray

ITEM_SEPARATOR = "\n"  # of a list in one cell
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a decimal mark, or a thousands mark


@dataclass(kw_only=True)
class Cells:
    columns: dict[str, Column]  # of text, float64 or timestamps
    lines: np.ndarray  # where each row stands in the file
    line_word: str = "line"
    usual_decimal: str | None = None  # where no number shows which mark is the decimal one
    headings: dict[str, str] = field(default_factory=dict)  # from a row above the names
    units: dict[str, str] = field(default_factory=dict)
    labels: Collection[str] = ()  # columns whose text the format says is text, though it may hold digits
    roles: dict[str, str] = field(default_factory=dict)  # the format's own `time`, `id` and `outcome` columns
    notes: list[str] = field(default_factory=list)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Clean names, with one made up for a column that has none and a number for one that repeats."""
    seen: Counter[str] = Counter()
    result = []
    for position, name in enumerate(names, start=1):
        name = base = clean(name) or f"column {position}"
        while name in seen:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] = 1
        result.append(name)
    return result


def text_columns(rows: Sequence[Sequence[str]], width: int) -> list[Column]:
    return [pa.array([row[i] if i < len(row) else "" for row in rows], pa.string()) for i in range(width)]


def spelt(cell: Any) -> str | None:
    """Sheets and JSON mix real numbers with numbers as text, so all go the way of text, spelt beyond doubt."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if EITHER_WAY.fullmatch(text) else text
    if isinstance(cell, list):
        return ITEM_SEPARATOR.join(spelt(item) or "" for item in cell) or None
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def trimmed(cells: Column) -> Column:
    """Without stray spaces, and null where nothing is left."""
    cells = pc.utf8_trim(cells, " \t\r\n\x00\x1a\u00a0\u202f\u3000\u200b\ufeff")
    return pc.if_else(pc.equal(cells, ""), pa.scalar(None, cells.type), cells)


def flags(test: Column) -> np.ndarray:
    return test.fill_null(False).to_numpy(zero_copy_only=False)


def fits(cells: Column, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(cells, pattern))
