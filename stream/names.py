"""Finds columns by the names that users type, and lists names in messages."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase

from analysis.vocabulary import listed
from stream.errors import InputError

INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\u00ad]")
BLANKS = re.compile(r"[\s\x00-\x1f\x7f]+")
SHOWN_LENGTH = 60


def clean(name: str) -> str:
    """On one line, with single spaces."""
    if name.isascii() and name.isprintable() and " " not in name:
        return name
    return BLANKS.sub(" ", INVISIBLE.sub("", unicodedata.normalize("NFC", name))).strip()


def key(name: str) -> str:
    """What stays the same however a name is typed."""
    return clean(name).casefold().replace(" ", "").replace("_", "")


def column(known_names: Iterable[str], name: str, option: str) -> str:
    """The column that `name` means, whatever its case and spaces. Raises InputError with the nearest names."""
    names = list(known_names)
    found = _same(names, name)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{option} {name}: that fits {listed(found)}; spell it exactly")
    by_key = {key(known): known for known in names}
    near = [by_key[close] for close in get_close_matches(key(name), by_key)]
    near += [known for known in names if key(name) in key(known) and known not in near]
    offer = f"Did you mean {listed(near[:3], 'or')}?" if near else f"The columns are {listed(names, most=30)}."
    raise InputError(f"{option} {name}: no such column. {offer}")


def columns(
    names: Iterable[str], patterns: Iterable[str], option: str, headings: Mapping[str, str] | None = None
) -> list[str]:
    """Like `column`, for several names, each of which may be a glob or the heading above some columns."""
    found: list[str] = []
    for pattern in patterns:
        found += matching(names, pattern, headings) or [column(names, pattern, option)]
    return list(dict.fromkeys(found))


def matching(names: Iterable[str], pattern: str, headings: Mapping[str, str] | None = None) -> list[str]:
    if same := _same(names, pattern):
        return same if len(same) == 1 else []
    glob = clean(pattern).casefold().replace("[", "[[]")  # brackets hold units

    def fits(name: str) -> bool:
        heading = (headings or {}).get(name)
        return any(
            fnmatchcase(s.casefold(), glob) for s in (name, *((heading, f"{heading}.{name}") if heading else ()))
        )

    return [name for name in names if fits(name)]


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def shown(value: object) -> str:
    """For a reason, which must stay short whatever the message holds."""
    if isinstance(value, dict | list | bytes):
        return "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else "binary data"
    text = repr(value) if isinstance(value, str) else "null" if value is None else str(value)
    return text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}…"


def _same(names: Iterable[str], name: str) -> list[str]:
    return [name] if name in names else [known for known in names if key(known) == key(name)]
