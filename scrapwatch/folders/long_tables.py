"""In a long table a part has many rows, so the record of each attempt takes the place of a row."""

from collections import defaultdict
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import structs
from xxhash import xxh3_64_intdigest

from scrapwatch.folders.piece import Piece
from stream.decode import encode
from stream.mapping.files import only_records
from stream.mapping.folder_guesses import table_of_rows
from stream.mapping.folder_rows import RECORD, Form
from stream.mapping.mapping import Mapping, several
from stream.mapping.records import UNTIMED_START, records
from stream.names import matching


def widened(piece: Piece, form: Form, learned: Mapping) -> Piece:
    """`learned` was settled on the rows as they are, and holds for every file. Raises InputError.

    An attempt is known by its rows as they are written, since its record may change with the company that it is read
    in. It has the time of its first row, so that it corrects what was stored while the gauge paused within it.
    """
    own = (*several(learned.name_column), *several(learned.value_column), *learned.bounds)
    spread = {name for pattern in own for name in matching(form.names, pattern)}
    mapping = structs.replace(
        learned,
        numbers=tuple(name for name in learned.numbers if name not in spread),
        categories=tuple(name for name in learned.categories if name not in spread),
        ignore=tuple(name for name in learned.ignore if name not in spread),
        keep=("*",),  # no column is set aside by its looks
    )
    table = table_of_rows(piece.name, form, list(piece.contents.rows()), mapping, piece.contents.lines)
    reading = only_records(table, {*mapping.ignore, *mapping.categories, *mapping.measured})  # not all parts have all
    assert table.attempts is not None
    places, attempt_of_row = table.attempts
    rows = attempt_of_row.groupby(attempt_of_row).groups
    timed = all(history.timed for history in reading.histories.values())
    visits = defaultdict(list)  # the last attempt first
    for place in places.sort_values("time", kind="stable")[::-1].itertuples():
        visits[place.line, place.part, place.station].append(place)
    texts, lines, digests = [], [], []
    for record in records(reading):
        place = visits[record.line, record.part, record.station].pop()
        texts.append(encode(structs.replace(record, time=place.began.to_pydatetime() if timed else UNTIMED_START)))
        lines.append(piece.contents.lines[rows[place.Index][0]])
        digests.append(xxh3_64_intdigest(msgspec.json.encode(sorted(piece.digests[at] for at in rows[place.Index]))))
    made = pa.table({RECORD: pa.array(texts, pa.string())})
    contents = replace(piece.contents, form=None, table=made, lines=np.array(lines), loose=True)
    return replace(piece, contents=contents, digests=digests)
