"""What one window costs, from reading its parts to its findings, as history, parts and features grow."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.schedule import Schedule
from benchmarks.messages import START, Production, store
from scrapwatch.engine.jobs import analyse_window
from scrapwatch.engine.line_report import LineReport
from scrapwatch.engine.windows import read_job
from scrapwatch.settings import Settings
from storage.database import Database
from storage.writer import Writer

LOOKBACK = Schedule().lookback
PARTS = 10_000
REPEATS = 3


def production(parts: int = PARTS, **shape: int) -> Production:
    return Production(cycle=LOOKBACK / parts, **shape)


CASES = {  # with the history's length in windows
    "10,000 parts, 100 values, 3 codes": (production(), 2),
    "ten times the history": (production(), 20),
    "ten times the parts": (production(10 * PARTS), 1),
    "ten times the values": (production(values=1000), 1),
    "4,000 sparse values": (production(values=102, names=4000), 1),
    "20 codes": (production(codes=20), 1),
}


def fill(folder: Path, line: Production, windows: int) -> datetime:
    """The newest parts are the same however long the history."""
    each = round(LOOKBACK / line.cycle)
    with Database(folder) as database:
        writer = Writer(database)
        for window in range(20 - windows, 20):
            store(writer, line.messages(window * each, each))
    return START + 20 * each * line.cycle


def measure(folder: Path, end: datetime) -> tuple[float, float]:
    """CPU seconds and peak megabytes. The first window opens the incident; those after it are the usual ones."""
    report, seconds = LineReport(), []
    with Database(folder) as database:
        for step in range(REPEATS + 1):
            began = time.process_time()
            _, window = read_job(database, Settings(), "line", end - timedelta(minutes=15 * (REPEATS - step)))
            report = analyse_window(report, window).report
            seconds.append(time.process_time() - began)
            del window
    return min(seconds[1:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    first = None
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name, (line, windows) in CASES.items():
            with TemporaryDirectory() as folder:
                end = fresh.submit(fill, Path(folder), line, windows).result()
                seconds, megabytes = fresh.submit(measure, Path(folder), end).result()
            first = first or (seconds, megabytes)
            print(
                f"{name:<34} {seconds:6.2f} CPU s (×{seconds / first[0]:.2f}) "
                f"{megabytes:6,.0f} MB (×{megabytes / first[1]:.2f})",
                flush=True,
            )
    print("Targets: history ×1.2 in time and ×1 in memory; parts and values about ×10.")


if __name__ == "__main__":
    main()
