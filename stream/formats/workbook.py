"""Spreadsheets: xlsx, xls, xlsb and ods."""

import io
from datetime import time
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from analysis.vocabulary import listed, words
from stream.errors import InputError
from stream.formats.cells import Cells, spelt, text_columns
from stream.formats.header import HEAD_ROWS, cells_below, find_header
from stream.formats.layout import Layout
from stream.names import key

DATE_WORDS = {"date", "dato", "datum", "fecha"}


def read_workbook(data: bytes, name: str, layout: Layout) -> Cells:
    sheets = _sheets(data, name, layout.sheet)
    chosen = max(sheets, key=lambda sheet: sum(len(row) - row.count("") for row in sheets[sheet].values()))
    numbers, values = np.array(list(sheets[chosen])), list(sheets[chosen].values())
    rows = [[spelt(cell) or "" for cell in row] for row in values]
    header = find_header(rows[:HEAD_ROWS], name, layout.header_row)
    notes = []
    if len(sheets) > 1:
        others = listed(sheet for sheet in sheets if sheet != chosen)
        notes.append(f"read the fullest sheet, {chosen}, and not {others} (--sheet NAME)")
    for c, column in enumerate(header.names):
        if words(column) & DATE_WORDS and (mistaken := _dates_taken_for_times(values[header.body :], c)):
            notes.append(
                f"{column}: the spreadsheet took dates such as {rows[header.body + min(mistaken)][c]} for times"
            )
            for i in mistaken:
                rows[header.body + i][c] = rows[header.body + i][c].replace(":", ".")
    body = rows[header.body :]
    cells = cells_below(header, text_columns(body, len(header.names)), numbers[header.body :], name)
    cells.notes += notes
    cells.line_word = "row"
    return cells


def sheet_names(data: bytes) -> list[str]:
    """Empty for a workbook that cannot be read; `read_workbook` says why."""
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names
    except CalamineError:
        return []


def _sheets(data: bytes, name: str, wanted: str | None) -> dict[str, dict[int, list[Any]]]:
    """The rows of each sheet, by their numbers."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if wanted is None:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        elif not (names := [sheet for sheet in book.sheet_names if key(sheet) == key(wanted)]):
            raise InputError(f"--sheet {wanted}: {name} has the sheets {listed(book.sheet_names, most=30)}")
        sheets = {sheet: _rows(book.get_sheet_by_name(sheet, load_merged_cells=False)) for sheet in names}
    except CalamineError as error:
        hint = "; delete the stray cells far from the table (Ctrl+End finds the last)" * ("Cell limit" in str(error))
        raise InputError(f"{name} cannot be read as a workbook: {error}{hint}") from error
    if not any(sheets.values()):
        raise InputError(f"{name} is empty")
    return {sheet: rows for sheet, rows in sheets.items() if rows}


def _rows(sheet: CalamineSheet) -> dict[int, list[Any]]:
    """Below the head only the filled ones, as one stray cell can make a sheet a million rows long."""
    if sheet.start is None:
        return {}
    margin = [""] * sheet.start[1]
    rows = enumerate(sheet.iter_rows(), start=1)
    return {number: margin + row for number, row in rows if number <= HEAD_ROWS or row.count("") < len(row)}


def _dates_taken_for_times(rows: list[list[Any]], c: int) -> list[int]:
    """Where times are written 13.38.29, Excel turns the date 03.04.23 into 03:04:23."""
    times = {i: row[c] for i, row in enumerate(rows) if isinstance(row[c], time)}
    return list(times) if all(cell.hour and 1 <= cell.minute <= 12 for cell in times.values()) else []
