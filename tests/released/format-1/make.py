"""How the files beside this one were made. Run it from a checkout of d2f4aae, whose code and test servers it uses."""

import json
import lzma
import sys
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import pandas as pd

from tests.scrapwatch.engine.test_live_quality import cut
from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import SCRAPWATCH, Monitor, scrapwatch
from tests.servers.broker import Broker
from tests.servers.process import eventually

HERE = Path(__file__).parent
SETTINGS = (HERE / "settings.toml").read_text()
LATER, NOW = START + timedelta(days=10), datetime.now(UTC).replace(microsecond=0)
IN_2024 = "import time_machine; time_machine.travel('2024-03-06').start(); from scrapwatch.cli import main; main()"
MARKS = {
    "open": ["acknowledge"],
    "verified": ["fixed"],
    "waiting": ["fixed"],
    "returned": ["fixed"],
    "rejected": ["reject"],
    "선 1": ["reject", "restore", "defining"],
}


def post(monitor, payloads):
    monitor.post(payloads)
    monitor.wait_for_windows()


def fill(monitor, broker):
    monitor.command[:3] = [sys.executable, "-c", IN_2024]
    monitor.start().post([*production(0, 900, "K", line="archived"), b"unreadable in 2024"])
    monitor.wait_for_windows()
    monitor.stop()
    monitor.command[:3] = SCRAPWATCH
    post(monitor.start(), production(900, 300, start=LATER, line="archived"))

    broker.publish("scrapwatch.parts", [*production(0, 900, "K", line="open"), b"\xff no JSON"], key=b"open")
    monitor.wait_for_records(2100)
    post(monitor, [payload for line in MARKS for payload in production(0, 900, "K", line=line)])
    for incident in monitor.get("/api/incidents")["incidents"]:
        for action in MARKS.get(incident["line"], ()):
            form = {"line": incident["line"], "incident": incident["id"], "action": action, "comment": "교체함, <b>"}
            assert monitor.request("/finding/mark", urlencode(form).encode())[0] == 200
    post(monitor, production(900, 600, line="verified") + production(900, 600, "K", line="returned"))
    post(monitor, production(900, 5, line="waiting") + production(900, 5, "K", line="rejected"))
    post(monitor, production(0, 900, "L", start=START - timedelta(days=400), line="open", code="OLD"))

    post(monitor, [payload for number in range(120) for payload in cut(number)])
    eventually(lambda: monitor.metric("scrapwatch_quality_skill"), seconds=600)
    post(monitor, [*cut(150), cut(151, feed=1.9)[0], cut(152, feed=9.0)[0]])
    eventually(lambda: len(monitor.get("/api/predictions")["predictions"]) == 3)

    bore = {"line": "stations", "station": "bore"}
    post(
        monitor,
        [
            message("S1", values={"d": 10010.5, "nest": 17}, **bore),
            message("S1", values={"d": 10.01}, result="OK", **bore),
            message("S1", START + CYCLE, line="stations", station="test", result=["LEAK", "NOISE"]),
            message("S1", START + 9 * CYCLE, line="stations", station="test", result="OK"),
            json.dumps({"serial": "S2", "time": START.isoformat()}).encode(),
            *(message(f"S{n}", START + n * CYCLE, result="OK", **bore) for n in range(3, 9)),
        ],
    )

    # A station that runs ahead leaves this line's clock five days in the future.
    post(monitor, production(0, 600, start=NOW - timedelta(hours=16), line="stranded"))
    ahead = [message(f"F{n}", NOW + timedelta(minutes=10 * n), line="stranded", station="pack") for n in range(720)]
    post(monitor, ahead)
    eventually(lambda: list(monitor.data.glob("archive/rejections/*.parquet")))


def answers(monitor, scratch):
    found = {path: monitor.get(f"/api/{path}") for path in ("status", "causes", "events", "incidents", "predictions")}
    found["rejected"] = monitor.get("/api/rejected")
    found["active"] = [sample.labels for sample in monitor.metric("scrapwatch_cause_active")]
    found["exposed"] = {
        f"{one['line']}/{one['id']}": monitor.request(
            f"/finding/parts.csv?{urlencode({'line': one['line'], 'incident': one['id']})}"
        )[1]
        for one in found["incidents"]["incidents"]
    }
    for what in ("parts", "records", "findings", "rankings", "predictions"):
        scrapwatch("export", what, scratch / f"{what}.parquet", "--url", monitor.url)
        found[f"export {what}"] = json.loads(
            pd.read_parquet(scratch / f"{what}.parquet")
            .drop(columns="digest", errors="ignore")
            .to_json(orient="records", date_format="iso")
        )
    return found


with TemporaryDirectory() as folder, Broker(scratch := Path(folder)) as broker:
    monitor = Monitor(scratch / "monitor", f'{SETTINGS}\n[kafka]\nbrokers = ["{broker.address}"]')
    try:
        fill(monitor, broker)
        (HERE / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers(monitor, scratch)).encode()))
        scrapwatch("backup", scratch / "backup.tar", "--url", monitor.url)
    finally:
        monitor.kill()
    (HERE / "backup.tar.xz").write_bytes(lzma.compress((scratch / "backup.tar").read_bytes()))
    with tarfile.open(HERE / "data.tar.xz", "w:xz") as tar:
        tar.add(monitor.data, "data")
