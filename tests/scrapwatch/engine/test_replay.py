import json
from datetime import timedelta
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

from analysis.schedule import Duration, Schedule
from scrapwatch.cli import main
from scrapwatch.engine.replay import replaying
from scrapwatch.settings import Settings
from stream.decode import decode
from stream.errors import InputError
from tests.analysis.watch.lines import at, shop
from tests.analysis.watch.test_incidents import worn_carrier
from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import Monitor

COLUMNS = ["--outcome", "result", "--id", "part", "--line-column", "line"]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """On the east line carrier 17 is bad from hour 8 to 24; on the west line it is from hour 16 on."""
    tables = []
    for seed, (line, spell) in enumerate({"east": (8, 24), "west": (16,)}.items()):
        own = shop(48, seed)
        tables.append(own.table(own.draw(0.005) | worn_carrier(own, *spell)).assign(line=line))
    path = tmp_path_factory.mktemp("replay") / "parts.csv"
    pd.concat(tables).to_csv(path, index=False)
    return str(path)


@pytest.mark.slow
def test_json_is_one_event_a_line_in_order_of_time(export, capsys):
    main(["replay", export, *COLUMNS, "--time", "time", "--every", "8h", "--json"])
    events = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(e["line"], e["event"], e["code"], e["features"], e["evidence"]) for e in events] == [
        ("east", "new_cause", "LEAK", ["carrier"], "strong"),
        ("west", "new_cause", "LEAK", ["carrier"], "strong"),
        ("east", "cause_gone", "LEAK", ["carrier"], "strong"),
    ]
    assert events[0]["time"] == f"{at(16):%Y-%m-%dT%H:%M:%SZ}"


@pytest.mark.slow
def test_text_ends_with_what_is_still_open(export, capsys):
    main(["replay", export, *COLUMNS, "--time", "time", "--every", "8h"])
    text = capsys.readouterr().out
    assert "2026-05-04 16:00 UTC  New cause (strong), code LEAK on east\n    carrier C17" in text
    assert "3 events.\nStill open, code LEAK on west: carrier C17" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--every", "soon"], "--every: 'soon' is not a duration"), (["--every", "30d"], "would skip parts")],
)
def test_a_bad_step_is_refused(export, capsys, words, message):
    with pytest.raises(SystemExit, match="1"):
        main(["replay", export, *COLUMNS, *words])
    assert message in capsys.readouterr().err


def test_times_are_needed(tmp_path, capsys):
    (path := tmp_path / "untimed.csv").write_text("force,result\n1.5,OK\n1.7,LEAK\n")
    with pytest.raises(SystemExit, match="1"):
        main(["replay", str(path), "--outcome", "result"])
    assert "--time" in capsys.readouterr().err


def played(payloads, **windows):
    """The events, and the line at the end."""
    with replaying(Settings(windows=Schedule(every=Duration(hours=4), **windows))) as replay:
        return list(replay.events(map(decode, payloads))), replay.engine.board.lines["a"]


def test_later_parts_change_no_earlier_window():
    payloads = production(0, 961, "K") + production(961, 960)
    shorter, longer = (played(own)[0] for own in (payloads[:961], payloads))
    assert [event.event for event in longer] == ["new_cause", "cause_gone"]
    assert shorter == longer[:1]


def test_a_pause_gets_no_windows_and_none_holds_more_parts_than_the_settings_allow():
    later = START + timedelta(days=400)
    _, line = played(production(1, 480) + production(1, 1440, start=later), max_parts=1000)
    defect = line.report.codes["A"].defect
    assert (line.windows["finished"], line.report.watch.end) == (4, later + 1440 * CYCLE)
    assert defect.failed + defect.passed == 1000


def test_a_few_unset_clocks_count_with_the_rest_and_a_history_without_dates_is_refused():
    unset = [message(f"U{n}", START.replace(year=1970), result="A") for n in range(8)]
    assert played(unset + production(1, 100))[1].report.watch.first_pass.parts == 108
    with pytest.raises(InputError, match="needs real dates, but the newest time is 1970"):
        played(unset)


SETTINGS = """
    [windows]
    every = "4h"
    lookback = "1d"
    [line.b]
    false_alerts_per_month = 2
    [measures.bore]
    upper = 10.3
"""


@pytest.mark.slow
def test_a_monitor_with_the_same_records_and_settings_raises_the_same_events(tmp_path, capsys):
    rng, payloads = np.random.default_rng(0), production(1, 480) + production(481, 480, "K") + production(961, 960)
    for number in range(1, 1921, 8):
        nest = str(rng.choice(list("KLMN")))
        bore = {"bore": round(rng.normal(10 + 0.4 * (nest == "L" and number > 900), 0.1), 3)}
        payloads.append(message(f"B{number}", START + number * CYCLE, line="b", values={"nest": nest}, measured=bore))
    payloads.sort(key=lambda payload: decode(payload).time)
    (file := tmp_path / "records.jsonl").write_bytes(b"\n".join(payloads))

    with Monitor(tmp_path, SETTINGS) as monitor:
        for _, arriving in groupby(payloads, lambda payload: (START - decode(payload).time) // timedelta(hours=4)):
            monitor.post(arriving)
            monitor.wait_for_windows()
        live = monitor.events()
    main(["replay", str(file), "--config", str(monitor.config), "--json"])
    replayed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    def told(events):
        return sorted(json.dumps(event | {"id": None, "active": None}) for event in events)

    assert told(replayed) == told(live)
    assert {("a", "new_cause"), ("a", "cause_gone"), ("b", "new_cause")} <= {(e["line"], e["event"]) for e in live}
