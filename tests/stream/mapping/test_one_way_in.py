"""The same cells give the same record in a file and in a message, alone or among others."""

import csv
import io
import json
import random
import tomllib

import pytest
from msgspec.structs import replace

from scrapwatch.cli import main
from stream.decode import decode
from stream.mapping.files import read
from stream.mapping.messages import message_reader
from stream.mapping.records import records
from tests.stream.exports import Folder, reading_of
from tests.stream.mapping.messages import PART, mapping_of

EXPORT = """Serial;Made;Nest;Force;Checked;State;Why
007;13/03/2026 06:00;north;1.204,5;2026-03-13 06:00:05;PASS;
008;13/03/2026 06:01;NORTH;#N/A;2026-03-13 06:01:05;n.i.O.;Crack
009;13/03/2026 06:02;north;980,25;2026-03-13 06:02:05;Fail;crack
010;13/03/2026 06:03;south;1400;2026-03-13 06:03:05;i.O.;0
011;13/03/2026 06:04;south;2,5-;2026-03-13 06:04:05;*;
012;13/03/2026 06:05;south;1100;2026-03-13 06:05:05;Fail;Crack
"""
OPTIONS = ["--id", "serial", "--time", "made", "--outcome", "state", "--outcome", "why", "--limits", "force=..1300"]
OPTIONS += ["--timezone", "Europe/Berlin", "--line", "press"]


def printed(capsys, *words):
    main(list(map(str, words)))
    return capsys.readouterr().out


@pytest.fixture
def export(tmp_path):
    return Folder(tmp_path).write(EXPORT)


@pytest.fixture
def config(export, capsys):
    return Folder(export.parent).write(printed(capsys, "causes", export, *OPTIONS, "--print-mapping"), "plant.toml")


def test_what_was_guessed_is_printed(config):
    assert tomllib.loads(config.read_text())["mapping"]["files"] == {
        "part": "Serial",
        "line": {"constant": "press"},
        "time": "Made",
        "date_order": "day",
        "timezone": "Europe/Berlin",
        "result": "State",
        "code": "Why",
        "limits": ["Force=..1300"],
        "ignore": ["Checked"],
        "categories": ["Nest"],
        "numbers": ["Force"],
        "decimal": ",",
        "labels": {"Why": {"crack": "Crack"}, "Nest": {"NORTH": "north"}},
    }


def test_the_printed_mapping_takes_the_place_of_the_options(export, config, capsys):
    assert printed(capsys, "causes", export, "--config", config, "--print-mapping") == config.read_text()
    saved, typed = (printed(capsys, "causes", export, *words, "--json") for words in (["--config", config], OPTIONS))
    assert saved == typed
    assert "1 good, 4 failed (Crack: 3 and Force: 1), 1 without" in printed(
        capsys, "replay", export, "--config", config
    )


def test_a_saved_mapping_serves_a_file_that_lacks_a_column_and_options_still_count(export, config, capsys):
    export.write_text(EXPORT.replace("Nest", "Cavity"))
    said = printed(capsys, "causes", export, "--config", config, "--keep", "Checked", "--limits", "force=..2000")
    assert "`categories` names Nest, which is not there" in said
    assert "with 3 features; 2 good, 3 failed" in said
    with pytest.raises(SystemExit):
        printed(capsys, "causes", export, "--config", config, "--ignore", "Cavty")
    assert "Did you mean Cavity?" in capsys.readouterr().err


def test_a_mapping_for_exports_leaves_records_alone(export, config, capsys):
    export.write_text(json.dumps(PART | {"values": {"gap": 1.5}, "result": "LEAK"}))
    assert "1 part with 1 feature; 0 good, 1 failed (LEAK: 1)" in printed(capsys, "causes", export, "--config", config)


def test_a_files_mapping_reads_its_rows_as_messages(export, config):
    mapping = mapping_of(config.read_text().replace("[mapping.files]", "").replace("mapping.files.", ""))
    rows = csv.DictReader(io.StringIO(EXPORT), delimiter=";")
    sent = list(message_reader(mapping)([json.dumps(row).encode() for row in rows]))
    assert sent == [(record, None) for record in records(read(export, mapping))]
    assert [record.result for record, _ in sent] == ["OK", "Crack", "Crack", "Force", None, "Crack"]
    assert [record.values.get("Force") for record, _ in sent] == [1204.5, None, 980.25, 1400, -2.5, 1100]


def test_a_decimal_comma_makes_a_number_in_a_message_too(export, capsys):
    keys = printed(
        capsys, "causes", export, "--id", "serial", "--time", "made", "--outcome", "state", "--print-mapping"
    )
    mapping = mapping_of(keys.replace("[mapping.files]", "").replace("mapping.files.", ""))
    row = next(csv.DictReader(io.StringIO(EXPORT), delimiter=";"))
    [(record, _)] = message_reader(mapping)([json.dumps(row).encode()])
    assert record.values["Force"] == 1204.5


def test_a_topics_mapping_reads_its_messages_in_a_file(tmp_path):
    mapping = mapping_of('part = "head.sn"\ntime = "at"\ntime_unit = "s"\nresult = "errors"\ngood = [""]\n')
    mapping = replace(mapping, pairs=mapping_of('pairs = [{ path = "m" }]').pairs, rename={"F": "force"})
    messages = [
        {"head": {"sn": n}, "at": 1772431200 + n, "errors": errors, "m": [{"name": "F", "value": n + 0.5}], "t": [1, 2]}
        for n, errors in enumerate([[], ["B", "A"], []])
    ]
    payloads = [json.dumps(message).encode() for message in messages]
    sent = [record for record, _ in message_reader(mapping)(payloads)]
    assert sent == list(records(read(Folder(tmp_path).write(b"\n".join(payloads)), mapping)))
    assert (sent[1].result, sent[1].values) == (("A", "B"), {"force": 1.5, "t.0": 1, "t.1": 2})


def test_numbers_that_a_json_file_quotes_are_proposed_for_its_topic(tmp_path):
    payloads = [json.dumps({"sn": n, "at": 1772431200 + n, "gap": f"1.{n}5", "nest": "1"}).encode() for n in range(4)]
    reading = reading_of(Folder(tmp_path).write(b"\n".join(payloads)), id="sn", time="at")
    assert reading.mapping.numbers == ("gap",)
    assert [record for record, _ in message_reader(reading.mapping)(payloads)] == list(records(reading))


@pytest.mark.parametrize(("word", "result"), [("PASS", "OK"), ("i.O.", "OK"), ("#N/A", None), ("NIO", "NIO")])
def test_a_verdict_word_means_the_same_everywhere(tmp_path, word, result):
    payload = json.dumps(PART | {"result": word}).encode()
    ((mapped, _),) = message_reader(mapping_of(""))([payload])
    in_a_file, _ = records(reading_of(Folder(tmp_path).write(f"x,y\n1.5,{word}\n2.5,OK\n"), outcome="y"))
    assert [decode(payload).result, mapped.result, in_a_file.result] == [result] * 3


@pytest.mark.parametrize("force", ["ERR", "1,234", "1.5 kN", list(range(100))])
def test_a_value_that_cannot_be_read_costs_no_verdict(force):
    payload = json.dumps(PART | {"result": "LEAK", "force": force, "gap": 2}).encode()
    ((record, reason),) = message_reader(mapping_of('numbers = ["force"]'))([payload])
    assert (record.result, record.values) == ("LEAK", {"gap": 2})
    assert reason.startswith("'force'")


def test_a_message_gives_the_same_record_in_any_company():
    rng = random.Random(1)
    cells = [1, 1.0, True, "1", "1,5", "1.234", "n/a", "ERR", None, [1, 2], {"a": 1}, "OK"]
    payloads = [b"", b"{"]
    for _ in range(600):
        fields = {name: rng.choice(cells) for name in ("result", "a", "b", "c") if rng.random() < 0.9}
        payloads.append(json.dumps(PART | fields | ({"time": "soon"} if rng.random() < 0.1 else {})).encode())
    reader = message_reader(mapping_of('good = [1]\nnumbers = ["a"]\ncategories = ["b"]'))
    together = list(reader(payloads))
    assert together == [next(reader([payload])) for payload in payloads]
    assert len({(record is None, reason is None) for record, reason in together}) == 4
