"""The options of every command that reads files, and the short account of how the files were understood."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import tomli_w

from analysis.selection import PartTest
from scrapwatch.commands.choice_options import add_choice_options, choice_of
from scrapwatch.commands.config_option import configured
from scrapwatch.errors import UsageError
from scrapwatch.output import show
from stream.mapping.mapping import CONDITION_FILES, FILES, ComponentSource, ConstantValue, Mapping

if TYPE_CHECKING:
    from stream.mapping.component_files import ComponentFiles
    from stream.mapping.condition_join import Conditions
    from stream.mapping.files import FileContents

SAME_NAME: tuple[str, ...] = ("encoding", "sheet", "delimiter", "header_row", "date_order", "time_format", "timezone")
SAME_NAME += ("join", "limits", "name_column", "value_column", "lower_column", "upper_column", "nominal_column")
ADDED_UP = ("ignore", "keep", "categories", "measured")  # options add to the saved ones, and replace all others
DECIMALS: dict[str, Literal[".", ","]] = {"point": ".", ".": ".", "comma": ",", ",": ","}
DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def add_layout_options(parser: ArgumentParser) -> None:
    """FILE..., --config, and how the files are written."""
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="CSV, xlsx, Parquet, JSON Lines or AQDEF, or a folder"
    )
    if "--config" not in parser._option_string_actions:
        parser.add_argument("--config", metavar="FILE", help=f"settings whose [mapping.{FILES}] says how to read them")
    add = parser.add_argument_group("how the files are written, where they leave it open").add_argument
    add("--encoding", help="for text that is not Unicode or Western European, such as cp1250 or cp949")
    add("--sheet", metavar="NAME", help="of a workbook (default: the fullest)")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="between cells, such as ';' or tab")
    add("--header-row", type=_row, metavar="N", help="the row that holds the names, or 0 for none")
    add("--decimal", choices=DECIMALS, metavar="point|comma", help="the decimal mark, which settles 1.234")
    add_date_order(add)
    add("--time-format", metavar="FORMAT", help="of the --time column, such as '%%d.%%m.%%Y %%H:%%M'")
    add(
        "--timezone",
        metavar="ZONE",
        help="of the line's clock and of times that name none, such as Europe/Berlin (default: UTC)",
    )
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
    many("--name-column", "in a long table, what was measured")
    group.add_argument("--value-column", metavar="COL", help="in a long table, the value")
    group.add_argument("--lower-column", metavar="COL", help="in a long table, the value's lower limit")
    group.add_argument("--upper-column", metavar="COL", help="in a long table, the value's upper limit")
    group.add_argument("--nominal-column", metavar="COL", help="in a long table, what those limits count from")
    many("--component-column", "it holds the serial of a component, which that line made", "COL=LINE")
    many("--components", "a table of parent and child serials: what was built into what", "TABLE")
    many(
        "--component-file", "the records of a component's line, which is named as the file unless given", "[LINE=]FILE"
    )
    add_conditions_option(group)
    add_choice_options(parser)
    add_layout_options(parser)


def add_conditions_option(group: _ActionsContainer) -> None:
    text = "readings by time, such as a historian's export of humidity, to join to the parts (repeatable)"
    group.add_argument("--conditions", action="append", default=[], type=Path, metavar="FILE", help=text)


def given_conditions(args: Namespace) -> "Conditions | None":
    """The options about zones, dates, decimals and encoding count for them too, unless their own mapping says it."""
    if not args.conditions:
        return None
    from stream.mapping.condition_join import Conditions

    own, saved = configured(args).mapping.get(CONDITION_FILES, Mapping(conditions=True)), saved_mapping(args)
    given = {key: written_as(args)[key] for key in ("timezone", "date_order", "decimal", "encoding")}
    given["timezone"] = given["timezone"] or saved.timezone
    if not args.files:  # then all options are about them
        given = written_as(args) | given | {"time": args.time, "station": args.station_column}
        given |= {"tag": given.pop("name_column"), "value": given.pop("value_column"), "categories": args.categories}
        given |= {"line": ConstantValue(args.line) if args.line else args.line_column}
    given = {key: value for key, value in given.items() if not (args.files and getattr(own, key))}
    return Conditions.read(
        args.conditions, mapping_with(own, given | {"ignore": args.ignore if "outcome" in args else None})
    )


def saved_mapping(args: Namespace) -> Mapping:
    return configured(args).mapping.get(FILES, Mapping())


def written_as(args: Namespace) -> dict[str, Any]:
    """The keys that a command's options give under their own names."""
    return {key: getattr(args, key, None) for key in SAME_NAME} | {"decimal": DECIMALS.get(args.decimal)}


def mapping_with(saved: Mapping, given: dict[str, Any]) -> Mapping:
    """Raises UsageError."""
    keys = {key: tuple(own) if isinstance(own, list) else own for key, own in given.items() if own not in (None, [])}
    if "keep" in keys:
        saved = msgspec.structs.replace(saved, ignore=tuple(name for name in saved.ignore if name not in keys["keep"]))
    keys |= {key: (*getattr(saved, key), *keys[key]) for key in ADDED_UP if key in keys}
    try:
        return msgspec.structs.replace(saved, **keys)
    except ValueError as error:
        reason = str(error)
        for key in (*SAME_NAME, "time"):
            reason = reason.replace(f"`{key}`", f"--{key.replace('_', '-')}")
        raise UsageError(reason) from error


def file_mapping(args: Namespace, saved: Mapping | None = None) -> Mapping:
    saved = saved or saved_mapping(args)
    if args.line and args.line_column:
        raise UsageError("give --line or --line-column, not both")
    if (args.ok or args.counts) and not (args.outcome or saved.result):
        raise UsageError("--ok and --counts need --outcome, to name the column that they speak of")
    given = written_as(args) | {key: getattr(args, key) for key in ("time", *ADDED_UP)}
    given |= {"part": args.id, "line": ConstantValue(args.line) if args.line else args.line_column}
    given |= {"station": args.station_column, "result": args.outcome, "good": args.ok}
    given["components"] = saved.components | _component_columns(args.component_column)
    return mapping_with(saved, given | {"flags": (args.outcome or saved.result) if args.counts else None})


def read_files(
    args: Namespace,
    *,
    for_machines: bool = False,
    excluding: bool = True,
    needs_parts: bool = True,
    later: tuple[PartTest, ...] = (),
) -> "FileContents":
    """Reads, and says how: on standard error if the command's own output is JSON or otherwise for machines.

    The parts are the chosen ones. The reading's `columns` serve the `later` tests, on ignored columns too.
    """
    from stream.mapping.condition_join import naming_tags
    from stream.mapping.files import only_conditions, read  # pandas would slow --help down

    saved = saved_mapping(args)
    optional = {name for key in (*ADDED_UP, "flags") for name in getattr(saved, key)}
    optional.update(saved.component_paths)
    # Settings that describe the plant's exports are also given to `send` for their brokers, with a file of records.
    about_records = all(getattr(saved, key) in ((), key) for key in ("part", "time", "result"))
    for_records = None if about_records else partial(file_mapping, args, Mapping())
    conditions = given_conditions(args)
    if conditions and not args.files:
        reading = only_conditions(conditions, Mapping(conditions=True))
    else:
        mapping, choice = file_mapping(args, saved), choice_of(args, excluding=excluding, later=later)
        optional.update(naming_tags(mapping, conditions.names) if conditions else ())
        components = _component_files(args, mapping)
        optional.update(components.named_columns() if components else ())
        reading = read(
            args.files,
            mapping,
            optional=optional,
            for_records=for_records,
            choice=choice,
            conditions=conditions,
            components=components,
        )
    if needs_parts and not reading.parts:
        raise UsageError("these files hold conditions and no parts: name the parts' files too")
    show_notes(reading.notes, for_machines=for_machines or getattr(args, "json", False))
    return reading


def _component_columns(given: list[str]) -> dict[str, ComponentSource]:
    """A role is named as its line, or as its column where one line makes several."""
    pairs = [tuple(piece.strip() for piece in text.rpartition("=")[::2]) for text in given]
    if faulty := [text for text, pair in zip(given, pairs, strict=True) if not all(pair)]:
        raise UsageError(f"--component-column takes COL=LINE, as in stator_serial=stator, not {faulty[0]!r}")
    lines = [line for _, line in pairs]
    return {
        line if lines.count(line) == 1 else column: ComponentSource(column, ConstantValue(line))
        for column, line in pairs
    }


def _component_files(args: Namespace, mapping: Mapping) -> "ComponentFiles | None":
    from stream.mapping.component_files import ComponentFiles

    lines: dict[str, list[Path]] = {}
    for text in args.component_file:
        line, _, path = ("", "", text) if Path(text).exists() or "=" not in text else text.partition("=")
        lines.setdefault(line.strip() or Path(path).stem, []).append(Path(path))
    return (
        ComponentFiles(tuple(map(Path, args.components)), lines, mapping)
        if lines or args.components or args.component_column
        else None
    )


def as_toml(mapping: Mapping) -> str:
    keys = msgspec.to_builtins(mapping)
    for key, value in list(keys.items()):
        if value in ((), {}) and key != "values":
            del keys[key]
        elif key in ("part", "time", "result", "name_column") and isinstance(value, tuple) and len(value) == 1:
            keys[key] = value[0]
    return tomli_w.dumps({"mapping": {FILES: keys}})


def show_notes(notes: Sequence[str], *, for_machines: bool = False) -> None:
    """The first note is the block's title."""
    title, *rest = notes
    show("\n  ".join([f"Read {title}", *rest]) + "\n", sys.stderr if for_machines else sys.stdout)


def _delimiter(text: str) -> str:
    delimiter = DELIMITERS.get(text.lower(), text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ArgumentTypeError("give one character, or tab")
    return delimiter


def _row(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("give a row's number, or 0")
    return int(text)
