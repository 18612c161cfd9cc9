"""What users stored with the first release opens whole. Its line `stranded` has a clock that ran ahead."""

import io
import json
from urllib.parse import quote, urlencode

import numpy as np
import pandas as pd
import pytest

from scrapwatch.cli import main
from scrapwatch.engine.engine import Engine
from scrapwatch.engine.workers import OwnThread
from scrapwatch.settings import Settings
from storage.database import Database
from storage.dating import EARLIEST
from storage.offsets import load_positions
from storage.records import LATEST, read_measured
from stream.histories import parts_of
from tests.released.frozen import ANSWERS, FORMAT_1, SETTINGS, unpack
from tests.scrapwatch.lines import production
from tests.scrapwatch.monitor import Monitor
from tests.servers.process import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["folder", "backup"])
def monitor(request, tmp_path_factory):
    monitor = Monitor(folder := tmp_path_factory.mktemp(request.param), SETTINGS)
    if request.param == "folder":
        unpack(folder)
    else:
        main(["restore", str(FORMAT_1 / "backup.tar.xz"), "--data", str(monitor.data)])
    with Database(monitor.data) as database:
        assert sum(position.next_offset for position in load_positions(database)) == 901
    with monitor:
        monitor.wait_for_windows()
        yield monitor


def picked(rows, *keys):
    return sorted(json.dumps([row[key] for key in keys]) for row in rows)


def test_records_and_rejections_are_all_there(monitor):
    status, before = monitor.get("/api/status"), ANSWERS["status"]
    assert (status["records"], status["rejected"]) == (before["records"], before["rejected"])
    for name, line in before["lines"].items():
        assert status["lines"][name]["records"] == line["records"]
        assert name == "stranded" or status["lines"][name]["window_end"] == line["window_end"]
    assert monitor.get("/api/rejected") == ANSWERS["rejected"]


@pytest.mark.parametrize("what", ["parts", "records", "findings", "rankings", "predictions"])
def test_exports_are_as_they_were(monitor, tmp_path, what):
    main(["export", what, str(tmp_path / "rows.parquet"), "--url", monitor.url])
    before = ANSWERS[f"export {what}"]
    table = pd.read_parquet(tmp_path / "rows.parquet", columns=list(before[0]))
    rows = json.loads(table.to_json(orient="records", date_format="iso"))
    if what in ("parts", "rankings"):
        rows, before = ([row for row in own if row["line"] != "stranded"] for own in (rows, before))
    if what == "parts":  # the first release hid these behind the parts that had their serials a year earlier
        hidden = [row for row in rows if row["line"] == "open" and row["first seen"] > "2024"]
        assert len(hidden) == 900
        before += hidden
    assert picked(rows, *before[0]) == picked(before, *before[0])


def test_the_pages_count_the_parts_that_an_export_lists(monitor, tmp_path):
    main(["export", "parts", str(tmp_path / "parts.parquet"), "--url", monitor.url])
    for line, parts in pd.read_parquet(tmp_path / "parts.parquet").groupby("line"):
        shown = monitor.get(f"/api/line?line={quote(line)}&since=1990-01-01&until=2100-01-01")
        assert (shown["counts"]["parts"] + shown["counts"]["pending"], shown["choice"]["faults"]) == (len(parts), [])


def test_incidents_keep_their_state_marks_and_exposed_parts(monitor):
    def described(incident):
        marks = [[mark[key] for key in ("action", "comment", "time")] for mark in incident["marks"]]
        return incident | {"fix": incident["fix"] and incident["fix"]["state"], "marks": marks}

    now, before = (map(described, own["incidents"]) for own in (monitor.get("/api/incidents"), ANSWERS["incidents"]))
    keys = ("line", "id", "code", "feature", "opened", "closed", "fix", "marks")
    assert picked(now, *keys) == picked(before, *keys)
    for key, text in ANSWERS["exposed"].items():
        line, incident = key.split("/")
        listed = monitor.request(f"/finding/parts.csv?{urlencode({'line': line, 'incident': incident})}")[1]
        parts, parts_before = (set(pd.read_csv(io.StringIO(own))["part"]) for own in (listed, text))
        assert parts >= parts_before > set()


def test_the_predictor_and_its_predictions_are_there(monitor):
    rows, released = monitor.get("/api/predictions")["predictions"], ANSWERS["predictions"]["predictions"]
    assert [{key: row[key] for key in released[0]} for row in rows] == released
    assert monitor.metric("scrapwatch_quality_skill", measure="Ra")[0].value == 1


def test_the_predictor_still_knows_the_parts_that_it_learned_from(tmp_path):
    with Database(unpack(tmp_path)) as database:
        [line] = [line for line in Engine(database, Settings(), OwnThread()).board.lines.values() if line.trained]
        parts = parts_of(read_measured(database, line.name, EARLIEST, LATEST, 1000))
    assert set(parts.keys(np.arange(len(parts)))) >= set(line.trained["Ra"].seen) > set()


def test_open_causes_stay_open_and_no_alert_is_raised_again(monitor):
    def active():
        return picked((sample.labels for sample in monitor.metric("scrapwatch_cause_active")), *ANSWERS["active"][0])

    assert active() == picked(ANSWERS["active"], *ANSWERS["active"][0])
    assert monitor.post(production(0, 900, "K", line="archived"))["duplicates"] == 900
    monitor.post([*production(1500, 300, "K", line="returned"), *production(1500, 300, line="verified")])
    monitor.post([payload for line in ("open", "rejected", "선 1") for payload in production(905, 300, "K", line=line)])
    monitor.wait_for_windows()
    eventually(lambda: active() == picked(ANSWERS["active"], *ANSWERS["active"][0]))
    keys = ("id", "line", "time", "event", "code", "features", "evidence", "sentence", "incident", "active")
    assert picked(monitor.events(), *keys) == picked(ANSWERS["events"]["events"], *keys)
