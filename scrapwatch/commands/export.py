import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from analysis.conditions.join import Tags, with_conditions
from analysis.conditions.rules import Rules
from analysis.options import Options
from analysis.parts.assembly import Parts, assemble
from analysis.parts.components import DEEPEST, Made, joined_made, with_components
from analysis.parts.history import History
from analysis.quality.options import Measure
from analysis.selection import PartTest, columns_of, only
from scrapwatch.client import Client
from scrapwatch.commands.choice_options import add_choice_options
from scrapwatch.commands.monitor_options import add_skip_option, add_url_option
from scrapwatch.commands.service_options import span_query
from scrapwatch.errors import UsageError
from scrapwatch.output import check_target, replacing
from scrapwatch.part_lists import component_serials, part_table
from scrapwatch.spreadsheet import csv_bytes
from storage.dating import TICK
from storage.records import LATEST
from stream.histories import archive_histories, archive_tags
from stream.mapping.choice import Choice, choose
from stream.names import counted
from stream.readings import serving

KINDS = ("parts", "records", "findings", "rankings", "predictions")
FINDING_COLUMNS = (
    *("line", "code", "feature", "twins", "evidence", "opened", "closed", "since", "sentence"),
    *("exposed_failed", "exposed_parts", "others_failed", "others_parts", "scrap_share", "fix", "marks"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", choices=KINDS, help="parts have a row each; records are as they arrived")
    parser.add_argument("file", type=Path, metavar="FILE", help="ending in .csv or .parquet")
    parser.add_argument("--line", metavar="NAME", help="(default: all)")
    add_choice_options(parser)
    add_skip_option(parser)
    add_url_option(parser)


def run(args: argparse.Namespace) -> None:
    endings = (".parquet",) if args.what == "records" else (".csv", ".parquet")
    if (ending := args.file.suffix.lower()) not in endings:
        raise UsageError(f"the file for {args.what} must end in {' or '.join(endings)}")
    if args.where and args.what != "parts":
        raise UsageError(f"--where chooses parts, so it goes with `export parts`, not with `export {args.what}`")
    check_target(args.file)
    client = Client(args.url)
    asked = span_query(args, client) | ({"line": args.line} if args.line else {})
    query = urlencode(asked)
    if ending == ".parquet" and args.what not in ("parts", "findings"):
        client.download(f"/api/export/{args.what}?{query}", args.file)
        count = pq.read_metadata(args.file).num_rows
    else:
        table = _parts(client, asked, args.where) if args.what == "parts" else _table(client, args.what, query)
        with replacing(args.file) as file:
            file.write_bytes(csv_bytes(table) if ending == ".csv" else table.to_parquet(index=False))
        count = len(table)
    print(f"Saved {counted(count, 'row')} of {args.what} in {args.file}.")


def _table(client: Client, what: str, query: str) -> pd.DataFrame:
    if what == "findings":
        incidents = client.get(f"/api/incidents?{query}")["incidents"]
        return pd.DataFrame([_finding(incident) for incident in incidents], columns=FINDING_COLUMNS)
    return _rows(client, what, query).to_pandas()


def _rows(client: Client, what: str, query: str) -> pa.Table:
    with TemporaryDirectory() as scratch:
        client.download(f"/api/export/{what}?{query}", Path(scratch, what))
        return pq.read_table(Path(scratch, what))


def _parts(client: Client, asked: dict[str, Any], where: list[PartTest]) -> pd.DataFrame:
    """Those first seen in the span, each with all its records."""
    status = client.get("/api/status")
    measures = msgspec.convert(status["measures"], dict[str, Measure])
    lines = {}
    for line, history in archive_histories(_rows(client, "records", f"{urlencode(asked)}&parts=whole")).items():
        parts = _with_conditions(client, status, asked, line, history)
        if history.has_components:
            query = urlencode(asked | {"line": line, "parts": "components"})
            made = {
                name: Made(_with_conditions(client, status, asked, name, own), own)
                for name, own in archive_histories(_rows(client, "records", query)).items()
            }
            parts = with_components(line, parts, history, joined_made(made, history, DEEPEST - 1))
        since, until = asked.get("since", parts.time.min()), asked.get("until", LATEST)
        lines[line] = only(parts, parts.time.between(since, until, inclusive="left").to_numpy())
    if where and any(lines.values()):
        notes: list[str] = []
        zones = {line: Options(timezone=own["timezone"]) for line, own in status["lines"].items()}
        kept = choose(Choice(tuple(where), lines=zones), {line: columns_of(own) for line, own in lines.items()}, notes)
        lines = {line: only(own, kept[line]) for line, own in lines.items()}
        print(f"The export has {notes[-1]}.")
    tables = []
    for line, parts in lines.items():
        features = list(parts.features)
        table = pd.concat([part_table(parts, features, measures), component_serials(parts, features)], axis=1)
        table.insert(0, "line", line, allow_duplicates=True)
        # A value may be called "part", or share its name with a measure.
        repeats = table.columns.to_series().groupby(level=0).cumcount()
        tables.append(table.set_axis([f"{name} ({n + 1})" if n else name for name, n in repeats.items()], axis=1))
    if not tables:
        return pd.DataFrame(columns=["line", "part", "first seen", "result"])
    joined = pd.concat(tables, ignore_index=True)
    return joined.astype({name: "str" for name, column in joined.items() if column.dtype == object})


def _with_conditions(
    client: Client, status: dict[str, Any], asked: dict[str, Any], line: str, history: History
) -> Parts:
    parts = assemble(history)
    rules = msgspec.convert(status["lines"].get(line, {}).get("conditions", {}), Rules)
    span = {"since": parts.time.min() - rules.lead - rules.reach, "until": parts.last_seen.max() + TICK}
    tags: dict[str, Tags] = {}
    for name in {line, *rules.sources}.intersection(status["conditions"]):
        tags |= archive_tags(_rows(client, "records", urlencode(asked | span | {"line": name, "parts": "none"})))
    return with_conditions(parts, history, serving(tags, line, rules.sources), rules)


def _finding(incident: dict[str, Any]) -> dict[str, Any]:
    cause = incident["cause"]
    marks = (f"{mark['time']} {mark['action']} {mark['comment']}".strip() for mark in incident["marks"])
    counts = {f"{side}_{count}": cause[side][count] for side in ("exposed", "others") for count in ("failed", "parts")}
    return (cause | incident | counts) | {
        "twins": ", ".join(name for name in cause["features"] if name != incident["feature"]),
        "fix": incident["fix"] and incident["fix"]["sentence"],
        "marks": "; ".join(marks),
    }
