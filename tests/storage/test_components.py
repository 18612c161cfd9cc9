"""A record's components on their way through the database, the archive and a retraction."""

import json
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from storage.archive import archive_line, whole_history
from storage.database import Database
from storage.dating import EARLIEST
from storage.recall import recall
from storage.record import Component, Record, named_components
from storage.records import LATEST
from storage.retractions import _row
from storage.row import row_of
from stream.decode import decode, encode
from stream.errors import InputError
from stream.quick_decode import PROVING_RUN, QuickDecoder
from tests.storage.appending import append

TIME = datetime(2026, 3, 2, 6, tzinfo=UTC)
MESSAGE = {"line": "motor", "part": "M1", "time": "2026-03-02T06:00:00Z", "values": {"gap": 1.0}}


def payload(components):
    return json.dumps(MESSAGE | {"components": components}).encode()


def motor(stator):
    return decode(payload({"stator": {"line": "stators", "part": stator}}))


def stored(database):
    return pa.concat_tables(whole_history(database, "records", ["motor"], EARLIEST, LATEST)).to_pylist()


def test_a_component_is_read_as_other_names_are_and_an_unread_one_is_left_out():
    record = decode(payload({" stator": {"line": 1, "part": 17}, "rotor": {"line": "r", "part": ""}, "fan": None}))
    assert record.components == {"stator": Component("1", "17")}
    assert decode(encode(record)) == record


@pytest.mark.parametrize(
    ("components", "reason"),
    [
        ({"stator": "S17"}, "Expected `object | null`, got `str`"),
        ({"stator": {"part": "S17"}}, "missing required field `line`"),
        ({"stator": {"line": " ", "part": "S17"}}, "`stator` has an empty `line`"),
        ({"": {"line": "a", "part": "S17"}}, "empty name"),
        ({f"cell {n}": {"line": "a", "part": n} for n in range(201)}, "201 components; the limit is 200"),
    ],
)
def test_a_faulty_component_is_refused_with_its_reason(components, reason):
    with pytest.raises(InputError) as refusal:
        decode(payload(components))
    assert reason in str(refusal.value)


def test_the_short_cut_keeps_components():
    quick = QuickDecoder()
    for _ in range(PROVING_RUN):
        quick.learn(row_of(motor("S1")))
    assert quick.row(encode(motor("S2"))) == row_of(motor("S2")) != row_of(motor("S1"))


def test_a_record_without_components_has_the_digest_that_was_stored():
    assert row_of(Record(part="P", time=TIME, values={"x": 1.0})).digest.hex() == "cde1afe7ccf1bd711c143eded2cafe2e"


def test_components_are_corrected_archived_recalled_and_put_back(tmp_path):
    with Database(tmp_path) as database:
        for stator, new in (("S1", 1), ("S1", 0), ("S2", 1), ("S1", 1)):
            assert len(append(database, [motor(stator)])) == new
        before = stored(database)
        assert [named_components(row["components"])["stator"].part for row in before] == ["S1", "S2", "S1"]
        assert [_row(row).digest for row in before] == [row["digest"] for row in before]
        archive_line(database, "motor", TIME + timedelta(days=1), 100)
        assert database.rows("SELECT count(*) FROM records") == [(0,)]
        assert stored(database) == before
        recall(database, "records", "motor", EARLIEST, LATEST)
        assert stored(database) == before
