"""A followed folder's rows as messages. Each is read alone, so it gives the same record in any file and any company."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct, structs
from xxhash import xxh3_64_hexdigest

from storage.record import DEFAULT_LINE
from stream.decode import decode
from stream.errors import InputError
from stream.mapping.mapping import ConstantValue, Mapping, several
from stream.mapping.messages import MappedReader, Outcome
from stream.mapping.records import UNTIMED_START
from stream.mapping.times import MOMENT

Cell = str | float
RECORD = "record"  # the one column of a file that holds records
SERIAL, TIME, NO_RESULT = "(serial)", "(time)", "(result)"  # stand in where a row has none
FRACTIONS: dict[str | None, re.Pattern[str]] = {mark: re.compile(rf"-?\d+[{mark}]\d+", re.ASCII) for mark in ".,"}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Form(Struct, frozen=True):
    """What the files of one gauge share: their columns, and what their format says about them."""

    names: tuple[str, ...]
    usual_decimal: str | None
    labels: tuple[str, ...]
    roles: dict[str, str]
    headings: dict[str, str]

    @property
    def key(self) -> str:
        return xxh3_64_hexdigest(msgspec.json.encode([sorted(self.names), self.usual_decimal, self.roles]))


class Understanding(Struct, kw_only=True):
    """How the files of one form are read."""

    mapping: Mapping  # as set, with what was guessed
    units: dict[str, str] = {}  # written behind the numbers of these columns

    def serial(self, cells: dict[str, Cell]) -> list[Cell] | None:
        pieces = [cells.get(name, "") for name in several(self.mapping.part)]
        return pieces if pieces and "" not in pieces else None

    def has_clock(self, cells: dict[str, Cell]) -> bool:
        return bool(self.mapping.time) and not self.has_date_only(cells)

    def has_date_only(self, cells: dict[str, Cell]) -> bool:
        if len(time := several(self.mapping.time)) != 1 or self.mapping.time_format or self.mapping.time_unit:
            return False
        match = MOMENT.fullmatch(str(cells.get(time[0], "")))
        return bool(match and not match["clock"])


class FileRow(Struct, frozen=True, omit_defaults=True):
    """The message. It is kept in this shape when it is rejected."""

    file: str
    line: int
    cells: dict[str, Cell]
    form: str | None = None  # None for a record
    serial: str = ""
    time_us: int = 0
    fault: str | None = None  # why the line is no row


class RowReader:
    """`forms` may be changed while it is in use."""

    def __init__(self, forms: dict[str, Understanding], line: ConstantValue | None) -> None:
        self._forms, self._line = forms, line
        self._decoder = msgspec.json.Decoder(FileRow)

    def __call__(self, payloads: Sequence[bytes]) -> Iterator[Outcome]:
        rows = list(map(self._decoder.decode, payloads))
        outcomes: dict[int, Outcome] = {}
        alike: dict[tuple[str, bool], list[int]] = defaultdict(list)
        for at, row in enumerate(rows):
            if row.fault:
                outcomes[at] = None, row.fault
            elif row.form is None:
                outcomes[at] = self._record(row)
            elif understood := self._forms.get(row.form):
                alike[row.form, understood.serial(row.cells) is not None].append(at)
            else:
                outcomes[at] = None, "it is not known how its file is read"
        for (form, named), places in alike.items():
            understood = self._forms[form]
            messages = [msgspec.json.encode(_fields(rows[at], understood)) for at in places]
            outcomes.update(
                zip(places, MappedReader(_for_messages(understood.mapping, named=named))(messages), strict=True)
            )
        for at, row in enumerate(rows):
            record, reason = outcomes[at]
            yield record, reason and f"{row.file} line {row.line}: {reason}"

    def _record(self, row: FileRow) -> Outcome:
        try:
            record = decode(str(row.cells[RECORD]).encode())
        except InputError as error:
            return None, str(error)
        if record.time == UNTIMED_START:
            record = structs.replace(record, time=_moment(row))
        if self._line and record.line == DEFAULT_LINE:
            record = structs.replace(record, line=self._line.constant)
        return record, None


def _for_messages(given: Mapping, *, named: bool) -> Mapping:
    """In a message, a field called `station` or `result` would be taken for that. In a file it is a value."""
    keys: dict[str, Any] = {"station": given.station or ConstantValue(""), "result": given.result or NO_RESULT}
    keys |= {"envelope": None, "ignore": (*given.ignore, SERIAL, *(() if named else several(given.part)))}
    if given.of_conditions:
        keys |= {"result": (), "ignore": (*given.ignore, SERIAL)}
    elif not named:
        keys["part"] = SERIAL
    if not given.time:
        keys |= {"time": TIME, "time_format": None, "time_unit": None, "epoch": EPOCH.date(), "epoch_is_local": None}
    return structs.replace(given, **keys)


def _moment(row: FileRow) -> datetime:
    return EPOCH + timedelta(microseconds=row.time_us)


def _fields(row: FileRow, understood: Understanding) -> dict[str, Cell | None]:
    mapping = understood.mapping
    needed = (name for own in (mapping.time, mapping.line, mapping.station, mapping.result) for name in several(own))
    limited = (limits.rpartition("=")[0] for limits in mapping.limits)
    tagged = (*several(mapping.tag), mapping.value_field) if mapping.tag else ()
    fields: dict[str, Cell | None] = {
        **dict.fromkeys([*needed, *limited, *tagged], ""),
        **row.cells,
        SERIAL: row.serial,
    }
    for name, unit in understood.units.items():
        if isinstance(cell := fields.get(name), str):
            fields[name] = cell.removesuffix(unit).removeprefix(unit).strip()
    for name in mapping.numbers if mapping.decimal else ():  # several times quicker than the reader's own way
        if isinstance(cell := fields.get(name), str) and FRACTIONS[mapping.decimal].fullmatch(cell):
            fields[name] = float(cell.replace(",", "."))
    if not mapping.time:
        fields[TIME] = _moment(row).isoformat()
    elif understood.has_date_only(row.cells):  # in the order of the rows, or a retest would pass for a correction
        (day,) = several(mapping.time)
        fields[day] = f"{fields[day]} 00:00:00.{row.line % 10**6:06}"
    return fields
