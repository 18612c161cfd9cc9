"""`scrapwatch tools`."""

import json

import pytest

from scrapwatch.cli import main
from tests.analysis.quality.test_tool_life import cuts

TABLE = cuts(105, 105, 60)
MEASURED = TABLE.dropna()
FILES = {
    "every part": (TABLE[["tool", "VB"]], []),
    "the measured parts": (MEASURED, ["--age", "age"]),
    "the newest first": (MEASURED[::-1], ["--age", "age"]),
    "wear alone": (TABLE[["age", "VB"]], []),
}


@pytest.fixture
def tools(tmp_path, capsys):
    def run(table, *options):
        table.to_csv(tmp_path / "wear.csv", index=False)
        main(["tools", str(tmp_path / "wear.csv"), "--target", "vb", *options])
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("file", FILES)
def test_the_last_tool_has_about_forty_parts_left(tools, file):
    table, options = FILES[file]
    last = json.loads(tools(table, "--upper", "0.3", "--json", *options))["tools"][-1]
    assert (last["age"], last["parts_left"]) == (60, pytest.approx(40, abs=6))
    assert last["low"] < 40 < last["high"]
    assert last["sentence"][:40] in tools(table, "--upper", "0.3", *options)


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (TABLE, [], "give the limit"),
        (TABLE, ["--upper", "nan"], "finite number"),
        (TABLE, ["--upper", "0.05"], "beyond the limit already"),
        (TABLE, ["--lower", "0.05"], "do not move towards the limit"),
        (TABLE[:20], ["--upper", "0.3"], "4 measurements so far"),
        (TABLE.assign(VB="worn"), ["--upper", "0.3"], "VB must hold numbers"),
    ],
)
def test_a_mistake_is_named(tools, capsys, table, options, reason):
    with pytest.raises(SystemExit):
        tools(table, *options)
    assert reason in capsys.readouterr().err
