"""Files as tests write them, and what they are read as."""

import pandas as pd
import pytest
from openpyxl import Workbook

from stream.errors import InputError
from stream.mapping.files import read
from stream.mapping.guess.times import utc_times
from stream.mapping.mapping import ConstantValue, Mapping
from stream.mapping.tables import read_table

KEYS = {"outcome": "result", "ok": "good", "id": "part", "line_column": "line", "station_column": "station"}
LISTS = ("good", "limits", "ignore", "keep", "categories", "measured", "join", "flags")


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, content, name="parts.csv"):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def workbook(self, **sheets):
        book = Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(self.path / "parts.xlsx")
        return self.path / "parts.xlsx"

    def table(self, content, **layout):
        return read_table(self.write(content), Mapping(**layout))

    def column(self, cells, **layout):
        rows = "".join(f"P{row};{cell}\n" for row, cell in enumerate(cells))
        return plain(self.table(f"part;x\n{rows}", **layout).frame["x"])

    def times(self, cells, **layout):
        rows = "".join(f"P{row};{cell}\n" for row, cell in enumerate(cells))
        times = utc_times(self.table(f"part;x\n{rows}", **layout), ["x"])
        return [time.isoformat(" ").removesuffix("+00:00") for time in times]

    def read(self, content, **roles):
        return reading_of(self.write(content), **roles)


def reading_of(paths, line=None, **options):
    """By the names of the options, or of a mapping's keys."""
    keys = {KEYS.get(option, option): value for option, value in options.items()}
    keys |= {key: (keys[key],) for key in LISTS if isinstance(keys.get(key), str)}
    return read(paths, Mapping(**keys, **({"line": ConstantValue(line)} if line else {})))


def table_of(paths, **keys):
    return read_table(paths, Mapping(**keys))


def parts_of(reading):
    (parts,) = reading.parts.values()
    return parts


def verdicts_of(reading):
    """For each part in order of time: its codes, OK, or None while it is pending."""
    parts = parts_of(reading)
    codes = parts.verdicts.groupby("row")["code"].agg("+".join)
    return [codes.get(row) for row in range(len(parts))]


def features_of(reading):
    return {name: plain(values) for name, values in parts_of(reading).features.items()}


def plain(values):
    return [None if pd.isna(value) else value for value in values]


def says(read, text):
    return any(text in note for note in read.notes)


def refused(reason):
    return pytest.raises(InputError, match=reason)


def assert_same_parts(one, other):
    assert one.ids.tolist() == other.ids.tolist()
    assert one.stations == other.stations
    for field in ("features", "measured", "visits", "verdicts"):
        pd.testing.assert_frame_equal(
            getattr(one, field), getattr(other, field), check_column_type=False, check_exact=True
        )
