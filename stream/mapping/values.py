"""Which columns are values, under what names, and whether as numbers or as categories."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from stream.errors import InputError
from stream.formats.objects import MAX_PATH_LENGTH, parents
from stream.limits import MAX_NAMES_PER_LINE
from stream.mapping.batch import ColumnBatch, text_of
from stream.mapping.mapping import Mapping, several, span
from stream.mapping.numbers import read_number
from stream.names import shown

OWN_VALUES, OWN_MEASURED, OWN_CONDITIONS = "values.", "measured.", "conditions."  # where a record has them
ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?")
PADDED_BASE64 = re.compile(r"([A-Za-z0-9+/]{4}){0,5}[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=")
READ_AS_THEY_ARE = frozenset({float, int, type(None)})


class Use(NamedTuple):
    name: str
    measured: bool
    category: bool
    number: bool


class Values:
    def __init__(self, mapping: Mapping, *, nested: bool = True, of_conditions: bool = False) -> None:
        """Only in `nested` rows does a dot show an object. In a table, ignoring `gap` leaves `gap.max`."""
        self._mapping, self._nested, self._of_conditions = mapping, nested, of_conditions
        self._ignored, self._measured = matcher(mapping.ignore), matcher(mapping.measured)
        self._category = matcher([*mapping.categories, *mapping.labels])
        self._number = matcher([*mapping.numbers, *(span(limits)[0] for limits in mapping.limits)])
        self.use = lru_cache(MAX_NAMES_PER_LINE)(self._use)  # stations send the same fields each time
        self.set_aside: dict[str, str] | None = None  # collects the reasons, once it is set

    def read(self, batch: ColumnBatch, taken: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The columns of values and of quality measures. `taken` names those with another use."""
        values: dict[str, Any] = {}
        measured: dict[str, Any] = {}
        for path, cells in batch.columns.items():
            if path in taken or not (use := self.use(path)):
                continue
            if use.name in (into := measured if use.measured else values):
                raise InputError(f"two values are named {shown(use.name)}: see `rename` and `ignore`")
            into[use.name] = (
                cells if _are_numbers(cells) and not use.category else batch.each(partial(self.value, use), path)
            )
        return values, measured

    def _use(self, path: str) -> Use | None:
        mapping = self._mapping
        if len(path) > MAX_PATH_LENGTH:
            raise InputError(f"the name {shown(path)} has more than {MAX_PATH_LENGTH:,} characters")
        measured = self._nested and path.startswith(OWN_MEASURED)
        if measured:
            name: str | None = path.removeprefix(OWN_MEASURED)
        elif (name := _within(path, [pairs.path for pairs in mapping.pairs])) is None:
            if mapping.values is None:
                own = OWN_CONDITIONS if self._of_conditions and path.startswith(OWN_CONDITIONS) else OWN_VALUES
                name = path.removeprefix(own) if self._nested else path
            elif path in mapping.values or (name := _within(path, mapping.values) or "").isdigit():
                name = path  # a place in a list is no name
        if not name or any(map(self._ignored, [path, name, *parents([path] if self._nested else [])])):
            return None
        name = mapping.rename.get(name, name)
        measured = measured or self._measured(name)
        return Use(name, measured, not measured and self._category(name), measured or self._number(name))

    def value(self, use: Use, cell: Any) -> Any:
        if isinstance(cell, list):
            raise InputError(f"{shown(use.name)} is a long list or one of objects: name it in `pairs` or `ignore`")
        if isinstance(cell, dict | bytes) or (use.measured and isinstance(cell, bool)):
            raise InputError(f"{shown(use.name)} holds {shown(cell)}: name it in `ignore`")
        if use.category:
            text = text_of(cell)
            return self._mapping.labels.get(use.name, {}).get(text, text) or None
        if why := self._why_no_value(use, cell):
            if self.set_aside is not None:
                self.set_aside[use.name] = why
            return None
        if use.number and isinstance(cell, str):
            try:
                return read_number(cell, self._mapping.decimal)
            except InputError as error:
                raise InputError(f"{shown(use.name)}: {error}") from error
        return float(cell) if isinstance(cell, Decimal) else cell

    def _why_no_value(self, use: Use, cell: Any) -> str | None:
        """Each of these would be a category of its own for every part."""
        text = cell if isinstance(cell, str) else ""
        if isinstance(cell, date | time) or ISO_TIME.fullmatch(text):
            return "a time, but not the part's"
        if self._mapping.envelope and not use.number and PADDED_BASE64.fullmatch(text):
            return "a decimal without its schema: set the connector's `decimal.handling.mode` to `double`"
        return None


def _are_numbers(cells: pd.Series | Sequence[Any]) -> bool:
    return cells.dtype == np.float64 if isinstance(cells, pd.Series) else READ_AS_THEY_ARE.issuperset(map(type, cells))


def _within(path: str, objects: Iterable[str]) -> str | None:
    return next((path.removeprefix(f"{own}.") for own in objects if path.startswith(f"{own}.")), None)


def matcher(patterns: Collection[str]) -> Callable[[str], bool]:
    """Only `*` is special: brackets are common in names, as in `force [N]`."""
    exact = frozenset(patterns)
    globs = [re.compile(".*".join(map(re.escape, own.split("*"))), re.DOTALL) for own in patterns if "*" in own]
    return lambda name: name in exact or any(glob.fullmatch(name) for glob in globs)


def unused_settings(mapping: Mapping, paths: Collection[str]) -> list[tuple[str, str]]:
    """Pairs of a key and what it names in vain, which is how a misspelling shows. `paths` are the columns."""
    readers = Values(mapping), Values(replace(mapping, ignore=(), rename={}))
    names = {*paths, *parents(paths), *(use.name for own in readers for use in map(own.use, paths) if use)}
    named = {
        "result": several(mapping.result),
        "code": several(mapping.code),
        "limits": [span(limits)[0] for limits in mapping.limits],
        "components": mapping.component_paths,
        "values": mapping.values or (),
        "pairs": [pairs.path for pairs in mapping.pairs],
        **{key: getattr(mapping, key) for key in ("flags", "fillers", "ignore", "rename")},
        **{key: getattr(mapping, key) for key in ("measured", "categories", "numbers", "labels")},
    }
    return [
        (key, name)
        # With `tag`, values are named by their tags, and not by columns.
        for key, some in (({} if mapping.tag else named) | {"quality": several(mapping.quality)}).items()
        for name in some
        if not (name in names or any(map(matcher([name]), names)))
    ]
