"""Uploads for programs, with their guards and their limits."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest

from scrapwatch.cli import main
from scrapwatch.public import uploads as public
from scrapwatch.uploads.shelf import MAX_FILES, MAX_UPLOAD_BYTES
from storage.database import Database
from storage.uploads import list_uploads, save_upload
from tests.scrapwatch.monitor import Monitor
from tests.scrapwatch.uploads.exports import SETTINGS, form, week
from tests.servers.process import eventually

TOKEN = "a-token-for-this-test"


def test_the_manual_lists_each_type_with_just_its_fields():
    page = (Path(__file__).parents[3] / "docs/api.md").read_text(encoding="utf-8").partition("| Type | Fields |")[2]
    documented = {name: set(re.findall(r"`(\w+)`", text)) for name, text in re.findall(r"(?m)^\| (\w+) \|(.*)", page)}
    own = {name: kind for name, kind in vars(public).items() if getattr(kind, "__module__", "") == public.__name__}
    assert documented == {name: set(kind.__struct_fields__) for name, kind in own.items()}


def add(monitor, parts, query=""):
    status, text = monitor.request(
        f"/api/uploads{query}", *form(("week.csv", parts.to_csv(sep=";", index=False).encode()))
    )
    assert status == 201, text
    return f"/api/uploads/{json.loads(text)['id']}"


def kept(monitor, upload):
    return eventually(lambda: (own := monitor.get(upload))["state"] == "kept" and own)


@pytest.mark.slow
def test_a_program_gets_the_commands_causes_and_overlapping_weeks_without_serials_count_once(tmp_path, capsys):
    parts = week(0, 900).drop(columns="Seriennummer")
    with Monitor(tmp_path, SETTINGS + 'exclude = ["Form=6"]') as monitor:
        upload = add(monitor, parts[:600], "?timezone=Asia/Seoul")
        mapping = monitor.get(f"{upload}/reading")["mapping"]
        choices = {"mapping": mapping | {"categories": ["Form"]}, "exclude": ["Anfahrteil = Anlauf"]}
        reading = msgspec.convert(monitor.get(f"{upload}/choices", json.dumps(choices).encode()), public.Reading)
        assert reading.counted.parts == len(parts[:600].query("Form != 6 and Anfahrteil == 'Serie'"))
        eventually(lambda: monitor.request(f"{upload}/causes")[0] != 202)
        [file] = (monitor.data / "uploads").glob("*/files/*")
        options = ["--outcome", "Ergebnis", "--outcome", "Fehlercode", "--category", "Form", "--timezone", "Asia/Seoul"]
        main(
            ["causes", str(file), *options, "--where", "Anfahrteil!=Anlauf", "--config", str(monitor.config), "--json"]
        )
        assert monitor.get(f"{upload}/causes")["defects"] == json.loads(capsys.readouterr().out)["defects"]

        assert monitor.request(f"{upload}/keep", b"") == (400, "give the line a name\n")
        assert [monitor.request(f"{upload}/keep?line=press", b"")[0] for _ in range(2)] == [202, 202]
        assert kept(monitor, upload)["stored"] == 600
        assert monitor.request(f"{upload}/choices", b'{"exclude": []}')[0] == 400
        expected = {"timezone": "Asia/Seoul", "exclude": ["Anfahrteil=Anlauf"], "upstream": []}
        assert monitor.get("/api/line-choices?line=press") == expected
        assert monitor.request("/api/line-choices?line=press", b'{"timezone": "Mars/Base"}')[0] == 400

        second = add(monitor, parts[500:], "?line=PRESS")
        monitor.request(f"{second}/keep", b"")
        assert [kept(monitor, second)[name] for name in ("lines", "stored", "skipped")] == [["press"], 300, 100]
        untimed = add(monitor, parts.drop(columns=["Datum", "Uhrzeit"]))
        assert "cannot be put in order" in monitor.request(f"{untimed}/keep?line=press", b"")[1]

        # As if it had been killed while storing the second, and started again after a month.
        monitor.kill()
        with Database(monitor.data) as database:
            first, cut_short, draft = list_uploads(database)
            save_upload(database, msgspec.structs.replace(cut_short, stored=None))
            for old in (first, draft):
                save_upload(database, msgspec.structs.replace(old, arrived=datetime.now(UTC) - timedelta(days=31)))
        monitor.start()
        send = kept(monitor, second)["send"]
        assert (monitor.get("/api/status")["records"], monitor.get(upload)["has_files"]) == (900, False)
        assert [folder.name for folder in (monitor.data / "uploads").iterdir()] == [cut_short.id]
        assert monitor.request(untimed)[0] == 404
        assert monitor.get(f"/api/retractions?send={send}", b"")["records"] == 300
        assert monitor.get(second)["state"] == "taken back"
        monitor.request(f"{second}/keep?overlap=store", b"")
        assert kept(monitor, second)["stored"] == 400


@pytest.mark.slow
def test_an_upload_that_is_refused_leaves_nothing(tmp_path):
    body, headers = form(("a.csv", b"x,Result\n1,OK\n"))
    with Monitor(tmp_path, env={"SCRAPWATCH_TOKEN": TOKEN}) as monitor:
        assert [monitor.request(path, body, headers)[0] for path in ("/files", "/api/uploads")] == [401, 401]
        monitor.headers["Authorization"] = f"Bearer {TOKEN}"
        read_only = {"Authorization": f"Bearer {monitor.get('/api/account')['read_token']}"}
        for status, sent, more in (
            (403, body, read_only),
            (403, body, {"Origin": "https://other.example"}),
            (415, body, {"Content-Encoding": "gzip"}),
            (415, body, {"Content-Type": "text/csv"}),
            (413, body, {"Content-Length": str(2 * MAX_UPLOAD_BYTES)}),
            (413, form(*[("a.csv", b"x")] * (MAX_FILES + 1))[0], {}),
            (400, body[:-20], {}),
            (400, b"no form at all", {}),
            (400, body, {"Content-Type": "multipart/form-data"}),
            (400, form(("", b""))[0], {}),
        ):
            assert monitor.request("/files", sent, headers | more)[0] == status, more
        assert (monitor.get("/api/uploads"), list((monitor.data / "uploads").iterdir())) == ({"uploads": []}, [])
        assert "may only read" in monitor.request("/files", headers=read_only)[1]
        assert "Traceback" not in monitor.log.read_text()
