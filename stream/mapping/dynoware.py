"""Kistler DynoWare's text export: lines such as `Sampling rate [Hz]:,10000`, and then a table with units."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

import pandas as pd
import pyarrow as pa

from stream.errors import InputError
from stream.formats.delimited import LINE
from stream.formats.layout import Layout
from stream.mapping.dates import read_dates
from stream.mapping.numbers import typed
from stream.mapping.table import Table, table_of
from stream.mapping.zones import in_utc
from stream.sources.files import Source

HEAD_LINES = 100
PADDING = " \t\r\n,;|\"'"
RATE = "sampling rate [hz]"
ENTRY = re.compile(r"\W*(?P<key>[^:,;\t]+):(?P<value>.*)")
CYCLE = re.compile(r"cycle no:", re.IGNORECASE)
WEEKDAY = re.compile(r"^[^\W\d]+, ")


@dataclass(frozen=True)
class Export:
    name: str
    header: dict[str, str]
    table: Table

    def rate_hz(self) -> float:
        written = pa.array([self.header[RATE]])
        rate = typed("the sampling rate", written, self.table.decimal, lambda _: self.name, [])
        if rate.dtype != float or rate.isna().all():
            raise InputError(f"the sampling rate is {self.header[RATE]!r}: give --rate")
        return float(rate[0])

    def recorded(self, notes: list[str]) -> datetime | None:
        """None where the header leaves it open."""
        if not (self.header.get("date") and self.header.get("time")):
            return None
        written = pd.Series([f"{WEEKDAY.sub('', self.header['date'])} {self.header['time']}"], dtype="str")
        layout = self.table.layout
        try:
            local = read_dates("Date", written, layout, lambda _: "in the header", notes)
        except InputError as error:
            raise InputError(f"{error}; or give --time") from error
        if not layout.timezone:
            notes.append("the header's time is taken as UTC (--timezone names the plant's zone)")
        return in_utc("Date", local, layout.timezone, lambda _: "in the header", notes)[0].to_pydatetime()


def read_export(source: Source, layout: Layout) -> Export | None:
    """None for a file of another kind. Raises InputError."""
    if not isinstance(source.content, str):
        return None
    text = source.content.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    header, body = {}, 0
    for line in islice(LINE.finditer(text), HEAD_LINES):
        if entry := ENTRY.match(line[0]):
            header[" ".join(entry["key"].casefold().split())], body = entry["value"].strip(PADDING), line.end()
        elif RATE in header and line[0].strip(PADDING):
            break
    if RATE not in header:
        return None
    if CYCLE.search(text, body):
        raise InputError(f"{source.name} holds several cycles: export each cut to a file of its own")
    # Empty lines take the header's place, so that errors still name the file's own lines.
    below = replace(source, content="\n" * text.count("\n", 0, body) + text[body:])
    return Export(source.name, header, table_of([below], layout))
