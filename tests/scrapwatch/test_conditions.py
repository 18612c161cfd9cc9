"""A paint line that blisters above 70% humidity, from its two exports to the findings, with the real commands."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from scrapwatch.cli import main
from tests.scrapwatch.lines import START
from tests.scrapwatch.monitor import Monitor, kafka_settings
from tests.servers.process import eventually

PARTS = 3000
READ = ("--id", "serial", "--outcome", "verdict", "--line", "paint")
QUICK = ("--method", "select-k-best")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The parts, with the humidity that each truly met; their file; and the historian's."""
    rng, folder = np.random.default_rng(3), tmp_path_factory.mktemp("paint")
    steps = np.arange(PARTS // 10)
    tags = {"humidity": 63 + 9 * np.sin(steps / 4) + rng.normal(0, 1.5, len(steps)), "coolant": rng.normal(20, 1, 300)}
    wide = pd.DataFrame({"Timestamp": START + pd.to_timedelta(10 * steps, "min"), **tags}).round(dict.fromkeys(tags, 1))
    wide.melt("Timestamp", var_name="TagName", value_name="Value").to_csv(folder / "hall.csv", index=False)
    humidity = wide["humidity"].repeat(10).to_numpy()
    parts = pd.DataFrame(
        {
            "serial": [f"P{number:04}" for number in range(PARTS)],
            "time": START + pd.to_timedelta(np.arange(PARTS), "min"),
            "flow": rng.normal(10, 1, PARTS).round(2),
            "gloss": (100 - 0.5 * humidity + rng.normal(0, 0.3, PARTS)).round(2),
            "verdict": np.where(rng.random(PARTS) < np.where(humidity > 70, 0.3, 0.01), "BLISTER", "OK"),
        }
    )
    parts.drop(columns="gloss").to_csv(folder / "parts.csv", index=False)
    return parts.assign(humidity=humidity), folder / "parts.csv", folder / "hall.csv"


@pytest.fixture
def run(capsys):
    def run(*words):
        main(list(map(str, words)))
        return capsys.readouterr().out

    return run


def causes(printed):
    return [cause["features"] for defect in json.loads(printed)["defects"] for cause in defect["causes"]]


def test_causes_names_the_humidity_and_the_options_reach_its_tags(files, run):
    parts, table, hall = files
    command = ("causes", table, *READ, *QUICK, "--conditions", hall)
    assert causes(run(*command, "--json")) == [["humidity"]]
    assert causes(run(*command, "--json", "--ignore", "humidity")) == []
    printed = run(*command, "--where", "humidity<=70")
    assert "the conditions give 2 features to 3,000 of 3,000 parts" in printed
    assert f"left out {(parts['humidity'] > 70).sum():,} of 3,000 parts" in printed


def test_files_that_cannot_be_joined_are_refused_with_the_reason(files, run, capsys, tmp_path):
    parts, table, hall = files
    (later := tmp_path / "later.csv").write_text(hall.read_text().replace("2024-", "2025-"))
    parts.drop(columns="time").to_csv(untimed := tmp_path / "untimed.csv", index=False)
    (alone := tmp_path / "hall.jsonl").write_text(json.dumps({"time": START.isoformat(), "conditions": {"rh": 1}}))
    for words, reason in [
        ((table, *READ, "--conditions", later), "no part met any of the conditions. The parts are from 2024-03-04"),
        ((untimed, *READ, "--conditions", hall), "needs to know when each part was made"),
        ((alone,), "conditions and no parts"),
        ((table, *READ, "--conditions", hall, "--html", hall), "it is one of the files to read"),
    ]:
        with pytest.raises(SystemExit):
            run("causes", *words)
        assert reason in capsys.readouterr().err


@pytest.mark.slow
def test_replay_raises_the_alert(files, run):
    _, table, hall = files
    printed = run("replay", table, *READ, *QUICK, "--conditions", hall, "--every", "12h", "--json")
    events = map(json.loads, printed.splitlines())
    assert [own["features"] for own in events if own["event"] == "new_cause"] == [["humidity"]]


@pytest.mark.slow
def test_a_predictor_learns_from_conditions_and_predicts_with_them(files, run, tmp_path):
    parts, _, hall = files
    measured, new, model = (tmp_path / name for name in ("measured.csv", "new.csv", "model.json"))
    parts[["time", "flow", "gloss"]][:2000:20].to_csv(measured, index=False)
    parts[["time", "flow"]][2000::100].to_csv(new, index=False)
    run("quality", measured, "--target", "gloss", "--conditions", hall, "--save", model)
    [target] = json.loads(run("predict", model, new, "--conditions", hall, "--json"))["targets"]
    assert target["predictions"] == pytest.approx(parts["gloss"][2000::100].tolist(), abs=1.2)


@pytest.mark.slow
def test_a_monitor_that_gets_the_hall_s_export_afterwards(files, run, tmp_path):
    parts, table, hall = files
    settings = '[windows]\nevery = "12h"\n[analysis]\nmethod = "select-k-best"\nconditions_from = ["hall"]'
    monitor = Monitor(tmp_path / "monitor", settings).start()
    url = ("--url", monitor.url)
    try:
        parts.drop(columns="humidity").assign(gloss=parts["gloss"][:2000:20]).to_csv(
            table := tmp_path / "p.csv", index=False
        )
        run("send", table, *READ, "--measured", "gloss", *url)
        monitor.wait_for_windows()
        assert monitor.get("/api/incidents")["incidents"] == []

        sent = run("send", "--conditions", hall, "--line", "hall", *url)
        assert "300 new" in sent
        again = run("send", "--conditions", hall, "--line", "hall", *url)
        assert "0 new, 300 stored already" in again
        monitor.wait_for_windows()
        status, [incident] = monitor.get("/api/status"), monitor.get("/api/incidents")["incidents"]
        assert (list(status["lines"]), status["conditions"], incident["feature"]) == (
            ["paint"],
            {"hall": 300},
            "humidity",
        )
        held = monitor.request(f"/api/holds?line=paint&incident={incident['id']}")[1]
        assert all(serial in held for serial in parts["serial"][500:][parts["humidity"] > 72])
        assert "humidity" in monitor.request("/feature?line=paint&feature=humidity")[1]
        assert f"{parts['humidity'][17]:g}" in monitor.request("/part?serial=P0017")[1]

        def predicted():
            found = monitor.get("/api/predictions?line=paint&limit=1")["predictions"]
            return found and abs(found[0]["value"] - parts["gloss"].iloc[-1]) < 1.2

        eventually(predicted, what="a prediction from the humidity")

        run("export", "parts", tmp_path / "parts.parquet", *url)
        assert pd.read_parquet(tmp_path / "parts.parquet")["humidity"].tolist() == parts["humidity"].tolist()
        run("export", "records", tmp_path / "records.parquet", *url)
        assert causes(run("causes", tmp_path / "records.parquet", "--config", monitor.config, "--json")) == [
            ["humidity"]
        ]

        for printed in (sent, again):
            said = run("retract", "--send", re.search(r"--send (\S+)", printed)[1], "--yes", *url)
        assert "humidity above" in said
        monitor.wait_for_windows()
        assert monitor.get("/api/incidents")["incidents"] == []
    finally:
        monitor.kill()


@pytest.mark.slow
def test_readings_from_a_tag_and_value_topic_on_a_broker(files, run, tmp_path, broker):
    parts, table, hall = files
    (kafka, topic, _), tags = kafka_settings(broker), broker.new_topic()
    settings = f"""
        {kafka.replace(f'"{topic}"', f'"{topic}", "{tags}"')}
        [mapping."{tags}"]
        line = {{ constant = "hall" }}
        tag = "id"
        value = "v"
        quality = "q"
        time = "t"
        time_unit = "ms"
        [windows]
        every = "12h"
        [analysis]
        method = "select-k-best"
        conditions_from = ["hall"]
    """
    rows = pd.read_csv(hall, parse_dates=["Timestamp"]).sort_values("Timestamp").itertuples(index=False)
    messages = [{"id": tag, "v": value, "q": 192, "t": int(time.timestamp() * 1000)} for time, tag, value in rows]
    broker.publish(tags, [json.dumps(message).encode() for message in messages])
    run("send", table, *READ, "--kafka", broker.address, "--topic", topic)
    with Monitor(tmp_path / "monitor", settings) as monitor:
        monitor.wait_for_records(PARTS + len(messages))
        eventually(lambda: ["humidity"] in [own["features"] for own in monitor.events("new_cause")], 240)
        run("export", "parts", tmp_path / "parts.parquet", "--url", monitor.url)
    assert pd.read_parquet(tmp_path / "parts.parquet")["humidity"].tolist() == parts["humidity"].tolist()
