"""A misspelt name in a topic's mapping is told from a field that a station does not have."""

import json

import pytest

from stream.mapping.messages import message_reader
from stream.mapping.spelling import PATIENCE
from tests.stream.mapping.messages import PART, mapping_of

FIELDS = {"state": "NOK", "error": "LEAK", "stator_serial": "S1", "wind": {"carrier": 3}, "force": 1.5}
MESSAGE = PART | {"station": "marriage"} | FIELDS


def outcomes(settings, *messages):
    read = message_reader(mapping_of(settings))
    return [outcome for message in messages for outcome in read([json.dumps(message).encode()])]


@pytest.mark.parametrize(
    ("settings", "written", "meant"),
    [
        ("components.stator.part = '{}'", "stator_serail", "stator_serial"),
        ("components.stator.part = '{}'", "StatorSN", "stator_serial"),
        ("result = '{}'", "State", "state"),
        ("result = 'state'\ncode = '{}'", "eror", "error"),
        ("limits = ['{}=1..2']", "forse", "force"),
        ("values = ['{}']", "forse", "force"),
        ("rename.{} = 'F'", "forse", "force"),
        ("fillers.{} = [-1]", "forse", "force"),
        ("labels.{} = {{ 1 = 'a' }}", "forse", "force"),
        ("numbers = ['{}']", "forces", "force"),
        ("measured = ['{}']", "froce", "force"),
        ("ignore = ['{}']", "wind.carier", "wind.carrier"),
        ("categories = ['{}']", "carrier", "wind.carrier"),
    ],
)
def test_a_slip_is_named_and_the_part_is_stored_without_that_field(settings, written, meant):
    [(record, reason)] = outcomes(settings.format(written), MESSAGE)
    assert f"names `{written}`, which is not there; the nearest is '{meant}'" in reason
    assert record.part == "P1"
    assert meant not in record.values


def test_a_reading_whose_quality_is_misspelt_is_not_taken_for_good():
    message = {"time": PART["time"], "id": "oven", "value": 0, "quality": "bad"}
    [(record, reason)] = outcomes("tag = 'id'\nquality = 'qualty'", message)
    assert record is None
    assert "`qualty`" in reason


def test_a_topic_of_one_station_must_show_its_components_once():
    messages = [PART, PART | {"housing": "H1"}, PART]
    first, *later = (reason for _, reason in outcomes("components.case.part = 'housing'", *messages))
    assert "`components` names `housing`" in first
    assert later == [None, None]


def test_a_component_whose_line_is_misspelt_is_not_left_out_in_silence():
    [(_, reason)] = outcomes("components.stator = { part = 'stator_serial', line = 'made_on' }", MESSAGE)
    assert "the component `stator` has no line in `made_on`" in reason


def test_other_stations_fields_are_no_slips():
    settings = "components.rotor.part = 'rotor_serial'\nnumbers = ['zone_1', 'force_x', 'forceZ', 'weld.carrier']"
    message = MESSAGE | {"zone_2": 1, "force_y": 1, "forceY": 1, "rotor_mass": 2}
    assert outcomes(settings, message)[0][1] is None
    twins = [PART | {"height": 1}, PART | {"weight": 1}]
    assert [reason for _, reason in outcomes("measured = ['height']", *twins)] == [None, None]


def test_a_name_that_never_turns_up_is_logged_once(caplog):
    read = message_reader(mapping_of("components.rotor.part = 'armature'"))
    for _ in range(4):
        assert not any(reason for _, reason in read([json.dumps(MESSAGE).encode()] * (PATIENCE // 2)))
    assert caplog.text.count("`components` names `armature`") == 1
