"""The JSON of advice on settings."""

from typing import Any

from analysis.quality.advice import Advice, Suggestion
from analysis.quality.question import Question
from scrapwatch.column_names import plain
from scrapwatch.wording.advice import advice_sentence


def advice_json(advice: Advice, question: Question, unproven: list[str]) -> dict[str, Any]:
    return _suggestion_json(advice.best) | {
        "sentence": advice_sentence(advice, question),
        "closest": advice.closest and _suggestion_json(advice.closest),
        "next_trial": advice.next_trial and _suggestion_json(advice.next_trial),
        "held": [plain(name) for name in advice.held],
        "moving": [plain(name) for name in advice.moving],
        "unproven": [plain(name) for name in unproven],
    }


def _suggestion_json(suggestion: Suggestion | None) -> dict[str, Any]:
    if suggestion is None:
        return dict.fromkeys(("settings", "predicted", "intervals", "objective"))
    return {
        "settings": {plain(name): value for name, value in suggestion.settings.items()},
        "predicted": {plain(name): own.value for name, own in suggestion.predictions.items()},
        "intervals": {plain(name): (own.low, own.high) for name, own in suggestion.predictions.items()},
        "objective": suggestion.objective,
    }
