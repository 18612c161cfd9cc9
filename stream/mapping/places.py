"""Which part a row is of, and at which line and station."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stream.errors import InputError
from stream.limits import MAX_NAME_LENGTH
from stream.mapping.batch import ColumnBatch, text_of
from stream.mapping.mapping import ConstantValue, Mapping, Paths, several
from stream.names import clean

SEPARATOR = "/"  # between the pieces of a serial
CLEAN = f"[!-~]{{1,{MAX_NAME_LENGTH}}}"


def read_names(
    batch: ColumnBatch, source: Paths | ConstantValue | None, mapping: Mapping
) -> Sequence[str] | np.ndarray | pd.Series:
    """Empty where a cell is, or where there is no source."""
    if isinstance(source, ConstantValue):
        return batch.each(lambda: clean(source.constant))
    paths = several(source)

    if len(paths) == 1 and paths[0] not in mapping.labels and _are_clean(batch.columns[paths[0]]):
        return batch.columns[paths[0]]

    def piece(cell: Any, path: str) -> str:
        text = text_of(cell, path)
        text = mapping.labels[path].get(text, text) if path in mapping.labels else text
        return text if text.isprintable() else clean(text)

    def name(*cells: Any) -> str:
        pieces = list(map(piece, cells, paths))
        if len(whole := SEPARATOR.join(pieces)) > MAX_NAME_LENGTH:
            raise InputError(f"`{paths[0]}` has {len(whole):,} characters; the limit is {MAX_NAME_LENGTH}")
        return whole if all(pieces) else ""

    return batch.each(name, *paths)


def _are_clean(cells: pd.Series | Sequence[Any]) -> bool:
    """A file's serials mostly are, and all differ, so that asking for each would take longer than reading the file."""
    return isinstance(cells, pd.Series) and cells.dtype == "str" and bool(cells.str.fullmatch(CLEAN).all())
