"""Rows with the same columns, which a rule reads a column at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from stream.errors import InputError
from stream.names import shown


@dataclass
class ColumnBatch:
    """A file's columns are a frame's, and those of messages are tuples of whatever they held.

    No rule looks beyond a row, so a message gives the same record in any company, and stays a duplicate of itself.
    """

    columns: pd.DataFrame | dict[str, Sequence[Any]]
    rows: int
    faults: dict[int, tuple[str, str]] = field(default_factory=dict)  # a row's first column that is wrong, and why

    def each(self, rule: Callable[..., Any], *names: str) -> Sequence[Any] | np.ndarray:
        """The rule's answer to each row's cells, asked once for equal ones. It is None where it raises InputError."""
        if not names:
            return np.full(self.rows, rule(), dtype=object)
        if isinstance(self.columns, pd.DataFrame):
            arrays = [self.columns[name].array for name in names]
            index = reduce(_paired, (own.factorize(use_na_sentinel=False)[0] for own in arrays))
            firsts = np.flatnonzero(np.diff(np.maximum.accumulate(index), prepend=-1))  # they are numbered as they come
            cells = (own.take(firsts).to_numpy(dtype=object, na_value=None) for own in arrays)
            answers = (self._answer(rule, names, *row) for row in zip(firsts.tolist(), *cells, strict=True))
            return np.fromiter(answers, object, len(firsts))[index]
        columns = [self.columns[name] for name in names]
        if set(map(type, columns[0])) in ({str}, {int}) and len(columns) == 1:  # True and 1.0 would equal 1
            try:
                return list(map({cell: rule(cell) for cell in set(columns[0])}.__getitem__, columns[0]))
            except InputError:
                pass
        return [self._answer(rule, names, *row) for row in zip(range(self.rows), *columns, strict=True)]

    def _answer(self, rule: Callable[..., Any], names: Sequence[str], row: int, *cells: Any) -> Any:
        try:
            return rule(*cells)
        except InputError as error:
            self.faults.setdefault(row, (names[0], str(error)))
            return None


def _paired(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return pd.factorize(one.astype(np.int64) * len(other) + other)[0]


def text_of(cell: Any, name: str = "") -> str:
    """A plain value as a name: 17.0 is "17", and null or NaN is empty."""
    if isinstance(cell, str):
        return normalize("NFC", cell.strip())
    if isinstance(cell, dict | list | bytes):
        raise InputError(f"`{name}` holds {shown(cell)}, where a word or a number is needed")
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
