"""Notices that a mapping misspells a field or a column, which would otherwise pass for one that is merely absent."""

import logging
import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from analysis.parts.serials import SERIAL_WORDS
from analysis.vocabulary import words
from stream.mapping.mapping import Mapping, several
from stream.mapping.values import Values, unused_settings
from stream.names import key, shown

SEARCHED_PATHS = 2_000
REMEMBERED_SHAPES = 64
PATIENCE = 1_000  # messages
NUMBERING = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_](?![^\W\d_])|(?<=[a-z])[A-Z]\b")  # zone 2, force_x, forceX
OWN_FIELDS = {"line", "station", "part", "time", "result"}

log = logging.getLogger(__name__)


class Slip(NamedTuple):
    reason: str
    meant: str | None  # the path that was probably meant


class Spelling:
    """Of one topic or folder. Stations differ in their fields, so a name that any of them has shown is right."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping, self._values, self._messages = mapping, Values(mapping), 0
        self._named = (mapping.texts - mapping.components.keys()) | {*mapping.component_paths, *OWN_FIELDS}
        self._roles = {path: role for role, own in mapping.components.items() for path in several(own.part)}
        self.unmet = unused_settings(mapping, ())  # replaced whole, since several threads may read one topic
        self._lacking = lru_cache(REMEMBERED_SHAPES)(lambda paths: set(unused_settings(mapping, paths)))
        self._meant = lru_cache(REMEMBERED_SHAPES)(self._likely_meant)

    def meet(self, paths: tuple[str, ...], messages: int = 0) -> None:
        if not self.unmet:
            return
        lacking = self._lacking(paths)
        self.unmet = [own for own in self.unmet if own in lacking]
        self._messages += messages
        for setting, name in self.unmet if self._messages - messages < PATIENCE <= self._messages else ():
            log.warning("A mapping's `%s` names `%s`, which none of %d messages has had", setting, name, self._messages)

    def slips(self, paths: tuple[str, ...], *, one_station: bool) -> Iterator[Slip]:
        """After `meet`. Where all comes from one station, that is the one which builds the components in."""
        meant = self._meant(paths) if self.unmet else {}
        for setting, name in self.unmet:
            reason = f"the mapping's `{setting}` names `{name}`, which is not there"
            if name in meant:
                yield Slip(f"{reason}; the nearest is {shown(meant[name])}", meant[name])
            elif one_station and setting == "components":
                yield Slip(reason, None)

    def _likely_meant(self, paths: tuple[str, ...]) -> dict[str, str]:
        free: dict[str, str] = {}  # by path, and by name as a value
        for path in islice(paths, SEARCHED_PATHS):
            names = {path, use.name} if (use := self._values.use(path)) else {path}
            if self._named.isdisjoint(names):
                free |= dict.fromkeys(sorted(names), path)
        return {
            name: path
            for _, name in self.unmet
            for other, path in reversed(free.items())
            if _is_slip(name, other) or (name in self._roles and _is_serial_of(words(self._roles[name]), other))
        }


def _is_serial_of(role: Collection[str], path: str) -> bool:
    return words(path).issuperset(role) and not SERIAL_WORDS.isdisjoint(words(path))


def _is_slip(name: str, other: str) -> bool:
    """Another case or spacing, a forgotten parent, or one letter wrong. Numbered siblings are no slips."""
    one, two = key(name), key(other)
    if one == two or two.endswith(f".{one}"):
        return True
    if abs(len(one) - len(two)) > 1 or len(one) < 4 or len(set(one) ^ set(two)) > 2 or "*" in name:
        return False
    same = sum(block.size for block in SequenceMatcher(None, one, two).get_matching_blocks())
    return same >= max(len(one), len(two)) - 1 and _numbering(name) == _numbering(other)


def _numbering(name: str) -> list[str]:
    return [own.casefold() for own in NUMBERING.findall(name)]
