import json
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from analysis.options import Options
from analysis.schedule import Duration, Schedule
from analysis.zones import moment, times_in
from scrapwatch.cli import main
from scrapwatch.engine.hold_lists import hold_list
from scrapwatch.engine.marks import take_mark
from scrapwatch.engine.replay import replaying
from scrapwatch.public.types import NewMark
from scrapwatch.settings import Settings
from scrapwatch.spreadsheet import csv_bytes
from scrapwatch.uploads.jobs import search
from stream.decode import decode
from stream.mapping.mapping import Mapping
from tests.scrapwatch.lines import CYCLE, START, production

SHOWN = r"(\d{4}-\d\d-\d\d \d\d:\d\d) (KST|UTC)"


def test_a_time_names_its_zone():
    time = datetime(2026, 7, 1, 22, 30, tzinfo=UTC)
    with times_in("Europe/Berlin"):
        assert moment(time) == "2026-07-02 00:30 CEST"
        assert moment(time, "America/Sao_Paulo") == "2026-07-01 19:30 UTC-03"
    assert moment(time) == "2026-07-01 22:30 UTC"


def test_an_onset_is_told_by_the_files_own_clock(tmp_path, capsys):
    rng, times = np.random.default_rng(0), pd.date_range("2026-03-02", periods=3000, freq="min")
    nest = rng.choice(list("KLMNOPQR"), len(times))
    failed = rng.random(len(times)) < np.where((nest == "K") & (times >= "2026-03-03 12:00"), 0.7, 0.004)
    table = pd.DataFrame({"time": times, "nest": nest, "result": np.where(failed, "LEAK", "OK")})
    table.to_csv(file := tmp_path / "parts.csv", index=False)
    report = tmp_path / "report.html"
    main(["causes", str(file), "--outcome", "result", "--timezone", "Asia/Seoul", "--json", "--html", str(report)])
    [cause] = json.loads(capsys.readouterr().out)["defects"][0]["causes"]
    wall, zone = re.search(SHOWN, cause["sentence"]).groups()
    assert abs(pd.Timestamp(wall) - pd.Timestamp("2026-03-03 12:00")) < timedelta(hours=1)
    assert pd.Timestamp(cause["since"]) == pd.Timestamp(wall, tz="Asia/Seoul")
    assert {zone, *(zone for _, zone in re.findall(SHOWN, report.read_text()))} == {"KST"}
    mapping, options = Mapping(result="result", timezone="Asia/Seoul"), Options(timezone="Asia/Seoul")
    [[dropped]] = search([file], mapping, options, tmp_path / "progress").values()
    assert dropped.causes[0].sentence == cause["sentence"]


@pytest.mark.slow
def test_alerts_hold_lists_and_marks_go_by_the_lines_clock():
    settings = Settings(line={"a": Options(timezone="Asia/Seoul")}, windows=Schedule(every=Duration(hours=12)))
    with replaying(settings) as replay:
        events = list(replay.events(map(decode, production(0, 1800) + production(1800, 1000, "K"))))
        database, line = replay.engine.database, replay.engine.board.lines["a"]
        [incident], clock = line.open_incidents(), line.report.watch.end
        sheet = csv_bytes(hold_list(database, settings, line, incident, clock).sheet("Asia/Seoul")).decode()
        at = START + 2700 * CYCLE
        asked = NewMark(line="a", incident=incident.id, action="fixed", at=at.replace(tzinfo=None) + timedelta(hours=9))
        assert take_mark(database, settings, line, incident, asked, clock).fix.fixed_at == at
    assert {zone for event in events for _, zone in re.findall(SHOWN, event.sentence)} == {"KST"}
    assert set(re.findall(r"\+\d\d:\d\d", sheet)) == {"+09:00"}
