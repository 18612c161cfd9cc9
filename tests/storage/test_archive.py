import io
import tarfile
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from storage import archive
from storage.archive import archive_line, archive_rejections, delete_archives, whole_history
from storage.backup import restore_backup, write_backup
from storage.database import Database
from storage.dating import EARLIEST
from storage.errors import ArchiveError, StorageError
from storage.findings import RankingRow, add_events, add_rankings, list_events
from storage.offsets import Position, load_positions
from storage.record import Record, Rejection
from storage.records import LATEST, count_records
from tests.storage.appending import append

START = datetime(2026, 3, 2, tzinfo=UTC)
LINE = "../선 '1'"
EVERYTHING = 2**60
EVENT = {"time": START, "event": "new_cause", "code": "A", "features": [], "sentence": ""}


def day(number):
    return START + timedelta(days=number)


def records(days, line=LINE):
    fields = {"line": line, "station": "s", "result": ("A", "B"), "measured": {"Ra": 0.5}}
    return [
        Record(part=f"P{n}", time=day(n / 4), values={"x": float(n), "lot": f"L{n}"}, **fields) for n in range(4 * days)
    ]


@pytest.fixture
def database(tmp_path):
    with Database(tmp_path / "it's data") as opened:
        append(opened, records(5) + records(5, "other"), positions=[Position("t", 0, "id", 7)])
        yield opened


def history(database, source="records"):
    return pa.concat_tables(whole_history(database, source, [LINE], EARLIEST, LATEST)).to_pylist()


def files(database):
    return sorted(file.name for file in database.folder.rglob("*.parquet"))


def test_old_rows_move_to_a_file_a_day_and_none_changes(database):
    with database.writing() as cursor:
        add_rankings(cursor, LINE, [RankingRow("A", day(n), "gini", 1, ["x"], 0.5) for n in (0, 4)])
    before = history(database), history(database, "rankings")
    archive_line(database, LINE, day(2), EVERYTHING)
    assert files(database) == ["2026-03-02.parquet", "2026-03-02.parquet", "2026-03-03.parquet"]
    assert dict(database.rows("SELECT line, count(*) FROM records GROUP BY line")) == {LINE: 12, "other": 20}
    assert (history(database), history(database, "rankings")) == before
    assert (before[0][1]["numbers"], before[0][1]["texts"]) == ([("s.x", 1.0)], [("s.lot", "L1")])


def test_an_archived_record_sent_again_is_a_duplicate_and_a_late_one_gets_a_further_file(database):
    archive_line(database, LINE, day(2), EVERYTHING)
    late = Record(line=LINE, part="late", time=day(0.1))
    assert append(database, [*records(5), late]) == [late]
    archive_line(database, LINE, day(2), 40)
    assert len(files(database)) == 2  # not yet analysed
    archive_line(database, LINE, day(2), EVERYTHING)
    assert "2026-03-02.2.parquet" in files(database)
    assert len(history(database)) == count_records(database) - 20 == 21


def test_a_record_that_arrives_while_its_day_is_written_is_not_lost(database, monkeypatch):
    write, late = archive.write_file, Record(line=LINE, part="late", time=day(0.1))

    def write_then_ingest(*arguments):
        write(*arguments)
        append(database, [late])

    monkeypatch.setattr(archive, "write_file", write_then_ingest)
    archive_line(database, LINE, day(1), EVERYTHING)
    assert [row["part"] for row in history(database)].count("late") == 1


def test_a_file_that_cannot_be_written_leaves_the_rows(database):
    (database.folder / "archive").write_text("in the way")
    with pytest.raises(StorageError, match="cannot be written"):
        archive_line(database, LINE, day(2), EVERYTHING)
    assert len(history(database)) == 20


def test_only_files_that_are_wholly_too_old_are_deleted(database):
    append(database, rejections=[Rejection("t", 0, 1, "bad", b"\xff")], arrived=START)
    archive_rejections(database, day(1))
    archive_line(database, LINE, day(3), EVERYTHING)
    delete_archives(database, LINE, day(1.5))
    assert history(database)[0]["time"] == day(1)
    assert pq.read_table(database.folder / "archive/rejections/2026-03-02.parquet")["payload"].to_pylist() == [b"\xff"]


def test_a_restored_backup_has_the_rows_archives_and_offsets_and_counts_on(database, tmp_path):
    archive_line(database, LINE, day(2), EVERYTHING)
    with database.writing() as cursor:
        add_events(cursor, LINE, [EVENT] * 2)
    with (tmp_path / "backup").open("wb") as file:
        write_backup(database, file)
    restore_backup(tmp_path / "backup", tmp_path / "new")
    with Database(tmp_path / "new") as restored:
        assert (history(restored), load_positions(restored)) == (history(database), load_positions(database))
        assert append(restored, records(6), positions=[Position("t", 0, "id", 9)]) == records(6)[20:]
        with restored.writing() as cursor:
            add_events(cursor, LINE, [EVENT])
        with database.writing() as cursor:
            add_events(cursor, LINE, [EVENT] * 5)
        ids, ids_since_the_backup = ([event.id for event in list_events(own)] for own in (restored, database))
        assert ids[:2] == [1, 2]
        assert ids[2] > max(ids_since_the_backup)
    with pytest.raises(StorageError, match="already holds a database"):
        restore_backup(tmp_path / "backup", tmp_path / "new")


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.7])
def test_a_backup_that_was_cut_short_restores_nothing(database, tmp_path, share):
    archive_line(database, LINE, day(2), EVERYTHING)
    write_backup(database, whole := io.BytesIO())
    (tmp_path / "backup").write_bytes(whole.getvalue()[: int(share * whole.tell())])
    with pytest.raises(StorageError, match="cut short"):
        restore_backup(tmp_path / "backup", tmp_path / "new")
    assert list((tmp_path / "new").iterdir()) == []


def test_a_checkpoint_empties_the_log_and_disturbs_no_reader(database):
    log, before = database.folder / "scrapwatch.duckdb.wal", history(database)
    with database.reading() as reader:
        count = reader.execute("SELECT count(*) FROM records").fetchall()
        archive_line(database, LINE, day(2), EVERYTHING)
        database.checkpoint()
        assert reader.execute("SELECT count(*) FROM records").fetchall() == count
    database.checkpoint()
    assert not log.exists() or log.stat().st_size == 0
    assert history(database) == before


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_faulty_archive_is_named_by_exports_and_backups_until_it_is_skipped(database, tmp_path, fault):
    archive_line(database, LINE, day(2), EVERYTHING)
    file = next(database.folder.rglob("2026-03-03.parquet"))
    content = bytearray(file.read_bytes())
    content[content.index(b"P5") + 1] = ord("9")  # still a valid file, with another serial
    file.unlink() if fault == "missing" else file.write_bytes(content)
    for reading in (lambda: history(database), lambda: write_backup(database, io.BytesIO())):
        with pytest.raises(ArchiveError, match=f"2026-03-03.parquet is {fault}"):
            reading()
    assert sum(map(len, whole_history(database, "records", [LINE], EARLIEST, LATEST, skip_missing=True))) == 16
    with (tmp_path / "backup").open("wb") as backup:
        write_backup(database, backup, skip_missing=True)
    restore_backup(tmp_path / "backup", tmp_path / "new")
    with Database(tmp_path / "new") as restored:
        assert len(history(restored)) == 16


def test_a_backup_that_lacks_an_archive_is_not_restored_in_silence(database, tmp_path):
    archive_line(database, LINE, day(2), EVERYTHING)
    write_backup(database, whole := io.BytesIO())
    with tarfile.open(fileobj=io.BytesIO(whole.getvalue())) as tar, tarfile.open(tmp_path / "backup", "w") as short:
        for member in tar.getmembers()[1:]:
            short.addfile(member, tar.extractfile(member))
    with pytest.raises(ArchiveError, match=r"2026-03-02\.parquet is missing"):
        restore_backup(tmp_path / "backup", tmp_path / "new")
    restore_backup(tmp_path / "backup", tmp_path / "new", skip_missing=True)
    with Database(tmp_path / "new") as restored:
        assert len(history(restored)) == 16


def test_an_old_date_from_a_clock_that_fell_back_stays_with_its_young_part(database):
    fallen = Record(line=LINE, part="P19", time=datetime(2000, 1, 1, tzinfo=UTC), station="test", result="A")
    append(database, [fallen])
    archive_line(database, LINE, day(2), EVERYTHING)
    assert files(database) == ["2026-03-02.parquet", "2026-03-03.parquet"]
