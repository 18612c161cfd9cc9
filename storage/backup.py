"""A data folder as one tar file, made while the monitor runs, and back."""

import shutil
import tarfile
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from storage.database import FILE_NAME, Database
from storage.errors import StorageError

SCRATCH = ".backup-"


def write_backup(database: Database, file: Any) -> None:
    """One moment's database, with its Kafka offsets, and the archives that it lists. `file` needs only `write`."""
    with TemporaryDirectory(prefix=SCRATCH, dir=database.folder) as scratch:
        copy = Path(scratch, FILE_NAME).resolve()
        archives = _copy_database(database, copy)
        with tarfile.open(fileobj=file, mode="w|", bufsize=2**20, dereference=True) as tar:
            for path in archives:
                if (database.folder / path).exists():
                    tar.add(database.folder / path, path)
            tar.add(copy, FILE_NAME)  # last, so that a backup that was cut short is never taken for a whole one


def remove_unfinished_backups(database: Database) -> None:
    """For the start of a monitor: one that was killed in mid-backup has left a whole copy."""
    for scratch in database.folder.glob(f"{SCRATCH}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _copy_database(database: Database, target: Path) -> list[str]:
    alias, quoted = f"backup_{uuid.uuid4().hex}", str(target).replace("'", "''")
    try:
        with database.reading() as cursor:
            cursor.execute(f"ATTACH '{quoted}' AS {alias}")
            cursor.execute(f"COPY FROM DATABASE {Path(FILE_NAME).stem} TO {alias}")
            archives = cursor.execute("SELECT path FROM archives ORDER BY path").fetchall()
            cursor.commit()
            cursor.execute(f"CHECKPOINT {alias}")
    finally:
        with database.reading() as cursor:
            cursor.commit()
            cursor.execute(f"DETACH DATABASE IF EXISTS {alias}")
    return [path for (path,) in archives]


def restore_backup(backup: Path, folder: Path) -> None:
    """Into a folder that holds no database. The database comes last, so a restore that fails can be run again."""
    if any(folder.glob(f"{FILE_NAME}*")):
        raise StorageError(f"{folder} already holds a database; restore into another folder, or move that one away")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=SCRATCH, dir=folder) as scratch:
        try:
            with tarfile.open(backup) as tar:
                tar.extractall(scratch, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise StorageError(f"{backup} is no backup, or was cut short: {str(error).partition(':')[0]}") from error
        if not Path(scratch, FILE_NAME).is_file():
            raise StorageError(f"{backup} is no backup, or was cut short: it holds no {FILE_NAME}")
        with Database(Path(scratch)) as database:
            archives = database.rows("SELECT path FROM archives")
        listed = {path for (path,) in archives}
        files = [file.relative_to(scratch) for file in Path(scratch).rglob("*.parquet")]
        for path in [*(file for file in files if file.as_posix() in listed), Path(FILE_NAME)]:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).replace(folder / path)
