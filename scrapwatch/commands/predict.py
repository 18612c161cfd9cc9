"""`scrapwatch predict`: a saved model on new parts or recordings. It loads no learning library, to start quickly."""

import argparse
from pathlib import Path

import msgspec

from analysis.quality.saved import decode_model
from scrapwatch.advising import limits_of
from scrapwatch.commands.choice_options import add_choice_options
from scrapwatch.commands.file_options import add_conditions_option, add_layout_options, show_notes
from scrapwatch.commands.new_parts import add_recording_options, predict_parts, read_new_parts
from scrapwatch.public.predictions import targets_json
from scrapwatch.wording.predictions import predictions_section
from scrapwatch.wording.terminal import plain_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from `scrapwatch quality --save`")
    parser.add_argument(
        "--limits",
        action="append",
        default=[],
        dest="tolerances",
        metavar="COL=LOW..HIGH",
        help="a measure's tolerance, in place of the one saved in the model (repeatable)",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--time", action="append", default=[], metavar="COL", help="for --since, --until and --conditions"
    )
    add_recording_options(parser)
    add_conditions_option(parser)
    add_choice_options(parser)
    add_layout_options(parser)


def run(args: argparse.Namespace) -> None:
    model = decode_model(args.model.read_bytes(), str(args.model))
    limits = limits_of(args.tolerances, [target.name for target in model.targets])
    targets = tuple(
        msgspec.structs.replace(own, lower=given.lower, upper=given.upper) if (given := limits.get(own.name)) else own
        for own in model.targets
    )
    model = msgspec.structs.replace(model, targets=targets)
    new = read_new_parts(args, args.files, [name for own in targets for name in own.predictor.columns], choosing=True)
    show_notes(new.notes, for_machines=args.json)
    predicted = predict_parts(model, new)
    if args.json:
        print(msgspec.json.encode(targets_json(targets, predicted, new.ids)).decode())
    else:
        print(plain_text([predictions_section(predicted, new.ids, model.units)]))
