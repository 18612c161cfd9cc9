"""Messages that hold conditions: one tag with its value and quality, or a value for each of several tags."""

import math
import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from analysis.vocabulary import plain
from stream.errors import InputError
from stream.mapping.batch import ColumnBatch, text_of
from stream.mapping.mapping import Mapping, several
from stream.mapping.numbers import read_number, readings
from stream.mapping.places import read_names
from stream.mapping.values import OWN_CONDITIONS, Values
from stream.names import shown

GOOD_QUALITY = re.compile(r"good.*|gut|ok|true|valid")
OPC_GOOD, ALL_OF_IT = range(192, 256), 100  # OPC DA's codes, and a quality in per cent
PADDED = re.compile(r"0\d+")


def is_good(mapping: Mapping, quality: Any) -> bool:
    """A reading without a quality is taken at its word."""
    if not (word := text_of(quality, mapping.quality or "")):
        return True
    if mapping.good:
        return plain(word) in {plain(str(own)) for own in mapping.good}
    if word == "0":
        raise InputError("quality 0 is good to OPC UA and bad to OPC DA: set `good = [0]` or `good = [192]`")
    if word.isdecimal() and len(word) <= 3:
        return int(word) in OPC_GOOD or int(word) == ALL_OF_IT
    return bool(GOOD_QUALITY.fullmatch(word.casefold()))


def holds_conditions(mapping: Mapping, paths: Collection[str]) -> bool:
    """By the mapping, or since the message is a record of conditions."""
    if mapping.of_conditions:
        return True
    return not any(own in paths for own in several(mapping.part)) and any(p.startswith(OWN_CONDITIONS) for p in paths)


def read_conditions(
    mapping: Mapping, values: Values, batch: ColumnBatch, taken: Collection[str]
) -> Iterator[dict[str, Any]]:
    """Each row's. None is a reading that failed. A tag that the mapping leaves out gives nothing."""
    quality = mapping.quality or ""
    good = batch.each(partial(is_good, mapping), quality) if quality in batch.columns else None
    if mapping.tag:
        tags = read_names(batch, mapping.tag, mapping)
        cells = batch.columns[mapping.value_field]
        rows = [
            _tag_and_value(mapping, values, batch, row, *own) for row, own in enumerate(zip(tags, cells, strict=True))
        ]
    else:
        columns, _ = values.read(batch, {*taken, quality})
        rows = [{name: own[row] for name, own in columns.items()} for row in range(batch.rows)]
    return (own if good is None or good[row] else dict.fromkeys(own) for row, own in enumerate(rows))


def _tag_and_value(
    mapping: Mapping, values: Values, batch: ColumnBatch, row: int, tag: str | None, cell: Any
) -> dict[str, Any]:
    try:
        if not tag:
            raise InputError(f"`{several(mapping.tag)[0]}` is empty, so the reading has no tag")
        if not (use := values.use(tag)):
            return {}
        if isinstance(cell, dict | list | bytes):
            raise InputError(f"the tag {shown(tag)} holds {shown(cell)}: name it in `ignore`")
        if isinstance(cell, str) and not use.category and _is_number(cell):  # gateways quote what they are unsure of
            return {use.name: read_number(cell, mapping.decimal)}
        return {use.name: values.value(use._replace(number=False), cell)}
    except InputError as error:
        batch.faults.setdefault(row, (mapping.value_field, str(error)))
        return {}


def _is_number(text: str) -> bool:
    point, comma, unit = readings(text)
    return not (unit or (math.isnan(point) and math.isnan(comma)) or PADDED.fullmatch(text.strip()))
