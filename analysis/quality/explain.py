"""Why a predictor says what it says: for one part, and for one feature."""

from collections.abc import Sequence

import numpy as np

from analysis.quality.inputs import Category, Row, encoded, owners, usual_row
from analysis.quality.predictor import BATCH_ROWS, Predictor
from analysis.quality.training_report import Dependence

CURVE_POINTS = 13


def usual_prediction(predictor: Predictor) -> float:
    """For a part with the median of every number and the commonest level of every category."""
    return float(predictor.values(usual_row(predictor.inputs))[0])


def reasons(predictor: Predictor, rows: Sequence[Row]) -> list[dict[str, float]]:
    """What each feature adds to the usual prediction, the largest first. Together they give the part's prediction.

    The usual part takes on this part's values one at a time, in one order and in its reverse. The mean of the two
    steps is a feature's Shapley value wherever no more than two features act together.
    """
    count, owner = len(predictor.inputs), owners(predictor.inputs)
    taken = owner < np.arange(count + 1)[:, None]
    steps = np.vstack([taken, ~taken])
    found, at_once, usual = [], max(1, BATCH_ROWS // len(steps)), usual_row(predictor.inputs)
    for start in range(0, len(rows), at_once):
        x = encoded(predictor.inputs, rows[start : start + at_once])[0]
        mixed = np.where(steps, x[:, None, :], usual).reshape(len(x) * len(steps), len(owner))
        moves = np.diff(predictor.values(mixed).reshape(len(x), 2, count + 1))
        for adds in ((moves[:, 0] - moves[:, 1]) / 2).tolist():
            found.append(dict(sorted(zip(predictor.features, adds, strict=True), key=lambda own: -abs(own[1]))))
    return found


def effect(predictor: Predictor, x: np.ndarray, feature: str) -> Dependence:
    """Partial dependence (Friedman, 2001), over the encoded training parts `x`."""
    item = predictor.inputs[at := predictor.features.index(feature)]
    values = (
        item.levels if isinstance(item, Category) else np.linspace(item.lowest, item.highest, CURVE_POINTS).tolist()
    )
    x, predicted = x.copy(), []
    for columns in item.encode(values)[0]:
        x[:, owners(predictor.inputs) == at] = columns
        predicted.append(float(predictor.values(x).mean()))
    return Dependence(feature, tuple(values), tuple(predicted))
