"""Q-DAS ASCII transfer format (AQDEF, `.dfq`): a row for each measured part, judged by the file's own limits."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from analysis.parts.history import CODE_SEPARATOR, OK
from stream.errors import InputError
from stream.formats.cells import Cells, Column, distinct_names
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
EMPTY_CELL, FILLER = "255", "256"
LABELS = {BATCH: "batch", NEST: "nest", OPERATOR: "operator", MACHINE: "machine", GAUGE: "gauge", ORDER: "order"}
ROLES = {"id": "serial", "time": "time", "outcome": "verdict"}
PART_TYPE = "part type"

Fields = dict[int, str]


@dataclass
class _Characteristic:
    part: int
    fields: Fields = field(default_factory=dict)
    values: list[tuple[int, Fields]] = field(default_factory=list)  # each with its line


def is_aqdef(text: str) -> bool:
    return re.match(r"\s*K\d{4}[ /]", text) is not None


def read_aqdef(text: str, name: str) -> Cells:
    file = _File(name)
    for line, content in enumerate(text.split("\n"), start=1):
        if content := content.strip(" \t\x1a"):
            file.read(line, content)
    return file.cells()


class _File:
    def __init__(self, name: str) -> None:
        self.name = name
        self.part = 1
        self.parts: dict[int, Fields] = defaultdict(dict)
        self.characteristics: dict[int, _Characteristic] = {}
        self.shared: Fields = {}  # said of characteristic 0, which is all of them
        self.notes: list[str] = []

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
        current = [c for c in self.characteristics.values() if c.part == self.part] if not index else []
        for characteristic in current if not index else [self._characteristic(line, index)]:
            values = characteristic.values
            starts = key in (VALUE, SUBGROUP_SIZE, DEFECTS) and (key == VALUE or not values or key in values[-1][1])
            if position == len(values) + 1 or (starts and not position):
                values.append((line, {}))
            if position > len(values) or (index and not values):
                raise InputError(f"{self.name} line {line}: K{key:04} belongs to a value that has not come yet")
            if values:
                values[position - 1][1][key] = text

    def _value_line(self, line: int, content: str) -> None:
        cells = content.rstrip(NEXT_CHARACTERISTIC).split(NEXT_CHARACTERISTIC)
        indexes = sorted(self.characteristics)
        if len(cells) > len(indexes):
            raise InputError(f"{self.name} line {line} has {len(cells)} values for {len(indexes)} characteristics")
        for index, cell in zip(indexes, cells + [""] * len(indexes), strict=False):
            characteristic = self.characteristics[index]
            is_count = (self.shared | characteristic.fields).get(KIND) in COUNTED_KINDS
            given = zip(COUNTED_FIELDS if is_count else MEASURED_FIELDS, cell.split(NEXT_FIELD), strict=False)
            before = characteristic.values[-1][1] if characteristic.values else {}
            fields = {key: before[key] for key in CARRIED_ON if key in before}
            characteristic.values.append((line, fields | {key: text.strip() for key, text in given if text.strip()}))

    def cells(self) -> Cells:
        rows: list[dict[str, str | float]] = []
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
        columns: dict[str, Column] = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            columns[name] = pa.array([row.get(name) for row in rows])
        return Cells(
            columns=columns,
            lines=np.array(lines, dtype=np.int64),
            typed=True,
            usual_decimal=".",
            units=units,
            roles={role: name for role, name in ROLES.items() if name in columns},
            notes=self.notes,
        )

    def _rows(self, characteristics: dict[str, _Characteristic]) -> list[tuple[int, dict[str, str | float]]]:
        """The nth value of each characteristic belongs to the nth part, unless every value names its part."""
        named = all(fields.get(PART_ID) for c in characteristics.values() for _, fields in c.values)
        rows: dict[tuple[str, int], tuple[int, dict[str, str | float]]] = {}
        failed: dict[tuple[str, int], list[str]] = {}
        invalid = 0
        for name, characteristic in characteristics.items():
            low, high = self._limits(name, characteristic.fields)
            seen: dict[str, int] = defaultdict(int)
            for line, fields in characteristic.values:
                serial = fields[PART_ID] if named else ""
                seen[serial] += 1
                attribute = fields.get(ATTRIBUTE) or "0"
                text = fields.get(DEFECTS) or fields.get(VALUE)
                if not text or attribute != "0":
                    invalid += bool(text) and attribute not in (EMPTY_CELL, FILLER)
                    continue
                part = (serial, seen[serial])
                row = rows.setdefault(part, (line, {}))[1]
                for label, value in _labels(fields).items():
                    row.setdefault(label, value)
                row[name] = number = self._number(text, f"line {line}")
                if (low, high) != (-math.inf, math.inf):
                    failed.setdefault(part, []).extend([] if low <= number <= high else [name])
        for part, codes in failed.items():
            rows[part][1][ROLES["outcome"]] = CODE_SEPARATOR.join(codes) or OK
        if invalid:
            self.notes.append(f"left out {counted(invalid, 'value')} that the file marks as not valid (K0002)")
        return [rows[part] for part in (rows if named else sorted(rows))]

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
        return (low, high) if low < high else (-math.inf, math.inf)  # some gauges write 0 and 0 for no limits

    def _number(self, text: str, where: str) -> float:
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{self.name} {where}: {text[:40]!r} is no number")
        return number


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
