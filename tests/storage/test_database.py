import subprocess
import sys

import pytest

from storage.database import Database
from storage.errors import StorageError
from storage.schema import MIGRATIONS
from tests.servers.process import eventually

ADD_COLUMN = "ALTER TABLE lines ADD COLUMN plant VARCHAR DEFAULT 'north'"


def with_a_line(folder):
    with Database(folder) as database, database.writing() as cursor:
        cursor.execute("INSERT INTO lines VALUES ('a', 3, 3, 0)")


def test_a_new_step_runs_once_and_keeps_the_rows(tmp_path):
    with_a_line(tmp_path)
    for _ in range(2):
        with Database(tmp_path, [*MIGRATIONS, ADD_COLUMN]) as database:
            assert database.rows("SELECT line, plant FROM lines") == [("a", "north")]
            assert database.rows("SELECT version FROM schema_version") == [(len(MIGRATIONS) + 1,)]


def test_a_kill_in_the_middle_of_a_step_leaves_the_old_schema_whole(tmp_path):
    with_a_line(tmp_path)
    step = f"""{ADD_COLUMN}; DELETE FROM lines; COPY (SELECT 1) TO '{tmp_path}/begun';
               CREATE TABLE endless AS SELECT sum(hash(i)) FROM range({10**13}) t(i)"""
    script = f"""
from pathlib import Path
from storage.database import Database, MIGRATIONS
Database(Path({str(tmp_path)!r}), [*MIGRATIONS, {step!r}])"""
    with subprocess.Popen([sys.executable, "-c", script]) as migrating:
        try:
            eventually((tmp_path / "begun").exists)
        finally:
            migrating.kill()
    with Database(tmp_path, [*MIGRATIONS, ADD_COLUMN]) as database:
        assert database.rows("SELECT line, plant FROM lines") == [("a", "north")]


def test_a_newer_schema_is_refused_and_left_alone(tmp_path):
    Database(tmp_path, [*MIGRATIONS, ADD_COLUMN]).close()
    with pytest.raises(StorageError, match="newer Scrapwatch"):
        Database(tmp_path)
    with Database(tmp_path, [*MIGRATIONS, ADD_COLUMN]) as database:
        assert database.rows("SELECT plant FROM lines") == []


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "scrapwatch.duckdb"
    file.write_text("notes" * 5000)
    with pytest.raises(StorageError, match="cannot be opened"):
        Database(tmp_path)
    assert file.read_text() == "notes" * 5000
