"""`scrapwatch contrast`: what differs between two groups of a file's parts."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from analysis.columns import is_category, moments
from analysis.contrast.compare import Population, contrast
from analysis.options import Options
from analysis.parts.assembly import Parts, as_labels
from analysis.parts.components import making_times
from analysis.parts.finished import finished
from analysis.parts.verdicts import Verdicts
from analysis.selection import Columns, passing, results
from scrapwatch.commands.analysis_options import add_analysis_options, check_names, with_options
from scrapwatch.commands.choice_options import part_test
from scrapwatch.commands.config_option import configured
from scrapwatch.commands.file_options import add_file_options, as_toml, read_files
from scrapwatch.commands.output_options import add_html_option, check_outputs, write_html
from scrapwatch.output import show
from scrapwatch.public import contrast as public
from scrapwatch.wording.contrast import Labels, contrast_report
from scrapwatch.wording.terminal import plain_text

LINE = "line"  # the column that tells several lines apart


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to compare")
    tests: dict[str, Any] = {"action": "append", "default": [], "type": part_test, "metavar": "TEST"}
    group.add_argument("--these", **tests, required=True, help="such as nest=3 or 'time>=2026-03-09' (repeatable)")
    group.add_argument("--those", **tests, help="the parts to hold them against (repeatable; default: all others)")
    group.add_argument("--mix", metavar="COL", help="the column that names the product, if its name does not say so")
    add_file_options(parser)
    add_analysis_options(parser)
    add_html_option(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--print-mapping", action="store_true", help="only print how the files are read, for --config")


def run(args: argparse.Namespace) -> None:
    if args.print_mapping:
        print(as_toml(read_files(args, for_machines=True).mapping), end="")
        return
    settings = with_options(configured(args), args)
    check_outputs(args, args.html)
    tests = (*args.these, *args.those)
    reading = read_files(args, later=tests)
    check_names(args, reading.parts.values())
    options = settings.options(next(iter(reading.parts))) if len(reading.parts) == 1 else settings.analysis
    population, columns = _pooled(reading.parts, reading.columns, options)
    these, those = (passing(own, columns, options.timezone) for own in (args.these, args.those))
    chosen_by = [name for test in tests for name in test.names(population.names)]
    measures = list(dict.fromkeys(name for parts in reading.parts.values() for name in parts.measured))
    found = contrast(population, these, those, ignore=[*chosen_by, *options.ignore], mix=args.mix, measures=measures)
    labels = Labels(" and ".join(map(str, args.these)), " and ".join(map(str, args.those)) or "all others")
    sections = contrast_report(found, labels)
    if args.json:
        show(msgspec.json.encode(public.contrast(", ".join(reading.parts), found, labels)).decode())
    else:
        show(plain_text(sections))
    write_html(args, "What is different?", sections, reading.notes)


def _pooled(lines: Mapping[str, Parts], tested: Mapping[str, Columns], options: Options) -> tuple[Population, Columns]:
    """All lines as one, so that a line can be held against another; and the columns that tests may name."""
    time = np.concatenate([moments(parts.time) for parts in lines.values()])
    order = np.argsort(time, kind="stable")

    def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        if len(tables) == 1:
            return tables[0]
        table = pd.concat(own.assign(**{LINE: own.get(LINE, line)}) for line, own in zip(lines, tables, strict=True))
        table = table.iloc[order].reset_index(drop=True)
        return table.assign(**{name: _levels(own) for name, own in table.items() if own.dtype.kind not in "fM"})

    values = stacked(
        [
            pd.DataFrame(
                dict(own.measured.items()) | dict(own.features.items()) | making_times(own), own.ids.index, copy=False
            )
            for own in lines.values()
        ]
    )
    values = values.assign(**{name: _levels(values[name]) for name in options.categories if name in values})
    result = pd.concat(results(own).where(np.logical_or(*finished(Verdicts.of(own)))) for own in lines.values())
    paths = {name: path for own in lines.values() for name, path in own.components.paths.items()}
    population = Population(
        time[order],
        result.iloc[order],
        list(values.columns.drop(list(set(paths.values())))),
        lambda names, rows: values[list(names)].iloc[rows].reset_index(drop=True),
        paths,
    )
    return population, dict(stacked([pd.DataFrame(tested[line], copy=False) for line in lines]).items())


def _levels(column: pd.Series) -> pd.Series:
    return column if is_category(column) else as_labels(column).astype("category")
