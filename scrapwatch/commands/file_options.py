"""The options of every command that reads files, and the short account of how the files were understood."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from scrapwatch.errors import UsageError
from stream.formats.layout import Layout
from stream.mapping.roles import Roles

if TYPE_CHECKING:
    from stream.mapping.reading import Reading

DECIMALS: dict[str, Literal[".", ","]] = {"point": ".", ".": ".", "comma": ",", ",": ","}
DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def add_layout_options(parser: ArgumentParser) -> None:
    """FILE..., and the options that `layout` reads."""
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="CSV, xlsx, Parquet, JSON Lines or AQDEF, or a folder"
    )
    add = parser.add_argument_group("how the files are written, where they leave it open").add_argument
    add("--encoding", help="for text that is not Unicode or Western European, such as cp1250 or cp949")
    add("--sheet", metavar="NAME", help="of a workbook (default: the fullest)")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="between cells, such as ';' or tab")
    add("--header-row", type=_row, metavar="N", help="the row that holds the names, or 0 for none")
    add("--decimal", choices=DECIMALS, metavar="point|comma", help="the decimal mark, which settles 1.234")
    add_date_order(add)
    add("--timezone", metavar="ZONE", help="of times that name none, such as Europe/Berlin (default: UTC)")
    add("--join", action="append", default=[], metavar="COL", help="put the files side by side on this column")


def add_date_order(add: Callable[..., object]) -> None:
    for order, example in (("day", "3 April"), ("month", "March 4"), ("year", "5 April 2003")):
        add(f"--{order}-first", dest="date_order", action="store_const", const=order, help=f"03/04/05 is {example}")


def add_file_options(parser: ArgumentParser) -> None:
    """Everything that `read_files` reads."""
    group = parser.add_argument_group("what the columns mean (* may be repeated)")

    def many(option: str, text: str, metavar: str = "COL", dest: str | None = None) -> None:
        group.add_argument(option, action="append", default=[], metavar=metavar, dest=dest, help=f"* {text}")

    many("--outcome", "error codes or pass/fail; or each defect's flag or count, as a glob such as 'defect_*'")
    many("--ok", "the outcome of a good part, or '' for an empty cell (default: OK, pass, good and the like)", "VALUE")
    group.add_argument("--counts", action="store_true", help="the outcome counts defects, and is no error code")
    many("--limits", "a part fails outside these; either may be left out", "COL=LOW..HIGH")
    many("--time", "when the part was made; twice for a date and a time of day")
    many("--id", "the part's serial number, which joins its rows")
    many("--ignore", "leave out this column, or all that fit a glob")
    many("--keep", "never set this column aside as a serial number, counter or restated outcome")
    many("--category", "its numbers are names, such as a carrier's", dest="categories")
    many("--measured", "a quality measure, such as roughness")
    group.add_argument("--line", metavar="NAME", help="the line that the parts are from")
    group.add_argument("--line-column", metavar="COL", help="each row's line")
    group.add_argument("--station-column", metavar="COL", help="each row's station, where a part has a row for each")
    group.add_argument("--name-column", metavar="COL", help="in a long table, what was measured")
    group.add_argument("--value-column", metavar="COL", help="in a long table, the value")
    group.add_argument("--lower-column", metavar="COL", help="in a long table, the value's lower limit")
    group.add_argument("--upper-column", metavar="COL", help="in a long table, the value's upper limit")
    add_layout_options(parser)


def layout(args: Namespace) -> Layout:
    given = {field.name: getattr(args, field.name) for field in fields(Layout)}
    given.update(decimal=DECIMALS.get(args.decimal), join=tuple(args.join))
    return Layout(**given)


def roles(args: Namespace) -> Roles:
    if args.line and args.line_column:
        raise UsageError("give --line or --line-column, not both")
    if (args.ok or args.counts) and not args.outcome:
        raise UsageError("--ok and --counts need --outcome, to name the column that they speak of")
    given = {field.name: getattr(args, field.name) for field in fields(Roles)}
    given.update({name: tuple(value) for name, value in given.items() if isinstance(value, list)})
    return Roles(**given)


def read_files(args: Namespace, *, for_machines: bool = False) -> "Reading":
    """Reads, and says how: on standard error if the command's own output is JSON or otherwise for machines."""
    from stream.mapping.reading import read  # pandas would slow --help down

    reading = read(args.files, roles(args), layout(args))
    show_notes(reading.notes, for_machines=for_machines or getattr(args, "json", False))
    return reading


def show_notes(notes: Sequence[str], *, for_machines: bool = False) -> None:
    """The first note is the block's title."""
    title, *rest = notes
    print(
        "\n  ".join([f"Read {title}", *rest]), end="\n\n", file=sys.stderr if for_machines else sys.stdout, flush=True
    )


def _delimiter(text: str) -> str:
    delimiter = DELIMITERS.get(text.lower(), text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ArgumentTypeError("give one character, or tab")
    return delimiter


def _row(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("give a row's number, or 0")
    return int(text)
