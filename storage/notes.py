"""What people wrote down about a line, such as a change that they made. Rows are only ever added."""

from datetime import UTC, datetime
from typing import NamedTuple

from storage.database import Database

_STANDING = """
    SELECT id, line, "at", text, name, written FROM notes
    WHERE line = ? AND id NOT IN (SELECT note FROM withdrawn_notes)"""


class Note(NamedTuple):
    id: int
    line: str
    at: datetime  # when it happened
    text: str
    name: str  # of who wrote it; empty where unknown
    written: datetime


def add_note(database: Database, line: str, at: datetime, text: str, name: str) -> Note:
    """One that stands already, as after a second click, is not stored again."""
    with database.writing() as cursor:
        for row in cursor.execute(f'{_STANDING} AND "at" = ? AND text = ?', [line, at, text]).fetchall():
            return Note(*row)
        [(number,)] = cursor.execute("SELECT coalesce(max(id), 0) + 1 FROM notes").fetchall()
        note = Note(number, line, at.astimezone(UTC), text, name, datetime.now(UTC))
        cursor.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?)", note)
    return note


def withdraw_note(database: Database, note: Note, name: str) -> None:
    with database.writing() as cursor:
        cursor.execute("INSERT OR IGNORE INTO withdrawn_notes VALUES (?, ?, ?)", [note.id, name, datetime.now(UTC)])


def list_notes(
    database: Database, line: str, since: datetime | None = None, until: datetime | None = None
) -> list[Note]:
    """Those that stand, in order of `at`."""
    notes = (Note(*row) for row in database.rows(f'{_STANDING} ORDER BY "at", id', line))
    return [note for note in notes if (since is None or note.at >= since) and (until is None or note.at < until)]
