"""The rows of a followed file that are complete. Of a text file that has only grown, just the new end is read."""

import json
import re
from codecs import BOM_UTF16_LE, BOM_UTF32_LE
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct, structs
from xxhash import xxh3_64_intdigest

from analysis.vocabulary import is_verdict_word
from stream.decode import encode
from stream.errors import InputError
from stream.formats.aqdef import NEXT_CHARACTERISTIC, NEXT_FIELD, PART_TYPE, read_aqdef
from stream.formats.cells import Cells, spelt
from stream.formats.delimited import DELIMITERS
from stream.formats.parquet import STARTS
from stream.formats.text import ZIP, decoded, read_bytes
from stream.mapping.files import FileContents, read
from stream.mapping.folder_rows import RECORD, Cell, Form
from stream.mapping.mapping import Mapping, several
from stream.mapping.messages import Fields
from stream.mapping.record_files import holds_records
from stream.mapping.records import UNTIMED_START, records
from stream.names import column
from stream.sources.files import OLD_EXCEL, Source, source_of
from stream.sources.folder.listing import VALUES, Entry

HEAD_BYTES = 2**16  # read again with each new end, for the names and the layout
END_BYTES = 2**12
BLOCK_BYTES = 512  # a program that buffers its output stops at a multiple of this, in mid-line
MOST_BAD_LINES = 100
SLICE_ROWS = 1_000
BAD_LINE = re.compile(r" line (\d+)(?= has \d+ cells| opens a quote|: )")
FRACTION = re.compile(r"-?\d+[.,]\d+")
CHARACTERISTIC = re.compile(r"(?m)^K200[12]/([1-9]\d*)")

_canonical = msgspec.json.Encoder(order="sorted")


class Bookmark(Struct, frozen=True, array_like=True):
    """The end of the last whole line that was read."""

    offset: int
    lines: int
    digest: int  # of the file's first bytes and of the last before `offset`
    jumps: bool  # the first lines are enough to read what follows


@dataclass(frozen=True)
class Rest:
    """How long a file has been left alone."""

    quiet: bool  # for `quiet`: it is probably finished
    abandoned: bool  # for so long that what looks cut short is all there will be
    overdue: bool  # it has been changing for longer than one writing takes
    long_overdue: bool  # it has given nothing for as long as abandoning takes


@dataclass
class Contents:
    form: Form | None = None  # None for records
    table: pa.Table = field(default_factory=lambda: pa.table({}))
    lines: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    bad: list[tuple[int, str, str]] = field(default_factory=list)  # lines that are no rows, with text and reason
    bookmark: Bookmark | None = None
    grown: bool = False  # the file is what it was, with more at its end
    only_end: bool = False  # the rows are those behind the earlier bookmark
    held: bool = False  # more is there, but waits
    loose: bool = False  # the last row may yet be continued

    def rows(self) -> Iterator[dict[str, Cell]]:
        for start in range(0, len(self.table), SLICE_ROWS):
            for row in self.table.slice(start, SLICE_ROWS).to_pylist():
                yield {name: _plain(cell) for name, cell in row.items() if cell is not None and cell == cell}

    def only(self, rows: Sequence[int] | np.ndarray) -> "Contents":
        rows = np.asarray(rows, np.int64)
        return replace(self, table=self.table.take(rows) if len(self.table) else self.table, lines=self.lines[rows])

    def digests(self) -> list[int]:
        """Of the cells as written, so that no guess and no setting changes them. New limits make no new row."""
        judged = self.form.roles.get("outcome") if self.form else None
        rows = ({name: _without_padding(cell) for name, cell in row.items()} for row in self.rows())
        return [xxh3_64_intdigest(_canonical.encode(row | {judged: 0} if judged else row)) for row in rows]


def _without_padding(cell: Cell) -> Cell:
    """A spreadsheet saves 10.50 as 10.5 and 007 as 7, and the row is still the same."""
    if not isinstance(cell, str):
        return cell
    if cell[-1:] == "0" and FRACTION.fullmatch(cell):
        return cell.rstrip("0").rstrip(".,")
    return cell.lstrip("0") or "0" if cell[:1] == "0" and cell.isdecimal() else cell


def _plain(cell: Any) -> Cell:
    return cell if type(cell) in (str, float) else str(spelt(cell))


def read_contents(entry: Entry, name: str, mapping: Mapping, mark: Bookmark | None, rest: Rest) -> Contents:
    """Blocks. Raises InputError or OSError."""
    path = Path(entry.path)
    if not entry.size:
        return Contents()
    if name.lower().endswith(VALUES):
        return _aqdef_pair(entry, name, mapping, mark, rest)
    if mark and mark.jumps and not mapping.name_column and (contents := _new_end(path, name, mapping, mark, rest)):
        return contents
    data = read_bytes(path)
    if data.startswith((ZIP, OLD_EXCEL, *STARTS)):
        return _whole(source_of(data, name, mapping), path, mapping) if rest.quiet else Contents(held=True)
    whole = _whole_lines(data, mapping)
    source = source_of(data[:whole] or data, name, mapping)
    if source.kind == "aqdef":
        source = source_of(data, name, mapping) if rest.quiet else source
        return _aqdef(source, data, mapping, mark, rest)
    if source.kind == "json" and _is_document(str(source.content)):
        return _whole(source_of(data, name, mapping), path, mapping) if rest.quiet else Contents(held=True)
    if mapping.name_column:
        return _long_table(data, name, mapping, mark, rest)
    contents = _text(b"", data, 0, name, mapping, rest)
    contents.grown = _has_grown(data, mark)
    if mark and contents.grown:
        return _behind(contents, mark.lines)
    return contents


def _long_table(data: bytes, name: str, mapping: Mapping, mark: Bookmark | None, rest: Rest) -> Contents:
    """Always all its rows, since a part's may lie far apart. Nothing marks the end of the last part's."""
    if not (rest.quiet or rest.overdue):
        return Contents(held=True)
    contents = replace(_text(b"", data, 0, name, mapping, rest), grown=_has_grown(data, mark))
    if contents.form and len(contents.lines) and (contents.held or not rest.quiet):
        serial = [column(contents.form.names, own, "`part`") for own in several(mapping.part)]
        serials = contents.table.select(serial).to_pylist()
        rows = len(serials) - sum(1 for _ in takewhile(serials[-1].__eq__, reversed(serials)))
        return replace(contents.only(range(rows)), held=True)
    return contents


def _is_document(text: str) -> bool:
    """JSON that is one piece, and not an object to a line."""
    first = text.lstrip().partition("\n")[0].strip()
    return first.startswith("[") or first == "{"


def _new_end(path: Path, name: str, mapping: Mapping, mark: Bookmark, rest: Rest) -> Contents | None:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        file.seek(mark.offset - END_BYTES)
        end, more = file.read(END_BYTES), file.read(64 * HEAD_BYTES)
        if not more or file.read(1) or xxh3_64_intdigest(head + end) != mark.digest:
            return None
    known = head[: _whole_lines(head, mapping)]
    skipped = mark.lines - decoded(known, name, mapping.encoding)[0].count("\n")
    contents = _text(known, more, mark.offset, name, mapping, rest)
    if contents.bookmark is None or not contents.bookmark.jumps:
        return None
    contents.lines = contents.lines + skipped
    contents.bad = [(line + skipped, text, reason) for line, text, reason in contents.bad]
    digest = xxh3_64_intdigest(head + (end + more[: contents.bookmark.offset - mark.offset])[-END_BYTES:])
    contents.bookmark = structs.replace(contents.bookmark, lines=contents.bookmark.lines + skipped, digest=digest)
    contents.grown = True
    return _behind(contents, mark.lines)


def _behind(contents: Contents, lines: int) -> Contents:
    bad = [own for own in contents.bad if own[0] > lines]
    return replace(contents.only(np.flatnonzero(contents.lines > lines)), bad=bad, only_end=True)


def _text(known: bytes, more: bytes, offset: int, name: str, mapping: Mapping, rest: Rest) -> Contents:
    """A row to a line. `more` begins at `offset` in the file, and `known` is its head unless `more` holds that."""
    data = known + more
    whole = _whole_lines(data, mapping)
    source = source_of(data[:whole], name, mapping)
    text, open_line = str(source.content), bool(data[whole:].strip(b" \t\0\x1a"))
    loose = open_line and rest.abandoned
    if open_line and rest.quiet and not loose and (offset + len(more)) % BLOCK_BYTES:
        with suppress(InputError):  # it may end within a letter
            loose = _ends_in_full_row(source_of(data, name, mapping))
    if loose:
        source = source_of(data, name, mapping)
    contents, jumps = _by_line(source, mapping) if str(source.content).strip() else (Contents(), False)
    lines, end = text.count("\n"), offset + whole - len(known)
    jumps &= end >= HEAD_BYTES and len(contents.lines) > 0 and contents.lines[0] < data.count(b"\n", 0, HEAD_BYTES)
    bookmark = Bookmark(end, lines, _digest(data, whole), bool(jumps)) if len(contents.lines) else None
    loose = loose and lines + 1 in contents.lines[-1:]
    return replace(contents, bookmark=bookmark, held=open_line and source.content == text, loose=loose)


def _whole_lines(data: bytes, mapping: Mapping) -> int:
    """Their length. Bytes are cut before they are decoded, since half a letter would pass for another encoding."""
    named = re.sub("[-_]", "", mapping.encoding or "").lower()
    wide, wider = data.startswith(BOM_UTF16_LE) or named == "utf16le", data.startswith(BOM_UTF32_LE)
    codec = "utf-32-le" if wider else "utf-16-le" if wide else "ascii"
    for ending in ("\n".encode(codec), "\r".encode(codec)):
        if (at := data.rfind(ending)) >= 0:
            return at + len(ending)
    return 0


def _ends_in_full_row(source: Source) -> bool:
    *above, last = str(source.content).rsplit("\n", 2)[-2:]
    if source.kind == "json":
        with suppress(ValueError, RecursionError):
            return isinstance(json.loads(last), dict)
        return False
    before = "".join(above)
    delimiter = max(DELIMITERS, key=lambda own: (own != "," and own in before, before.count(own)))
    open_cell = last.count('"') % 2 or (last.endswith(delimiter) and not before.endswith(delimiter))
    return not open_cell and all(last.count(sign) >= before.count(sign) for sign in (delimiter, ":"))


def _ends_in_full_line(aqdef: str) -> bool:
    *above, last = aqdef.rsplit("\n", SLICE_ROWS)
    alike = (own for own in reversed(above) if (own[:5] == last[:5] if "K" in (own[:1], last[:1]) else own))
    before = next(alike, "")
    return all(last.count(sign) >= before.count(sign) for sign in (" ", ":", NEXT_FIELD, NEXT_CHARACTERISTIC))


def _digest(data: bytes, end: int) -> int:
    return xxh3_64_intdigest(data[: min(end, HEAD_BYTES)] + data[max(end - END_BYTES, 0) : end])


def _has_grown(data: bytes, mark: Bookmark | None) -> bool:
    return mark is not None and 0 < mark.offset < len(data) and _digest(data, mark.offset) == mark.digest


def _by_line(source: Source, mapping: Mapping) -> tuple[Contents, bool]:
    """A line that cannot be read is set aside, or it would hold up the rest of the day. Also says `jumps`."""
    bad: list[tuple[int, str, str]] = []
    first: InputError | None = None
    while True:
        try:
            if holds_records(source):
                texts = {at: own for at, own in enumerate(str(source.content).split("\n"), start=1) if own.strip()}
                return Contents(None, pa.table({RECORD: list(texts.values())}), np.array(list(texts)), bad), True
            cells = source.cells(mapping, Fields(mapping))
        except InputError as error:
            lines = str(source.content).split("\n")
            found = BAD_LINE.match(str(error), len(source.name))
            if not found or len(bad) >= MOST_BAD_LINES or not lines[(line := int(found[1])) - 1]:
                raise first or error from None
            first = first or error
            reason = str(error)[found.end() :]
            bad.append((line, lines[line - 1], reason[2:] if reason.startswith(":") else f"it{reason}"))
            source = replace(source, content="\n".join([*lines[: line - 1], "", *lines[line:]]))
        else:
            contents = replace(_of_cells(cells), bad=bad)
            if first and len(bad) > len(contents.lines):  # then it is the names that are wrong
                raise first
            if _has_only_heading(contents):
                return Contents(), False
            # Where the names come again, they may come in another order.
            return contents, not any("repeated names" in note for note in cells.notes)


def _has_only_heading(contents: Contents) -> bool:
    """A row of units passes for a part until there is one below it."""
    if len(contents.lines) > 2 or contents.table.num_columns < 2:
        return False
    cells = [str(cell) for row in contents.rows() for cell in row.values()]
    return not any(re.search(r"(?<![a-z/])\d(?!/[a-z])", cell) or is_verdict_word(cell) for cell in cells)


def _of_cells(cells: Cells) -> Contents:
    texts = (name for name, own in cells.columns.items() if own.type != pa.float64() and own.null_count < len(own))
    labels = tuple(name for name in texts if name in cells.labels)
    form = Form(tuple(cells.columns), cells.usual_decimal, labels, cells.roles, cells.headings)
    return Contents(form, pa.table(cells.columns), cells.lines)


def _whole(source: Source, path: Path, mapping: Mapping) -> Contents:
    if holds_records(source):
        return _of_records(read(path, Mapping()))
    return _of_cells(source.cells(mapping, Fields(mapping)))


def _of_records(reading: FileContents) -> Contents:
    timed = all(history.timed for history in reading.histories.values())
    texts = [encode(own if timed else structs.replace(own, time=UNTIMED_START)) for own in records(reading)]
    return Contents(None, pa.table({RECORD: pa.array(texts, pa.string())}), np.arange(1, len(texts) + 1))


def _aqdef_pair(entry: Entry, name: str, mapping: Mapping, mark: Bookmark | None, rest: Rest) -> Contents:
    if entry.description is None:
        raise InputError(f"{name} has no .dfd file of the same name beside it, to say what its values are")
    data = read_bytes(Path(entry.path))
    described = decoded(read_bytes(Path(entry.description.path)), name, mapping.encoding)[0].rstrip("\n\x1a")
    values = decoded(data if rest.quiet else data[: _whole_lines(data, mapping)], name, mapping.encoding)[0]
    contents = _aqdef(Source(name, "aqdef", f"{described}\n{values}"), data, mapping, mark, rest)
    above = described.count("\n") + 1
    return replace(contents, lines=contents.lines - above, bad=[(at - above, a, b) for at, a, b in contents.bad])


def _aqdef(source: Source, data: bytes, mapping: Mapping, mark: Bookmark | None, rest: Rest) -> Contents:
    """Nothing marks the end of a part's values, and they may be written one characteristic after the other."""
    if not (rest.quiet or rest.overdue):
        return Contents(held=True)
    faults: list[tuple[int, str]] = []
    cells = read_aqdef(str(source.content), source.name, faults)
    if len(faults) > len(cells.lines) and not mark:  # then it is the description that is wrong
        raise InputError(f"{source.name} line {faults[0][0]}: {faults[0][1]}")
    texts = str(source.content).split("\n") if faults else []
    contents = replace(_of_cells(cells), bad=[(line, texts[line - 1], reason) for line, reason in sorted(faults)])
    contents = contents.only(np.argsort(contents.lines, kind="stable"))
    measured = {name for name, own in cells.columns.items() if own.type == pa.float64()}
    telling = measured | set(cells.roles.values())
    ever: dict[Cell, set[str]] = defaultdict(set)  # by part type
    always: dict[Cell, set[str]] = {}
    short = False  # the last part lacks what every part before it has
    for row in contents.rows():
        kind, has = row[PART_TYPE], telling.intersection(row)
        short, always[kind] = not has >= always.get(kind, has), has & always.get(kind, has)
        ever[kind] |= has & measured
    described = len(set(CHARACTERISTIC.findall(str(source.content))))
    if sum(map(len, ever.values())) < described and not (rest.abandoned or rest.long_overdue or mark):
        return Contents(held=True)
    whole = _whole_lines(data, mapping)
    contents.bookmark, contents.grown = Bookmark(whole, 0, _digest(data, whole), False), _has_grown(data, mark)
    if not len(contents.lines):
        return contents
    ended = whole == len(data) or (len(data) % BLOCK_BYTES and _ends_in_full_line(str(source.content)))
    if not rest.abandoned and (short or not rest.quiet or not ended):
        last = contents.lines[-1]
        bad = [own for own in contents.bad if own[0] < last]
        return replace(contents.only(np.flatnonzero(contents.lines < last)), bad=bad, held=True)
    return replace(contents, loose=True)
