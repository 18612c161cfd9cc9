"""Remembers what was worked out for a record's names, since a station sends the same ones each time."""

from collections.abc import Hashable
from typing import TypeVar

T = TypeVar("T")
MOST_NAMES = 200_000
ENTRY_COST = 20  # in names


class NameCache(dict[Hashable, T]):
    """Bounded by names and not by entries, since one faulty sender may use thousands of new ones in each record."""

    _names = 0

    def keep(self, key: Hashable, value: T, names: int) -> T:
        if self._names > MOST_NAMES:
            self.clear()
            self._names = 0
        self._names += 0 if key in self else names + ENTRY_COST
        self[key] = value
        return value
