"""Files' rows with clean names and typed columns, and the mapping as far as it is known."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.vocabulary import listed
from stream.errors import InputError
from stream.mapping.batch import ColumnBatch
from stream.mapping.mapping import Mapping
from stream.names import counted


@dataclass(frozen=True)
class Origin:
    """The rows that one file gave."""

    name: str
    digest: str
    lines: np.ndarray
    line_word: str
    rows: np.ndarray  # counted from 1, whatever stands above and between them


@dataclass
class Table:
    """`frame` has a RangeIndex, and float64, str and datetime columns."""

    frame: pd.DataFrame
    origins: list[Origin]
    mapping: Mapping
    notes: list[str] = field(default_factory=list)  # whatever was decided or left out, for the user
    headings: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # the format's own `time`, `id` and `outcome` columns
    decimal: str | None = None
    date_orders: dict[str, str] = field(default_factory=dict)  # by column
    joined: dict[str, Origin] = field(default_factory=dict)  # of each column from a file beside the first
    good_is_settled: bool = False  # so all may have failed, as in a followed file of one part
    # Of a long table, once it is widened: each attempt's place, with when it `began`, and the attempt of each row.
    attempts: tuple[pd.DataFrame, pd.Series] | None = None

    def propose(self, **keys: Any) -> None:
        try:
            self.mapping = replace(self.mapping, **keys)
        except ValueError as error:
            raise InputError(str(error)) from error

    def propose_labels(self, name: str, labels: dict[str, str]) -> None:
        if labels:
            self.propose(labels=self.mapping.labels | {name: labels | self.mapping.labels.get(name, {})})

    def where(self, row: int, column: str = "") -> str:
        beside = self.joined.get(column)
        for origin in [beside] if beside and beside.lines[row] else self.origins:
            if row < len(origin.lines):
                return f"{origin.name} {origin.line_word} {origin.lines[row]}"
            row -= len(origin.lines)
        raise IndexError(row)

    def read(self, frame: pd.DataFrame, reader: Callable[[ColumnBatch], Any]) -> Any:
        """What a reader makes of these rows of the table. A message would be set aside; a file is refused."""
        result = reader(batch := ColumnBatch(frame, len(frame)))
        if batch.faults:
            column, reason = batch.faults[row := min(batch.faults)]
            reason = reason.replace("`timezone`", "--timezone").replace("`time_format`", "--time-format")
            raise InputError(f"{column}, {self.where(frame.index[row], column)}: {reason}")
        return result

    def each(self, cells: pd.Series, rule: Callable[[Any], Any]) -> np.ndarray:
        """Empty cells give None."""
        frame, name = cells.to_frame(), cells.name
        return self.read(frame, lambda batch: batch.each(lambda cell: None if cell is None else rule(cell), name))

    def summary(self) -> str:
        files = listed((origin.name for origin in self.origins), most=3)
        return f"{files}: {counted(len(self.frame), 'row')}, {counted(self.frame.shape[1], 'column')}"


def commonest_spellings(counts: pd.Series, same: Callable[[str], str] = str.casefold) -> dict[str, str]:
    """For each of the counted texts that is another's but for its case, the one that is written most."""
    first: dict[str, str] = {}
    texts: Iterable[str] = counts.sort_values(ascending=False, kind="stable").index
    return {text: known for text in texts if (known := first.setdefault(same(text), text)) != text}
