from datetime import timedelta

import pandas as pd

from analysis.findings import Cause, Condition, Rate
from analysis.quality.options import Measure
from scrapwatch.part_lists import exposed_parts
from scrapwatch.settings import Settings
from storage.archive import archive_line
from storage.database import Database
from storage.record import Record
from tests.scrapwatch.lines import START
from tests.storage.appending import append

RATE = Rate(0, 0, 0, 1)
CAUSE = Cause(
    features=("wind.nest",),
    evidence="strong",
    sentence="",
    conditions=(Condition(feature="wind.nest", levels=("K",)),),
    exposed=RATE,
    others=RATE,
    scrap_share=1,
    since=None,
    own_station=False,
)


def part(name, *later, nest="K", hour=0):
    time = START + timedelta(hours=hour)
    first = Record(part=name, time=time, station="wind", values={"nest": nest, "lot": "L", "turns": 5.0})
    return [
        first,
        *(
            Record(part=name, time=time + timedelta(days=20 * (n + 1) if not hour else 1), **own)
            for n, own in enumerate(later)
        ),
    ]


def test_exposed_parts_are_listed_with_how_far_they_came_archived_or_not(tmp_path):
    records = [
        *part("left", {"station": "press", "result": "OK"}, {"station": "test 1", "result": "OK"}),
        *part("right", {"station": "test 2", "result": "OK"}),
        *part("under way", {"station": "press", "result": "OK"}),
        *part("whole", {"result": "OK"}, {"station": "pack", "result": "OK"}),
        *part("both", {"station": "press", "result": "CRACK"}, {"measured": {"Ra": 2.0}}),
        *part("smooth", {"measured": {"Ra": 0.5}}),
        *part("waiting"),
        *part("made before, checked since", {"station": "press", "result": "OK"}, hour=-20),
        *part("before", hour=-1),
        *part("after", hour=11),
        *part("spared", nest="L"),
    ]
    expected = {
        "left": "OK at test 1",
        "right": "OK at test 2",
        "under way": "OK at press",
        "whole": "OK",
        "both": "CRACK, Ra out of tolerance",
        "smooth": "within tolerance",
        "waiting": "pending",
        "made before, checked since": "OK at press",
    }
    with Database(tmp_path) as database:
        append(database, records)
        question = (
            database,
            "line",
            CAUSE,
            (START, START + timedelta(hours=10)),
            Settings(measures={"Ra": Measure(upper=1)}),
        )
        live = exposed_parts(*question)
        archive_line(database, "line", START + timedelta(days=30), len(records))
        pd.testing.assert_frame_equal(exposed_parts(*question), live)
        assert exposed_parts(database, "other", *question[2:]).empty
    assert dict(zip(live["part"], live["result"], strict=True)) == expected
    assert list(live) == ["part", "first seen", "result", "wind.nest", "Ra"]
