import random
import threading
import time

import pytest

from storage.database import Database
from tests.scrapwatch.folders.plant import DESCRIPTION, NAMES, bore, rows, stored_records, values
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.process import eventually

pytestmark = pytest.mark.slow

BACKLOG, SMALL_FILES = 12_000, 200


class Gauges(threading.Thread):
    """They go on writing whether or not a monitor runs, and stop in mid-line."""

    def __init__(self, folder, chance):
        super().__init__()
        self.folder, self.chance, self.stop, self.parts = folder, chance, threading.Event(), BACKLOG
        (folder / "named.csv").write_text(NAMES + rows(0, BACKLOG))
        (folder / "bare.csv").write_text("Bore,Result\n" + rows(0, BACKLOG, serials=False))
        (folder / "cmm.dfd").write_text(DESCRIPTION)
        for number in range(SMALL_FILES):
            (folder / f"part{number}.csv").write_text(f"Gap,Result\n{bore(number)},OK\n")

    def run(self):
        while not self.stop.is_set():
            span = self.parts, self.parts + self.chance.randrange(1, 5)
            for name, text in (
                ("named.csv", rows(*span)),
                ("bare.csv", rows(*span, False)),
                ("cmm.dfx", values(*span)),
            ):
                with (self.folder / name).open("ab", buffering=0) as file:
                    file.write(text[: (cut := self.chance.randrange(6))].encode())
                    time.sleep(0.05)
                    file.write(text[cut:].encode())
            self.parts = span[1]
            if self.chance.random() < 0.02:
                (self.folder / "named.csv").rename(self.folder / f"named.csv.{self.parts}")
                (self.folder / "named.csv").write_text(NAMES)


def test_killing_the_monitor_at_random_moments_leaves_exactly_the_folders_rows(tmp_path):
    (folder := tmp_path / "gauges").mkdir()
    print("seed", seed := random.SystemRandom().randrange(10**6))
    chance, gauges = random.Random(seed), Gauges(folder, random.Random(seed + 1))
    settings = f"[service]\nworkers = 1\n[folder.gauges]\npath = '{folder}'\nevery = '1s'\nquiet = '3s'"
    settings += "\n[retention]\narchive_after = '36500d'"
    gauges.start()
    try:
        with Monitor(tmp_path, settings) as monitor:
            for _ in range(5):
                before = monitor.get("/api/status")["records"]
                eventually(lambda before=before: monitor.get("/api/status")["records"] > before)
                time.sleep(chance.random() * 0.4)
                monitor.kill()
                monitor.start()
            gauges.stop.set()
            gauges.join()
            monitor.wait_for_records(total := 3 * gauges.parts - BACKLOG + SMALL_FILES)
            eventually(lambda: not monitor.get("/api/status")["folders"]["gauges"]["waiting"])
            assert (monitor.get("/api/status")["rejected"], monitor.stop()) == (0, 0)
    finally:
        gauges.stop.set()

    with Database(monitor.data) as database:
        stored = stored_records(database, "gauges")
    assert len({record["part"] for record in stored}) == len(stored) == total
    named = {record["part"]: record["Bore"] for record in stored if record["part"].startswith("S")}
    assert named == {f"S{number}": bore(number) for number in range(gauges.parts)}
    others = [record for record in stored if record["part"] not in named]
    for column, span in (("Bore", (gauges.parts,)), ("bore", (BACKLOG, gauges.parts)), ("Gap", (SMALL_FILES,))):
        assert sorted(record[column] for record in others if column in record) == sorted(map(bore, range(*span)))


def test_a_folders_troubles_are_shown_everywhere(tmp_path):
    folder = tmp_path / "cmm"
    monitor = Monitor(tmp_path, "[mapping.files]\nline = { constant = 'coil' }\nignore = ['Operator']")
    monitor.command += ["--follow", str(folder)]
    with monitor:
        assert "No such file" in eventually(lambda: monitor.get("/api/status")["folders"]["cmm"]["fault"])
        assert "No new parts are coming" in monitor.request("/")[1]
        assert monitor.metric("scrapwatch_folder_reachable", folder="cmm")[0].value == 0

        folder.mkdir()
        (folder / "a.csv").write_text(NAMES + rows(0, 3) + "S9,yesterday,10.0,OK\n")
        (folder / "<b>.csv").write_text("<html></html>\n")
        (bad,) = eventually(lambda: monitor.get("/api/folders")["folders"]["cmm"]["reasons"])
        assert bad["file"] == "<b>.csv"
        assert bad["reason"].startswith("it is XML or a web page")
        monitor.wait_for_records(3)
        assert list(monitor.get("/api/status")["lines"]) == ["coil"]

        page, listing = monitor.request("/folders")[1], scrapwatch("rejected", "--url", monitor.url).stdout
        assert all("a.csv line 5" in text and "it is XML" in text for text in (page, listing))
        assert "&lt;b&gt;.csv" in page
        assert "<code>ignore</code> names <b>Operator</b>" in page
        assert "The serial number is <b>Serial</b>" in page
        assert monitor.metric("scrapwatch_folder_reachable", folder="cmm")[0].value == 1
        assert monitor.metric("scrapwatch_folder_bad_files", folder="cmm")[0].value == 1
        assert monitor.metric("scrapwatch_rejected_records_total", topic="folder:cmm")[0].value == 1

        said = scrapwatch("retract", "--line", "coil", "--read-again", "--yes", "--url", monitor.url).stdout
        assert "Took back 3 records" in said
        monitor.wait_for_records(3)
