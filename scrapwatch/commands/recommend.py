"""`scrapwatch recommend`: the best settings that a saved model trusts to hold the limits."""

import argparse
from pathlib import Path

import msgspec
from threadpoolctl import threadpool_limits

from analysis.quality.advice import advise
from analysis.quality.saved import decode_model
from scrapwatch.advising import AdviceRequest, question_of
from scrapwatch.public.advice import advice_json
from scrapwatch.wording.advice import advice_section
from scrapwatch.wording.terminal import plain_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from `scrapwatch quality --save`")

    def several(option: str, metavar: str, text: str, required: bool = False) -> None:
        parser.add_argument(
            option, action="extend", nargs="+", default=[], required=required, metavar=metavar, help=text
        )

    several("--vary", "COL", "the settings that may change", required=True)
    several("--limits", "COL=LOW..HIGH", "of a measure or a varied setting (default: those saved in the model)")
    several("--set", "COL=VALUE", "hold another setting at this value (default: its usual one)")
    aim = parser.add_mutually_exclusive_group().add_argument
    aim("--maximise", "--maximize", metavar="SUM", help="arithmetic on column names, such as 'vc*f*ap'")
    aim("--minimise", "--minimize", metavar="SUM", help="likewise (default: the most room to the limits)")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    model = decode_model(args.model.read_bytes(), str(args.model))
    predictors = {target.name: target.predictor for target in model.targets}
    asked = AdviceRequest(args.vary, args.limits, args.maximise, args.minimise, args.set)
    question = question_of(asked, predictors, {target.name: target.measure for target in model.targets})
    with threadpool_limits(1):
        advice = advise(predictors, question)
    unproven = [own.name for own in model.targets if own.name in question.limits and not own.report.skill]
    if args.json:
        print(msgspec.json.encode(advice_json(advice, question, unproven)).decode())
    else:
        print(plain_text([advice_section(advice, question, model.units, unproven)]))
