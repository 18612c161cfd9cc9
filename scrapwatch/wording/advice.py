"""Advice on settings."""

from collections.abc import Iterator, Mapping

from analysis.quality.advice import Advice
from analysis.quality.inputs import Category
from analysis.quality.question import Question, Setting, settings_of
from analysis.quality.trained import Trained
from analysis.vocabulary import listed
from scrapwatch.column_names import plain
from scrapwatch.wording.blocks import Block, Section, TableBlock, Text
from scrapwatch.wording.predictors import limits_text, predicted


def advised_settings(trained: Mapping[str, Trained]) -> dict[str, str]:
    """For the form: each setting that may vary, and what was tried of it."""
    settings = {name: item for own in trained.values() for name, item in settings_of(own.predictor).items()}
    return {
        name: listed(item.levels) if isinstance(item, Category) else f"{item.lowest:.6g} to {item.highest:.6g}"
        for name, item in settings.items()
    }


def advice_section(advice: Advice, question: Question, units: Mapping[str, str], unproven: list[str]) -> Section:
    return Section("Advice", advice_sentence(advice, question), [*_details(advice, question, units, unproven)])


def advice_sentence(advice: Advice, question: Question) -> str:
    if advice.unpredictable:
        measures, settings = (listed(map(plain, own)) for own in (advice.unpredictable, question.vary))
        return (
            f"there is no advice. On held-out parts, {settings} told no more about {measures} than a constant did."
            " Vary other settings, leave that limit out, or measure more runs."
        )
    limits = listed(f"{plain(name)} {limits_text(own)}" for name, own in (question.limits | question.ranges).items())
    if advice.best is None:
        return f"no setting in the tested region can be trusted to keep {limits}."
    settings = _settings({name: advice.best.settings[name] for name in question.vary})
    waived = f" It ignores the tolerance of {listed(map(plain, question.waived))}." if question.waived else ""
    if not (objective := question.objective):
        return f"run {settings}. That keeps {limits} with the most room.{waived}"
    most = "most" if objective.maximise else "least"
    return f"run {settings}. That gives the {most} {objective.text} that keeps {limits}.{waived}"


def _details(advice: Advice, question: Question, units: Mapping[str, str], unproven: list[str]) -> Iterator[Block]:
    named = {"Advised": advice.best, "Comes closest": advice.closest, "Next trial": advice.next_trial}
    if not (shown := {title: own for title, own in named.items() if own}):
        return

    def label(name: str) -> str:
        return f"{plain(name)} {units.get(name, '')}".strip()

    rows = [[label(name), *(_text(own.settings[name]) for own in shown.values())] for name in question.vary]
    for name in next(iter(shown.values())).predictions:
        values, ranges = zip(*(predicted(own.predictions[name]) for own in shown.values()), strict=True)
        rows += [[label(name), *values], ["  90% range", *ranges]]
    if question.objective and not any(row[0] == question.objective.text for row in rows):
        worth = ("-" if own.objective is None else f"{own.objective:,.6g}" for own in shown.values())
        rows.append([question.objective.text, *worth])
    yield TableBlock(["", *shown], rows, len(shown))
    yield Text("The next trial is where one more measured run would teach most. Its part may be scrap.")
    if advice.held:
        yield Text(f"All this is for {_settings(advice.held)}. If you run others, set them and ask again.")
    if advice.moving:
        moving = listed(map(plain, advice.moving))
        yield Text(f"Not held fixed, but left to move with the settings as in the trials: {moving}.")
    if unproven:
        warning = (
            f"Skill is not proven for {listed(map(plain, unproven))}. Measure a few parts before you rely on this."
        )
        yield Text(warning, "note warn")


def _settings(settings: Mapping[str, Setting]) -> str:
    return listed((f"{plain(name)} {_text(value)}" for name, value in settings.items()), most=30)


def _text(value: Setting) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
