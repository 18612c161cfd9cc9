"""Which fields of a message are values, under what names, and whether as numbers or as categories."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from stream.errors import InputError
from stream.formats.paths import MAX_PATH_LENGTH, flatten, parents, shown, text_of
from stream.limits import MAX_NAMES_PER_LINE, MAX_VALUES_PER_RECORD
from stream.mapping.fields import FieldMapping, Pairs

OWN_VALUES, OWN_MEASURED = "values.", "measured."  # where a record has them
NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?")
PADDED_BASE64 = re.compile(r"([A-Za-z0-9+/]{4}){0,5}[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=")
NOT_READ = frozenset({"", "-", "?", "n/a", "na", "nan", "none", "null"})


class _Use(NamedTuple):
    name: str
    measured: bool
    category: bool
    number: bool


class Values:
    def __init__(self, mapping: FieldMapping, taken: Collection[str]) -> None:
        """`taken` holds the paths with another use, such as the part's serial."""
        self._mapping, self._taken = mapping, taken
        self._ignored, self._measured = matcher(mapping.ignore), matcher(mapping.measured)
        self._category, self._number = matcher([*mapping.categories, *mapping.labels]), matcher(mapping.numbers)
        # Stations send the same fields each time, so each is looked up once.
        self._use_of_path = lru_cache(MAX_NAMES_PER_LINE)(self._path_use)
        self._use_of_name = lru_cache(MAX_NAMES_PER_LINE)(self._name_use)

    def read(self, fields: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The values and the quality measures."""
        values: dict[str, Any] = {}
        measured: dict[str, Any] = {}
        for use, value in self._used(fields):
            into = measured if use.measured else values
            if use.name in into:
                raise InputError(f"two values are named {shown(use.name)}: see `rename` and `ignore`")
            into[use.name] = value if type(value) is float and not use.category else self._converted(value, use)
        return values, measured

    def set_aside(self, fields: dict[str, Any]) -> dict[str, str]:
        return {use.name: why for use, value in self._used(fields) if (why := self._why_no_value(value, use))}

    def _why_no_value(self, value: Any, use: _Use) -> str | None:
        """Each of these would be a category of its own for every part."""
        text = value if isinstance(value, str) and not use.category else ""
        if isinstance(value, date | time) or ISO_TIME.fullmatch(text):
            return "a time, but not the part's"
        if self._mapping.envelope and not use.number and PADDED_BASE64.fullmatch(text):
            return "a decimal without its schema: set the connector's `decimal.handling.mode` to `double`"
        return None

    def _used(self, fields: dict[str, Any]) -> Iterator[tuple[_Use, Any]]:
        for path, value in fields.items():
            if use := self._use_of_path(path):
                yield use, value
        for pairs in self._mapping.pairs:
            for name, value in _pairs(fields.get(pairs.path), pairs):
                if use := self._use_of_name(name):
                    yield use, value

    def _path_use(self, path: str) -> _Use | None:
        _check_length(path)
        if path in self._taken or self._ignored(path) or any(map(self._ignored, parents([path]))):
            return None
        if path.startswith(OWN_MEASURED):
            return self._name_use(path.removeprefix(OWN_MEASURED), measured=True)
        if self._mapping.values is None:
            return self._name_use(path.removeprefix(OWN_VALUES))
        for chosen in self._mapping.values:
            if path == chosen:
                return self._name_use(path)
            if path.startswith(f"{chosen}."):
                name = path.removeprefix(f"{chosen}.")
                return self._name_use(path if name.isdigit() else name)  # a place in a list is no name
        return None

    def _name_use(self, name: str, measured: bool = False) -> _Use | None:
        _check_length(name)
        if self._ignored(name):
            return None
        name = self._mapping.rename.get(name, name)
        measured = measured or self._measured(name)
        return _Use(name, measured, not measured and self._category(name), measured or self._number(name))

    def _converted(self, value: Any, use: _Use) -> Any:
        if isinstance(value, list):
            raise InputError(f"{shown(use.name)} is a long list or one of objects: name it in `pairs` or `ignore`")
        if isinstance(value, dict | bytes):
            raise InputError(f"{shown(use.name)} holds {shown(value)}: name it in `ignore`")
        if self._why_no_value(value, use):
            return None
        if use.category:
            text = text_of(value, use.name)
            return self._mapping.labels.get(use.name, {}).get(text, text)
        if use.number and isinstance(value, str):
            return self._parsed(value, use.name)
        return float(value) if isinstance(value, Decimal) else value

    def _parsed(self, written: str, name: str) -> float | None:
        text, mark = written.strip(), self._mapping.decimal
        if text.casefold() in NOT_READ:
            return None
        if (mark == "," and "." in text) or not NUMBER.fullmatch(text := text.replace(mark, ".")):
            raise InputError(f'{shown(name)} is {shown(written)}, which is no number with `decimal = "{mark}"`')
        return float(text)


def _pairs(items: Any, pairs: Pairs) -> Iterator[tuple[str, Any]]:
    if items is None:
        return
    # Converters from XML write a list of one as the item itself.
    items = items if isinstance(items, list) else [items]
    if len(items) > MAX_VALUES_PER_RECORD:
        raise InputError(f"`{pairs.path}` has {len(items):,} values; the limit is {MAX_VALUES_PER_RECORD:,}")
    entered = parents([pairs.name, pairs.value])
    valued = False
    for item in items:
        if not isinstance(item, dict):
            raise InputError(f"`{pairs.path}` holds {shown(item)}, where an object with a name and a value is needed")
        fields = flatten(item, whole=(pairs.name, pairs.value), entered=entered) if entered else item
        if not (name := text_of(fields.get(pairs.name), pairs.name)):
            raise InputError(f"an item of `{pairs.path}` has no `{pairs.name}`")
        valued = valued or pairs.value in fields
        yield name, fields.get(pairs.value)
    if items and not valued:
        raise InputError(f"no item of `{pairs.path}` has `{pairs.value}`")


def _check_length(name: str) -> None:
    if len(name) > MAX_PATH_LENGTH:
        raise InputError(f"the name {shown(name)} has more than {MAX_PATH_LENGTH:,} characters")


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Only `*` is special: brackets are common in names, as in `force [N]`."""
    expressions = [re.compile(".*".join(map(re.escape, pattern.split("*"))), re.DOTALL) for pattern in patterns]
    return lambda name: any(expression.fullmatch(name) for expression in expressions)
