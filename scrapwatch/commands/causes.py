"""`scrapwatch causes`: the causes of each error code in a file."""

import argparse

import msgspec
from threadpoolctl import threadpool_limits

from analysis.causes.defects import find_causes
from analysis.parts.assembly import Parts
from analysis.zones import times_in
from scrapwatch.commands.analysis_options import add_analysis_options, check_names, with_options
from scrapwatch.commands.config_option import configured
from scrapwatch.commands.file_options import add_file_options, as_toml, read_files
from scrapwatch.commands.output_options import add_html_option, check_outputs, write_html
from scrapwatch.commands.progress import progress_bar
from scrapwatch.output import show
from scrapwatch.public import views
from scrapwatch.wording.causes import causes_report
from scrapwatch.wording.terminal import plain_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_file_options(parser)
    add_analysis_options(parser, several_methods=True)
    add_html_option(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--print-mapping", action="store_true", help="only print how the files are read, for --config")


def run(args: argparse.Namespace) -> None:
    if args.print_mapping:
        print(as_toml(read_files(args, for_machines=True).mapping), end="")
        return
    settings = with_options(configured(args), args)
    check_outputs(args, args.html)
    lines, notes = read_lines(args)
    check_names(args, lines.values())
    defects = {}
    with progress_bar() as progress, threadpool_limits(1):  # its matrices are too small to share out
        for line, parts in lines.items():
            with times_in(settings.options(line).timezone):
                defects[line] = find_causes(parts, settings.options(line), progress, args.method or ())
    sections = causes_report(defects, judged=any(len(parts.verdicts) for parts in lines.values()))
    if args.json:
        entries = [
            views.defect(line, defect, [views.cause(cause) for cause in defect.causes])
            for line, own in defects.items()
            for defect in own
        ]
        show(msgspec.json.encode({"defects": entries}).decode())
    else:
        show(plain_text(sections))
    write_html(args, "Causes of scrap", sections, notes, lines=lines)


def read_lines(args: argparse.Namespace) -> tuple[dict[str, Parts], tuple[str, ...]]:
    """Each line's parts, and how the files were understood. The tables as read are let go, since they are large."""
    reading = read_files(args)
    return reading.parts, reading.notes
