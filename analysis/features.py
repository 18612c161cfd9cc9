"""A table that is some rows of other tables, and copies no more of them than is asked for.

Each error code has nearly all the parts, and the search reads most columns only for a sample of those. A copy of the
whole table for each code would double the memory, and take longer than the search.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias, overload

import numpy as np
import pandas as pd

Array: TypeAlias = np.ndarray | pd.Categorical


@dataclass(frozen=True)
class _Column:
    name: str
    source: Array
    rows: np.ndarray | None = None  # in the source; None for all

    def array(self) -> Array:
        return self.source if self.rows is None else self.source.take(self.rows)

    def series(self) -> pd.Series:
        return pd.Series(self.array(), name=self.name, copy=False)

    kept = cached_property(series)


class Features:
    """Columns by name, of float64 or of categories, with rows counted from 0. It is read like a DataFrame."""

    def __init__(self, columns: Mapping[str, _Column], length: int) -> None:
        self._columns, self._length = columns, length

    @staticmethod
    def of(table: "Tabular") -> "Features":
        if isinstance(table, Features):
            return table
        return Features({name: _Column(name, array_of(column)) for name, column in table.items()}, len(table))

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    @overload
    def __getitem__(self, key: str) -> pd.Series: ...
    @overload
    def __getitem__(self, key: list[str]) -> "Features": ...
    def __getitem__(self, key: str | list[str]) -> "pd.Series | Features":
        """One column, which is kept for the next time; or a table of several."""
        if isinstance(key, str):
            return self._columns[key].kept
        return Features({name: self._columns[name] for name in key}, len(self))

    def __or__(self, other: "Features") -> "Features":
        """The columns of both, which are of the same parts."""
        return Features({**self._columns, **other._columns}, len(self))

    @cached_property
    def columns(self) -> pd.Index:
        return pd.Index(list(self), dtype="str")

    @cached_property
    def dtypes(self) -> pd.Series:
        return pd.Series([own.source.dtype for own in self._columns.values()], self.columns, dtype=object)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self._columns)

    @property
    def empty(self) -> bool:
        return 0 in self.shape

    def without(self, names: Collection[str]) -> "Features":
        """Names that it lacks are passed over."""
        return self[[name for name in self if name not in names]]

    def only(self, rows: np.ndarray) -> "Features":
        """These rows in this order. Nothing is copied."""
        if len(rows) == len(self) and (rows[1:] > rows[:-1]).all():
            return self
        before = {id(own.rows): own.rows for own in self._columns.values()}  # most columns share theirs
        after = {key: rows if own is None else own[rows] for key, own in before.items()}
        columns = {name: _Column(name, own.source, after[id(own.rows)]) for name, own in self._columns.items()}
        return Features(columns, len(rows))

    def take(self, rows: np.ndarray) -> pd.DataFrame:
        """A copy of these rows."""
        return self.only(rows).frame()

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(self, self.arrays(), strict=True)), pd.RangeIndex(len(self)), copy=False)

    def items(self) -> Iterable[tuple[str, pd.Series]]:
        """Copies one column at a time, and keeps none."""
        return ((name, own.series()) for name, own in self._columns.items())

    def arrays(self) -> Iterable[Array]:
        return (own.array() for own in self._columns.values())


Tabular: TypeAlias = pd.DataFrame | Features


def array_of(column: pd.Series) -> Array:
    return column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()
