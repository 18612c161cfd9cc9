"""What a page costs the monitor on a line of 100,000 parts and on one of a million, and what ingest notices of it.

A real monitor answers, and its CPU time is counted. The lines make a part every 10 seconds, with 100 values.
Give a folder to keep the two lines there for the next run.
"""

import hashlib
import shutil
import sys
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pyarrow as pa

from benchmarks.messages import START, Production
from storage.database import Database, insert
from storage.names import Names
from storage.records import as_uuids
from storage.slices import FOLDER
from tests.scrapwatch.monitor import Monitor

SIZES, BATCH, NUMBERS, CYCLE = (100_000, 1_000_000), 50_000, 98, timedelta(seconds=10)
ROUNDS, REQUESTS = 3, 5
# The windows have a benchmark of their own, and would only add noise.
SETTINGS = (
    '[service]\nlines = ["line"]\n[windows]\nevery = "999d"\nmax_parts = 1000\n[analysis]\nmethod = "select-k-best"'
)
PAGES = {
    "The plant": "/",
    "A line": "/line?line=line",
    "A line, one carrier, by lot": "/line?line=line&where=carrier%3DC7&split=lot",
    "A feature": "/feature?line=line&feature=v5",
    "A feature by carrier, with limits": "/feature?line=line&feature=v5&split=carrier&lower=6&upper=14",
    "A part": "/part?serial={serial}",
    "A line, all its parts": "/line?line=line&last=all",
    "A feature, all its parts": "/feature?line=line&feature=v5&last=all",
}


def serial(number: int) -> str:
    """In no order, which is the hard case for finding one."""
    return hashlib.md5(b"%d" % number).hexdigest()[:12]


def fill(folder: Path, parts: int) -> None:
    """Straight into the table, since a million messages would take minutes."""
    rng, now = np.random.default_rng(0), datetime.now(UTC)
    with Database(folder) as database, database.writing() as cursor:
        (names := Names(database)).load({"line"})
        number_ids = names.ids("line", "value", [f"v{n}" for n in range(NUMBERS)])
        text_ids = names.ids("line", "value", ["carrier", "lot"])
        names.save(cursor)
        cursor.execute("INSERT INTO lines VALUES ('line', $1, $1, 0)", [parts])
        cursor.commit()
        for first in range(0, parts, BATCH):
            numbers = range(first, first + BATCH)
            times = pa.array([START + n * CYCLE for n in numbers])
            values = pa.FixedSizeListArray.from_arrays(rng.normal(10, 1, BATCH * NUMBERS).round(3), NUMBERS)
            same = {"line": "line", "station": "", "arrived": now, "number_ids": number_ids, "text_ids": text_ids}
            table = {name: pa.repeat(value, BATCH) for name, value in same.items()} | {
                **dict.fromkeys(("seq", "turn"), np.array(numbers) + 1),
                **dict.fromkeys(("time", "dated"), times),
                **dict.fromkeys(("measure_ids", "measures"), pa.repeat(pa.scalar([], pa.list_(pa.int32())), BATCH)),
                "digest": as_uuids([rng.bytes(16) for _ in numbers]),
                "part": [serial(n) for n in numbers],
                "result": [["OK" if draw >= 3 else f"E{draw}"] for draw in rng.integers(150, size=BATCH)],
                "numbers": values,
                "texts": [
                    [f"C{own}", f"L{n // 2000}"] for n, own in zip(numbers, rng.integers(20, size=BATCH), strict=True)
                ],
            }
            insert(cursor, "records", pa.table(table))
        cursor.begin()


def cpu_seconds(monitor: Monitor) -> float:
    return sum(psutil.Process(monitor.process.pid).cpu_times()[:2])


def wait_until_idle(monitor: Monitor) -> None:
    """Posts may have set off a window."""
    while psutil.Process(monitor.process.pid).cpu_percent(5) > 3:
        pass


def cost(monitor: Monitor, path: str, requests: int = REQUESTS) -> float:
    began = cpu_seconds(monitor)
    for _ in range(requests):
        status, text = monitor.request(path)
        assert (status, "being counted" in text) == (200, False), text
    return (cpu_seconds(monitor) - began) / requests


def post(monitor: Monitor, count: int) -> float:
    """Wall seconds for the next parts of the line."""
    messages = list(Production().messages(monitor.get("/api/status")["records"], count))
    began = time.monotonic()
    monitor.post(messages)
    return time.monotonic() - began


def after_a_record(monitor: Monitor) -> float:
    """The newest slice of the ledger has to be renewed."""
    post(monitor, 1)
    return cost(monitor, "/api/line?line=line", 1)


def posts_while(monitor: Monitor, path: str, once: bool) -> list[float]:
    def ask() -> None:
        while monitor.request(path) and not once and len(waits) < 20:
            pass

    waits: list[float] = []
    (reader := threading.Thread(target=ask)).start()
    while reader.is_alive():
        waits.append(post(monitor, 10))
        time.sleep(0.2)
    return waits


def main() -> None:
    with ExitStack() as stack:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else stack.enter_context(TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        monitors = [Monitor(folder / str(parts), SETTINGS) for parts in SIZES]
        for parts, monitor in zip(SIZES, monitors, strict=True):
            if not monitor.data.exists():
                fill(monitor.data, parts)
            shutil.rmtree(monitor.data / FOLDER, ignore_errors=True)
            stack.enter_context(monitor).wait_for_windows()
        large = monitors[-1]
        quiet = [post(large, 10) for _ in range(10)]
        began = cpu_seconds(large)
        building = posts_while(large, "/api/plant", once=True)
        print(f"Making the ledger of {SIZES[1]:,} parts, with posts meanwhile: {cpu_seconds(large) - began:.0f} CPU s")
        for monitor in monitors:
            monitor.get("/api/plant")
            wait_until_idle(monitor)
        sizes = [sum(file.stat().st_size for file in large.data.rglob(own)) / 1e6 for own in ("*.arrow", "*.duckdb")]
        print("The ledger takes {:.0f} MB, and the database {:.0f} MB".format(*sizes))

        print(f"{'CPU ms':36} {SIZES[0]:>9,} {SIZES[1]:>9,}  ratio")
        for name, path in PAGES.items():
            asked = path.format(serial=serial(54_321))
            rounds = [[cost(monitor, asked) for monitor in monitors] for _ in range(ROUNDS)]
            show(name, *map(median, zip(*rounds, strict=True)))
        rounds = [[after_a_record(monitor) for monitor in monitors] for _ in range(ROUNDS)]
        show("A line, just after a new record", *map(median, zip(*rounds, strict=True)))

        reading = posts_while(large, PAGES["A feature, all its parts"], once=False)
        for name, waits in (("alone", quiet), ("while the ledger is made", building), ("under pages", reading)):
            print(f"A post {name}: median {1000 * median(waits):.0f} ms, longest {1000 * max(waits):.0f} ms")


def show(name: str, small: float, large: float) -> None:
    print(f"{name:36} {1000 * small:9.0f} {1000 * large:9.0f}  ×{large / small:.2f}", flush=True)


if __name__ == "__main__":
    main()
