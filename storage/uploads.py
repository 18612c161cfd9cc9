"""Files that were dropped on a page, and what people chose there for a line."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import astuple

from storage.database import Cursor, Database


class Upload(Struct, frozen=True):
    id: str
    arrived: datetime
    author: str
    files: list[str]
    size: int  # in bytes
    mapping: str  # as JSON
    propose: bool  # nobody has chosen roles yet, so they are guessed
    line: str = ""  # that it is meant for
    exclude: list[str] = []
    # The rest is set when it is kept.
    send: str | None = None
    kept: datetime | None = None
    lines: list[str] = []
    columns: list[str] = []
    skip_overlap: bool = False
    stored: int | None = None  # None while its records are being stored
    duplicates: int = 0
    skipped: int = 0
    rejected: int = 0


class LineChoice(Struct, frozen=True):
    line: str
    time: datetime
    author: str
    timezone: str | None
    exclude: list[str]
    upstream: list[str]


def list_uploads(database: Database) -> list[Upload]:
    return [Upload(*row) for row in database.rows("SELECT * FROM uploads ORDER BY arrived")]


def save_upload(database: Database, upload: Upload) -> None:
    with database.writing() as cursor:
        cursor.execute("DELETE FROM uploads WHERE id = ?", [upload.id])
        _insert(cursor, "uploads", upload)


def delete_upload(database: Database, upload_id: str) -> None:
    with database.writing() as cursor:
        cursor.execute("DELETE FROM uploads WHERE id = ?", [upload_id])


def line_choices(database: Database) -> dict[str, LineChoice]:
    """They are only added to, and each line's last one stands."""
    return {row[0]: LineChoice(*row) for row in database.rows("SELECT * FROM line_choices ORDER BY rowid")}


def add_line_choice(cursor: Cursor, choice: LineChoice) -> None:
    _insert(cursor, "line_choices", choice)


def _insert(cursor: Cursor, table: str, row: Struct) -> None:
    cursor.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row.__struct_fields__))})", astuple(row))
