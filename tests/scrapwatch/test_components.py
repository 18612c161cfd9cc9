"""Components from the user's side: files, mappings and a real monitor."""

import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from scrapwatch.cli import main
from storage.record import Component, Record
from stream.decode import encode
from stream.errors import InputError
from tests.scrapwatch.monitor import Monitor, kafka_settings
from tests.scrapwatch.motor_plant import MotorPlant, minute
from tests.servers.process import eventually
from tests.stream.mapping.messages import PART, read

CAUSE = "stator/core/stack.carrier"
ROLES = ["--id", "serial", "--outcome", "result", "--method", "select-k-best"]
FILES = ["--component-file", "core=cores.csv", "--component-file", "stator.csv"]
MAPPING = """
    [components]
    stator = { part = "bom.stator", line = { constant = "stator-1" } }
    rotor = { part = "rotor", line = "rotor_line" }
"""


@pytest.fixture
def plant(tmp_path, monkeypatch):
    """Each line's export has columns of its own, and all three number their parts from 0000."""
    monkeypatch.chdir(tmp_path)
    plant = MotorPlant(count=900)

    def table(records, serial, component=None):
        rows = [
            {serial: own.part[1:].zfill(4), "time": own.time, **own.values, "result": own.result} for own in records
        ]
        named = [one.part[1:].zfill(4) for own in records for one in own.components.values()]
        return pd.DataFrame(rows).assign(**({component: named} if component else {})).dropna(axis=1)

    table(plant.cores, "core no").to_csv("cores.csv", index=False)
    table(plant.stators, "DMC", "core sn").to_csv("stator.csv", index=False)
    table(plant.motors, "serial", "stator sn").to_csv("motors.csv", index=False)
    (tmp_path / "all.jsonl").write_bytes(b"\n".join(map(encode, [*plant.motors, *plant.stators, *plant.cores])))
    return plant


def causes(capsys, *words):
    main(["causes", *words, "--json"])
    said = capsys.readouterr()
    return {
        own["line"]: [one["features"] for one in own["causes"]] for own in json.loads(said.out)["defects"]
    }, said.err


def test_a_mapping_reads_components_and_a_message_may_have_none():
    record = read(MAPPING, PART | {"bom": {"stator": 17}, "rotor": "R1", "rotor_line": "r2", "gap": 1})
    assert record.components == {"stator": Component("stator-1", "17"), "rotor": Component("r2", "R1")}
    assert record.values == {"gap": 1}
    other = PART | {"station": "paint"}
    assert read(MAPPING, other | {"rotor": None, "rotor_line": "r2"}) == read(MAPPING, other)
    assert read("", PART | {"components": {"fan": {"line": "f", "part": 1}}}).components == {"fan": Component("f", "1")}
    with pytest.raises(InputError, match="`rotor` has no line in `rotor_line`; the record is stored without it"):
        read(MAPPING, other | {"rotor": "R1", "rotor_line": ""})


def test_a_saved_mappings_misspelt_component_is_noted(plant, capsys, tmp_path):
    (tmp_path / "plant.toml").write_text("[mapping.files]\ncomponents.stator.part = 'statr'")
    assert (
        "`components` names statr, which is not there" in causes(capsys, "motors.csv", *ROLES, "--config=plant.toml")[1]
    )


def test_records_in_a_file_bring_their_components_also_where_one_line_is_chosen(plant, capsys):
    for more in ([], ["--line", "motors", "--since", "2024-03-06T03:00"]):
        assert causes(capsys, "all.jsonl", "--method", "select-k-best", *more)[0] == {"motors": [[CAUSE]]}


def test_columns_name_the_components_and_each_line_has_a_file_of_its_own(plant, capsys):
    columns = ["--component-column", "Stator SN=stator", "--component-column", "core sn=core"]
    found, notes = causes(capsys, "motors.csv", *ROLES, *FILES, *columns, "--category", "carrier", "--ignore", "turns")
    assert found == {"line": [["stator/core/carrier"]]}
    assert "its serials are in DMC" in notes


def test_a_table_of_parents_and_children(plant, capsys, tmp_path):
    rows = [(own.part, one.part) for own in [*plant.motors, *plant.stators] for one in own.components.values()] + [
        ("M1", "S-unknown"),
        ("M899", plant.motors[0].components["stator"].part),
    ]
    pd.DataFrame(rows, columns=["Parent SN", "Child SN"]).iloc[:, ::-1].to_csv("built.csv", sep=";", index=False)
    for name, serial in (("cores.csv", "C"), ("stator.csv", "S"), ("motors.csv", "M")):
        table = pd.read_csv(name).drop(columns=["core sn", "stator sn"], errors="ignore")
        table.assign(**{table.columns[0]: serial + table.iloc[:, 0].astype("str")}).to_csv(name, index=False)
    found, notes = causes(capsys, "motors.csv", *ROLES, *FILES, "--components", "built.csv")
    assert found == {"line": [["stator/core/carrier"]]}
    assert "left out 1 pair whose child is in no file, such as S-unknown" in notes
    assert "1 part names a component that an earlier part names too" in notes

    main(["replay", "motors.csv", *ROLES, *FILES, "--components", "built.csv", "--every", "12h", "--json"])
    assert '"features":["stator/core/carrier"]' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--component-column", "stator"], "takes COL=LINE"),
        (["--component-column", "statr=stator"], "no file has a column statr"),
        (FILES, "none of its columns holds the serial of a component"),
        (["--components", "cores.csv"], "name two of its columns `parent` and `child`"),
    ],
)
def test_what_cannot_be_joined_is_refused_with_its_reason(plant, capsys, words, reason):
    with pytest.raises(SystemExit):
        main(["causes", "motors.csv", *ROLES, *words])
    assert reason in capsys.readouterr().err


@pytest.mark.slow
def test_late_components_raise_the_alert_with_both_lists_and_can_be_taken_back(plant, tmp_path, capsys):
    (tmp_path / "cores.jsonl").write_bytes(b"\n".join(map(encode, plant.cores)))
    with Monitor(tmp_path / "monitor", '[analysis]\nmethod = "select-k-best"') as monitor:
        monitor.post(map(encode, [*plant.stators, *plant.motors[:700]]))
        monitor.wait_for_windows()
        assert monitor.request(f"/api/feature?line=motors&feature={CAUSE}")[0] == 404
        assert "900 parts name a component of which there is no record" in monitor.request("/line?line=stators")[1]
        assert monitor.events("new_cause") == []

        main(["send", "cores.jsonl", "--url", monitor.url])
        send = re.search(r"--send (\S+)", capsys.readouterr().out)[1]
        monitor.wait_for_windows()
        motors, stock = plant.exposed_motors(700), plant.exposed_in_stock(700)
        [alert] = monitor.events("new_cause")
        loose = f"{len(stock)} components of line stators that are not yet built in"
        assert alert["sentence"].endswith(f"Hold {len(motors)} parts with such components, and {loose}")

        asked = f"line=motors&incident={alert['incident']}"
        assert loose in monitor.request(f"/finding?{asked}")[1]
        assert loose in monitor.request(f"/finding/report?{asked}")[1]
        held = monitor.get(f"/api/holds?{asked}")
        assert [{own["part"] for own in held[name]} for name in ("parts", "components")] == [motors, stock]
        sheet = csv.DictReader(io.StringIO(monitor.request(f"/finding/components.csv?{asked}")[1]))
        assert {row["part"] for row in sheet} == stock
        assert monitor.get(f"/api/feature?line=motors&feature={CAUSE}&code=NOISE")["feature"] == CAUSE

        waiting = monitor.get(f"/api/part?serial={min(stock)}")["trace"]
        assert ([own["line"] for own in waiting["holds"]], waiting["built_into"]) == (["motors"], [])
        built_in = monitor.get(f"/api/part?serial=S{plant.taken[int(min(motors)[1:])]}")["trace"]
        assert built_in["holds"] == []  # its motor is held and released in its place
        page = monitor.request(f"/part?serial=S{plant.taken[5]}")[1]
        assert re.findall(r">([CM]\d+)</a>", page) == [f"C{plant.taken[5]}", "M5"]

        main(["export", "parts", "parts.csv", "--line", "motors", "--url", monitor.url])
        table = pd.read_csv("parts.csv")
        assert table[CAUSE].tolist() == plant.carriers[plant.taken[:700]].tolist()
        assert table["stator serial"].tolist() == [f"S{n}" for n in plant.taken[:700]]
        found = monitor.get("/api/contrast?line=motors&these=result%3DNOISE")
        assert [own["features"] for own in found["differences"]] == [[CAUSE]]

        main(["retract", "--send", send, "--yes", "--url", monitor.url])
        monitor.wait_for_windows()
        assert [own for own in monitor.get("/api/incidents")["incidents"] if not own["closed"]] == []
    assert "Traceback" not in monitor.log.read_text()


@pytest.mark.slow
def test_a_monitor_that_owns_the_motors_alone_goes_back_for_their_components(plant, tmp_path, broker):
    kafka, topic, _ = kafka_settings(broker)
    with Monitor(tmp_path / "monitor", f'[service]\nlines = ["motors"]\n{kafka}') as monitor:
        (tmp_path / "other.jsonl").write_text(json.dumps(PART | {"line": "other"}))
        main(["send", "all.jsonl", "other.jsonl", "--kafka", broker.address, "--topic", topic])
        monitor.wait_for_records(2700)
        eventually(lambda: [own["features"] for own in monitor.events("new_cause")] == [[CAUSE]], 240)
        monitor.wait_for_windows()
        assert [name for name, own in monitor.get("/api/status")["lines"].items() if own["window_end"]] == ["motors"]


@pytest.mark.parametrize("columns", [["Stator", "Motor"], ["Shift", "Motor", "Stator", "Core", "Quantity"]])
def test_a_table_whose_columns_are_named_as_the_things_is_read_by_its_serials(plant, capsys, columns):
    motors, stators = (pd.read_csv(name, dtype="str") for name in ("motors.csv", "stator.csv"))
    cores, built = pd.read_csv("cores.csv", dtype="str"), motors.pop("stator sn")
    motors["serial"], stators["DMC"], cores["core no"] = (
        "M" + motors["serial"],
        "S" + stators["DMC"],
        "C" + cores["core no"],
    )
    for table, name in ((motors, "motors.csv"), (stators.drop(columns="core sn"), "stator.csv"), (cores, "cores.csv")):
        table.to_csv(name, index=False)
    named = {"Motor": motors["serial"], "Stator": "S" + built, "Core": "C" + built, "Shift": "early", "Quantity": 1}
    pd.DataFrame(named)[columns].to_csv("built.csv", index=False)
    files = FILES if "Core" in columns else FILES[2:]
    found, notes = causes(capsys, "motors.csv", *ROLES, *files, "--components", "built.csv")
    assert "stator in 900 parts" in notes
    assert "left out" not in notes
    assert found == {"line": [["core/carrier"]] if "Core" in columns else []}


@pytest.mark.parametrize("how", [["--component-column", "stator sn=stator"], ["--components", "built.csv"]])
def test_serials_whose_zeros_a_spreadsheet_dropped_still_name_their_components(plant, capsys, how):
    motors = pd.read_csv("motors.csv", dtype={"serial": "str"})
    motors[["serial", "stator sn"]].astype(int).to_csv("built.csv", index=False)
    motors.to_csv("motors.csv", index=False)
    _, notes = causes(capsys, "motors.csv", *ROLES, *FILES[2:], *how)
    assert "stator in 900 parts" in notes
    assert "names a component" not in notes


def test_contrast_takes_a_reading_that_drifted_through_a_bad_batch_for_drift(tmp_path, capsys):
    """Stock spreads the batch among the motors, where the reading seems to differ between neighbours."""
    rng, count = np.random.default_rng(0), 3000
    heat = pd.Series(rng.normal(size=count)).ewm(alpha=1 / 300, adjust=False).mean().to_numpy() * 25
    batch, carriers = abs(np.arange(count) - 600 - heat[600:-600].argmax()) < 100, rng.integers(1, 7, count)
    records = [
        Record(
            line="stators", part=f"S{n}", time=minute(n), values={"heat": float(heat[n]), "carrier": str(carriers[n])}
        )
        for n in range(count)
    ]
    for n, at in enumerate(rng.permutation(count)):
        result, named = "NOISE" if batch[at] and carriers[at] < 4 else "OK", {"stator": Component("stators", f"S{at}")}
        records.append(Record(line="motors", part=f"M{n}", time=minute(count + n), components=named, result=result))
    (tmp_path / "all.jsonl").write_bytes(b"\n".join(map(encode, records)))
    main(["contrast", str(tmp_path / "all.jsonl"), "--line", "motors", "--these", "result=NOISE", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert [[own["features"] for own in found[key]] for key in ("differences", "drifting")] == [
        [["stator/carrier"]],
        [["stator/heat"]],
    ]


@pytest.mark.slow
def test_a_predictor_learns_from_the_components_and_predicts_with_them(tmp_path):
    plant = MotorPlant(count=400, risk=0)
    hum = [50 + 4 * plant.cores[n].values["force"] for n in plant.taken]
    for n in range(0, 300, 4):
        plant.motors[n] = replace(plant.motors[n], measured={"hum": hum[n]})
    with Monitor(tmp_path / "monitor", '[analysis]\nmethod = "select-k-best"') as monitor:
        monitor.post(map(encode, [*plant.cores, *plant.stators, *plant.motors]))
        monitor.wait_for_windows()

        def newest():
            found = monitor.get("/api/predictions?line=motors&limit=20")["predictions"]
            return len(found) == 20 and {own["part"]: own["value"] for own in found}

        predicted = eventually(newest, what="the predictions")
        assert predicted == pytest.approx({name: hum[int(name[1:])] for name in predicted}, abs=1)
