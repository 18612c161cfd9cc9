import re

import pytest

from grafana.__main__ import FOLDER, rendered
from tests.stack.compose import read_yaml
from tests.stack.dashboards import BOARDS, PANELS, links


def test_the_committed_dashboards_are_what_the_generator_makes():
    committed = {file.name: file.read_text(encoding="utf-8") for file in FOLDER.iterdir()}
    assert committed == rendered(), "run `python -m grafana`"


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_is_a_core_one_with_a_description_and_a_unit(name):
    panel = PANELS[name]
    [source] = read_yaml("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    defaults = panel["fieldConfig"]["defaults"]
    assert panel["type"] in ("bargauge", "stat", "state-timeline", "table", "timeseries")
    assert panel["description"].endswith(".")
    assert panel["type"] == "table" or defaults.get("unit") or defaults.get("mappings")
    assert panel["datasource"] == {"type": source["type"], "uid": source["uid"]}
    assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"])
    assert links(panel) or name.startswith("health/")


@pytest.mark.parametrize("name", [name for name, panel in PANELS.items() if panel["type"] == "table"])
def test_a_tables_word_for_no_rows_stays_out_of_its_empty_cells(name):
    every_column = {"matcher": {"id": "byRegexp", "options": ".*"}, "properties": [{"id": "noValue", "value": ""}]}
    assert every_column in PANELS[name]["fieldConfig"]["overrides"]


@pytest.mark.parametrize("name", BOARDS)
def test_panels_fill_the_grid_without_overlap(name):
    panels = BOARDS[name]["panels"]
    places = [panel["gridPos"] for panel in panels]
    cells = [(at["x"] + x, at["y"] + y) for at in places for x in range(at["w"]) for y in range(at["h"])]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
    assert len({panel["id"] for panel in panels}) == len(panels)


@pytest.mark.parametrize("name", BOARDS)
def test_a_dashboard_uses_exactly_the_variables_that_it_declares(name):
    board = BOARDS[name]
    assert set(re.findall(r"\$\{(\w+):regex\}", str(board))) == {item["name"] for item in board["templating"]["list"]}
