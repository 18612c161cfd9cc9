"""Finds the names among a table's title, heading and units rows, and its body among blank and summary rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import median_low

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.vocabulary import NO_VALUE, listed
from stream.errors import InputError
from stream.formats.cells import Cells, Column, distinct_names, fits, flags, trimmed
from stream.limits import MAX_NAMES_PER_LINE
from stream.names import clean, counted

HEAD_ROWS = 200
FOOT_ROWS = 12
GLANCE = 8  # columns
VALUE = re.compile(r"[+−-]?[.,]?\d[\d.,:/ '’T+-]*(?:[eE][+-]?\d+|Z| ?[AP]M|%)?")  # a number, date or time
SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|mittelwert|min(?:imum)?|max(?:imum)?|median|count"
    r"|std\.? ?dev|std|sigma|cpk?)\b:?",
    re.IGNORECASE,
)

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]  # as written, where a cell may be empty
    headings: list[str]
    units: list[str]
    body: int  # the index of the first row below
    skipped: int  # filled rows above, such as a title


def find_header(head: Sequence[Row], name: str, header_row: int | None = None) -> Header:
    """`head` holds the file's first rows."""
    width = max(map(len, head), default=0)
    if width > MAX_NAMES_PER_LINE:
        raise InputError(f"{name} has {width:,} columns; the limit is {MAX_NAMES_PER_LINE:,}")
    rows = {i: [clean(cell) for cell in row] + [""] * (width - len(row)) for i, row in enumerate(head)}
    rows = {i: row for i, row in rows.items() if any(row)}
    if not rows:
        raise InputError(f"{name} is empty")
    lower = list(rows.values())[len(rows) // 2 :]
    valued = [c for c in range(width) if _mostly_values([row[c] for row in lower])]
    if header_row and header_row - 1 not in rows:
        raise InputError(f"--header-row {header_row}: that row of {name} is empty, or not among its first {HEAD_ROWS}")
    at = _names_row(rows, valued) if header_row is None else header_row - 1
    blank = [""] * width
    if at < 0:
        return Header(blank, blank, blank, body=0, skipped=0)

    above = rows.get(at - 1, blank)
    headings = _spread(above) if _is_headings(above, rows[at]) else blank
    units, body = blank, at + 1
    for i in (i for i in rows if i > at):
        if not _is_units(rows[i], valued, [row for below, row in rows.items() if below > i]):
            break
        units, body = units if any(units) else rows[i], i + 1
    names = [rows[at][0].removeprefix("# "), *rows[at][1:]]
    return Header(names, headings, units, body, skipped=sum(i < at for i in rows) - any(headings))


def cells_below(header: Header, columns: Sequence[Column], lines: np.ndarray, name: str) -> Cells:
    """The named columns of a table's body, without blank rows, totals and remarks."""
    given = _full_names(header)
    columns = [trimmed(cells) for cells in columns]
    notes = []
    if any(given) and not all(given):
        named = flags(reduce(pc.or_, (cells.is_valid() for own, cells in zip(given, columns, strict=True) if own)))
        beside = flags(reduce(pc.or_, (cells.is_valid() for cells in columns)))
        if (stray := beside & ~named).any() and stray.sum() < named.sum():
            where = listed(map(str, lines[stray]))
            notes.append(f"skipped {counted(stray.sum(), 'row')} with nothing under any name: row {where}")
            columns, lines = [cells.filter(~stray) for cells in columns], lines[~stray]
    used = [i for i, cells in enumerate(columns) if given[i] or cells.null_count < len(cells)]
    names = distinct_names(given)
    if header.skipped:
        notes.append(f"skipped {counted(header.skipped, 'row')} above the names")
    if not any(given):
        notes.append("no row of names, so the columns are numbered (--header-row N names one)")
    if repeated := [new for old, new in zip(given, names, strict=True) if old and old != new]:
        notes.append(f"names that repeat are numbered: {listed(repeated)}")
    if any(header.units):
        notes.append(
            f"the row below the names holds units: {listed(dict.fromkeys(filter(None, header.units)), most=4)}"
        )
    if any(header.headings):
        notes.append(f"the row above the names holds headings: {listed(dict.fromkeys(filter(None, header.headings)))}")

    written = [header.names[i] for i in used]
    body, names_again = _under_first_names([columns[i] for i in used], written, lines, name)
    keep = _table_rows(body, names_again, lines, notes)
    return Cells(
        columns={names[i]: cells if keep.all() else cells.filter(keep) for i, cells in zip(used, body, strict=True)},
        lines=lines[keep],
        headings={names[i]: header.headings[i] for i in used if header.headings[i]},
        units={names[i]: header.units[i] for i in used if header.units[i]},
        notes=notes,
    )


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_VALUE and not VALUE.fullmatch(cell)


def _mostly_values(cells: Row) -> bool:
    return sum(bool(VALUE.fullmatch(cell)) for cell in cells) > sum(map(_is_word, cells))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _names_row(rows: dict[int, list[str]], valued: list[int]) -> int:
    """The row with most different words, of those above the first full row of values; -1 if there is none."""
    usual = median_low(_filled(row) for row in list(rows.values())[len(rows) // 2 :])
    candidates = []
    for i, row in rows.items():
        if any(_is_word(row[c]) for c in valued):
            candidates.append(i)
        elif _filled(row) >= usual and not row[0].endswith(":"):
            if not any(2 * _filled(rows[c]) > usual for c in candidates):
                return -1 if valued and _is_like_the_rest(row, rows, valued) else i
            break

    def merit(i: int) -> tuple[int, int]:
        different = len(set(rows[i]) - {""})
        # Of two rows that repeat themselves the upper holds headings; otherwise the lower holds units.
        return different, i if different < _filled(rows[i]) else -i

    named = [i for i in candidates if not any(VALUE.fullmatch(rows[i][c]) for c in valued)]
    named = [i for i in named if 2 * _filled(rows[i]) > usual] or candidates
    return max(named, key=merit, default=next(iter(rows)))


def _is_like_the_rest(row: Row, rows: dict[int, list[str]], valued: list[int]) -> bool:
    """Whether a first row with numbers in it is a part. Sensors can be named 1, 2, 3."""
    numbers = [row[c] for c in valued if row[c]]
    counting = numbers in ([str(n) for n in range(start, start + len(numbers))] for start in (0, 1))
    others = [other for other in rows.values() if other is not row]
    known_word = any(row[c] == other[c] for c in range(len(row)) if _is_word(row[c]) for other in others)
    return known_word or not (any(map(_is_word, row)) or (counting and len(numbers) > 2))


def _is_headings(above: Row, names: Row) -> bool:
    titles = [cell for cell in above if cell]
    spans = len(set(titles)) < _filled(names) and not any(cell.endswith(":") for cell in titles)
    pair = len(titles) == 2 and all(above[:2])  # such as "Machine, M3"
    return spans and not pair and any(above[1:]) and all(map(_is_word, titles))


def _spread(headings: Row) -> list[str]:
    """A heading stands over the columns up to the next one."""
    spread = list(headings)
    for c in range(1, len(spread)):
        spread[c] = spread[c] or spread[c - 1]
    return spread


def _is_units(row: Row, valued: list[int], below: Sequence[Row]) -> bool:
    """Words where values belong, and no values. A part whose every sensor says `ERR` still has its name or verdict."""
    if any(VALUE.fullmatch(cell) for cell in row) or not any(_is_word(row[c]) for c in valued):
        return False
    texts = [(c, cell) for c, cell in enumerate(row) if c not in valued and _is_word(cell)]
    return not any(re.search(r"\d\d", cell) or any(other[c] == cell for other in below) for c, cell in texts)


def _full_names(header: Header) -> list[str]:
    """With their headings in front, like stations, where the names alone repeat."""
    names = [name for name in header.names if name]
    repeat = len(set(names)) < len(names)
    return [
        f"{heading}.{name}" if repeat and heading and name else name or heading
        for heading, name in zip(header.headings, header.names, strict=True)
    ]


def _under_first_names(
    columns: list[Column], names: Row, lines: np.ndarray, file: str
) -> tuple[list[Column], np.ndarray]:
    """Exports that were pasted together name their columns again, perhaps in another order. Also gives those rows."""
    known = pa.array(list(filter(_is_word, names)), pa.string())  # sensors 0 and 1 may well read 0 and 1
    worded = [cells for cells, name in zip(columns, names, strict=True) if _is_word(name)]
    named = [flags(pc.is_in(cells, known)) for cells in worded[:GLANCE]]
    again = 2 * sum(named, np.zeros(len(lines))) > len(named)
    rows, pieces = np.flatnonzero(again), [(0, list(range(len(columns))))]
    for row in rows:
        here = [clean(cells[row].as_py() or "").removeprefix("# ") for cells in columns]
        if any(cell and not _is_word(cell) and cell not in names for cell in here):
            again[row] = False  # values that happen to equal the names
        elif sorted(here) != sorted(names) or (here != names and len(set(names)) < len(names)):
            raise InputError(f"{file} line {lines[row]} holds other names than the first row of names: split it there")
        elif (order := pieces[0][1] if here == names else [here.index(name) for name in names]) != pieces[-1][1]:
            pieces.append((int(row), order))
    if len(pieces) == 1:
        return columns, again
    spans = list(zip(pieces, [*(start for start, _ in pieces[1:]), len(lines)], strict=True))
    whole = [pa.chunked_array(cells).combine_chunks() for cells in columns]
    moved = [[whole[order[c]][start:end] for (start, order), end in spans] for c in range(len(columns))]
    return list(map(pa.concat_arrays, moved)), again


def _table_rows(columns: list[Column], other: np.ndarray, lines: np.ndarray, notes: list[str]) -> np.ndarray:
    filled = sum((flags(cells.is_valid()) for cells in columns), np.zeros(len(lines), dtype=np.int32))
    if not filled.any():
        return filled > 0
    usual = np.median(filled[filled > 0])
    if usual > 2:
        other |= (filled == 1) & fits(columns[0], r"^(#|//|[-=*]{3})|\pL.* ")
    other |= fits(columns[0], "^# ")
    for row in np.flatnonzero((filled > 0) & ~other)[::-1][:FOOT_ROWS]:
        first, *rest = (cells for cells in columns if cells[row].is_valid)
        label = first[row].as_py()
        closing = filled[row] <= min(2, usual / 2) and _is_word(label) and not re.search(r"\d", label)  # such as END
        if not (closing or SUMMARY.fullmatch(label)) or pc.sum(pc.equal(first, label)).as_py() > 1:
            break
        if any(_is_word(cells[row].as_py()) and pc.sum(pc.equal(cells, cells[row])).as_py() > 1 for cells in rest):
            break  # it has a verdict or a nest, as parts do
        other[row] = True
    if other.any():
        where = listed(str(line) for line in lines[other])
        notes.append(f"skipped {counted(other.sum(), 'row')} of totals, remarks or repeated names: row {where}")
    return (filled > 0) & ~other
