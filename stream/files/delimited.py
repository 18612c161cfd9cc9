"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from stream.errors import InputError
from stream.files.cells import Cells, Column, text_columns
from stream.files.header import HEAD_ROWS, VALUE, cells_below, find_header
from stream.files.layout import Layout
from stream.files.names import counted

DELIMITERS = "\t;|,"  # on a tie the earlier wins: commas also stand in numbers
EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)')
LINE = re.compile(r".*\n|.+")
BLOCK_BYTES = 2**24


def read_delimited(text: str, name: str, layout: Layout) -> Cells:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    delimiter = layout.delimiter
    if hint := EXCEL_HINT.match(text):
        delimiter, text = delimiter or hint[1], text[hint.end() :]
    delimiter = delimiter or _delimiter(text, name)
    head = list(islice(_rows(text, delimiter, name), HEAD_ROWS))
    header = find_header([row for _, row in head], name, layout.header_row)
    width = len(header.names)
    named = max((i + 1 for i, cell in enumerate(header.names) if cell or header.headings[i]), default=width)
    written = max(named, len(head[header.body - 1][1])) if header.body else width

    notes: list[str] = []
    body = head[header.body :]
    quick = _even_rows(text, delimiter, body[0][0], written) if body else None
    columns, lines = quick or _any_rows(text, delimiter, name, header.body, named, written, notes)
    cells = cells_below(header, columns, lines)
    cells.notes += notes
    cells.usual_decimal = "." if delimiter in ", " else None
    return cells


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    reader = csv.reader((line[0] for line in LINE.finditer(text)), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name} line {line}: {error}; is a quote left open?") from error


def _delimiter(text: str, name: str) -> str:
    head = "".join(line[0][: csv.field_size_limit() // HEAD_ROWS] + "\n" for line in islice(LINE.finditer(text), 100))

    def split(delimiter: str) -> list[list[str]]:
        return [row for _, row in _rows(head, delimiter, name) if row]

    def merit(delimiter: str) -> int:
        """Rows that it splits, and values that it sets free; less the cells that another delimiter would split."""
        rows = [row for row in split(delimiter) if len(row) > 1]
        cells = [cell.strip() for row in rows for cell in row]
        unsplit = sum(";" in cell or "\t" in cell for cell in cells) if delimiter == "," else 0
        return len(rows) + sum(bool(VALUE.fullmatch(cell)) for cell in cells) - unsplit

    best = max(DELIMITERS, key=merit)
    if merit(best) > 0:
        return best
    widths = {len(row) for row in split(" ")}
    return " " if len(widths) == 1 and widths != {1} else ","


def _even_rows(text: str, delimiter: str, first_line: int, width: int) -> tuple[list[Column], np.ndarray] | None:
    """The quick way, for a body with one full row to a line."""
    start = sum(len(line[0]) for line in islice(LINE.finditer(text), first_line - 1))
    body = text[start:].encode()
    if not delimiter.isascii() or delimiter == " " or (b'"' in body and f'{delimiter} "'.encode() in body):
        return None
    names = [str(i) for i in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != body.count(b"\n") + (not body.endswith(b"\n")):
        return None
    return table.columns, first_line + np.arange(len(table))


def _any_rows(
    text: str, delimiter: str, name: str, skip: int, named: int, width: int, notes: list[str]
) -> tuple[list[Column], np.ndarray]:
    lines, rows, short = [], [], []
    for line, row in islice(_rows(text, delimiter, name), skip, None):
        if len(row) > width and any(cell.strip() for cell in row[named:]):
            raise InputError(
                f"{name} line {line} has {len(row)} cells under {named} names: is there a {delimiter!r} in a cell "
                "without quotes? If the names are on another row, give --header-row"
            )
        if any("\n" in cell and cell.count(delimiter) >= max(named - 1, 2) for cell in row):
            raise InputError(f"{name} line {line} opens a quote that takes in the rows below it")
        if 1 < len(row) < named:
            short.append(line)
        lines.append(line)
        rows.append(row)
    if short:
        notes.append(
            f"{counted(len(short), 'row')} with too few cells, taken as empty at the end: first line {short[0]}"
        )
    return text_columns(rows, width), np.array(lines, dtype=np.int64)
