from datetime import timedelta

import pandas as pd

from analysis.findings import Condition
from analysis.quality.options import Measure
from scrapwatch.engine.board import Line
from scrapwatch.engine.hold_lists import hold_list
from scrapwatch.settings import Settings
from storage.archive import archive_line, delete_archives
from storage.database import Database
from storage.record import Record
from tests.scrapwatch.incidents import incident_of
from tests.scrapwatch.lines import START
from tests.storage.appending import append

INCIDENT = incident_of(Condition(feature="wind.nest", levels=("K",)))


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

        def held(line):
            settings = Settings(measures={"Ra": Measure(upper=1)})
            return hold_list(database, settings, Line(line), INCIDENT, START + timedelta(hours=10)).sheet()

        live = held("line")
        archive_line(database, "line", START + timedelta(days=30), len(records))
        pd.testing.assert_frame_equal(held("line"), live)
        assert held("other").empty
        delete_archives(database, "line", START + timedelta(days=30))
        assert list(held("line")["part"]) == list(live["part"])
    assert dict(zip(live["part"], live["result"], strict=True)) == expected
    assert list(live) == ["part", "first seen", "result", "wind.nest", "Ra", "passed the station", "added", "reason"]
