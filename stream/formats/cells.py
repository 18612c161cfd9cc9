"""One file's columns as it holds them, before they are given types."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from stream.names import clean

Column: TypeAlias = pa.Array | pa.ChunkedArray


@dataclass(kw_only=True)
class Cells:
    columns: dict[str, Column]
    lines: np.ndarray  # where each row stands in the file
    line_word: str = "line"
    typed: bool = False  # the format has types of its own, so its text is text
    usual_decimal: str | None = None  # where no number shows which mark is the decimal one
    headings: dict[str, str] = field(default_factory=dict)  # from a row above the names
    units: dict[str, str] = field(default_factory=dict)
    labels: frozenset[str] = frozenset()  # columns that the format says are names, though they may hold digits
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
