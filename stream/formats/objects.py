"""JSON, in a message or a file. A nested object is a flat row of paths, such as `press.force`."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from stream.errors import InputError
from stream.formats.cells import Cells, distinct_names, spelt, trimmed
from stream.formats.delimited import LINE
from stream.limits import MAX_NAMES_PER_LINE, MAX_NESTING, MAX_VALUES_PER_RECORD
from stream.names import shown

MAX_FIELDS = 5 * MAX_VALUES_PER_RECORD  # a value may come with its unit and limits
MAX_PATH_LENGTH = 1_024
MAX_SPREAD_ITEMS = 64  # a reading for each cavity or spindle; a longer list is a curve
NESTED = frozenset({dict, list})

Fields = Callable[[dict[str, Any]], dict[str, Any] | None]


def parsed(payload: bytes | str) -> Any:
    try:
        try:
            return msgspec.json.decode(payload)
        except msgspec.DecodeError:
            return json.loads(payload)  # slower, but it takes the NaN that stations write for no reading
    except RecursionError as error:
        raise InputError(f"nested more than {MAX_NESTING} levels deep") from error
    except ValueError as error:
        raise InputError(f"not JSON in UTF-8: {error}") from error


def flatten(message: dict[str, Any], *, whole: Collection[str] = (), entered: Collection[str] = ()) -> dict[str, Any]:
    """Lists stay lists, but for short ones of plain values and those at `entered`. What is at `whole` stays as it is.

    A key may hold dots of its own, as tags of controllers do: its path is then spelt just as it looks.
    """
    flat: dict[str, Any] = {}
    seen = 0

    def spread(fields: dict[str, Any], prefix: str, depth: int) -> None:
        nonlocal seen
        if depth > MAX_NESTING:
            raise InputError(f"nested more than {MAX_NESTING} levels deep")
        if (seen := seen + len(fields)) > MAX_FIELDS:
            raise InputError(f"the message has more than {MAX_FIELDS:,} fields")
        if len(prefix) > MAX_PATH_LENGTH:
            raise InputError(f"the path {shown(prefix)} has more than {MAX_PATH_LENGTH:,} characters")
        for key, value in fields.items():
            path = prefix + key
            if type(value) in NESTED and path not in whole:
                if type(value) is dict:
                    spread(value, f"{path}.", depth + 1)
                    continue
                if path in entered or (len(value) <= MAX_SPREAD_ITEMS and NESTED.isdisjoint(map(type, value))):
                    spread({str(at): item for at, item in enumerate(value)}, f"{path}.", depth + 1)
                    continue
            if path in flat:
                raise InputError(f"two fields have the path {shown(path)}")
            flat[path] = value

    if len(message) <= MAX_FIELDS and NESTED.isdisjoint(map(type, message.values())):
        return message
    spread(message, "", 1)
    return flat


def parents(paths: Iterable[str]) -> frozenset[str]:
    """`a` and `a.b` for `a.b.c`."""
    return frozenset(path[:at] for path in paths for at, letter in enumerate(path) if letter == ".")


def is_json(text: str) -> bool:
    return "".join(text[:1000].split()).startswith(('{"', "{}", "[{"))


def objects(text: str, name: str, read: Callable[[dict[str, Any]], Any]) -> Iterator[tuple[int, Any]]:
    """What `read` makes of each object in JSON Lines or in one array, with the object's line or number."""
    whole, line = text[:1000].lstrip().startswith("["), 1
    pieces = (match[0].strip().lstrip("\ufeff") for match in LINE.finditer(text))
    try:
        for line, piece in enumerate(parsed(text) if whole else pieces, start=1):
            if not whole and not piece:
                continue
            if not isinstance(fields := piece if whole else parsed(piece), dict):
                raise InputError("not a JSON object")
            if (row := read(fields)) is not None:
                yield line, row
    except InputError as error:
        hint = "; a file needs one object to a line, or one array" * str(error).startswith("not JSON")
        raise InputError(f"{name} line {line}: {error}{hint}") from error


def read_json(text: str, name: str, fields: Fields) -> Cells:
    lines, rows = [], []
    names: dict[str, None] = {}
    for line, row in objects(text, name, fields):
        lines.append(line)
        rows.append(row)
        names |= dict.fromkeys(row)
        if len(names) > MAX_NAMES_PER_LINE:
            raise InputError(f"{name} has more than {MAX_NAMES_PER_LINE:,} different names, which is the limit")
    columns, labels = {}, set()
    for path, known in zip(names, distinct_names(names), strict=True):
        cells = [row.get(path) for row in rows]
        try:
            columns[known] = trimmed(pa.array(map(spelt, cells), pa.string()))
        except (UnicodeError, RecursionError) as error:
            raise InputError(f"{name}: {shown(path)} cannot be read: {error}") from error
        if {int, float}.isdisjoint(map(type, cells)):
            labels.add(known)
    return Cells(columns=columns, lines=np.array(lines, dtype=np.int64), labels=labels, usual_decimal=".")
