"""The power law and the response surface, written so that they can be typed into a calculator."""

import math
from collections.abc import Sequence

import numpy as np

from analysis.quality.inputs import LEVEL_HEIGHT, Category, Input, Number
from analysis.quality.models import Logs, Polynomial, Rescaled

MOST_TERMS = 15  # a full surface of four settings


def equation(measure: str, model: Rescaled, inputs: Sequence[Input], sample_y: np.ndarray, in_logs: bool) -> str | None:
    """None for other kinds of model, and where nobody would read it. `in_logs` is the predictor's `logarithmic`."""
    if not isinstance(fitted := model.model, Polynomial):
        return None
    if 1 + len(fitted.slopes) + np.count_nonzero(fitted.products) > MOST_TERMS:
        return None
    # The constant of a bore needs more digits than that of a roughness.
    digits = 4 + max(0, math.floor(math.log10(np.abs(sample_y).max() / np.ptp(sample_y))))
    columns = [(item, level) for item in inputs for level in (item.levels if isinstance(item, Category) else [""])]
    if model.logs is None:
        return f"{measure} = {_surface(fitted, columns, digits)}"
    if not (in_logs or model.shift):
        return None  # a measure that goes negative is no product of powers
    shift = f" - {model.shift:.4g}" if model.shift else ""
    return f"{measure} = {_powers(fitted, model.logs, columns, digits)}{shift}"


def _powers(fitted: Polynomial, logs: Logs, columns: list[tuple[Input, str]], digits: int) -> str:
    constant, factors = fitted.offset, []
    for (item, level), slope, spread in zip(columns, fitted.slopes, logs.spreads, strict=True):
        if isinstance(item, Category):
            factors.append(f"{math.exp(LEVEL_HEIGHT * slope):.{digits}g}^[{item.feature} is {level}]")
        elif item.log_shift is None:
            factors.append(f"exp({slope / item.spread:.3g} × {_from_median(item)})")
        else:
            power = float(f"{slope / spread:.3g}")
            constant -= power * math.log(item.median + item.log_shift)  # with the power as it is shown
            base = f"({item.feature} + {item.log_shift:.4g})" if item.log_shift else item.feature
            factors.append(f"{base}^{power:g}")
    first = f"{math.exp(constant):.{digits}g}" if abs(constant) < 100 else f"exp({constant:.{digits + 4}g})"
    return " × ".join([first, *factors])


def _surface(fitted: Polynomial, columns: list[tuple[Input, str]], digits: int) -> str:
    """Around the usual part, where rounded weights lose the least."""
    names = [_from_median(item) if isinstance(item, Number) else f"[{item.feature} is {own}]" for item, own in columns]
    scales = np.array([1 / item.spread if isinstance(item, Number) else LEVEL_HEIGHT for item, _ in columns])
    terms = list(zip(fitted.slopes * scales, names, strict=True))
    for one, other in np.argwhere(fitted.products) if fitted.products else ():
        name = f"{names[one]}^2" if one == other else f"{names[one]} × {names[other]}"
        terms.append((fitted.products[one][other] * scales[one] * scales[other], name))
    written = (f" {'-' if weight < 0 else '+'} {abs(weight):.3g} × {name}" for weight, name in terms)
    return f"{fitted.offset:.{digits}g}{''.join(written)}"


def _from_median(item: Number) -> str:
    return f"({item.feature} {'+' if item.median < 0 else '-'} {abs(item.median):.8g})" if item.median else item.feature
