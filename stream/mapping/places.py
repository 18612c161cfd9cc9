"""Which part a row is of, and at which line and station."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream.errors import InputError
from stream.limits import MAX_NAME_LENGTH
from stream.mapping.batch import ColumnBatch, text_of
from stream.mapping.mapping import ConstantValue, Mapping, Paths, several
from stream.names import clean

SEPARATOR = "/"  # between the pieces of a serial


def read_names(
    batch: ColumnBatch, source: Paths | ConstantValue | None, mapping: Mapping
) -> Sequence[str] | np.ndarray:
    """Empty where a cell is, or where there is no source."""
    if isinstance(source, ConstantValue):
        return batch.each(lambda: clean(source.constant))
    paths = several(source)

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
