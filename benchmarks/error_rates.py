"""How often the cause search finds a planted cause, and how often it names a false one.

python -m benchmarks.error_rates [tables | streams] [--seeds 20] [--every 4h]
"""

import argparse
import statistics
from collections import Counter
from collections.abc import Iterable

import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.causes.conclusions import findings_of
from analysis.causes.defects import ONE_LOOK
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import dataset
from analysis.schedule import Duration, Schedule
from analysis.watch.budget import MONTH
from benchmarks import cases
from scrapwatch.engine.replay import replaying
from scrapwatch.settings import Settings
from storage.findings import StoredEvent
from stream.mapping.files import FileContents
from stream.mapping.mapping import Mapping
from stream.mapping.records import records

FIRST_SEED = 1000  # the tests use lower ones
LARGE_SHARE = 5  # the largest kind gets one seed in so many


def score(case: cases.Case) -> Counter[str]:
    """A finding is judged by its first feature."""
    data = dataset(assemble(cases.history_of(case.table)), cases.CODE, Options())
    findings = [(finding.features[0], finding.evidence) for finding in findings_of(data, ONE_LOOK)]
    real = set().union(*case.strong, *case.slow)
    found = sum(any((name, "strong") in findings for name in cause) for cause in case.strong)
    found += sum(any(name in cause for name, _ in findings) for cause in case.slow)
    false = Counter(evidence for name, evidence in findings if name not in real)
    return Counter(tables=1, planted=len(case.strong + case.slow), found=found) + false


def tables(seeds: range) -> None:
    print(f"{'kind':26}{'tables':>8}{'found':>10}{'false strong':>14}{'false time-linked':>19}")
    for title, kinds in (
        ("fast causes", cases.WITH_CAUSES),
        ("slow causes", cases.WITH_SLOW_CAUSES),
        ("no cause", cases.WITHOUT_CAUSES),
    ):
        rows = []
        for kind in kinds:
            own = seeds[::LARGE_SHARE] if kind is cases.forty_thousand_failures else seeds
            rows.append(sum((score(kind(seed)) for seed in own), Counter[str]()))
            _show(kind.__name__.replace("_", " "), rows[-1])
        _show(f"all with {title}".upper(), sum(rows, Counter[str]()))


def _show(name: str, row: Counter[str]) -> None:
    found = f"{row['found']}/{row['planted']}"
    print(f"{name:26}{row['tables']:8}{found:>10}{row['strong']:14}{row['time-linked']:19}", flush=True)


def streams(seeds: range, schedule: Schedule) -> None:
    options = Options()

    def events(table: pd.DataFrame) -> list[StoredEvent]:
        with replaying(Settings(windows=schedule)) as replay:
            return list(replay.events(records(FileContents({"line": cases.history_of(table)}, {}, Mapping(), ()))))

    for kind in cases.WITHOUT_CAUSES:
        months, alerts = 0.0, Counter[str | None]()
        for seed in seeds:
            table = kind(seed).table
            months += len(table) * cases.CYCLE / MONTH
            alerts.update(event.evidence for event in events(table) if event.event == "new_cause")
        print(
            f"{kind.__name__.replace('_', ' ')}: {alerts['strong']} strong and {alerts['time-linked']} time-linked "
            f"alerts in {months:.1f} months, of a budget of {months * options.false_alerts_per_month:.1f}",
            flush=True,
        )

    scrap, hours, needless = [], [], 0
    for seed in seeds:
        spell = cases.spell(seed)
        raised = [event for event in events(spell.table) if event.event in ("new_cause", "cause_gone")]
        alert, gone = (_first(raised, kind, spell.feature) for kind in ("new_cause", "cause_gone"))
        scrap += [int((spell.added_scrap <= alert.time).sum())] if alert else []
        hours += [(gone.time - spell.ended).total_seconds() / 3600] if gone and gone.time > spell.ended else []
        needless += sum(event.event == "new_cause" for event in raised) - bool(alert)
    print(
        f"a cause that comes and goes, {len(seeds)} lines: {len(scrap)} alerts, after a median of "
        f"{statistics.median(scrap):.0f} parts of added scrap; {len(hours)} ends seen, after a median of "
        f"{statistics.median(hours):.0f} hours; {needless} false or repeated alerts"
    )


def _first(events: Iterable[StoredEvent], kind: str, feature: str) -> StoredEvent | None:
    return next((event for event in events if (event.event, event.features[0]) == (kind, feature)), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="?", choices=["tables", "streams"])
    parser.add_argument("--seeds", type=int, default=20, help="lines of each kind")
    parser.add_argument("--every", type=Duration.parse, default="4h", help="between the streams' windows")
    args = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + args.seeds)
    with threadpool_limits(1):
        if args.only != "streams":
            tables(seeds)
        if args.only != "tables":
            streams(seeds, Schedule(every=args.every))


if __name__ == "__main__":
    main()
