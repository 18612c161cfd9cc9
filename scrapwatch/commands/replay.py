"""`scrapwatch replay`: the alerts that the monitor would have raised over a file's history."""

import argparse
import sys
from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace
from tqdm import tqdm

from analysis.causes.wording import chain
from analysis.schedule import Duration
from analysis.zones import moment
from scrapwatch.commands.analysis_options import add_analysis_options, check_names, with_options
from scrapwatch.commands.config_option import configured
from scrapwatch.commands.file_options import add_file_options, read_files
from scrapwatch.engine.board import Line
from scrapwatch.engine.replay import replaying
from scrapwatch.errors import UsageError
from scrapwatch.public.types import Event
from scrapwatch.service.events import describe
from scrapwatch.settings import Service, Settings
from scrapwatch.wording.terminal import paragraph
from stream.mapping.records import record_count, records
from stream.names import counted

EVERY = "4h"  # a monitor's 15 minutes would make a quarter's replay take hours
TITLES = {
    "new_cause": "New cause",
    "new_root": "Traced further back",
    "cause_gone": "Cause gone",
    "rank_shift": "Ranks shifted",
    "importance_shift": "Importance shifted",
    "feature_shift": "Values moving",
    "new_defining": "New defining measurement",
    "driver_shift": "Drivers shifted",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_file_options(parser)
    add_analysis_options(parser)
    parser.add_argument("--every", metavar="TIME", help=f"between windows (default: the settings', or {EVERY})")
    parser.add_argument("--json", action="store_true", help="print each event as a line of JSON")


def run(args: argparse.Namespace) -> None:
    settings = _settings(args)
    reading = read_files(args)
    if not all(history.timed for history in reading.histories.values()):
        raise UsageError("replay needs to know when each part was made: name the column with --time")
    check_names(args, reading.parts.values())

    count, several = 0, len(reading.histories) > 1
    played = tqdm(records(reading), total=record_count(reading), unit=" records", delay=2, leave=False, disable=None)
    with played, replaying(settings) as replay:
        board = replay.engine.board
        for count, stored in enumerate(replay.events(played), start=1):  # noqa: B007
            [event] = describe([stored], board)
            zone = settings.options(event.line).timezone
            tqdm.write(msgspec.json.encode(event).decode() if args.json else _text(event, event.line * several, zone))
            sys.stdout.flush()
    if not args.json:
        print("\n".join(_summary(count, board.lines)))


def _settings(args: argparse.Namespace) -> Settings:
    """Those of a monitor, with the options on top. What they say of folders, ports and owned lines is left out."""
    settings = configured(args, every=EVERY)
    try:
        schedule = replace(settings.windows, every=Duration.parse(args.every) if args.every else settings.windows.every)
    except ValueError as error:
        raise UsageError(f"--every: {error}") from error
    if schedule.every > schedule.lookback:
        raise UsageError(f"--every: windows look back {schedule.lookback.days}d, so a longer step would skip parts")
    return replace(with_options(settings, args), service=Service(), windows=schedule)


def _text(event: Event, line: str, timezone: str | None) -> str:
    evidence = f" ({event.evidence})" if event.event == "new_cause" else ""
    subject = event.code if event.event == "driver_shift" else f"code {event.code}"
    title = f"{moment(event.time, timezone)}  {TITLES[event.event]}{evidence}, {subject}"
    lines = [title + (f" on {line}" if line else ""), paragraph(f"{event.sentence}.", "    ")]
    if event.event == "new_cause" and event.features[1:]:
        lines.append(paragraph(f"Twins: {', '.join(event.features[1:])}.", "    "))
    return "\n".join([*lines, ""])


def _summary(events: int, lines: Mapping[str, Line]) -> Iterator[str]:
    yield f"{counted(events, 'event')}." if events else "No events: the monitor would have raised no alert."
    for name, line in sorted(lines.items()):
        for incident in line.open_incidents():
            where = f"code {incident.code}" + (f" on {name}" if len(lines) > 1 else "")
            told = incident.cause.sentence + chain(incident.cause.upstream)
            yield paragraph(f"Still open, {where}: {told}.", "", "    ")
