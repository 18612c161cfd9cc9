"""Notices that a mapping misspells a field or a column, which would otherwise pass for one that is merely absent."""

import logging
import re
import threading
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from analysis.parts.serials import SERIAL_WORDS
from analysis.vocabulary import words
from stream.mapping.mapping import Mapping, several
from stream.mapping.values import Values, unused_settings
from stream.names import key, shown

SEARCHED_PATHS = 2_000
REMEMBERED_PATHS = 10_000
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
        self.unmet = unused_settings(mapping, ())
        self._turn = threading.Lock()  # several threads may read one topic
        self._met: frozenset[str] = frozenset()
        self._resembled = lru_cache(REMEMBERED_PATHS)(self._names_like)

    def meet(self, paths: tuple[str, ...], messages: int = 0) -> None:
        if not self.unmet:
            return
        if new := set(paths) - self._met:
            lacking = set(unused_settings(self._mapping, new))
            with self._turn:
                self.unmet = [own for own in self.unmet if own in lacking]
            self._met = self._met | new if len(self._met) < REMEMBERED_PATHS else frozenset(new)
        self._messages += messages
        for setting, name in self.unmet if self._messages - messages < PATIENCE <= self._messages else ():
            log.warning("A mapping's `%s` names `%s`, which none of %d messages has had", setting, name, self._messages)

    def slips(self, paths: tuple[str, ...], *, one_station: bool) -> Iterator[Slip]:
        """After `meet`. Where all comes from one station, that is the one which builds the components in."""
        searched = paths[:SEARCHED_PATHS] if self.unmet else ()
        meant = {name: path for path in reversed(searched) for name in self._resembled(path)}
        for setting, name in self.unmet:
            reason = f"the mapping's `{setting}` names `{name}`, which is not there"
            if name in meant:
                yield Slip(f"{reason}; the nearest is {shown(meant[name])}", meant[name])
            elif one_station and setting == "components":
                yield Slip(reason, None)

    def _names_like(self, path: str) -> list[str]:
        own = {path, use.name} if (use := self._values.use(path)) else {path}
        return [
            name
            for _, name in (self.unmet if self._named.isdisjoint(own) else ())
            if any(_is_slip(name, other) for other in own) or _is_serial_of(self._roles.get(name), path)
        ]


def _is_serial_of(role: str | None, path: str) -> bool:
    return role is not None and words(role) <= words(path) and not SERIAL_WORDS.isdisjoint(words(path))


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
