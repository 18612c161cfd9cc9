"""A data folder as one tar file, made while the monitor runs, and back."""

import shutil
import tarfile
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from storage.archive import faulty_archives
from storage.database import FILE_NAME, Database
from storage.errors import ArchiveError, StorageError

SCRATCH = ".backup-"


def write_backup(database: Database, file: Any, *, skip_missing: bool = False) -> None:
    """One moment's database, with its Kafka offsets, and the archives that it lists. `file` needs only `write`."""
    with TemporaryDirectory(prefix=SCRATCH, dir=database.folder) as scratch:
        copy = Path(scratch, FILE_NAME).resolve()
        _copy_database(database, copy)
        with Database(Path(scratch)) as copied:
            archives = _sound_archives(copied, database.folder, skip_missing=skip_missing)
        with tarfile.open(fileobj=file, mode="w|", bufsize=2**20, dereference=True) as tar:
            for path in archives:
                tar.add(database.folder / path, path)
            tar.add(copy, FILE_NAME)  # last, so that a backup that was cut short is never taken for a whole one


def remove_unfinished_backups(database: Database) -> None:
    """For the start of a monitor: one that was killed in mid-backup has left a whole copy."""
    for scratch in database.folder.glob(f"{SCRATCH}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _copy_database(database: Database, target: Path) -> None:
    alias, quoted = f"backup_{uuid.uuid4().hex}", str(target).replace("'", "''")
    try:
        with database.reading() as cursor:
            cursor.execute(f"ATTACH '{quoted}' AS {alias}")
            cursor.execute(f"COPY FROM DATABASE {Path(FILE_NAME).stem} TO {alias}")
            cursor.commit()
            cursor.execute(f"CHECKPOINT {alias}")
    finally:
        with database.reading() as cursor:
            cursor.commit()
            cursor.execute(f"DETACH DATABASE IF EXISTS {alias}")


def _sound_archives(database: Database, folder: Path, *, skip_missing: bool) -> list[str]:
    """The files that a copy of the database lists. It forgets those that are skipped."""
    listed = [path for (path,) in database.rows("SELECT path FROM archives ORDER BY path")]
    faults = faulty_archives(folder, listed)
    if faults and not skip_missing:
        first, *others = faults.values()
        raise ArchiveError(f"{first} (and so with {len(others):,} more files)" if others else first)
    with database.writing() as cursor:
        cursor.execute("DELETE FROM archives WHERE path IN (SELECT unnest(?::VARCHAR[]))", [list(faults)])
    return [path for path in listed if path not in faults]


def _skip_event_ids(database: Database) -> None:
    """Events were raised after the backup too, and their readers know them by id. None comes each millisecond."""
    with database.writing() as cursor:
        [(start,)] = cursor.execute("SELECT greatest(nextval('event_ids'), epoch_ms(now()))").fetchall()
        cursor.execute(f"CREATE OR REPLACE SEQUENCE event_ids START {start}")


def restore_backup(backup: Path, folder: Path, *, skip_missing: bool = False) -> None:
    """Into a folder that holds no database. The database comes last, so a restore that fails can be run again."""
    if any(folder.glob(f"{FILE_NAME}*")):
        raise StorageError(f"{folder} already holds a database; restore into another folder, or move that one away")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=SCRATCH, dir=folder) as scratch:
        try:
            with tarfile.open(backup) as tar:
                tar.extractall(scratch, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise StorageError(f"{backup} is no backup, or was cut short: {str(error).partition(':')[0]}") from error
        if not Path(scratch, FILE_NAME).is_file():
            raise StorageError(f"{backup} is no backup, or was cut short: it holds no {FILE_NAME}")
        with Database(Path(scratch)) as database:
            listed = _sound_archives(database, Path(scratch), skip_missing=skip_missing)
            _skip_event_ids(database)
        files = [file.relative_to(scratch) for file in Path(scratch).rglob("*.parquet")]
        for path in [*(file for file in files if file.as_posix() in listed), Path(FILE_NAME)]:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).replace(folder / path)
