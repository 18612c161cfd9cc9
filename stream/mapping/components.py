"""The columns or fields of a row that name its components."""

import re
from collections.abc import Collection

import numpy as np

from analysis.parts.history import LINE_SEPARATOR
from storage.record import Component
from stream.mapping.batch import ColumnBatch
from stream.mapping.mapping import ComponentSource, ConstantValue, Mapping, several
from stream.mapping.places import read_names

OWN_FIELD = re.compile(r"components\.(.+)\.part")  # as a record has it


def sources_in(mapping: Mapping, columns: Collection[str]) -> dict[str, ComponentSource]:
    """By role, those whose serial is among these columns. Most stations build nothing in."""
    roles = (match[1] for name in columns if name.startswith("components.") and (match := OWN_FIELD.fullmatch(name)))
    own = {role: ComponentSource(f"components.{role}.part", f"components.{role}.line") for role in roles}
    return {role: source for role, source in (own | mapping.components).items() if set(source.paths) <= set(columns)}


def read_components(batch: ColumnBatch, sources: dict[str, ComponentSource], mapping: Mapping) -> dict[str, np.ndarray]:
    """By role, each row's line and serial as a sheet holds them, or None."""
    cells = {}
    for role, source in sources.items():
        lines, serials = (
            np.array(read_names(batch, own, mapping), dtype=object)
            for own in (source.line or ConstantValue(role), source.part)
        )
        for row in np.flatnonzero(serials.astype(bool) & ~lines.astype(bool)):
            (path,) = several(source.line)
            batch.faults.setdefault(int(row), (path, f"the component `{role}` has no line in `{path}`"))
        cells[role], named = np.full(batch.rows, None), serials.astype(bool) & lines.astype(bool)
        cells[role][named] = lines[named] + LINE_SEPARATOR + serials[named]
    return cells


def components_in(cells: dict[str, str | None]) -> dict[str, Component]:
    return {role: Component(*cell.split(LINE_SEPARATOR)) for role, cell in cells.items() if cell}
