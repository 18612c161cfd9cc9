"""How often the cause search finds a planted cause, and how often it names a false one.

python -m benchmarks.error_rates (tables | streams | false-alerts) [--seeds 20] [--every 15m]
"""

import argparse
import statistics
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.causes.conclusions import findings_of
from analysis.causes.defects import ONE_LOOK
from analysis.incident import Watch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import dataset
from analysis.schedule import Duration, Schedule
from analysis.watch.budget import MONTH
from analysis.watch.window import advance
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


def false_alerts(seeds: range, every: timedelta) -> None:
    """Each line runs for a fortnight, at a part a minute. Rankings have a budget of their own, and are left out."""
    options, total = Options(), Counter[str]()
    for kind in cases.WITHOUT_CAUSES:
        raised = Counter[str]()
        for seed in seeds:
            table = kind(seed).table
            table["time"] = cases.START + pd.to_timedelta(table.index, unit="min")
            history, watch = cases.history_of(table), Watch()
            for end in pd.date_range(cases.START + every, table["time"].iloc[-1], freq=every):
                outcome = advance(watch, assemble(history.between(cases.START, end)), end, options, every=every)
                raised.update(f"{event.event} ({event.evidence})" for event in outcome.events)
                raised["scrap jumps"] += _jumped(outcome.watch) > _jumped(watch)
                watch = outcome.watch
            raised["days"] += round(len(table) / 1440)
        print(f"{kind.__name__.replace('_', ' ')}: {dict(+raised)}", flush=True)
        total += raised
    months = timedelta(days=total["days"]) / MONTH
    false = sum(count for name, count in total.items() if name.startswith(("new_cause", "feature_shift")))
    budget = months * options.false_alerts_per_month
    print(f"{false} false alerts and warnings in {months:.1f} months; the budget is {budget:.1f}")


def _jumped(watch: Watch) -> bool:
    return any(state.jumped for state in watch.codes.values())


def streams(seeds: range, schedule: Schedule) -> None:
    def events(table: pd.DataFrame) -> list[StoredEvent]:
        with replaying(Settings(windows=schedule)) as replay:
            return list(replay.events(records(FileContents({"line": cases.history_of(table)}, {}, Mapping(), ()))))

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
    parser.add_argument("which", choices=["tables", "streams", "false-alerts"])
    parser.add_argument("--seeds", type=int, default=20, help="lines of each kind")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--every", type=Duration.parse, default=Schedule().every, help="between windows")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    with threadpool_limits(1):
        if args.which == "tables":
            tables(seeds)
        elif args.which == "streams":
            streams(seeds, Schedule(every=args.every))
        else:
            false_alerts(seeds, args.every)


if __name__ == "__main__":
    main()
