"""A table of records names its columns `values.feed` and `measured.Ra`. People and other files say `feed` and `Ra`."""

from collections.abc import Iterable

from stream.names import column, matching

PREFIXES = ("values.", "measured.")


def plain(name: str) -> str:
    return next((name.removeprefix(prefix) for prefix in PREFIXES if name.startswith(prefix)), name)


def spelled(names: Iterable[str], pattern: str) -> str:
    """The name or glob with the prefix that makes it fit, if any does."""
    known = list(names)
    options = (pattern, plain(pattern), *(prefix + plain(pattern) for prefix in reversed(PREFIXES)))
    return next((own for own in options if matching(known, own)), pattern)


def named(names: Iterable[str], name: str, option: str) -> str:
    """Raises InputError with the nearest names."""
    known = list(names)
    return column(known, spelled(known, name), option)
