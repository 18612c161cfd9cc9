from datetime import UTC, datetime, timedelta

import pytest

from storage.database import Database
from storage.errors import StorageError
from storage.offsets import Position, load_positions
from storage.record import Record, Rejection
from storage.records import count_records, read_window
from storage.rejections import list_rejections
from tests.storage.appending import append

START = datetime(2026, 3, 2, tzinfo=UTC)


@pytest.fixture
def database(tmp_path):
    with Database(tmp_path) as opened:
        yield opened


def record(part, minute=0, **fields):
    return Record(part=part, time=START + timedelta(minutes=minute), **fields)


def test_equal_records_are_stored_once_and_corrections_beside_them(database):
    first, reordered = record("P", values={"a": 1.0, "b": "x"}), record("P", values={"b": "x", "a": 1.0})
    corrected = record("P", values={"a": 2.0, "b": "x"})
    assert append(database, [first, reordered]) == [first]
    assert append(database, [first, corrected]) == [corrected]
    assert append(database, [first, corrected]) == []
    assert count_records(database) == 2


def test_the_digest_of_a_record_never_changes(database):
    stored = record("P", station="s", values={"a": 1.5, "b": "x"}, result="A", measured={"Ra": 0.4})
    append(database, [stored])
    assert database.rows("SELECT digest::VARCHAR FROM records") == [("25837f7e-13f9-39da-2562-7a8b81c585e5",)]


def test_rows_and_offsets_commit_together_or_not_at_all(database):
    rejection = Rejection("t", 0, 1, "bad", b"\xff")
    with pytest.raises(StorageError):
        append(database, [record("P")], rejections=[rejection], positions=[Position("t", 0, None, 2)])
    assert (database.rows("SELECT * FROM records"), list_rejections(database, 9)) == ([], [])
    for _ in range(2):
        append(database, [record("P")], rejections=[rejection], positions=[Position("t", 0, "id", 2)])
    assert count_records(database) == 1
    assert [row["reason"] for row in list_rejections(database, 9)] == ["bad"]
    assert load_positions(database) == [Position("t", 0, "id", 2)]


def test_a_window_holds_its_own_lines_newest_parts_whole(database):
    records = [record("old", 1), record("P", 2), record("P", 8), record("P", 12), record("Q", 6), record("R", 7)]
    append(database, [*records, record("other", 8, line="b")])
    table = read_window(
        database, "line", START + timedelta(minutes=5), START + timedelta(minutes=10), max_parts=2
    ).records
    assert sorted((row["part"], row["time"].minute) for row in table.to_pylist()) == [("P", 2), ("P", 8), ("R", 7)]


def test_a_value_keeps_its_type_when_that_changes_from_record_to_record(database):
    sent = [{"a": 1.0, "b": "x"}, {"a": "1.0", "b": "x"}, {"a": 1.0, "b": 2.0}, {"a": 1.0, "b": "x"}, {"a": "y"}, {}]
    append(database, [record(f"P{n}", values=values) for n, values in enumerate(sent)])
    rows = read_window(database, "line", START - timedelta(minutes=1), START, max_parts=9).records.to_pylist()
    assert [dict(row["numbers"] + row["texts"]) for row in rows] == sent
