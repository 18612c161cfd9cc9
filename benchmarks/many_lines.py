"""A real monitor with 50 lines of 20 codes each: a round of windows, `/metrics`, and the cost of standing idle."""

import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.messages import Production
from tests.scrapwatch.monitor import SCRAPWATCH, Monitor

LINES, CODES, PARTS = 50, 20, 5000
IDLE_SECONDS = 20


def cpu_seconds(monitor: Monitor) -> float:
    process = psutil.Process(monitor.process.pid)
    return sum(sum(one.cpu_times()[:2]) for one in (process, *process.children()))


def start_seconds(command: list[str]) -> float:
    began = time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - began


def main() -> None:
    own, bare = (min(start_seconds(c) for _ in range(5)) for c in ([*SCRAPWATCH, "--help"], [sys.executable, "-c", ""]))
    print(f"scrapwatch --help: {own:.2f} s, ×{own / bare:.1f} an empty Python (target: under 0.5 s)")

    lines = [Production(f"line-{n}", codes=CODES, cycle=timedelta(seconds=1)) for n in range(LINES)]
    with TemporaryDirectory() as folder, Monitor(Path(folder), '[windows]\nevery = "2h"') as monitor:
        began, answers = time.monotonic(), []
        for line in lines:
            monitor.post(line.messages(0, PARTS))
        while not all(line["analysed"] for line in monitor.get("/api/status")["lines"].values()):
            asked = time.monotonic()
            monitor.request("/metrics")
            answers.append(time.monotonic() - asked)
            time.sleep(0.2)
        busy, took = cpu_seconds(monitor), time.monotonic() - began
        time.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(monitor) - busy) / IDLE_SECONDS
        series = sum(not line.startswith("#") for line in monitor.request("/metrics")[1].splitlines())
        windows = sum(sample.value for sample in monitor.metric("scrapwatch_windows_total"))
        causes = len(monitor.metric("scrapwatch_cause_active"))
    print(f"{LINES} lines, {CODES} codes and {PARTS:,} parts each, with one bad carrier on each line:")
    print(f"  Stored and analysed in {took:.0f} s ({busy:.0f} CPU s), in {windows:.0f} windows; {causes} causes")
    print(f"  {series:,} series; /metrics p99 {1000 * np.quantile(answers, 0.99):.0f} ms while windows ran")
    print(f"  With no new parts: {idle:.1%} of a core")


if __name__ == "__main__":
    main()
