"""A table of records names its columns `values.feed` and `measured.Ra`. People and other files say `feed` and `Ra`."""

import re
from collections.abc import Iterable

from stream.names import column, matching

PREFIXES = ("values.", "measured.")
UNIT = re.compile(r"\s*(\(.*\)|\[.*\])$")


def plain(name: str) -> str:
    return next((name.removeprefix(prefix) for prefix in PREFIXES if name.startswith(prefix)), name)


def spelled(names: Iterable[str], pattern: str) -> str:
    """The name or glob with the prefix that makes it fit, if any does."""
    known = list(names)
    options = (pattern, plain(pattern), *(prefix + plain(pattern) for prefix in reversed(PREFIXES)))
    return next((own for own in options if matching(known, own)), pattern)


def named(names: Iterable[str], name: str, option: str) -> str:
    """The unit may be left off, where only one column is meant. Raises InputError with the nearest names."""
    known = list(names)
    alike = [own for own in known if UNIT.sub("", plain(own)).casefold() == name.casefold()]
    if len(alike) == 1 and not matching(known, spelled(known, name)):
        return alike[0]
    return column(known, spelled(known, name), option)
