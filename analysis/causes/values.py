"""Takes a cause's bad values apart into those of its exposures, and puts them together again."""

from collections.abc import Sequence

from msgspec.structs import replace

from analysis.causes.exposure import is_band
from analysis.findings import Condition
from analysis.incident import Values


def split(values: Values) -> list[Values]:
    """Each level and each tail has a course of its own."""
    first, *partners = values
    if first.levels:
        return [(replace(first, levels=(level,)), *partners) for level in first.levels]
    if first.below is None or first.above is None or is_band(first):
        return [values]
    return [(replace(first, above=None), *partners), (replace(first, below=None), *partners)]


def joined(pieces: Sequence[Values]) -> Values:
    """The last piece, with the other levels or the other tail of the same feature."""
    last, *partners = pieces[-1]
    for other in (piece[0] for piece in reversed(pieces) if distinct(piece, pieces[-1])):
        if last.levels:
            last = replace(last, levels=tuple(sorted({*last.levels, *other.levels})))
        elif last.below is None and other.below is not None and other.below < (last.above or 0):
            last = replace(last, below=other.below)
        elif last.above is None and other.above is not None and other.above > (last.below or 0):
            last = replace(last, above=other.above)
    return (last, *partners)


def distinct(one: Values, other: Values) -> bool:
    """Whether these are different levels, or separate tails, of one feature. Anything else may be the same cause."""
    first, second = one[0], other[0]
    if first.columns != second.columns:
        return False
    if first.levels and second.levels:
        return first.levels != second.levels
    tails = {side: getattr(own, side) for own in (first, second) if (side := tail_of(own))}
    return len(tails) == 2 and tails["below"] <= tails["above"]


def names_of(values: Values) -> set[str]:
    return {name for condition in values for name in condition.features}


def tail_of(condition: Condition) -> str | None:
    sides = [side for side in ("below", "above") if getattr(condition, side) is not None]
    return sides[0] if len(sides) == 1 else None
