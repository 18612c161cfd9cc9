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
from stream.formats.cells import Cells, Column, text_columns
from stream.formats.header import HEAD_ROWS, cells_below, find_header
from stream.formats.layout import Layout
from stream.names import counted

DELIMITERS = "\t;|,"
SAMPLE_ROWS, SAMPLE_LENGTH = 60, 100_000
EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)')
# A spreadsheet that opened the file with the wrong delimiter saves each row as one cell. "1,5" is no such row.
WRAPPED = re.compile(r'(?m)^"(?![-+]?[\d.]+,\d+")((?:[^"\n,;\t]|"")*+[,;\t](?:[^"\n]|"")*+)"$')
LINE = re.compile(r".*\n|.+")
BLOCK_BYTES = 2**24


def read_delimited(text: str, name: str, layout: Layout) -> Cells:
    delimiter = layout.delimiter
    if hint := EXCEL_HINT.match(text):
        delimiter, text = delimiter or hint[1], text[hint.end() :]
    if WRAPPED.search(text, 0, SAMPLE_LENGTH):
        text = WRAPPED.sub(lambda row: row[1].replace('""', '"'), text)
    delimiter = delimiter or _delimiter(text)
    head = list(islice(_rows(text, delimiter, name), HEAD_ROWS))
    header = find_header([row for _, row in head], name, layout.header_row)
    width = len(header.names)
    named = max((i + 1 for i, cell in enumerate(header.names) if cell or header.headings[i]), default=width)
    written = max(named, len(head[header.body - 1][1])) if header.body else width

    notes: list[str] = []
    body = head[header.body :]
    quick = _even_rows(text, delimiter, body[0][0], written) if body else None
    columns, lines = quick or _any_rows(text, delimiter, name, header.body, named, written, notes)
    cells = cells_below(header, columns, lines, name)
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


def _delimiter(text: str) -> str:
    lines = [line[0] for line in islice(LINE.finditer(text, 0, SAMPLE_LENGTH), SAMPLE_ROWS) if line[0].strip()]
    sample = "".join(lines[:-1] if len(text) > SAMPLE_LENGTH and len(lines) > 1 else lines).replace("\0", "")
    # Spaces also stand in names and times, so they part the cells only where nothing else can.
    candidates = [delimiter for delimiter in DELIMITERS if delimiter in sample] or [" "]
    if candidates == [","]:
        return ","
    import clevercsv  # slow to load, and most files leave no doubt

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or ","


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
