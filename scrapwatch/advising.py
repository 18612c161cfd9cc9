"""A request for advice as the user types it, on the command line, in the form or to the API."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from analysis.quality.inputs import Category, Input
from analysis.quality.objective import Objective
from analysis.quality.options import Measure
from analysis.quality.predictor import Predictor
from analysis.quality.question import Question, Setting, settings_of
from analysis.vocabulary import listed
from scrapwatch.column_names import named, plain, spelled
from scrapwatch.errors import UsageError
from stream.errors import InputError
from stream.mapping.mapping import span
from stream.names import key, matching


@dataclass(frozen=True)
class AdviceRequest:
    vary: Sequence[str]
    limits: Sequence[str] = ()  # COL=LOW..HIGH
    maximise: str | None = None
    minimise: str | None = None
    set: Sequence[str] = ()  # COL=VALUE


def question_of(
    asked: AdviceRequest, predictors: Mapping[str, Predictor], usual_limits: Mapping[str, Measure]
) -> Question:
    """`usual_limits` count where none are asked for. Raises UsageError, InputError or AnalysisError."""
    settings = {name: item for own in predictors.values() for name, item in settings_of(own).items()}
    readings = {name for own in predictors.values() for name in own.features} - settings.keys()

    def setting(name: str, option: str, also: Iterable[str] = ()) -> str:
        known = [*settings, *also]
        if not matching(known, spelled(known, name)) and matching(readings, spelled(readings, name)):
            raise UsageError(f"{option} {name}: that is a sensor's reading, which moves with the settings")
        if not settings:
            raise UsageError("the predictor learned from no setting, so there is nothing to advise on")
        try:
            return named(known, name, option)
        except InputError as error:
            choice = listed(map(plain, settings), most=30)
            raise UsageError(
                f"{option} {name}: no such setting was varied in training. These were: {choice}"
            ) from error

    typed = limits_of(asked.limits, [*predictors, *(name for name in settings if name not in predictors)])
    usual = {name: own for name, own in usual_limits.items() if own.has_limits and name in predictors}
    limits = {name: own for name, own in typed.items() if name in predictors} or usual
    ranges = {name: own for name, own in typed.items() if name not in predictors}
    if not limits:
        raise UsageError(f"give the limits of a measure, as in {plain(next(iter(predictors)))}=..0.8")
    if not (vary := tuple(dict.fromkeys(setting(name, "vary") for name in asked.vary))):
        raise UsageError("name the settings that may vary")
    if fixed := [name for name in ranges if name not in vary or isinstance(settings[name], Category)]:
        raise UsageError(f"limits {plain(fixed[0])}: only a measure, or a number that varies, can have limits")
    given: dict[str, Setting] = {}
    for pair in asked.set:
        name, equals, value = (piece.strip() for piece in pair.partition("="))
        if not (name and equals and value):
            raise UsageError(f"set {pair}: write it as COL=VALUE")
        if (name := setting(name, "set")) in (*vary, *given):
            raise UsageError(f"{plain(name)} is given twice: let it vary, or set it to one value")
        given[name] = _value(settings[name], value)
    if asked.maximise and asked.minimise:
        raise UsageError("give something to maximise or something to minimise, not both")
    objective = None
    if text := asked.maximise or asked.minimise:
        option = "maximise" if asked.maximise else "minimise"
        objective = Objective.parse(text, lambda own: setting(own, option, predictors), maximise=bool(asked.maximise))
        if {*vary, *predictors}.isdisjoint(objective.names):
            raise UsageError(f"{option} {text}: nothing in it varies, so every setting is as good as another")
    waived = tuple(name for name in usual if name not in limits)
    return Question(vary=vary, limits=limits, objective=objective, given=given, ranges=ranges, waived=waived)


def limits_of(texts: Iterable[str], measures: Iterable[str]) -> dict[str, Measure]:
    """Raises UsageError or InputError."""
    found: dict[str, Measure] = {}
    for text in texts:
        try:
            typed, *bounds = span(text)
            lower, upper = (float(own) if math.isfinite(own) else None for own in bounds)
            if not (limits := Measure(lower=lower, upper=upper)).has_limits:
                raise ValueError(f"`limits` {text}: give a number on at least one side")
        except ValueError as error:
            raise UsageError(str(error).replace("`", "")) from error
        if found.setdefault(name := named(measures, typed, "limits"), limits) != limits:
            raise UsageError(f"{plain(name)} has limits twice: give both at once, as in {plain(name)}=9.98..10.02")
    return found


def _value(item: Input, text: str) -> Setting:
    if isinstance(item, Category):
        return text if text in item.levels else next((own for own in item.levels if key(own) == key(text)), text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise UsageError(f"set {plain(item.feature)}={text}: that is no number") from None
