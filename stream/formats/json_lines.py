"""JSON Lines, or one JSON array: a plant's own objects as a table, or Scrapwatch's records as they are."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from analysis.parts.history import CODE_SEPARATOR
from storage.record import Record
from stream.decode import record_of
from stream.errors import InputError
from stream.formats.cells import Cells, distinct_names
from stream.formats.delimited import LINE
from stream.limits import MAX_NAMES_PER_LINE, MAX_NESTING
from stream.mapping.numbers import EITHER_WAY, trimmed

RECORD_FIELDS = set(Record.__struct_fields__)
FIRST_OBJECTS = 100


def is_json(text: str) -> bool:
    start = "".join(text[:1000].split())
    return start.startswith(('{"', "{}", "[{"))


def holds_records(text: str, name: str) -> bool:
    first = [fields for _, fields in islice(_objects(text, name), FIRST_OBJECTS)]
    nested = any(isinstance(fields.get(field), dict) for fields in first for field in ("values", "measured"))
    return (
        bool(first) and {"part", "time"} <= first[0].keys() and (nested or all(set(f) <= RECORD_FIELDS for f in first))
    )


def read_records(text: str, name: str) -> Iterator[Record]:
    for line, fields in _objects(text, name):
        try:
            yield record_of(fields)
        except InputError as error:
            raise InputError(f"{name} line {line}: {error}") from error


def read_json(text: str, name: str) -> Cells:
    """Nested objects give columns such as `press.force`."""
    lines, rows = [], []
    names: dict[str, None] = {}
    for line, fields in _objects(text, name):
        lines.append(line)
        rows.append(dict(_flat(fields, "", 1, f"{name} line {line}")))
        names |= dict.fromkeys(rows[-1])
        if len(names) > MAX_NAMES_PER_LINE:
            raise InputError(f"{name} has more than {MAX_NAMES_PER_LINE:,} different names, which is the limit")
    try:
        columns = [trimmed(pa.array([row.get(field) for row in rows], pa.string())) for field in names]
    except UnicodeError as error:
        raise InputError(f"{name} holds text that is not Unicode: {error}") from error
    quoted = {field for row in rows for field, cell in row.items() if type(cell) is str}
    unquoted = {field for row in rows for field, cell in row.items() if type(cell) is _Number}
    clean_names = dict(zip(names, distinct_names(names), strict=True))
    return Cells(
        columns=dict(zip(clean_names.values(), columns, strict=True)),
        lines=np.array(lines, dtype=np.int64),
        labels=frozenset(clean_names[field] for field in quoted - unquoted),
        usual_decimal=".",
    )


class _Number(str):
    """A JSON number, spelt beyond doubt."""


def _objects(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    whole = text[:1000].lstrip().startswith("[")
    for line, piece in [(1, text)] if whole else enumerate((match[0] for match in LINE.finditer(text)), start=1):
        if not (piece := piece.strip().lstrip("\ufeff")):
            continue
        try:
            parsed = json.loads(piece)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} line {line} is not JSON, with one object to a line: {error}") from error
        for number, fields in enumerate(parsed, start=1) if whole else [(line, parsed)]:
            if not isinstance(fields, dict):
                raise InputError(f"{name} line {number} is not a JSON object")
            yield number, fields


def _flat(fields: dict[str, Any], prefix: str, depth: int, where: str) -> Iterator[tuple[str, str | None]]:
    if depth > MAX_NESTING:
        raise InputError(f"{where} is nested more than {MAX_NESTING} deep, which is the limit")
    for field, value in fields.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{field}.", depth + 1, where)
        else:
            yield prefix + field, _spelt(value)


def _spelt(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list):
        return CODE_SEPARATOR.join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    text = repr(value)
    return _Number(f"{text}0" if EITHER_WAY.fullmatch(text) else text)
