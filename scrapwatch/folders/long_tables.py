"""In a long table a part has many rows, so the record of each attempt takes the place of a row."""

from collections import defaultdict
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import structs

from scrapwatch.folders.piece import Piece, digest_of
from stream.decode import encode
from stream.mapping.batch import ColumnBatch, text_of
from stream.mapping.files import only_records
from stream.mapping.folder_guesses import is_judged_by_name, table_of_rows
from stream.mapping.folder_rows import RECORD, Form
from stream.mapping.mapping import Mapping, several, span
from stream.mapping.records import UNTIMED_START, records
from stream.mapping.times import as_written
from stream.names import matching


def widened(piece: Piece, form: Form, learned: Mapping) -> Piece:
    """`learned` was settled on the rows as they are, and holds for every file. Raises InputError.

    An attempt is known by its rows as they are written, since its record may change with the company that it is read
    in. It has the time of its first row, so that it corrects what was stored while the gauge paused within it.
    """
    piece = _without_timeless(piece, learned)
    if not piece.digests:
        return piece
    own = (*several(learned.name_column), *several(learned.value_column), *learned.bounds)
    spread = {name for pattern in own for name in matching(form.names, pattern)}
    limited = [span(limits)[0] for limits in learned.limits]
    mapping = structs.replace(
        learned,
        numbers=tuple(name for name in (*learned.numbers, *learned.measured, *limited) if name not in spread),
        categories=tuple(name for name in learned.categories if name not in spread),
        ignore=tuple(name for name in learned.ignore if name not in spread),
        keep=("*",),  # no column is set aside by its looks
    )
    table = table_of_rows(piece.name, form, list(piece.contents.rows()), mapping, piece.contents.lines)
    table.good_is_settled = bool(mapping.good) or not is_judged_by_name(mapping, form)
    reading = only_records(table, {*mapping.ignore, *mapping.categories, *mapping.measured})  # not all parts have all
    assert table.attempts is not None
    places, attempt_of_row = table.attempts
    rows = attempt_of_row.groupby(attempt_of_row).groups
    timed = all(history.timed for history in reading.histories.values())
    visits = defaultdict(list)  # the last attempt first
    for place in places.sort_values("time", kind="stable")[::-1].itertuples():
        visits[place.line, place.part, place.station].append(place)
    texts, lines, digests, subjects = [], [], [], []
    for record in records(reading):
        place = visits[record.line, record.part, record.station].pop()
        texts.append(encode(structs.replace(record, time=place.began.to_pydatetime() if timed else UNTIMED_START)))
        lines.append(piece.contents.lines[rows[place.Index][0]])
        digests.append(digest_of(sorted(piece.digests[at] for at in rows[place.Index])))
        subjects.append(digest_of(record.line, record.part, record.station, place.began.value))
    made = pa.table({RECORD: pa.array(texts, pa.string())})
    contents = replace(piece.contents, form=None, table=made, lines=np.array(lines), loose=True)
    return replace(piece, contents=contents, digests=digests, subjects=subjects if timed else None)


def _without_timeless(piece: Piece, mapping: Mapping) -> Piece:
    """A row whose time cannot be read is listed by itself, or it would hold up the rest of the file."""
    contents, clock = piece.contents, several(mapping.time)
    batch = ColumnBatch(contents.table.select(clock).to_pydict(), len(piece.digests))
    if clock:
        batch.each(lambda *cells: as_written(" ".join(map(text_of, cells)), mapping), *clock)
    if not batch.faults:
        return piece
    bad = [
        (int(contents.lines[at]), msgspec.json.encode(row).decode(), batch.faults[at][1])
        for at, row in zip(batch.faults, contents.only(list(batch.faults)).rows(), strict=True)
    ]
    kept = [at for at in range(batch.rows) if at not in batch.faults]
    contents = replace(contents.only(kept), bad=contents.bad + bad)
    return replace(piece, contents=contents, digests=[piece.digests[at] for at in kept])
