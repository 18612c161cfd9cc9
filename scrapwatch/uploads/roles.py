"""A mapping as one role for each column, which is how a page shows it."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from scrapwatch.errors import UsageError
from stream.mapping.mapping import UNIX_EPOCH, Mapping, several

# Each but "number" is named after the mapping's key.
GROUPS = {
    "May be a cause": {"number": "Number", "categories": "Name or group"},
    "Tells of the part": {
        "result": "Verdict or code",
        "flags": "Count of defects",
        "time": "Time",
        "part": "Serial number",
        "measured": "Quality measure",
        "line": "Line",
        "station": "Station",
    },
    "A row for each measurement": {
        "name_column": "What was measured",
        "value_column": "Its value",
        "lower_column": "Its lower limit",
        "upper_column": "Its upper limit",
        "nominal_column": "Its nominal",
    },
    "Not used": {"ignore": "Leave out"},
}
ROLES = {role: label for group in GROUPS.values() for role, label in group.items()}
ONE_COLUMN = ("line", "station", "value_column", "lower_column", "upper_column", "nominal_column")
# Where a column is named under two keys, the first counts.
KEYS = ("result", "code", "time", "part", *ONE_COLUMN, "name_column", "ignore", "measured", "categories")
AS_GUESSED: dict[str, dict[str, Any]] = {  # what was said about one column does not hold for another
    "result": {"good": (), "bad": (), "pending": (), "code": None},
    "time": {"time_unit": None, "epoch": UNIX_EPOCH, "epoch_is_local": None},
}


def roles_in(mapping: Mapping, given: Mapping) -> dict[str, str]:
    """Of the columns that `mapping` names. It is `given` with the reader's guesses, whose flags are no counts."""
    roles = {name: key for key in reversed(KEYS) for name in several(getattr(mapping, key))}
    roles |= {name: "result" for name, role in roles.items() if role == "code"}
    return roles | {name: "flags" for name in given.flags if roles.get(name) == "result"}


def with_roles(given: Mapping, shown: dict[str, str], chosen: dict[str, str], kinds: dict[str, str]) -> Mapping:
    """`shown` has each column's role so far, `chosen` the new ones, and `kinds` what its cells hold.

    What the reader guessed for other columns stays a guess. Raises UsageError.
    """
    if unknown := set(chosen.values()) - ROLES.keys():
        raise UsageError(f"there is no role {min(unknown)!r}")
    changed = {name: role for name, role in chosen.items() if role != shown[name]}
    roles = shown | changed
    for name, role in changed.items():
        # A date and a time of day go together, but two dates do not.
        rivals = [own for own in roles if roles[own] == role and own not in changed]
        if role in ONE_COLUMN or role == "time":
            roles |= {own: "ignore" for own in rivals if role != "time" or _both_or_neither_clock(kinds, own, name)}
    changed = {name: role for name, role in roles.items() if role != shown[name]}

    def having(*wanted: str, among: Collection[str] = roles) -> tuple[str, ...]:
        return tuple(name for name in among if roles[name] in wanted)

    def without_changed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in changed)

    keys: dict[str, Any] = {key: next(iter(having(key)), None) for key in ONE_COLUMN}
    keys |= {key: having(key) for key in ("part", "time", "name_column", "flags")}
    keys["result"] = having("result", "flags")
    for key, afresh in AS_GUESSED.items():
        if {key, "flags" if key == "result" else key} & {*changed.values(), *(shown[name] for name in changed)}:
            keys |= afresh
        elif key == "result" and given.code in keys["result"]:
            keys["result"] = tuple(name for name in keys["result"] if name != given.code)
    keys |= {} if keys["result"] else AS_GUESSED["result"]
    for key in ("ignore", "measured", "categories"):
        keys[key] = (*without_changed(getattr(given, key)), *having(key, among=changed))
    values = having("number", "categories", among=changed)
    keys["keep"] = (
        *without_changed(given.keep),
        *(own for own in values if shown[own] == "ignore" or own in given.keep),
    )
    keys["numbers"] = (
        *without_changed(given.numbers),
        *(n for n in having("number", among=changed) if kinds[n] == "text"),
    )
    return changed_mapping(given, **_whole_long_table(keys))


def changed_mapping(mapping: Mapping, **keys: Any) -> Mapping:
    """Raises UsageError."""
    try:
        return replace(mapping, **keys)
    except ValueError as error:
        raise UsageError(str(error).replace("`", "")) from error


def _both_or_neither_clock(kinds: dict[str, str], one: str, other: str) -> bool:
    return (kinds[one] == "clock") == (kinds[other] == "clock")


def _whole_long_table(keys: dict[str, Any]) -> dict[str, Any]:
    if bool(keys["name_column"]) != bool(keys["value_column"]):
        both = f"“{ROLES['name_column']}” and “{ROLES['value_column']}”"
        raise UsageError(f"a table with a row for each measurement needs both {both}: choose both, or neither")
    return keys
