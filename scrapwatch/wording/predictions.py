"""What a model says about new parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from analysis.quality.explain import reasons, usual_prediction
from analysis.quality.inputs import Category, Row, Value
from analysis.quality.predictor import Prediction, Predictor
from analysis.quality.saved import Target
from scrapwatch.column_names import plain
from scrapwatch.wording.blocks import Block, Section, TableBlock, Text
from scrapwatch.wording.predictors import chance_text, digits, predicted, verdict

MOST_EXPLAINED = 5000  # rows; each takes two predictions for every kept feature
REASONS_SHOWN = 2
LEAST_REASON = 0.1  # of the usual interval
UNUSUAL = "unusual: the part lacks a kept feature or is unlike those in training, so the range may not hold."


@dataclass(frozen=True)
class Predicted:
    """Each list has an entry for each row."""

    target: Target
    rows: Sequence[Row]
    predictions: list[Prediction]
    chances: list[float | None]
    reasons: list[dict[str, float] | None]

    @classmethod
    def of(cls, target: Target, rows: Sequence[Row]) -> "Predicted":
        predictor, predictions = target.predictor, target.predictor.predict(rows)
        chances = [predictor.chance_outside(one, target.lower, target.upper) for one in predictions]
        explained = reasons(predictor, rows[:MOST_EXPLAINED]) if predictor.informed else []
        return cls(target, rows, predictions, chances, [*explained, *[None] * (len(rows) - len(explained))])


def predictions_section(
    results: Sequence[Predicted], ids: Mapping[str, list[str]], units: Mapping[str, str]
) -> Section:
    blocks = [block for own in results for block in _blocks(own, ids, units.get(own.target.name, ""))]
    if any(one.unusual for own in results for one in own.predictions):
        blocks.append(Text(UNUSUAL, "note warn"))
    return Section("Predictions", "each with the range that holds nine measurements in ten", blocks)


def _blocks(result: Predicted, ids: Mapping[str, list[str]], unit: str) -> Iterator[Block]:
    target, name = result.target, plain(result.target.name)
    yield Text(f"{name}: {verdict(target.report, unit, target.measure)}", "" if target.report.skill else "note warn")
    cells = {"Row": [str(at + 1) for at in range(len(result.rows))]} | dict(ids)
    head, columns = list(cells), list(cells.values())
    scale = min(4 * target.report.error.mae, 10 * min((one.high - one.low for one in result.predictions), default=0))
    head += [f"{name} {unit}".strip(), "90% range"]
    columns += map(list, zip(*(predicted(one, scale) for one in result.predictions), strict=True))
    if any(chance is not None for chance in result.chances):
        head.append("Out of tolerance")
        columns.append([chance_text(chance or 0) for chance in result.chances])
    numbers = len(head) - 1
    head += ["", "Why" * target.predictor.informed]
    columns.append(["unusual" * one.unusual for one in result.predictions])
    whys = (
        [*(_oddities(target.predictor, row) if one.unusual and adds else ()), *_why(row, adds, scale)]
        for row, one, adds in zip(result.rows, result.predictions, result.reasons, strict=True)
    )
    columns.append(list(map("; ".join, whys)))
    yield TableBlock(head, [list(row) for row in zip(*columns, strict=True)], numbers)
    if target.predictor.informed:
        usual = digits(usual_prediction(target.predictor), scale)
        yield Text(f"The reasons count from a part with the usual values, whose {name} is {usual}.", "faint")
        if len(result.rows) > MOST_EXPLAINED:
            yield Text(f"Only the first {MOST_EXPLAINED:,} rows have reasons.", "faint")
        if target.measure.has_limits:
            yield Text(f"Out of tolerance is the chance that {name} is {_outside(target)}.", "faint")


def _outside(target: Target) -> str:
    ends = {"under": target.lower, "over": target.upper}
    return " or ".join(f"{word} {limit:.10g}" for word, limit in ends.items() if limit is not None)


def _oddities(predictor: Predictor, row: Row) -> list[str]:
    found = []
    for item in (*predictor.inputs, *predictor.watched):
        name, value = plain(item.feature), row.get(item.feature)
        if value is None or value != value:
            found += [f"{name} is missing"] * (item in predictor.inputs)
        elif item.encode([value])[1][0]:
            if isinstance(item, Category):
                found.append(f"{name} {_value(value)} is new")
            else:
                found.append(f"{name} was only tried from {item.lowest:g} to {item.highest:g}")
    return found[:REASONS_SHOWN] or ["no part in training had these values together"]


def _why(row: Row, adds: dict[str, float] | None, width: float) -> Iterator[str]:
    return (
        f"{plain(name)} {_value(row.get(name))} {'adds' if amount > 0 else 'takes off'} {digits(abs(amount), width)}"
        for name, amount in list((adds or {}).items())[:REASONS_SHOWN]
        if abs(amount) > LEAST_REASON * width
    )


def _value(value: Value) -> str:
    return value if isinstance(value, str) else "unknown" if value is None or value != value else f"{value:.6g}"
