"""What has been read from followed folders. It commits with the records, so that a crash repeats and loses nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from storage.database import Cursor, Database, insert

Kind = Literal["file", "form", "again"]  # the last asks for all files to be read again
ROWS = pa.schema({"digest": pa.uint64(), "lineage": pa.uint64(), "subject": pa.uint64(), "send": pa.string()})


@dataclass
class Progress:
    folder: str
    rows: list[tuple[int, int, int | None, str]] = field(default_factory=list)  # as in ROWS
    lines: list[str | None] = field(default_factory=list)  # of their records
    states: dict[tuple[Kind, str], str | None] = field(default_factory=dict)  # as JSON; None forgets one


def save_progress(cursor: Cursor, progress: Progress, seq: int) -> None:
    """`seq` is the place of its first message in the order of arrival."""
    if progress.rows:
        rows = pa.table(list(map(list, zip(*progress.rows, strict=True))), schema=ROWS)
        for name, same in (("folder", progress.folder), ("seq", seq)):
            rows = rows.append_column(name, pa.repeat(same, len(rows)))
        insert(cursor, "folder_rows", rows.append_column("line", pa.array(progress.lines, pa.string())))
    if progress.states:
        kinds, names = zip(*progress.states, strict=True)
        bodies = pa.array(progress.states.values(), pa.string())
        cursor.register("changed", pa.table({"kind": kinds, "name": names, "body": bodies}))
        alike = "folder = ? AND folder_states.kind = changed.kind AND folder_states.name = changed.name"
        cursor.execute(f"DELETE FROM folder_states USING changed WHERE {alike}", [progress.folder])
        cursor.execute("INSERT INTO folder_states SELECT ?, * FROM changed WHERE body IS NOT NULL", [progress.folder])


def folders_of(database: Database, line: str) -> list[str]:
    return [name for (name,) in database.rows("SELECT DISTINCT folder FROM folder_rows WHERE line = ?", line)]


def forget_rows(cursor: Cursor, folder: str, line: str, through: int) -> None:
    """Those that gave this line a record, or none at all. The rows of a file that was taken back stay out."""
    cursor.execute(
        """DELETE FROM folder_rows WHERE folder = ? AND (line = ? OR line IS NULL) AND seq <= ?
           AND send NOT IN (SELECT send FROM retractions WHERE send IS NOT NULL AND undone IS NULL)""",
        [folder, line, through],
    )
    save_progress(cursor, Progress(folder, states={("again", f"{line} {through}"): "true"}), through)


def load_states(database: Database, folder: str, kind: Kind) -> dict[str, str]:
    return dict(database.rows("SELECT name, body FROM folder_states WHERE folder = ? AND kind = ?", folder, kind))


def count_rows(database: Database, folder: str) -> int:
    return database.rows("SELECT count(*) FROM folder_rows WHERE folder = ?", folder)[0][0]


def rows_taken(database: Database, folder: str, digests: Collection[int]) -> dict[int, Counter[int]]:
    """How often each of these rows has been taken, by lineage."""
    taken: dict[int, Counter[int]] = defaultdict(Counter)
    query = (
        "SELECT digest, lineage, count(*) FROM folder_rows SEMI JOIN asked USING (digest) WHERE folder = ? GROUP BY ALL"
    )
    with database.reading() as cursor:
        cursor.register("asked", pa.table({"digest": pa.array(digests, pa.uint64())}))
        for digest, lineage, count in cursor.execute(query, [folder]).fetchall():
            taken[digest][lineage] = count
    return taken


def last_words(database: Database, folder: str, subjects: Collection[int]) -> dict[int, int]:
    """The digest of the row that was taken last about each of these parts and times."""
    query = """SELECT subject, arg_max(digest, folder_rows.rowid) FROM folder_rows SEMI JOIN asked USING (subject)
               WHERE folder = ? GROUP BY subject"""
    with database.reading() as cursor:
        cursor.register("asked", pa.table({"subject": pa.array(subjects, pa.uint64())}))
        return dict(cursor.execute(query, [folder]).fetchall())
