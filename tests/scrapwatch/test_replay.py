import json

import pandas as pd
import pytest

from scrapwatch.cli import main
from tests.analysis.watch.lines import at, shop
from tests.analysis.watch.test_incidents import worn_carrier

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


def test_json_is_one_event_a_line_in_order_of_time(export, capsys):
    main(["replay", export, *COLUMNS, "--time", "time", "--every", "8h", "--json"])
    events = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(e["line"], e["event"], e["code"], e["features"], e["evidence"]) for e in events] == [
        ("east", "new_cause", "LEAK", ["carrier"], "strong"),
        ("west", "new_cause", "LEAK", ["carrier"], "strong"),
        ("east", "cause_gone", "LEAK", ["carrier"], "strong"),
    ]
    assert events[0]["time"] == f"{at(16):%Y-%m-%dT%H:%M:%SZ}"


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
