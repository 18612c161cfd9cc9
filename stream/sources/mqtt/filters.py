"""Topic filters, in which `+` stands for one level and `#` for all that follow."""

from collections.abc import Iterable
from itertools import zip_longest

WILDCARDS = ("+", "#")
MAX_FILTER_BYTES = 2**16 - 1


def check_filter(text: str) -> None:
    *inner, last = text.split("/")
    if not text or not text.isprintable() or len(text.encode()) > MAX_FILTER_BYTES:
        raise ValueError(f"{text[:100]!r} is no topic filter")
    if "#" in inner or any(len(level) > 1 and set(level) & {*WILDCARDS} for level in (*inner, last)):
        raise ValueError(f"in {text!r}, `+` and `#` must each be a whole level, and `#` the last, as in plant/+/test/#")
    if text.startswith("$share/"):
        raise ValueError(f"{text!r} is a shared subscription, which would give this monitor only some of the parts")


def overlap(first: str, second: str) -> bool:
    """Whether some topic matches both. A topic is a filter too, so this also says whether one matches a filter."""
    if first.startswith("$") != second.startswith("$"):
        return False  # no wildcard reaches the broker's own topics
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return True
        if one is None or other is None or (one != other and "+" not in (one, other)):
            return False
    return True


def narrowest_first(filters: Iterable[str]) -> list[str]:
    """From the left, a name goes before `+`, and that before `#`."""
    return sorted(filters, key=lambda text: [{"+": 1, "#": 2}.get(level, 0) for level in text.split("/")])


def without_overlap(filters: Iterable[str]) -> list[str]:
    """Filters that match all that these do, and no topic twice: a broker may send a copy for each that matches."""
    apart: list[str] = []
    for text in filters:
        while other := next((own for own in apart if overlap(own, text)), None):
            apart.remove(other)
            text = _covering(text, other)
        apart.append(text)
    return sorted(apart)


def _covering(first: str, second: str) -> str:
    levels: list[str] = []
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other) or one is None or other is None:
            return "/".join([*levels, "#"])
        levels.append(one if one == other else "+")
    return "/".join(levels)
