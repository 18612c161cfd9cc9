"""`scrapwatch tools`: the parts that each tool of a file has left."""

import argparse
import re

import msgspec
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.errors import AnalysisError
from analysis.quality.options import Measure
from analysis.quality.tool_changes import tool_feature
from analysis.quality.tool_life import Wear
from analysis.vocabulary import listed
from scrapwatch.column_names import named, plain
from scrapwatch.commands.file_options import add_layout_options, mapping_with, saved_mapping, show_notes, written_as
from scrapwatch.commands.plain_tables import check_numbers, in_time_order, time_columns
from scrapwatch.errors import UsageError
from scrapwatch.public.quality import tool as public_tool
from scrapwatch.wording.terminal import paragraph
from scrapwatch.wording.tools import basis, parts_left
from stream.errors import InputError
from stream.mapping.table import Table
from stream.mapping.tables import read_table
from stream.names import columns

MAX_TOOLS = 30
TIME_UNITS = {"s": "s(ec(ond)?s?)?", "min": "min(ute)?s?", "h": "h((ou)?rs?)?"}
SMOOTH_AGE = 20  # forecasts are whole numbers, so a life must count at least so many of its unit


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what the columns mean").add_argument
    add("--target", required=True, metavar="COL", help="the wear, roughness or size; empty where it was not measured")
    add("--upper", "--limit", type=float, metavar="N", help="the limit that it rises to")
    add("--lower", type=float, metavar="N", help="the limit that it falls to")
    add("--tool", metavar="COL", help="names the tool (default: the column that is called so)")
    add("--age", metavar="COL", help="counts the tool's parts (default: each row is a part)")
    add("--time", action="append", default=[], metavar="COL", help="orders the parts (default: the rows' order)")
    add("--ignore", action="append", default=[], metavar="COL", help="is no setting of the machine (repeatable)")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_layout_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.upper is None and args.lower is None:
        raise UsageError("give the limit at which a tool is worn out, as in --upper 0.3")
    table = read_table(args.files, mapping_with(saved_mapping(args), written_as(args) | {"time": args.time}))
    target = _numbers(table, args.target, "--target")
    age = _numbers(table, args.age, "--age") if args.age else None
    tool = named(table.frame, args.tool, "--tool") if args.tool else tool_feature(table.frame)
    if len({target, age or 0, tool or 1}) < 3:
        raise UsageError("--target, --tool and --age must be different columns")
    try:
        ignored = tuple(columns(table.frame, args.ignore, "--ignore", table.headings))
        measure = Measure(lower=args.lower, upper=args.upper, tool=tool, tool_age=age, ignore=ignored)
    except ValueError as error:
        raise UsageError(str(error)) from error
    notes = [] if tool else ["no column names the tool (--tool), so a new one shows only by its wear or its age"]
    notes += [] if age else ["each row counts as one part; if the file holds only the measured ones, give --age"]
    frame = _in_order(table, tool, age, notes)
    unit = _unit(table, age) if age else None
    if age and unit == "h" and frame[age].max() < SMOOTH_AGE:
        frame, unit = frame.assign(**{age: 60 * frame[age]}), "min"
    wear = Wear.of(frame.drop(columns=target), frame[target].to_numpy(), measure, np.full(len(frame), np.nan))
    if not tool and (changes := [table.where(frame.index[own.rows[0]]) for own in wear.tools[1:]]):
        notes.append(f"a new tool is taken to start at {listed(changes)}; if there were others, give --tool")
    show_notes([table.summary(), *table.notes, *notes], for_machines=args.json)
    if not (newest := list({own.name: own for own in wear.tools}.values())[-MAX_TOOLS:]):
        raise AnalysisError("no row says which tool made it")
    with threadpool_limits(1):
        found = [wear.parts_left(own) for own in newest]
    if args.json:
        print(msgspec.json.encode({"tools": [public_tool(own, plain(target), unit=unit) for own in found]}).decode())
    else:
        print(*(paragraph(parts_left(own, plain(target), unit), "", "    ") for own in found), sep="\n")
        print("", paragraph(basis(found[-1]), ""), sep="\n")


def _numbers(table: Table, wanted: str, option: str) -> str:
    name = named(table.frame, wanted, option)
    if table.frame[name].isna().all():
        raise InputError(f"{option}: {name} is empty")
    check_numbers(table, name, option)
    return name


def _unit(table: Table, age: str) -> str | None:
    """None where the age counts parts."""
    words = re.findall(r"[^\W\d_]+", f"{age} {table.units.get(age, '')}".casefold())
    for unit, spellings in TIME_UNITS.items():
        if re.fullmatch(spellings, "".join(words[-1:])):
            return unit
    if {"time", "length", "distance"} & {*words} or (table.frame[age].dropna() % 1).any():
        return table.units.get(age) or f"units of {plain(age)}"
    return None


def _in_order(table: Table, tool: str | None, age: str | None, notes: list[str]) -> pd.DataFrame:
    frame = table.frame
    if times := time_columns(table) or ["time"] * ("time" in frame and frame["time"].dtype.kind == "M"):
        return in_time_order(table, times).drop(columns=times)
    if age and np.sign(frame.groupby(tool or np.zeros(len(frame)))[age].diff()).mean() < 0:
        notes.append(f"{age} falls from row to row, so the newest part is taken to be first")
        return frame[::-1]
    return frame
