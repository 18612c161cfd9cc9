"""`scrapwatch replay`: the alerts that the monitor would have raised over a file's history."""

import argparse
import heapq
import sys
from collections.abc import Iterator

import msgspec
from tqdm import tqdm

from analysis.causes import wording
from analysis.findings import Event
from analysis.incident import Watch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.history import History
from analysis.progress import Progress
from analysis.schedule import Duration, Schedule
from analysis.watch.replay import replay
from scrapwatch.commands.analysis_options import add_analysis_options, analysis_options
from scrapwatch.commands.causes import check_lines
from scrapwatch.commands.file_options import add_file_options, read_files
from scrapwatch.errors import UsageError
from scrapwatch.progress import progress_bar
from scrapwatch.wording.terminal import paragraph

TITLES = {
    "new_cause": "New cause",
    "cause_gone": "Cause gone",
    "rank_shift": "Ranks shifted",
    "feature_shift": "Values moving",
    "new_defining": "New defining measurement",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_file_options(parser)
    add_analysis_options(parser)
    parser.add_argument("--every", default="4h", metavar="TIME", help="between windows, such as 15m (default: 4h)")
    parser.add_argument("--json", action="store_true", help="print each event as a line of JSON")


def run(args: argparse.Namespace) -> None:
    options = analysis_options(args)
    try:
        schedule = Schedule(every=Duration.parse(args.every))
    except ValueError as error:
        raise UsageError(f"--every: {error}") from error
    if schedule.every > schedule.lookback:
        raise UsageError(f"--every: windows look back {schedule.lookback.days}d, so a longer step would skip parts")
    histories = read_files(args).histories
    if not all(history.timed for history in histories.values()):
        raise UsageError("replay needs to know when each part was made: name the column with --time")
    check_lines({line: assemble(history) for line, history in histories.items()}, options)

    watches: dict[str, Watch] = {}
    with progress_bar() as progress:
        lines = [_events(line, own, options, schedule, progress, watches) for line, own in histories.items()]
        count = 0
        for count, (line, event) in enumerate(heapq.merge(*lines, key=lambda pair: pair[1].time), start=1):  # noqa: B007
            as_json = msgspec.json.encode(msgspec.to_builtins(event) | {"line": line}).decode()
            tqdm.write(as_json if args.json else _text(event, line if len(histories) > 1 else None))
            sys.stdout.flush()
    if not args.json:
        print("\n".join(_summary(count, watches)))


def _events(
    line: str, history: History, options: Options, schedule: Schedule, progress: Progress, watches: dict[str, Watch]
) -> Iterator[tuple[str, Event]]:
    """Leaves the line's last state in `watches`."""
    for outcome in replay(history, options, schedule, progress):
        watches[line] = outcome.watch
        yield from ((line, event) for event in outcome.events)


def _text(event: Event, line: str | None) -> str:
    evidence = f" ({event.evidence})" if event.event == "new_cause" else ""
    title = f"{wording.moment(event.time)}  {TITLES[event.event]}{evidence}, code {event.code}"
    lines = [title + (f" on {line}" if line else ""), paragraph(f"{event.sentence}.", "    ")]
    if event.event == "new_cause" and event.features[1:]:
        lines.append(paragraph(f"Twins: {', '.join(event.features[1:])}.", "    "))
    return "\n".join([*lines, ""])


def _summary(events: int, watches: dict[str, Watch]) -> Iterator[str]:
    yield f"{events:,} event{'s' * (events != 1)}." if events else "No events: the monitor would have raised no alert."
    for line, watch in watches.items():
        for incident in watch.incidents:
            if incident.closed is None:
                where = f"code {incident.code}" + (f" on {line}" if len(watches) > 1 else "")
                yield paragraph(f"Still open, {where}: {incident.cause.sentence}.", "", "    ")
