"""A nested message as a flat table of paths."""

from collections.abc import Collection, Iterable
from typing import Any

from stream.errors import InputError
from stream.limits import MAX_NESTING, MAX_VALUES_PER_RECORD

MAX_FIELDS = 5 * MAX_VALUES_PER_RECORD  # a value may come with its unit and limits
MAX_PATH_LENGTH = 1_024
MAX_SPREAD_ITEMS = 64  # a reading for each cavity or spindle; a longer list is a curve
SHOWN_LENGTH = 60


def flatten(message: dict[str, Any], *, whole: Collection[str] = (), entered: Collection[str] = ()) -> dict[str, Any]:
    """Lists stay lists, but for short ones of plain values and those at `entered`. What is at `whole` stays as it is.

    A key may hold dots of its own, as tags of controllers do: its path is then spelt just as it looks.
    """
    flat: dict[str, Any] = {}
    seen = 0

    def spread(container: dict[str, Any] | list[Any], prefix: str, depth: int) -> None:
        nonlocal seen
        if depth > MAX_NESTING:
            raise InputError(f"the message is nested more than {MAX_NESTING} levels deep")
        if (seen := seen + len(container)) > MAX_FIELDS:
            raise InputError(f"the message has more than {MAX_FIELDS:,} fields")
        if len(prefix) > MAX_PATH_LENGTH:
            raise InputError(f"the path {shown(prefix)} has more than {MAX_PATH_LENGTH:,} characters")
        for key, value in container.items() if isinstance(container, dict) else enumerate(container):
            path = f"{prefix}{key}"
            kind = type(value)
            if (kind is dict or (kind is list and (path in entered or _is_short(value)))) and path not in whole:
                spread(value, f"{path}.", depth + 1)
            elif path in flat:
                raise InputError(f"two fields have the path {shown(path)}")
            else:
                flat[path] = value

    spread(message, "", 1)
    return flat


def parents(paths: Iterable[str]) -> frozenset[str]:
    """`a` and `a.b` for `a.b.c`."""
    return frozenset(path[:at] for path in paths for at, letter in enumerate(path) if letter == ".")


def text_of(value: Any, path: str) -> str:
    """A plain value as a name: 17.0 is "17", and null or NaN is empty."""
    if isinstance(value, dict | list | bytes):
        raise InputError(f"`{path}` holds {shown(value)}, where a word or a number is needed")
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def shown(value: Any) -> str:
    """For a reason, which must stay short whatever the message holds."""
    if isinstance(value, dict | list | bytes):
        return "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else "binary data"
    text = repr(value) if isinstance(value, str) else "null" if value is None else str(value)
    return text if len(text) <= SHOWN_LENGTH else f"{text[:SHOWN_LENGTH]}…"


def _is_short(items: list[Any]) -> bool:
    return len(items) <= MAX_SPREAD_ITEMS and not any(isinstance(item, dict | list) for item in items)
