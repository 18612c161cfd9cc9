"""The options that every command which looks for causes shares: the `[analysis]` settings, on the command line."""

import argparse
import math
from collections.abc import Collection
from difflib import get_close_matches

import msgspec
from msgspec.structs import asdict, replace

from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.dataset import codes
from analysis.parts.history import WHOLE_PART
from analysis.ranking.methods import METHODS, why_unavailable
from analysis.stations import by_pattern, natural, stations_of
from analysis.vocabulary import listed
from scrapwatch.commands.choice_options import with_zone
from scrapwatch.commands.file_options import file_mapping
from scrapwatch.errors import UsageError
from scrapwatch.settings import Settings

DEFAULTS = Options()


def add_analysis_options(
    parser: argparse.ArgumentParser, default_method: str = DEFAULTS.method, *, several_methods: bool = False
) -> None:
    group = parser.add_argument_group("analysis")
    group.add_argument(
        "--method",
        choices=METHODS,
        action="extend" if several_methods else "store",
        nargs=1,
        metavar="NAME",
        help=f"how to rank: {', '.join(METHODS)} ({'repeatable; ' * several_methods}default: {default_method})",
    )
    group.add_argument(
        "--stations",
        action="append",
        default=[],
        metavar="A,B,...",
        help="the stations, in the order that parts pass them",
    )
    group.add_argument(
        "--station-pattern",
        type=_pattern,
        metavar="REGEX",
        help="finds the station in a column's name, such as '^(Z[0-9]+)_' for Z3_force",
    )
    for flag, metavar, text in (
        ("--check", "CODE=STATION", "the station that raises an error code"),
        ("--defining", "CODE=COL", "a measurement that the code's check itself uses; CODE= says there is none"),
        ("--upstream", "COL", "a column that is never a check's own measurement"),
    ):
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{text} (repeatable)")
    group.add_argument(
        "--false-alerts-per-month",
        type=float,
        default=DEFAULTS.false_alerts_per_month,
        metavar="N",
        help="the budget for each line (default: one in three months)",
    )


def analysis_options(args: argparse.Namespace) -> Options:
    """Raises UsageError, naming the option."""
    methods = args.method or [DEFAULTS.method]
    for reason in filter(None, map(why_unavailable, methods)):
        raise UsageError(f"--method: {reason}")
    stations = tuple(name.strip() for names in filter(None, args.stations) for name in names.split(","))
    if "" in stations or len(set(stations)) < len(stations):
        raise UsageError(f"--stations must name each station once, not {','.join(args.stations)!r}")
    checks: dict[str, str] = {}
    for code, station in _pairs("--check", "CODE=STATION", args.check):
        if not station or checks.setdefault(code, station) != station:
            raise UsageError(f"--check must give one station for the code {code!r}")
    defining: dict[str, tuple[str, ...]] = {}
    for code, column in _pairs("--defining", "CODE=COL", args.defining):
        if column in args.upstream:
            raise UsageError(f"{column!r} cannot be both --defining and --upstream")
        defining[code] = defining.get(code, ()) + ((column,) if column else ())
    budget = args.false_alerts_per_month
    try:
        msgspec.convert({"false_alerts_per_month": budget if math.isfinite(budget) else 0}, Options)
    except msgspec.ValidationError as error:
        raise UsageError(f"--false-alerts-per-month must be above 0 and at most 30, not {budget:g}") from error
    return Options(
        method=methods[0],
        false_alerts_per_month=budget,
        stations=stations,
        station_pattern=args.station_pattern,
        checks=checks,
        defining=defining,
        # These two are among the file options, where a command has those.
        upstream=(*args.upstream, *(file_mapping(args).keep if "keep" in args else ())),
        categories=tuple(getattr(args, "categories", ())),
    )


def with_options(settings: Settings, args: argparse.Namespace) -> Settings:
    """Each option that was given replaces its key, for every line."""
    options = analysis_options(args)
    given = {name: value for name, value in asdict(options).items() if value != getattr(DEFAULTS, name)}
    given |= {"method": options.method} if args.method else {}
    lines = {name: replace(own, **given) for name, own in settings.line.items()}
    return with_zone(replace(settings, analysis=replace(settings.analysis, **given), line=lines), args)


def check_names(args: argparse.Namespace, lines: Collection[Parts]) -> None:
    """Raises UsageError for a name that the files do not have. A live line may yet send it; a file never will."""
    options, features = analysis_options(args), {name for parts in lines for name in parts.features}
    error_codes = {code for parts in lines for code in codes(parts)}
    patterned = by_pattern(features, options.station_pattern)
    if options.station_pattern and not patterned:
        names = listed(sorted(features, key=natural))
        raise UsageError(f"--station-pattern {options.station_pattern} finds no station in the names {names}")
    prefixes = {name[:at] for name in features for at, letter in enumerate(name) if letter in "._"}
    dotted = stations_of(dict.fromkeys(features, WHOLE_PART), any_dot=True)
    prefixes |= {*dotted.values(), *patterned.values()} - {WHOLE_PART}
    unnamed = prefixes.difference(options.stations)
    for flag, kind, given, known in (
        # A station may record nothing, but one that is nearly another's name is a slip.
        ("--stations", "station", [name for name in options.stations if get_close_matches(name, unnamed)], prefixes),
        ("--upstream", "column", options.upstream, features),
        ("--defining", "column", [name for names in options.defining.values() for name in names], features),
        ("--defining", "error code", options.defining, error_codes),
        ("--check", "error code", options.checks, error_codes),
        ("--check", "station", options.checks.values(), {*prefixes, *options.stations}),
    ):
        for name in given:
            if name not in known:
                close = get_close_matches(name, sorted(known), 1)
                raise UsageError(
                    f"{flag}: there is no {kind} {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
                )


def _pattern(text: str) -> str:
    try:
        Options(station_pattern=text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).replace("`station_pattern`", "it")) from error
    return text


def _pairs(flag: str, form: str, words: list[str]) -> list[tuple[str, str]]:
    for word in words:
        if "=" not in word[1:]:
            raise UsageError(f"{flag} takes {form}, not {word!r}")
    return [(code, value) for code, _, value in (word.partition("=") for word in words)]
