"""Q-DAS ASCII transfer format (AQDEF, `.dfq`): a row for each measured part, judged by the file's own limits."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random

import numpy as np
import pyarrow as pa
from dateutil import parser

from stream.errors import InputError
from stream.formats.cells import ITEM_SEPARATOR, Cells, distinct_names
from stream.memory import check_room
from stream.names import clean, counted

KEY_LINE = re.compile(r"K(\d{4})((?:/\d{1,9})*)(?:[ \t](.*))?", re.DOTALL)
NEXT_CHARACTERISTIC, NEXT_FIELD = "\x0f", "\x14"

VALUE, ATTRIBUTE, DATE, EVENTS, BATCH, NEST, OPERATOR, MACHINE, PARAMETER, GAUGE = 1, 2, 4, 5, 6, 7, 8, 10, 11, 12
PART_ID, SUBGROUP_SIZE, DEFECTS, ORDER = 14, 20, 21, 53
PART_NUMBER, PART_TITLE = 1001, 1002
NUMBER, TITLE, KIND = 2001, 2002, 2004
NOMINAL, LOWER, UPPER, LOWER_ALLOWANCE, UPPER_ALLOWANCE = 2101, 2110, 2111, 2112, 2113
LOWER_KIND, UPPER_KIND, UNIT = 2120, 2121, 2142
VALUE_KEYS, PART_KEYS, CHARACTERISTIC_KEYS = range(1, 100), range(1000, 2000), range(2000, 3000)

AFTER_VALUE = (ATTRIBUTE, DATE, EVENTS, BATCH, NEST, OPERATOR, MACHINE, PARAMETER, GAUGE)
MEASURED_FIELDS = (VALUE, *AFTER_VALUE)
COUNTED_FIELDS = (SUBGROUP_SIZE, DEFECTS, 0, *AFTER_VALUE)
CARRIED_ON = (DATE, BATCH, NEST, OPERATOR, MACHINE, GAUGE)  # a value line may leave out what has not changed
COUNTED_KINDS = {"1", "5", "6"}  # attributes, and error logs
NATURAL_LIMIT = "2"  # such as a roundness of 0, which no part can fail
GAPS = ("255", "256")  # an empty cell, and a filler
SIZE_FACTOR = 1_000  # the format stores a subgroup's size multiplied by this
CELL_BYTES = 300
NO_LIMITS = (-math.inf, math.inf)
LABELS = {BATCH: "batch", NEST: "nest", OPERATOR: "operator", MACHINE: "machine", GAUGE: "gauge", ORDER: "order"}
LABELS |= {key: f"K{key:04}" for key in (EVENTS, PARAMETER, 15, 16, 17, *range(54, 64))}  # each plant has its own use
ROLES = {"id": "serial", "time": "time", "outcome": "verdict"}
PART_TYPE = "part type"

Fields = dict[int, str]
Row = dict[str, str | float]


@dataclass
class _Characteristic:
    part: int
    fields: Fields = field(default_factory=dict)
    values: list[tuple[int, Fields]] = field(default_factory=list)  # each with its line


def is_aqdef(text: str) -> bool:
    return re.match(r"\s*K\d{4}[ /]", text) is not None


def read_aqdef(text: str, name: str, bad: list[tuple[int, str]] | None = None) -> Cells:
    """With `bad`, a part whose values cannot be read is left out, and its line and the reason are put there."""
    file = _File(name, bad)
    for line, content in enumerate(text.split("\n"), start=1):
        if content := content.strip(" \t\x1a"):
            file.read(line, content)
    return file.cells()


class _File:
    def __init__(self, name: str, bad: list[tuple[int, str]] | None) -> None:
        self.name, self.bad = name, bad
        self.part = 1
        self.parts: dict[int, Fields] = defaultdict(dict)
        self.characteristics: dict[int, _Characteristic] = {}
        self.shared: Fields = {}  # said of characteristic 0, which is all of them
        self.fresh: dict[int, _Characteristic] = {}  # those that a value's field with the index 0 speaks of
        self.told_all = False
        self.inspected = 0
        self.left_out: Counter[str] = Counter()

    def read(self, line: int, content: str) -> None:
        if not content.startswith("K"):
            return self._value_line(line, content)
        if not (match := KEY_LINE.fullmatch(content)):
            raise InputError(f"{self.name} line {line}: {content[:40]!r} is no AQDEF key and value")
        key, indexes, text = int(match[1]), [int(i) for i in match[2].split("/")[1:]], match[3] or ""
        if key in PART_KEYS:
            self.part = indexes[0] if indexes and indexes[0] else self.part
            self.parts[self.part][key] = text.strip()
        elif key in CHARACTERISTIC_KEYS or key in VALUE_KEYS:
            for index, cell in [(indexes[0], text)] if indexes else enumerate(text.split(NEXT_CHARACTERISTIC), start=1):
                if key in VALUE_KEYS:
                    self._value_key(line, key, index, indexes[1] if len(indexes) > 1 else 0, cell.strip())
                elif index:
                    self.characteristics.setdefault(index, _Characteristic(self.part)).fields[key] = cell.strip()
                else:
                    self.shared[key] = cell.strip()
        return None

    def _characteristic(self, line: int, index: int) -> _Characteristic:
        if index not in self.characteristics:
            raise InputError(f"{self.name} line {line} has a value for characteristic {index}, which is not described")
        return self.characteristics[index]

    def _value_key(self, line: int, key: int, index: int, position: int, text: str) -> None:
        if index:
            addressed = {index: self._characteristic(line, index)}
        elif position or key in (VALUE, SUBGROUP_SIZE, DEFECTS):
            addressed = {at: own for at, own in self.characteristics.items() if own.part == self.part}
        else:
            addressed = self.fresh
        for at, characteristic in list(addressed.items()):
            values = characteristic.values
            starts = key in (VALUE, SUBGROUP_SIZE, DEFECTS) and (key == VALUE or not values or key in values[-1][1])
            if position == len(values) + 1 or (starts and not position):
                self._add(at, line, {})
            if position > len(values) or not values:
                raise InputError(f"{self.name} line {line}: K{key:04} belongs to a value that has not come yet")
            values[position - 1][1][key] = text
        self.told_all |= addressed is self.fresh

    def _add(self, index: int, line: int, fields: Fields) -> None:
        if self.told_all:
            self.fresh, self.told_all = {}, False
        self.fresh[index] = self.characteristics[index]
        self.characteristics[index].values.append((line, fields))

    def _value_line(self, line: int, content: str) -> None:
        cells = content.rstrip(NEXT_CHARACTERISTIC).split(NEXT_CHARACTERISTIC)
        indexes = sorted(self.characteristics)
        if len(cells) > len(indexes):
            fault = f"has {len(cells)} values for {len(indexes)} characteristics"
            if self.bad is None:
                raise InputError(f"{self.name} line {line} {fault}")
            self.bad.append((line, f"it {fault}"))
            return
        for index, cell in zip(indexes, cells + [""] * len(indexes), strict=False):
            characteristic = self.characteristics[index]
            is_count = (self.shared | characteristic.fields).get(KIND) in COUNTED_KINDS
            given = zip(COUNTED_FIELDS if is_count else MEASURED_FIELDS, cell.split(NEXT_FIELD), strict=False)
            before = characteristic.values[-1][1] if characteristic.values else {}
            fields = {key: before[key] for key in CARRIED_ON if key in before}
            self._add(index, line, fields | {key: text.strip() for key, text in given if text.strip()})

    def cells(self) -> Cells:
        rows: list[Row] = []
        lines: list[int] = []
        units: dict[str, str] = {}
        for part in dict.fromkeys(c.part for c in self.characteristics.values()):
            own = [c for c in self.characteristics.values() if c.part == part]
            for characteristic in own:
                characteristic.fields = self.shared | characteristic.fields
            names = _names(own)
            units |= {name: c.fields[UNIT] for name, c in zip(names, own, strict=True) if c.fields.get(UNIT)}
            title = self.parts[part].get(PART_NUMBER) or self.parts[part].get(PART_TITLE) or str(part)
            for line, row in self._rows(dict(zip(names, own, strict=True))):
                lines.append(line)
                rows.append({PART_TYPE: title} | row)
        columns = {name: pa.array([row.get(name) for row in rows]) for name in {n: 0 for row in rows for n in row}}
        return Cells(
            columns=columns,
            lines=np.array(lines, dtype=np.int64),
            labels=set(columns),
            usual_decimal=".",
            units=units,
            roles={role: name for role, name in ROLES.items() if name in columns},
            notes=[f"left out {counted(n, 'value')} that K0002 marks as {why}" for why, n in self.left_out.items()],
        )

    def _rows(self, characteristics: dict[str, _Characteristic]) -> Iterator[tuple[int, Row]]:
        groups: dict[tuple[str, int], list[tuple[int, str, Fields]]] = defaultdict(list)
        values = [[fields for _, fields in own.values] for own in characteristics.values()]
        named = all(fields.get(PART_ID) for own in values for fields in own)
        for (name, characteristic), own in zip(characteristics.items(), values, strict=True):
            marks = _by_serial(own) if named else _by_time(own, max(values, key=len))
            for mark, (line, fields) in zip(marks, characteristic.values, strict=True):
                if not (fields.get(DEFECTS) or fields.get(VALUE)):
                    continue
                if (attribute := fields.get(ATTRIBUTE) or "0") == "0":
                    groups[mark].append((line, name, fields))
                else:
                    self.left_out["empty or a filler" if attribute in GAPS else "not valid"] += 1
        limits = {name: self._limits(name, own.fields) for name, own in characteristics.items()}
        for group in groups if named else sorted(groups):
            if self.bad is not None and (fault := next(_no_numbers(groups[group]), None)):
                self.bad.append(fault)  # without that value, a failed part might pass for good
                continue
            for row in self._subgroup(groups[group]):
                judged = [name for name in row if limits.get(name, NO_LIMITS) != NO_LIMITS]
                outside = [name for name in judged if not limits[name][0] <= float(row[name]) <= limits[name][1]]
                verdict = {ROLES["outcome"]: ITEM_SEPARATOR.join(outside) or "OK"} if judged else {}
                yield groups[group][0][0], row | verdict

    def _subgroup(self, values: list[tuple[int, str, Fields]]) -> list[Row]:
        """One row, or as many as were inspected for defects. Which of those had the defects is not known."""
        labels = {label: text for _, _, fields in reversed(values) for label, text in _labels(fields).items()}
        rows: list[Row] = [dict(labels)]
        taken = 0
        for line, name, fields in values:
            number = self._number(fields.get(DEFECTS) or fields[VALUE], f"line {line}")
            size = int(self._number(fields.get(SUBGROUP_SIZE) or "1", f"line {line}"))
            size = size if size % SIZE_FACTOR else size // SIZE_FACTOR
            if size <= 1 or DEFECTS not in fields or ROLES["id"] in labels:
                rows[0][name] = number
                continue
            self.inspected += size
            check_room(self.name, self.inspected * CELL_BYTES)
            rows += [dict(labels) for _ in range(size - len(rows))]
            # In a run at its start, they would pass for one jam, and go with whatever was measured on the first.
            for turn, at in enumerate(Random(values[0][0]).sample(range(size), size)):
                rows[at][name] = float((turn - taken) % size < number)
            taken += int(number)
        return rows

    def _limits(self, name: str, fields: Fields) -> tuple[float, float]:
        if fields.get(KIND) in COUNTED_KINDS:
            return -math.inf, 0

        def limit(key: int, allowance: int, kind: int, none: float) -> float:
            where = f"limits of {name}"
            if fields.get(kind) == NATURAL_LIMIT:
                return none
            if fields.get(key):
                return self._number(fields[key], where)
            if fields.get(allowance) and fields.get(NOMINAL):
                return round(self._number(fields[NOMINAL], where) + self._number(fields[allowance], where), 12)
            return none

        low, high = (
            limit(LOWER, LOWER_ALLOWANCE, LOWER_KIND, -math.inf),
            limit(UPPER, UPPER_ALLOWANCE, UPPER_KIND, math.inf),
        )
        if low > high:
            raise InputError(f"{self.name}: the lower limit of {name}, {low:g}, is above its upper limit, {high:g}")
        return (low, high) if low < high else NO_LIMITS  # some gauges write 0 and 0 for no limits

    def _number(self, text: str, where: str) -> float:
        if not math.isfinite(number := _as_float(text)):
            raise InputError(f"{self.name} {where}: {text[:40]!r} is no number")
        return number


def _as_float(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _no_numbers(values: list[tuple[int, str, Fields]]) -> Iterator[tuple[int, str]]:
    for line, name, fields in values:
        for text in (fields.get(DEFECTS) or fields[VALUE], fields.get(SUBGROUP_SIZE) or "1"):
            if not math.isfinite(_as_float(text)):
                yield line, f"{name}: {text[:40]!r} is no number, so its part is left out"


def _by_serial(values: list[Fields]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for fields in values:
        seen[fields[PART_ID]] += 1
        yield fields[PART_ID], seen[fields[PART_ID]]


def _by_time(values: list[Fields], fullest: list[Fields]) -> Iterator[tuple[str, int]]:
    """The nth value is of the nth row. Where only some rows were measured, it is of the nearest one in time."""
    try:
        times = [[_moment(fields[DATE]) for fields in own] for own in (values, fullest) if len(values) < len(fullest)]
    except (KeyError, ValueError, OverflowError):
        times = []
    if not times:
        yield from (("", at) for at in range(len(values)))
        return
    rows, taken = np.array(times[1]), set()
    for time in times[0]:
        apart = np.abs(rows - time)
        row = next((int(at) for at in np.flatnonzero(apart == apart.min()) if at not in taken), None)
        taken.add(row)
        yield ("", row) if row is not None else (str(time), 0)


@lru_cache(2**16)
def _moment(text: str) -> np.datetime64:
    return np.datetime64(parser.parse(text, dayfirst="." in text, ignoretz=True))


def _names(characteristics: list[_Characteristic]) -> list[str]:
    """Titles, with the drawing's number where a title repeats."""
    titles = [clean(c.fields.get(TITLE) or c.fields.get(NUMBER, "")) for c in characteristics]
    uses = Counter(titles)
    names = [
        f"{title} {c.fields.get(NUMBER, '')}" if uses[title] > 1 else title
        for title, c in zip(titles, characteristics, strict=True)
    ]
    reserved = [PART_TYPE, *ROLES.values(), *LABELS.values()]
    return distinct_names(reserved + names)[len(reserved) :]


def _labels(fields: Fields) -> dict[str, str]:
    labels = {ROLES["time"]: fields.get(DATE, ""), ROLES["id"]: fields.get(PART_ID, "")}
    labels |= {label: fields.get(key, "").removeprefix("#") for key, label in LABELS.items()}
    return {label: text for label, text in labels.items() if text not in ("", "0")}  # 0 is no catalogue entry
