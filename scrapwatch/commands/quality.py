"""`scrapwatch quality`: a pruned predictor for each quality measure of a file, and its honest error."""

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from threadpoolctl import threadpool_limits

from analysis.quality.predictor import Prediction
from analysis.quality.training_report import TrainingReport
from scrapwatch.commands.choice_options import add_choice_options
from scrapwatch.commands.file_options import add_layout_options, show_notes
from scrapwatch.commands.html_option import add_html_option, check_html, write_html
from scrapwatch.commands.quality_files import read_new_parts, read_training
from scrapwatch.output import check_outputs
from scrapwatch.plots import save
from scrapwatch.plots.predictors import FIGURES
from scrapwatch.progress import progress_bar
from scrapwatch.wording.predictors import predictions_section, predictor_section
from scrapwatch.wording.terminal import plain_text

MAX_STEM_LENGTH = 50


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what the columns mean").add_argument
    add("--target", action="extend", nargs="+", required=True, metavar="COL", help="the quality measures to predict")
    for option, text in (
        ("--group", "hold out whole tools, lots or cuts, to learn the error on a new one (repeatable)"),
        ("--time", "when the part was made; twice for a date and a time of day (default: the rows' order)"),
        ("--ignore", "leave out this column, or all that fit a glob (repeatable)"),
        ("--keep", "never set this column aside as an id, a counter or a reading of the target (repeatable)"),
        ("--category", "its numbers are names, such as a fixture's (repeatable)"),
    ):
        add(option, action="append", default=[], metavar="COL", help=text)
    parser.add_argument("--predict", type=Path, metavar="FILE", help="predict each row of this file")
    parser.add_argument(
        "--plots", type=Path, metavar="DIR", help="draw three pictures for each target into this folder"
    )
    add_html_option(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_choice_options(parser)
    add_layout_options(parser)


def run(args: argparse.Namespace) -> None:
    check_html(args)
    training = read_training(args)
    new = read_new_parts(args, training) if args.predict else None
    show_notes(training.notes, for_machines=args.json)
    if new:
        show_notes(new.notes, for_machines=args.json)
    if args.plots:
        args.plots.mkdir(parents=True, exist_ok=True)
    pictures = _pictures(training.measured.columns, args.plots) if args.plots else {}
    check_outputs(args, args.html, *pictures.values())

    from analysis.quality.train import train  # scikit-learn would slow down --help and mistakes

    reports, predictions = [], []
    # The matrices are so small that threads only wait for each other.
    with progress_bar() as progress, threadpool_limits(1):
        for _, measured in training.measured.items():
            predictor, report = train(
                training.features, measured, groups=training.groups, keep=training.keep, progress=progress
            )
            reports.append(report)
            predictions.append(predictor.predict(new.rows_for(predictor, report.measure)) if new else [])

    units = [training.units.get(report.measure, "") for report in reports]
    sections = list(map(predictor_section, reports, units))
    sections += [predictions_section(reports, predictions, new.ids, units)] if new else []
    if args.json:
        targets = [_as_json(report, own) for report, own in zip(reports, predictions, strict=True)]
        print(msgspec.json.encode({"targets": targets}).decode())
    else:
        print(plain_text(sections))
    for report in reports if pictures else ():
        for kind, draw in FIGURES.items():
            save(draw(report), pictures[report.measure, kind])
    write_html(args, "Quality predictors", sections, training.notes, *([new.notes] if new else []))


def _as_json(report: TrainingReport, predictions: Sequence[Prediction]) -> dict[str, Any]:
    return {
        "target": report.measure,
        "model": report.model,
        "kept": [item.feature for item in report.kept],
        "mape": report.error.mape,
        "mape_all_features": report.error_all_features.mape,
        "mape_baseline": report.error_baseline.mape,
        "good": report.good,
        "skill": report.skill,
        "only_drifts": report.only_drifts,
        "mae": report.error.mae,
        "mae_all_features": report.error_all_features.mae,
        "mae_baseline": report.error_baseline.mae,
        "parts": report.parts,
        "features": report.features,
        "folds": report.folds,
        "held_out": report.held_out,
        "ranking": report.ranking,
        "importance": {item.feature: item.share for item in report.kept},
        "removable_sensors": report.removable,
        "sensors": report.sensors,
        "rankings": report.rankings,
        "left_out": report.left_out,
        "predictions": [one.value for one in predictions],
        "intervals": [(one.low, one.high) for one in predictions],
        "unusual": [one.unusual for one in predictions],
    }


def _pictures(measures: Iterable[str], folder: Path) -> dict[tuple[str, str], Path]:
    """The file for each measure and kind of picture."""
    taken = set()
    files: dict[tuple[str, str], Path] = {}
    for number, measure in enumerate(measures, 1):
        stem = re.sub(r"\W+", "-", measure).strip("-")[:MAX_STEM_LENGTH] or "target"
        if stem.casefold() in taken:  # Rsk and RSk are one file on Windows
            stem += f"-{number}"
        taken.add(stem.casefold())
        files |= {(measure, kind): folder / f"{stem}-{kind}.png" for kind in FIGURES}
    return files
