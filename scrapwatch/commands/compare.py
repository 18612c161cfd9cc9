"""`scrapwatch compare`: classifiers and ranking methods side by side, for each error code of a file."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from analysis.compare.classifiers import CLASSIFIERS
from analysis.compare.comparison import FEWEST_PARTS, compare
from analysis.compare.folds import FOLDS
from analysis.compare.quality import sizes_for
from analysis.compare.results import Comparison
from analysis.parts.dataset import codes, dataset
from analysis.ranking.methods import METHODS
from scrapwatch.commands.analysis_options import add_analysis_options, analysis_options
from scrapwatch.commands.causes import check_lines, code_title, read_lines
from scrapwatch.commands.file_options import add_file_options
from scrapwatch.commands.html_option import add_html_option, write_html
from scrapwatch.errors import UsageError
from scrapwatch.output import check_outputs
from scrapwatch.plots import check_plot_path, save
from scrapwatch.plots.compare import comparison_figure
from scrapwatch.progress import progress_bar

NAMES_SHOWN = 3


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
    options = analysis_options(args)
    if args.plot:
        check_plot_path(args.plot)
    check_outputs(args, args.html, args.plot)
    lines, notes = read_lines(args)
    known = sorted({code for parts in lines.values() for code in codes(parts)})
    check_lines(lines, options)
    for code in args.code:
        if code not in known:
            raise UsageError(
                f"--code: no part has the error code {code!r}; the codes are: {', '.join(known) or 'none'}"
            )

    methods = list(dict.fromkeys(args.method or METHODS))
    classifiers = [name for name in CLASSIFIERS if name in (args.classifier or CLASSIFIERS)]
    with progress_bar() as progress:
        results = [
            (line, compare(dataset(parts, code, options), methods, classifiers, progress))
            for line, parts in lines.items()
            for code in codes(parts)
            if code in (args.code or known)
        ]

    titled = [(code_title(own.code, line, len(lines)), own) for line, own in results]
    if args.json:
        defects = [{"line": line} | msgspec.to_builtins(own) for line, own in results]
        print(msgspec.json.encode({"defects": defects}).decode())
    else:
        print("\n\n".join("\n".join(_describe(*pair)) for pair in titled) or "No part has an error code.")
    if args.plot:
        save(comparison_figure(titled), args.plot)
    write_html(args, "compare_report.html", notes, comparisons=titled, figure=comparison_figure)


def _describe(title: str, comparison: Comparison) -> Iterator[str]:
    where = f", checked at {comparison.station}" if comparison.station else ""
    counts = f"{comparison.failed:,} failed, {comparison.passed:,} passed, {comparison.features:,} features"
    yield f"{title}{where}: {counts}"
    if comparison.defining:
        yield f"  Set apart as the check's own measurements: {', '.join(comparison.defining)}"
    for entry in comparison.left_out:
        yield (
            f"  Left out, {entry.reason}: {_some(entry.features)}" if entry.features else f"  Left out: {entry.reason}"
        )
    if comparison.status == "too few failures":
        yield f"  Too few failures: {FOLDS} folds need at least {FEWEST_PARTS}."
    elif comparison.status == "no data":
        yield f"  No data: comparing needs at least one feature and {FEWEST_PARTS} parts that passed."
    else:
        yield from _scores(comparison)


def _scores(comparison: Comparison) -> Iterator[str]:
    classifiers = [[f"Classifier, {FOLDS} folds", "balanced accuracy", "sensitivity", "specificity"]]
    for name, score in comparison.classifiers.items():
        if not score.skipped:
            measures = (
                (score.balanced_accuracy, score.balanced_accuracy_std),
                (score.sensitivity, score.sensitivity_std),
                (score.specificity, score.specificity_std),
            )
            classifiers.append([name, *(f"{mean:6.1%} ± {spread:5.1%}" for mean, spread in measures)])
    methods = [["Ranking", *(f"Q({size})" for size in sizes_for(comparison.features)), "top features"]]
    for name, method in comparison.methods.items():
        if not method.skipped:
            methods.append([name, *(f"{q:.2f}" for _, q in method.quality), ", ".join(method.ranking[:NAMES_SHOWN])])
    yield from ("", *_table(classifiers), "", *_table(methods), "")
    yield "  Q(j): a forest's balanced accuracy on the top j features over that on all, on parts the ranking never saw."
    if not comparison.predictable:
        yield "  No classifier beats guessing by more than chance, so these rankings and their Q(j) may be noise."
    reasons = [own.skipped for own in comparison.classifiers.values()] + [
        m.skipped for m in comparison.methods.values()
    ]
    yield from (f"  Skipped: {reason}" for reason in dict.fromkeys(reasons) if reason)


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
