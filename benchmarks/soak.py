"""A simulated year in a real monitor, with the default retention. A new carrier goes bad for one week in six."""

from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.messages import CARRIERS, Production
from tests.scrapwatch.monitor import Monitor

PARTS_A_DAY = 1000
STEP_DAYS = 3
MONTHS = 12
SETTLED_MONTH = 6  # by then, parts leave for the archive as fast as they come


def megabytes(files: list[Path]) -> float:
    return sum(file.stat().st_size for file in files) / 1e6


def sample(monitor: Monitor) -> dict[str, float]:
    process = psutil.Process(monitor.process.pid)
    return {
        "monitor MB": process.memory_info().rss / 1e6,
        "workers MB": sum(child.memory_info().rss for child in process.children()) / 1e6,
        "database MB": megabytes(list(monitor.data.glob("scrapwatch.duckdb*"))),
        "series": sum(not line.startswith("#") for line in monitor.request("/metrics")[1].splitlines()),
        "archive MB": megabytes(list(monitor.data.rglob("*.parquet"))),
    }


def main() -> None:
    line, months = Production(cycle=timedelta(days=1) / PARTS_A_DAY), []
    with TemporaryDirectory() as folder, Monitor(Path(folder), f'[windows]\nevery = "{STEP_DAYS}d"') as monitor:
        for month in range(MONTHS):
            samples = []
            for day in range(30 * month, 30 * month + 30, STEP_DAYS):
                bad = day // 42 % CARRIERS if day % 42 >= 36 else None
                monitor.post(line.messages(day * PARTS_A_DAY, STEP_DAYS * PARTS_A_DAY, bad))
                monitor.wait_for_windows()
                samples.append(sample(monitor))
            months.append({name: max(one[name] for one in samples) for name in samples[0]})
            print(f"month {month + 1:>2}", *(f"{value:7,.0f} {name}" for name, value in months[-1].items()), flush=True)
        print(f"{monitor.get('/api/status')['records']:,} records, and {30 * MONTHS // 42} planted causes. Alerts:")
        for event in monitor.events("new_cause"):
            print(f"  {event['time'][:10]} {event['evidence']}: {event['sentence']}")
    early, late = months[SETTLED_MONTH - 1 : SETTLED_MONTH + 2], months[-3:]
    for name in list(months[0])[:-1]:
        ratio = max(one[name] for one in late) / max(one[name] for one in early)
        print(f"{name}: the peak of months 10 to 12 is ×{ratio:.2f} that of months 6 to 8 (target: level)")


if __name__ == "__main__":
    main()
