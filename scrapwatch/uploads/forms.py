"""What the forms of the upload pages offer, and what their fields mean."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from zoneinfo import available_timezones

import msgspec

from analysis.errors import AnalysisError
from analysis.selection import PartTest, check_column
from scrapwatch.errors import UsageError
from scrapwatch.public import types
from scrapwatch.uploads.preview import LAYOUT, Exclusions, Preview
from scrapwatch.uploads.roles import changed_mapping, with_roles
from stream.formats.layout import Layout
from stream.mapping.mapping import Mapping, span

Fields = dict[str, str]

CHOICES = {
    "encoding": {
        "utf-8": "Unicode (UTF-8)",
        "utf-16-le": "Unicode (UTF-16)",
        "cp1252": "Western European",
        "cp850": "Western European (DOS)",
        "cp1250": "Central European",
        "cp1251": "Cyrillic",
        "cp1253": "Greek",
        "cp1254": "Turkish",
        "cp1255": "Hebrew",
        "cp1256": "Arabic",
        "cp1257": "Baltic",
        "cp1258": "Vietnamese",
        "cp874": "Thai",
        "cp932": "Japanese",
        "gb18030": "Chinese, simplified",
        "cp950": "Chinese, traditional",
        "cp949": "Korean",
    },
    "delimiter": {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar |", " ": "Space"},
    "decimal": {".": "Point: 1.234 is just over one", ",": "Comma: 1,234 is just over one"},
    "date_order": {
        "day": "Day: 03/04/05 is 3 April",
        "month": "Month: 03/04/05 is March 4",
        "year": "Year: 03/04/05 is in 2003",
    },
}
SIGNS = {"=": "is", "!=": "is not", "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}
VERDICT_ROLES = ("result", "flags")
NEARLY_ALL = 0.9
WRITTEN_AS = (*Layout.__struct_fields__, "decimal", "date_order", "time_format", "timezone")


@cache
def zones() -> list[str]:
    """Places, without the old short names. `Etc/GMT+1` is an hour behind, which nobody expects."""
    places = (name for name in available_timezones() if "/" in name and not name.startswith(("Etc/", "SystemV/")))
    return ["UTC", *sorted(places)]


def answered(stored: Mapping, proposing: bool, seen: Preview, fields: Fields, *, saved: bool) -> tuple[Mapping, bool]:
    """The mapping after the form of the columns, and whether its roles are still to be proposed.

    A `saved` mapping is a line's, and outlasts a change of sheet. Raises UsageError.
    """
    keys = _written_as(stored, fields)
    other_columns = any(keys[key] != getattr(stored, key) for key in Layout.__struct_fields__)
    if "afresh" in fields or (other_columns and not saved):
        return changed_mapping(Mapping(), **keys | {"time_format": None}), True
    given = seen.given
    if seen.columns and not other_columns:
        given = _with_columns(seen, fields, mend=not proposing)
    if keys["time_format"] != stored.time_format:
        keys |= {"time_unit": None, "epoch": Mapping().epoch, "epoch_is_local": None}
    if given == seen.given and proposing:
        return changed_mapping(stored, **keys), True
    return changed_mapping(given, **{key: own for key, own in keys.items() if own != getattr(stored, key)}), False


def _written_as(stored: Mapping, fields: Fields) -> dict[str, Any]:
    """A field that the page did not show stays as it is."""
    keys: dict[str, Any] = {key: getattr(stored, key) for key in {*WRITTEN_AS, *LAYOUT}}
    try:
        given = msgspec.convert(
            {key: fields[key] or None for key in WRITTEN_AS if key in fields}, Mapping, strict=False
        )
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("`", "").replace("$.", "")) from error
    keys |= {key: getattr(given, key) for key in WRITTEN_AS if key in fields}
    if joins := _numbered(fields, "join"):
        keys["join"] = tuple(dict.fromkeys(filter(None, joins.values())))
    return keys


def _with_columns(seen: Preview, fields: Fields, *, mend: bool) -> Mapping:
    """With `mend`, columns that the mapping names and these files lack are let go."""
    given, columns = seen.given, seen.columns
    shown = {column.name: column.role for column in columns}
    chosen = {columns[at].name: role for at, role in _numbered(fields, "role").items() if at < len(columns)}
    if shown | chosen != shown or (mend and seen.question and "no such column" in seen.question.text):
        given = with_roles(given, shown, chosen, {column.name: column.kind for column in columns})
    good = set(_numbered(fields, "good").values())
    same_verdicts = all((shown[name] in VERDICT_ROLES) == (role in VERDICT_ROLES) for name, role in chosen.items())
    if "verdicts" in fields and same_verdicts and good != {own.value for own in seen.verdicts if own.good}:
        given = changed_mapping(given, good=tuple(sorted(good)), bad=(), pending=())
    limits = [own for own in given.limits if own != fields.get("without_limits")]
    if (name := fields.get("limited")) and any(ends := [fields.get(end, "").strip() for end in ("lower", "upper")]):
        limits = [*(own for own in limits if own.rpartition("=")[0] != name), f"{name}={ends[0]}..{ends[1]}"]
    try:
        return changed_mapping(given, limits=tuple(limits))
    except UsageError as error:
        raise UsageError("limits must be numbers, and the lower one must not be above the upper one") from error


def _numbered(fields: Fields, prefix: str) -> dict[int, str]:
    found = ((re.fullmatch(rf"{prefix}\.([0-9]{{1,6}})", name), text) for name, text in fields.items())
    return {int(match[1]): text for match, text in found if match}


def with_exclusion(tests: Sequence[str], fields: Fields, known: Exclusions | None) -> list[str]:
    """After a press on one of the buttons that add or remove a test. Raises UsageError."""
    if "count" in fields:
        return [own for own in tests if own != fields["count"]]
    text = fields.get("test") or "".join(fields.get(name, "") for name in ("column", "sign", "value"))
    try:
        test = PartTest.parse(text)
        if known and known.levels:
            check_column(test, known.levels)
    except (AnalysisError, ValueError) as error:
        raise UsageError(str(error)) from error
    return [*tests, str(test)]


def in_words(text: str) -> str:
    test = PartTest.parse(text)
    return f"{test.column} {SIGNS[test.sign]} {test.value or 'blank'}"


def limits_in_words(limits: str) -> str:
    name, low, high = span(limits)
    ends = [f"{side} {end:.15g}" for side, end in (("below", low), ("above", high)) if math.isfinite(end)]
    return f"A part fails if {name} is {' or '.join(ends)}."


def as_options(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def suggested_tests(causes: Iterable[types.Cause], known: Exclusions) -> list[str]:
    """Parts that are scrapped by rule, such as try shots, show up as a cause: one value of one column."""
    conditions = (
        cause.conditions[0]
        for cause in causes
        if len(cause.conditions) == 1 and cause.exposed.failed >= NEARLY_ALL * cause.exposed.parts
    )
    tests = (f"{own.feature}={level}" for own in conditions if own.feature in known.levels for level in own.levels[:3])
    return [test for test in dict.fromkeys(tests) if test not in known.counts][:6]
