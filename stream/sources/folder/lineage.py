"""Tells whether a file goes on from one that was read before, under whatever name.

Rows with neither a serial nor a time can be equal and yet be different parts. They count as the same only within a
lineage: a file, and what it becomes by growing, being saved again, renamed or copied.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from stream.sources.folder.contents import Bookmark
from stream.sources.folder.listing import Entry

MARK_ROWS = 16
TELLING_ROWS = 5  # so many different rows are not the same in two files by chance
MOSTLY = 0.75
RENAMING_SECONDS = 120  # between the looks that miss a file and read it under its new name
REPLACED = "/"  # after a file's name, for what stood under that name before


class Loose(Struct, frozen=True, array_like=True):
    """A last row that was stored though its end was not certain. If it goes on, it corrects the same part."""

    line: int
    digest: int
    serial: str
    time_us: int


class Known(Struct, kw_only=True, omit_defaults=True):
    """What is stored about a file."""

    lineage: int
    send: str
    turn: int = 0  # counts the readings of the folder's files
    stamp: tuple[int, ...] = ()  # when it was last read
    done: bool = False  # to its end
    opening: tuple[int, ...] = ()  # the digests of its first rows
    closing: tuple[int, ...] = ()
    bookmark: Bookmark | None = None
    loose: Loose | None = None
    missed: float | None = None  # since when it has been gone


def continues(old: Known, digests: Sequence[int]) -> bool:
    """For new content under the same name, which may have rows changed, put in front, or dropped from the top."""
    found = (_find(run, digests) >= 0 for run in (old.opening, old.closing))
    return _begins_alike(old, digests) or any(found) or _is_edited(old, digests)


def _is_edited(old: Known, digests: Sequence[int]) -> bool:
    """In a short file, one row more or less breaks both its opening and its closing."""
    runs = SequenceMatcher(None, old.opening, digests[: 2 * MARK_ROWS]).get_matching_blocks()
    kept = [digest for start, _, size in runs if size > 1 for digest in old.opening[start : start + size]]
    return len(set(kept)) >= TELLING_ROWS and len(kept) >= MOSTLY * len(old.opening)


def rolled_in(old: Known, digests: Sequence[int]) -> range:
    """The new rows of a file that keeps only its latest ones. They may equal some that it has dropped."""
    if _begins_alike(old, digests):
        return range(0)
    if (first := _find(old.opening, digests)) >= 0:
        return range(first)
    return range(last + len(old.closing), len(digests)) if (last := _find(old.closing, digests)) >= 0 else range(0)


def _begins_alike(old: Known, digests: Sequence[int]) -> bool:
    same = [one == other for one, other in zip(old.opening, digests, strict=False)]
    return sum(same) >= MOSTLY * len(same)


def _find(run: tuple[int, ...], digests: Sequence[int]) -> int:
    """Where the run begins, or -1. A short one would be found somewhere by chance, so it counts only at the end."""
    starts = range(len(digests)) if len(run) >= TELLING_ROWS else range(len(digests))[-len(run) :][:1]
    return next((at for at in starts if digests[at] == run[0] and tuple(digests[at : at + len(run)]) == run), -1)


class Lineages:
    def __init__(self, files: dict[str, Known]) -> None:
        self.files: dict[str, Known] = {}
        self.turn = 0
        self._by_opening: dict[tuple[int, ...], set[str]] = defaultdict(set)
        self._last_read: dict[int, str] = {}
        for name, known in sorted(files.items(), key=lambda item: item[1].turn):
            self.note(name, known)

    def note(self, name: str, known: Known) -> None:
        self.forget(name)
        self.files[name], self._last_read[known.lineage] = known, name
        self._by_opening[_key(known.opening, known.stamp)].add(name)
        self.turn = max(self.turn, known.turn)

    def forget(self, name: str) -> None:
        if old := self.files.pop(name, None):
            self._by_opening[key := _key(old.opening, old.stamp)].discard(name)
            if not self._by_opening[key]:
                del self._by_opening[key]
            if self._last_read.get(old.lineage) == name:
                del self._last_read[old.lineage]

    def foremost(self, name: str) -> Known | None:
        """None once a copy has been read, which may have been ahead."""
        known = self.files.get(name)
        return known if known and self._last_read.get(known.lineage) == name else None

    def origin(self, name: str, entry: Entry, digests: Sequence[int], present: dict[str, Entry]) -> Known | None:
        """The file of which this one is a copy, or which it was before it was renamed."""
        for other in self._beginning_like(digests, entry):
            old, now = self.files[other], present.get(other)
            if other in (name, name + REPLACED):
                continue
            shared = min(len(old.opening), len(digests))
            if old.opening[:shared] != tuple(digests[:shared]):
                continue
            telling = len(set(digests[:shared])) >= max(TELLING_ROWS, MOSTLY * shared)
            just_left = shared > 1 and (old.missed is None or time.time() - old.missed < RENAMING_SECONDS)
            left = now is None or now.size < old.stamp[0]
            if telling or (left and (just_left or old.stamp[:2] == entry.stamp[:2])):
                return old
        return None

    def _beginning_like(self, digests: Sequence[int], entry: Entry) -> Iterable[str]:
        for rows in range(min(len(digests), TELLING_ROWS), 0, -1):
            yield from self._by_opening.get(_key(digests[:rows], entry.stamp), ())


def _key(opening: Sequence[int], stamp: tuple[int, ...]) -> tuple[int, ...]:
    """Thousands of files may hold the same single row."""
    return (*opening, *stamp[:2]) if len(opening) == 1 else tuple(opening[:TELLING_ROWS])
