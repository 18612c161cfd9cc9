"""`scrapwatch quality`: a pruned predictor for each quality measure of a file, and its honest error."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from threadpoolctl import threadpool_limits

from analysis.quality.options import BLEND, MODELS, Measure
from analysis.quality.saved import SavedModel, Target
from analysis.summary_versions import versions_of
from scrapwatch.advising import limits_of
from scrapwatch.column_names import plain
from scrapwatch.commands.choice_options import add_choice_options
from scrapwatch.commands.config_option import configured
from scrapwatch.commands.file_options import add_conditions_option, add_layout_options, show_notes
from scrapwatch.commands.new_parts import plainly_named, predict_parts, read_new_parts
from scrapwatch.commands.output_options import add_html_option, check_outputs, write_html
from scrapwatch.commands.progress import progress_bar
from scrapwatch.commands.quality_files import Training, read_training
from scrapwatch.errors import UsageError
from scrapwatch.output import replacing, show
from scrapwatch.plots import save
from scrapwatch.plots.predictors import FIGURES
from scrapwatch.public.predictions import targets_json
from scrapwatch.wording.predictions import predictions_section
from scrapwatch.wording.predictors import predictor_section
from scrapwatch.wording.terminal import plain_text

MAX_STEM_LENGTH = 50


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what the columns mean").add_argument
    add("--target", action="extend", nargs="+", required=True, metavar="COL", help="the quality measures to predict")
    text = "hold out whole tools, lots or runs, to learn the error on a new one"
    add("--group", action="extend", nargs="+", default=[], metavar="COL", help=text)
    for option, text in (
        ("--time", "when the part was made; twice for a date and a time of day"),
        ("--ignore", "leave out this column, or all that fit a glob (repeatable)"),
        ("--keep", "never set this column aside as an id, a counter or a reading of the target (repeatable)"),
        ("--category", "its numbers are names, such as a fixture's (repeatable)"),
    ):
        add(option, action="append", default=[], metavar="COL", help=text)
    add("--in-order", action="store_true", help="the rows have no times, but stand in the order of making")
    text = "these columns, or all that fit a glob, are one sensor's readings (repeatable)"
    add("--sensor", action="append", default=[], metavar="[NAME=]COL,...", help=text)
    text = "a target's tolerance; either limit may be left out (repeatable)"
    add("--limits", action="append", default=[], dest="tolerances", metavar="COL=LOW..HIGH", help=text)
    text = f"one of {', '.join(MODELS)} (default: {BLEND})"
    parser.add_argument("--model", choices=MODELS, default=BLEND, metavar="NAME", help=text)
    parser.add_argument("--save", type=Path, metavar="MODEL", help="keep the model, for `predict` and `recommend`")
    parser.add_argument("--predict", type=Path, metavar="FILE", help="predict each row of this file")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="draw four pictures for each target into this folder")
    add_html_option(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_conditions_option(parser)
    add_choice_options(parser)
    add_layout_options(parser)
    # In `--group tool cuts.csv` the file comes last, and argparse would take it for a second column.
    next(action for action in parser._actions if action.dest == "files").required = False


def run(args: argparse.Namespace) -> None:
    if not args.files and (found := [own for own in args.group[1:] if _is_file(own)]):
        args.files, args.group = list(map(Path, found)), [own for own in args.group if own not in found]
    if not args.files:
        raise UsageError("name the file of measured parts, before the options")
    check_outputs(args, args.html)
    training = read_training(args)
    limits = _limits(args, list(training.measured))
    new = read_new_parts(args, [args.predict], list(training.features), choosing=False) if args.predict else None
    show_notes(training.notes, for_machines=args.json)
    if new:
        show_notes(new.notes, for_machines=args.json)
        for name, kind in training.features.dtypes.items():  # before the long work
            new.check(name, kind == "float64", training.units.get(name))
    if args.plots:
        args.plots.mkdir(parents=True, exist_ok=True)
    pictures = _pictures(training.measured.columns, args.plots) if args.plots else {}
    check_outputs(args, args.html, args.save, *pictures.values())

    model = _trained(training, args.model, limits)
    if args.save:
        with replacing(args.save) as file:
            file.write_bytes(msgspec.json.encode(model))
    predicted, ids = (predict_parts(model, new), new.ids) if new else ([], {})
    sections = [predictor_section(own.report, model.units.get(own.name, ""), own.measure) for own in model.targets]
    sections += [predictions_section(predicted, ids, model.units)] if new else []
    if args.json:
        show(msgspec.json.encode(targets_json(model.targets, predicted, ids)).decode())
    else:
        show(plain_text(sections) + f"\n\nSaved the model as {args.save}." * bool(args.save))
    for target in model.targets if pictures else ():
        for kind, draw in FIGURES.items():
            save(draw(target.report), pictures[target.name, kind])
    write_html(args, "Quality predictors", sections, training.notes, *([new.notes] if new else []))


def _is_file(word: str) -> bool:
    return "*" in word or Path(word).exists()


def _limits(args: argparse.Namespace, targets: list[str]) -> dict[str, Measure]:
    """Those of the command line, or else of the settings."""
    measures = configured(args).measures
    return {name: measures.get(plain(name), Measure()) for name in targets} | limits_of(args.tolerances, targets)


def _trained(training: Training, model: str, limits: dict[str, Measure]) -> SavedModel:
    from analysis.quality.train import train  # scikit-learn would slow down --help and mistakes

    targets = []
    # The matrices are so small that threads only wait for each other.
    with progress_bar() as progress, threadpool_limits(1):
        for name, measured in training.measured.items():
            predictor, report = train(
                training.features_for(name),
                measured,
                groups=training.groups,
                in_order=training.in_order,
                keep=training.keep,
                model=model,
                sensors=training.sensors,
                progress=progress,
            )
            targets.append(
                Target(lower=limits[name].lower, upper=limits[name].upper, predictor=predictor, report=report)
            )
    summaries = versions_of(plainly_named(training.features))
    return SavedModel(units=training.units, summaries=summaries, targets=tuple(targets))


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
