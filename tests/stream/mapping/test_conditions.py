"""Conditions as records, as a plant's own messages, and as historians export them."""

import json
from datetime import UTC, datetime

import pandas as pd
import pytest

from stream.decode import decode, encode
from stream.errors import InputError
from stream.mapping.condition_join import Conditions
from stream.mapping.mapping import ConstantValue, Mapping, Pairs
from stream.mapping.messages import message_reader

TIME = "2026-03-02T06:00:00Z"


def through(mapping, *messages):
    outcomes = message_reader(mapping)([json.dumps({"time": TIME} | own).encode() for own in messages])
    return [reason or (record and record.values) for record, reason in outcomes]


def test_a_record_of_conditions_keeps_what_was_not_read_and_survives_a_send():
    record = decode(b'{"time": "%s", "conditions": {" rh": 63, "door": true, "heat": null, "t": NaN}}' % TIME.encode())
    assert (record.part, record.values) == ("", {"rh": 63.0, "door": "true", "heat": "", "t": ""})
    assert decode(encode(record)) == record


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"conditions": {"rh": 1}, "part": "P1"}, "belongs in its `values`"),
        ({"conditions": {"rh": 1}, "result": "OK"}, "only `line`, `station` and `time`"),
        ({"conditions": {}}, "`conditions` is empty"),
        ({"values": {"rh": 1}}, "neither `part` nor `conditions`"),
    ],
)
def test_a_record_is_of_a_part_or_of_conditions(fields, reason):
    assert reason in through(None, fields)[0]


def test_a_tag_and_value_topic():
    mapping = Mapping(
        tag="id", value="v", quality="q", rename={"H1.RH": "rh"}, ignore=("*.debug",), categories=("lot",)
    )
    rows = [("H1.RH", 63.5, 192), ("H1.RH", "63,5", "Good"), ("H1.RH", 0, "Bad_NoCommunication"), ("H1.RH", 9, 24)]
    rows += [("mode", "auto", True), ("lot", 17, None), ("H1.debug", 1, 192), ("", 1, 192), ("H1.RH", 1, 0)]
    *read, nameless, doubtful = through(mapping, *({"id": tag, "v": value, "q": own} for tag, value, own in rows))
    assert read == [{"rh": 63.5}, {"rh": 63.5}, {"rh": ""}, {"rh": ""}, {"mode": "auto"}, {"lot": "17"}, None]
    assert "has no tag" in nameless
    assert "set `good = [0]`" in doubtful
    assert through(Mapping(tag="id", quality="q", good=(0,)), {"id": "rh", "value": 1, "q": 0}) == [{"rh": 1}]
    assert "no field `v`" in through(mapping, {"id": "rh", "value": 1})[0]


def test_messages_with_several_tags():
    mapping = Mapping(conditions=True, line=ConstantValue("hall"), station="at", time="ts", time_unit="s")
    [(record, _)] = message_reader(mapping)([b'{"ts": 1772431200, "at": "oven", "zone": {"a": 181}}'])
    assert (record.line, record.features, record.time) == ("hall", ["oven.zone.a"], datetime(2026, 3, 2, 6, tzinfo=UTC))
    pairs = Mapping(conditions=True, pairs=(Pairs("tags", "id", "v"),))
    assert through(pairs, {"tags": [{"id": "rh", "v": 60}, {"id": "t", "v": 21}]}) == [{"rh": 60, "t": 21}]
    mixed = [{"conditions": {"rh": 60}}, {"part": "P1", "values": {"x": 1}}]
    assert through(Mapping(timezone="Europe/Berlin"), *mixed) == [{"rh": 60}, {"x": 1}]


def exported(tmp_path, text, **mapping):
    (file := tmp_path / "export.csv").write_text(text, encoding="utf-8")
    [tags] = Conditions.read(file, Mapping(conditions=True, **mapping)).lines.values()
    return {
        name: [(f"{time:%H:%M}", None if pd.isna(value) else value) for time, value in zip(*own, strict=True)]
        for name, tag in tags.items()
        for own in [(tag.times.tolist(), tag.values)]
    }


EXPECTED = {
    "rh": [("05:00", 61.5), ("05:10", None), ("05:20", 63.25)],
    "mode": [("05:00", "auto"), ("05:20", "hand")],
}
EXPORTS = {
    "wide": "Timestamp,rh,mode\n{a},61.5,auto\n{b},I/O Timeout,\n{c},63.25,hand\n",
    "wide, newest first": "t_stamp,rh,mode\n{c},63.25,hand\n{b},Bad,null\n{a},61.5,auto\n",
    "wide with qualities": "Time,rh,rh.Quality,mode,mode.Quality\n"
    "{a},61.5,192,auto,192\n{b},0,0,,\n{c},63.25,192,hand,192\n",
    "qualities in turn": "Time,rh,Quality,mode,Quality\n"
    "{a},61.5,Good,auto,Good\n{b},0,Bad,,\n{c},63.25,Good,hand,Good\n",
    "German": "Datum;Uhrzeit;rh;mode\n22.03.2026;06:00:00;61,5;auto\n22.03.2026;06:10:00;Bad;\n"
    "22.03.2026;06:20:00;63,25;hand\n",
    "long": "TagName,DateTime,Value,Quality,Unit\nrh,{a},61.5,0,%\nrh,{b},61.5,1,%\nrh,{c},63.25,0,%\n"
    "mode,{a},auto,0,\nmode,{c},hand,0,\n",
    "long, in German": "Zeit;Variable;Wert\n{a};rh;61,5\n{a};mode;auto\n{b};rh;No Data\n{c};rh;63,25\n{c};mode;hand\n",
    "long, in milliseconds": "ts,tag,value\n1772427600000,rh,61.5\n1772427600000,mode,auto\n1772428200000,rh,\n"
    "1772428800000,rh,63.25\n1772428800000,mode,hand\n",
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_each_historian_s_export_gives_the_same_readings(tmp_path, kind):
    text = EXPORTS[kind].format(a="2026-03-02 06:00:00", b="2026-03-02 06:10:00", c="2026-03-02 06:20:00")
    assert exported(tmp_path, text, timezone="Europe/Berlin") == EXPECTED


def test_the_air_s_quality_is_a_tag_and_a_tag_s_quality_is_not(tmp_path):
    head = "Time,Air temp,Air quality,T10.Value,T1.Value,T1.Quality\n"
    found = exported(tmp_path, f"{head}2026-03-02 06:00:00,21,37,1,2,Good\n2026-03-02 06:01:00,22,38,3,4,Bad\n")
    last = {name: own[-1][1] for name, own in found.items()}
    assert last == {"Air temp": 22, "Air quality": 38, "T10.Value": 3, "T1.Value": None}


def test_an_export_that_is_sorted_by_tag_goes_through_the_hour_that_comes_twice(tmp_path):
    clock = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    rows = [f"{tag},2026-10-25 {time},{at}.5" for tag in "ab" for at, time in enumerate(clock)]
    found = exported(tmp_path, "\n".join(["tag,time,value", *rows]), timezone="Europe/Berlin")
    in_utc = ["23:30", "00:00", "00:30", "01:00", "01:30", "02:00"]
    assert found["a"] == found["b"] == [(time, at + 0.5) for at, time in enumerate(in_utc)]


def test_columns_with_other_names_are_asked_for(tmp_path):
    text = "when,what,reads,by\n" + "".join(f"2026-03-02 06:0{n}:00,{tag},{n}.5,x\n" for n in (0, 1) for tag in "ab")
    with pytest.raises(InputError, match=r"`tag` and `value` in \[mapping.condition_files\]"):
        exported(tmp_path, text)
    assert exported(tmp_path, text, tag="what", value="reads")["b"] == [("06:00", 0.5), ("06:01", 1.5)]
    with pytest.raises(InputError, match="no single column holds the readings' times"):
        exported(tmp_path, "a,b\n1,2\n3,4\n")
