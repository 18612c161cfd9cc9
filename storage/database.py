"""Opens the data folder, brings its schema up to date, and hands out transactions."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from storage.errors import StorageError
from storage.schema import MIGRATIONS, Step

FILE_NAME = "scrapwatch.duckdb"
ARCHIVE_FOLDER = "archive"
CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,  # plants are offline
    "checkpoint_threshold": "256MB",
    "memory_limit": "2GB",  # else its cache grows with the file, up to most of the machine
    "python_enable_replacements": False,
}

Cursor = duckdb.DuckDBPyConnection


class Database:
    """Safe to use from any thread. Writers take turns; readers wait for nobody.

    Never open or copy the file itself from this process: closing it again would drop DuckDB's lock.
    """

    def __init__(self, folder: Path, migrations: Sequence[Step] = MIGRATIONS) -> None:
        self.folder = folder
        self.broken = False  # DuckDB has given up on the file until it is opened again
        self._turn = threading.RLock()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = duckdb.connect(folder.resolve() / FILE_NAME, config=CONFIG)
        except (OSError, duckdb.Error) as error:
            if "lock" in str(error).lower() and "conflicting" in str(error).lower():
                raise StorageError(f"{folder} is in use by another monitor; each needs its own: {error}") from error
            raise StorageError(f"the data folder {folder} cannot be opened: {error}") from error
        try:
            self._connection.execute("SET GLOBAL TimeZone = 'UTC'")
            self._migrate(migrations)
            _keep_private(folder)
        except BaseException:
            self._connection.close()
            raise

    def _migrate(self, migrations: Sequence[Step]) -> None:
        with self.writing() as cursor:
            cursor.execute("CREATE TABLE IF NOT EXISTS schema_version AS SELECT 0 AS version")
            [(version,)] = cursor.execute("SELECT version FROM schema_version").fetchall()
            if version > len(migrations):
                raise StorageError(
                    f"{self.folder} was written by a newer Scrapwatch: its schema is version {version}, "
                    f"and this one knows {len(migrations)}"
                )
        for number, step in enumerate(migrations[version:], start=version + 1):
            with self.writing() as cursor:
                if isinstance(step, str):
                    cursor.execute(step)
                else:
                    step(cursor)
                cursor.execute("UPDATE schema_version SET version = ?", [number])

    @contextmanager
    def reading(self) -> Iterator[Cursor]:
        """One snapshot. Raises StorageError."""
        try:
            with self._connection.cursor() as cursor:
                cursor.begin()
                yield cursor
        except duckdb.Error as error:
            self.broken |= isinstance(error, duckdb.FatalException)
            raise StorageError(f"the database in {self.folder} failed: {error}") from error

    @contextmanager
    def writing(self) -> Iterator[Cursor]:
        """All or nothing, and on disk when the block ends. Raises StorageError."""
        with self._turn, self.reading() as cursor:
            yield cursor
            cursor.commit()

    @contextmanager
    def writing_on(self, cursor: Cursor) -> Iterator[None]:
        """Ends a long read with a write, so that other writers wait only for that."""
        with self._turn:
            yield
            cursor.commit()

    def try_writing(self) -> None:
        """Puts as much on the disk as an ordinary post would. Raises StorageError."""
        with self.writing() as cursor:
            cursor.execute("CREATE OR REPLACE TABLE trial_write AS SELECT md5(i::VARCHAR) FROM range(2000) t(i)")

    def checkpoint(self) -> None:
        """Empties the write-ahead log and frees deleted rows, unless a reader is in the way. Raises StorageError."""
        with self._turn, self.reading() as cursor, suppress(duckdb.TransactionException):
            cursor.commit()
            cursor.execute("CHECKPOINT")

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self.reading() as cursor:
            return cursor.execute(query, parameters).fetchall()

    def table(self, query: str, *parameters: object) -> pa.Table:
        with self.reading() as cursor:
            return arrow(cursor, query, *parameters)

    def close(self) -> None:
        # Everything committed is in the write-ahead log, so a last checkpoint that fails loses nothing.
        with self._turn, suppress(duckdb.Error):
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _keep_private(folder: Path) -> None:
    """The folder itself may be the user's own, with other things in it. On a share, modes may not be ours to set."""
    for path in [*folder.glob(f"{FILE_NAME}*"), folder / ARCHIVE_FOLDER]:
        with suppress(OSError):
            path.chmod(path.stat().st_mode & 0o700)


def arrow(cursor: Cursor, query: str, *parameters: object) -> pa.Table:
    return cursor.sql(query, params=list(parameters)).to_arrow_table()


def insert(cursor: Cursor, table: str, rows: pa.Table) -> None:
    cursor.register("incoming", rows)
    cursor.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
    cursor.unregister("incoming")
