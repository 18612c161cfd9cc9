"""What a line's settings say about its conditions."""

from collections.abc import Mapping
from datetime import timedelta
from fnmatch import fnmatchcase

from msgspec import Struct

LONGEST_HOLD = timedelta(days=30)  # of any reading, unless a setting says more


class Rules(Struct, frozen=True, kw_only=True):
    sources: tuple[str, ...] = ()  # other lines or halls whose readings serve this line too
    max_ages: Mapping[str, timedelta] = {}  # by tag, in which `*` stands for any text
    stays: Mapping[str, timedelta] = {}  # by station: how long a part has been in it when its record is made
    stations: tuple[str, ...] = ()  # in the order that parts pass them
    plain: tuple[str, ...] = ()  # tags that give one feature only, since settings ignore it or take it for names

    def max_age(self, tag: str) -> timedelta | None:
        fitting = (age for pattern, age in self.max_ages.items() if fnmatchcase(tag, pattern.replace("[", "[[]")))
        return self.max_ages.get(tag) or next(fitting, None)

    @property
    def lead(self) -> timedelta:
        """How long before its first record a part may have been in a station."""
        return max(self.stays.values(), default=timedelta())

    @property
    def reach(self) -> timedelta:
        """No reading holds for longer."""
        return max([LONGEST_HOLD, *self.max_ages.values()])
