"""In a long table a part has many rows, so the part's record takes the place of a row."""

from dataclasses import replace

from msgspec import structs

from scrapwatch.folders.piece import Piece
from stream.mapping.files import only_records
from stream.mapping.folder_guesses import table_of_rows
from stream.mapping.folder_rows import Form
from stream.mapping.mapping import Mapping, several
from stream.names import matching
from stream.sources.folder.contents import of_records


def widened(piece: Piece, form: Form, learned: Mapping) -> Piece:
    """`learned` was settled on the rows as they are, and holds for every file. Raises InputError."""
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
    contents = replace(of_records(only_records(table)), bad=piece.contents.bad, held=piece.contents.held)
    return replace(piece, contents=contents, digests=contents.digests())
