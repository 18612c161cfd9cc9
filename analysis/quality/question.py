"""What advice is asked for, and which of the other settings are held meanwhile."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.quality.columns import MANY_VALUES
from analysis.quality.inputs import Category, Input, Number, encoded_columns
from analysis.quality.objective import Objective
from analysis.quality.options import Measure
from analysis.quality.predictor import Predictor

Setting = float | str

FOLLOWING = 0.8  # the share of a column's variance that the varied settings explain


@dataclass(frozen=True, kw_only=True)
class Question:
    """All names are those of training."""

    vary: tuple[str, ...]
    limits: dict[str, Measure]
    objective: Objective | None = None
    given: dict[str, Setting] = field(default_factory=dict)  # settings to hold at these values
    ranges: dict[str, Measure] = field(default_factory=dict)  # varied settings stay within these
    waived: tuple[str, ...] = ()  # measures that have a tolerance, but no limits here

    def measures(self, predictors: Mapping[str, Predictor]) -> list[str]:
        return [name for name in predictors if name in (*self.limits, *self.in_objective)]

    @property
    def in_objective(self) -> tuple[str, ...]:
        return self.objective.names if self.objective else ()


def settings_of(predictor: Predictor) -> dict[str, Input]:
    names = predictor.trials.settings if predictor.trials else {}
    inputs = {item.feature: item for item in (*predictor.inputs, *predictor.watched)}
    return {name: inputs[name] for name in names}


def tried(predictor: Predictor) -> pd.DataFrame:
    """The settings of each measurement."""
    kinds = {name: float if isinstance(item, Number) else object for name, item in settings_of(predictor).items()}
    return pd.DataFrame(predictor.trials.settings if predictor.trials else {}).astype(kinds)


def held_settings(predictors: Mapping[str, Predictor], question: Question) -> dict[str, Setting]:
    """Those that the user gives, and at its usual value each other one that counts and was chosen freely.

    A stepless column may be a reading, and one that follows the varied settings cannot be held while they change.
    Raises AnalysisError for a question that the trials cannot answer.
    """
    held = dict(question.given)
    for measure, predictor in predictors.items():
        settings, table = settings_of(predictor), tried(predictor)
        if lacking := [name for name in (*question.vary, *question.given) if name not in settings]:
            raise AnalysisError(f"{lacking[0]} was not varied among the parts whose {measure} was measured")
        varied = _ranks([settings[name] for name in question.vary], table)
        for name, item in settings.items():
            if name in question.given:
                _check_tested(item, question.given[name])
            elif name not in question.vary:
                counts = name in predictor.features and table[name].nunique() < MANY_VALUES
                if (counts or name in question.in_objective) and not _follows(_ranks([item], table), varied):
                    held.setdefault(name, _usual_tested(item, table[name]))
            if isinstance(item, Category) and name in question.in_objective:
                raise AnalysisError(f"{name} holds names, so the objective cannot calculate with it")
    if loose := [name for name in question.in_objective if name not in (*question.vary, *held, *predictors)]:
        raise AnalysisError(
            f"{loose[0]} moves with the varied settings, so the objective cannot take it as fixed: write it in terms"
            " of them, or train a predictor of it"
        )
    return held


def _check_tested(item: Input, value: Setting) -> None:
    if isinstance(item, Category):
        if value not in item.levels:
            raise AnalysisError(f"{item.feature} {value} was not tried enough; these were: {', '.join(item.levels)}")
    elif isinstance(value, str) or not item.lowest <= value <= item.highest:
        raise AnalysisError(f"{item.feature} was tried from {item.lowest:g} to {item.highest:g}, and not at {value}")


def _usual_tested(item: Input, values: pd.Series) -> Setting:
    return item.usual if isinstance(item, Category) else float(values.quantile(0.5, interpolation="higher"))


def _ranks(inputs: list[Input], table: pd.DataFrame) -> np.ndarray:
    ranks = pd.DataFrame(encoded_columns(inputs, table)).rank().to_numpy()
    return ranks - ranks.mean(axis=0)


def _follows(own: np.ndarray, varied: np.ndarray) -> bool:
    return bool(((own - varied @ np.linalg.lstsq(varied, own)[0]) ** 2).sum() < (1 - FOLLOWING) * (own**2).sum())
