"""`scrapwatch compare`: classifiers and ranking methods side by side, for each error code of a file."""

import argparse
from pathlib import Path

import msgspec

from analysis.compare.classifiers import CLASSIFIERS
from analysis.compare.comparison import compare
from analysis.parts.dataset import codes, dataset
from analysis.ranking.methods import METHODS
from scrapwatch.commands.analysis_options import add_analysis_options, check_names, with_options
from scrapwatch.commands.causes import read_lines
from scrapwatch.commands.config_option import configured
from scrapwatch.commands.file_options import add_file_options
from scrapwatch.commands.output_options import add_html_option, check_outputs, write_html
from scrapwatch.commands.progress import progress_bar
from scrapwatch.errors import UsageError
from scrapwatch.output import show
from scrapwatch.plots import check_plot_path, save
from scrapwatch.plots.compare import comparison_figure
from scrapwatch.wording.blocks import Section, Text
from scrapwatch.wording.causes import code_title, no_codes
from scrapwatch.wording.compare import comparison_section
from scrapwatch.wording.terminal import plain_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_file_options(parser)
    add_analysis_options(parser, default_method="all of them", several_methods=True)
    parser.add_argument("--code", action="append", default=[], help="compare only this error code (repeatable)")
    parser.add_argument(
        "--classifier", action="append", choices=CLASSIFIERS, help="try only this classifier (repeatable)"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the result, as .png, .svg or .pdf")
    add_html_option(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    settings = with_options(configured(args), args)
    if args.plot:
        check_plot_path(args.plot)
    check_outputs(args, args.html, args.plot)
    lines, notes = read_lines(args)
    known = sorted({code for parts in lines.values() for code in codes(parts)})
    check_names(args, lines.values())
    for code in args.code:
        if code not in known:
            raise UsageError(
                f"--code: no part has the error code {code!r}; the codes are: {', '.join(known) or 'none'}"
            )

    methods = list(dict.fromkeys(args.method or METHODS))
    classifiers = [name for name in CLASSIFIERS if name in (args.classifier or CLASSIFIERS)]
    with progress_bar() as progress:
        results = [
            (line, compare(dataset(parts, code, settings.options(line)), methods, classifiers, progress))
            for line, parts in lines.items()
            for code in codes(parts)
            if code in (args.code or known)
        ]

    titled = [(code_title(own, line if len(lines) > 1 else None), own) for line, own in results]
    nothing = Section(blocks=[Text(no_codes(judged=any(len(parts.verdicts) for parts in lines.values())))])
    sections = [comparison_section(*pair) for pair in titled] or [nothing]
    if args.json:
        defects = [{"line": line} | msgspec.to_builtins(own) for line, own in results]
        show(msgspec.json.encode({"defects": defects}).decode())
    else:
        show(plain_text(sections))
    if args.plot:
        save(comparison_figure(titled), args.plot)
    write_html(args, "Classifiers and rankings compared", sections, notes)
