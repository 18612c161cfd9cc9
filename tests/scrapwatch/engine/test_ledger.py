"""The ledger against what really happened, and against the parts that the analysis assembles in one piece."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import numpy as np
import pyarrow as pa
import pytest

from analysis.explore.part_rows import GOOD, PENDING, RECOVERED, SCRAPPED
from analysis.options import Options
from analysis.selection import PartTest
from scrapwatch.engine import ledger_upkeep
from scrapwatch.engine.archiver import Archiver
from scrapwatch.engine.ledger import Ledger
from scrapwatch.engine.retracting import Retracting
from scrapwatch.service import ledgers
from scrapwatch.settings import Retention, Settings
from storage.archive import archive_line, delete_archives
from storage.dating import EARLIEST
from storage.errors import StorageError
from storage.names import used_names
from storage.records import LATEST
from storage.retractions import Choice
from storage.slices import SliceFiles
from tests.scrapwatch.engine.test_identity import CYCLE, DAY, line
from tests.scrapwatch.lines import START, message
from tests.servers.process import eventually


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(ledger_upkeep, "FEWEST_PARTS", 1)
    monkeypatch.setattr(ledger_upkeep, "SLICE_PARTS", 150)


def ledger_of(plant, retry=False, **options):
    settings = Settings(analysis=Options(**options))
    index = ledger_upkeep.brought_up_to_date(plant.database, settings, "a", lambda share: None, retry=retry)
    names = sorted(used_names(plant.database, "a", "value") | used_names(plant.database, "a", "measure"))
    return Ledger(SliceFiles(plant.database.folder, "a"), index, settings.analysis, names)


def everything(ledger, *where, **more):
    return ledger.read(EARLIEST, LATEST, ledger.names, list(map(PartTest.parse, where)), **more)


def fates_of(verdicts):
    return [GOOD if code == "OK" else RECOVERED if at % 2 else SCRAPPED for at, code in enumerate(verdicts)]


@pytest.mark.parametrize("serial", ["P{}".format, lambda number: f"P{number % 200}"], ids=["unique", "come round"])
@pytest.mark.parametrize("archived", [False, True])
def test_records_that_come_piecemeal_give_the_parts_of_the_analysis(plant, serial, archived):
    messages, verdicts = line(600, serial, wait=timedelta(hours=9))
    late, messages = messages[100:400:50], [own for at, own in enumerate(messages) if at not in range(100, 400, 50)]
    for batch in (messages[:500], messages[500:520], messages[520:]):
        plant.post(*batch)
        ledger_of(plant)
    plant.post(*late)
    parts = plant.parts()
    if archived:
        archive_line(plant.database, "a", START + 2 * DAY, 10**6)
    rows = everything(ledger := ledger_of(plant))
    assert len(ledger.slices) > 2
    assert list(rows.result) == verdicts
    assert list(rows.fate) == fates_of(verdicts)
    assert list(rows.values["wind.nest"]) == list(parts.features["wind.nest"])
    assert list(rows.values["test.leak"]) == list(parts.features["test.leak"])
    assert [first for first, *_ in ledger.find(serial(7), [(EARLIEST, LATEST)])] == list(
        parts.time[parts.ids == serial(7)]
    )


def test_a_record_renews_only_the_slice_of_its_part(plant):
    plant.post(*line(600, "P{}".format)[0])
    before = ledger_of(plant)
    assert ledger_of(plant).index == before.index
    plant.post(message("P3", START + 3 * CYCLE, station="wind", values={"nest": "Z"}))
    after = ledger_of(plant)
    assert [old == new for old, new in zip(before.slices, after.slices, strict=True)] == [False, True, True, True]
    assert len(everything(after, "nest=Z")) == 1


def test_records_are_stored_while_a_slice_is_written_and_counted_next_time(plant, monkeypatch):
    def write_after_a_post(files, table):
        ThreadPoolExecutor().submit(plant.post, message(f"new {next(posts)}", START + 500 * CYCLE)).result(30)
        return write(files, table)

    plant.post(*line(400, "P{}".format)[0])
    write, posts = SliceFiles.write, count()
    with monkeypatch.context() as patch:
        patch.setattr(SliceFiles, "write", write_after_a_post)
        assert len(everything(ledger_of(plant))) == 400
    assert len(everything(ledger_of(plant))) == 400 + next(posts) > 401


def test_young_parts_are_not_good_before_their_last_check(plant):
    plant.post(*(message(f"P{n}", START + n * CYCLE, station="first", result="OK") for n in range(800)))
    plant.post(*(message(f"P{n}", START + (n + 300) * CYCLE, station="last", result="OK") for n in range(500)))
    assert list(everything(ledger_of(plant)).fate) == [GOOD] * 500 + [PENDING] * 300


def test_exclusions_filters_spans_and_samples(plant):
    messages, _ = line(600, "P{}".format)
    plant.post(*messages)
    nests = np.array([own["values"]["nest"] for own in map(json.loads, messages) if own["station"] == "wind"])
    assert len(everything(ledger_of(plant))) == 600
    ledger = ledger_of(plant, exclude=("nest=K",))
    rows = ledger.read(START + 140 * CYCLE, START + 460 * CYCLE, ["wind.nest"], [PartTest.parse("nest!=L")])
    assert list(rows.values["wind.nest"]) == [nest for nest in nests[140:460] if nest not in "KL"]
    sample = everything(ledger, most=100)
    numbers = (sample.time - np.datetime64(START.replace(tzinfo=None))) // np.timedelta64(CYCLE)
    assert (len(sample), list(sample.values["wind.nest"])) == (100, list(nests[numbers]))
    assert len(ledger.read(EARLIEST, START, ledger.names, most=5)) == len(ledger.read(EARLIEST, START)) == 0


def test_a_value_may_be_numbers_in_one_slice_and_names_in_another(plant):
    plant.post(*(message(f"P{n}", START + n * CYCLE, values={"nest": 7 if n < 300 else "B"}) for n in range(450)))
    assert everything(ledger_of(plant)).values["nest"].value_counts().to_dict() == {"7": 300, "B": 150}


def test_it_forgets_what_is_taken_back_or_deleted_and_names_a_lost_archive(plant):
    plant.post(*line(576, "P{}".format)[0])  # four days
    assert len(everything(ledger_of(plant))) == 576
    retracting = Retracting(plant.database, plant.board, plant.intake, Archiver(plant.database, Retention()))
    taken = retracting.take_back(Choice(line="a", since=START + 3 * DAY, through=10**6), skip_missing=False)
    assert len(everything(ledger_of(plant))) == 432
    retracting.undo(taken.id)
    assert len(everything(ledger_of(plant))) == 576

    archive_line(plant.database, "a", START + 2 * DAY, 10**6)
    delete_archives(plant.database, "a", START + DAY)
    ledger = ledger_of(plant)
    assert len(everything(ledger)) == pytest.approx(432, abs=2)  # a retest may stay behind
    [file] = (plant.database.folder / "archive").rglob("2024-03-05.parquet")
    away = file.rename(file.with_suffix(".away"))
    shutil.rmtree(ledger.files.folder)
    assert "2024-03-05.parquet is missing" in ledger_of(plant).faults[0]
    away.rename(file)
    assert ledger_of(plant, retry=True).faults == []


def test_a_damaged_file_is_made_again(plant):
    plant.post(message("P", result="OK"))
    ledger = ledger_of(plant)
    (ledger.files.folder / ledger.slices[0].file).write_bytes(b"")
    with pytest.raises(StorageError, match="made again"):
        everything(ledger)
    assert list(everything(ledger_of(plant)).fate) == [GOOD]


def test_with_nobody_looking_it_is_kept_current_and_leaves_no_old_files(plant, monkeypatch):
    def files():
        return [path.parent for path in plant.database.folder.glob("ledger/*/*.arrow")]

    async def story():
        keeper = ledgers.Ledgers(plant.database, Settings(), plant.board)
        rounds, own = asyncio.create_task(keeper.keep_current()), SliceFiles(plant.database.folder, "a")
        for parts in (1, 2):
            plant.post(message(f"P{parts}", result="OK"))
            await asyncio.to_thread(eventually, lambda parts=parts: own.load_index().records == parts)
        await asyncio.to_thread(eventually, lambda: files() == [own.folder])
        rounds.cancel()
        await asyncio.wait([rounds])
        return own.load_index()

    SliceFiles(plant.database.folder, "taken back").write(pa.table({"a": [1]}))
    monkeypatch.setattr(ledgers, "ROUND_SECONDS", 0.05)
    monkeypatch.setattr(ledgers, "GRACE_SECONDS", 0.1)
    assert [own.parts for own in asyncio.run(story()).slices] == [2]


def test_a_line_without_records_has_no_parts(plant):
    assert len(everything(ledger_of(plant))) == 0
