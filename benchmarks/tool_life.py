"""The parts left against "mean life less age", with each tool held out in turn.

python -m benchmarks.tool_life planted
python -m benchmarks.tool_life file mill.csv --target VB --limit 0.4 --tool case --age run [--sensors]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.errors import AnalysisError
from analysis.quality.live_tools import MAE_TO_DEVIATION
from analysis.quality.options import Measure
from analysis.quality.tool_changes import Tool
from analysis.quality.tool_life import Wear

LOOKS = 12  # at each tool, spread evenly over its life
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "straight": lambda used: used,
    "slowing": np.sqrt,
    "quickening": lambda used: used**2.5,
    "three stages": lambda used: 0.3 * (1 - np.exp(-20 * used)) + 0.3 * used + 0.4 * used**6,
}


def looks(wear: Wear, tool: Tool, life: float, mean_life: float, *, measured: bool = True) -> Iterator[list[float]]:
    """The truth, the plain guess, and our low, middle and high, from what was known of the tool at some ages."""
    before = np.flatnonzero(tool.age < life)
    for last in np.unique(np.linspace(0, len(before) - 1, LOOKS).round().astype(int)):
        readings, age = wear.readings.copy(), tool.age[last]
        if not measured:
            readings[0, tool.rows] = np.nan
        try:
            ours = replace(wear, readings=readings).parts_left(Tool("", tool.rows[: last + 1], tool.age[: last + 1]))
        except AnalysisError:
            continue
        yield [life - age, max(mean_life - age, 0), ours.low, ours.left, ours.high]


def scores(rows: list[list[float]]) -> dict[str, float]:
    truth, plain, low, left, high = np.array(rows).T
    return {
        "forecasts": len(truth),
        "error": np.abs(left - truth).mean(),
        "plain error": np.abs(plain - truth).mean(),
        "covered %": 100 * np.mean((low <= truth) & (truth <= high)),
        "too hopeful %": 100 * np.mean(truth < low),
        "width": np.mean(high - low),
    }


def planted(
    shape: str, seed: int, earlier: int = 5, noise: float = 0.04, changed_at: float = 1.1, spread: float = 0.25
) -> list[list[float]]:
    """Lives of about 200 parts, each with a shape of its own and every tenth part measured. The last tool is judged."""
    rng = np.random.default_rng(seed)
    lives, tables = 200 * rng.lognormal(0, spread, earlier + 1), []
    for number, life in enumerate(lives):
        age = np.arange(1.0, life * (changed_at if number < earlier else 1))
        worn = SHAPES[shape]((age / life) ** rng.lognormal(0, 0.15)) + rng.normal(0, noise, len(age))
        tables.append(pd.DataFrame({"tool": float(number), "wear": np.where(age % 10, np.nan, 0.05 + 0.25 * worn)}))
    table = pd.concat(tables, ignore_index=True)
    nothing = np.full(len(table), np.nan)
    wear = Wear.of(table[["tool"]], table["wear"].to_numpy(), Measure(upper=0.3, tool="tool"), nothing)
    return list(looks(wear, wear.tools[-1], lives[-1], lives[:-1].mean() if earlier else np.nan))


def of_planted(args: argparse.Namespace) -> Iterator[tuple[str, list[list[float]]]]:
    for name, options in {
        "5 earlier tools": {},
        "noise of 15%": {"noise": 0.15},
        "lives within 5%": {"spread": 0.05},
        "changed at 70%": {"changed_at": 0.7},
        "the first tool": {"earlier": 0},
    }.items():
        for shape in SHAPES:
            yield f"{name}, {shape}", [row for seed in range(args.seeds) for row in planted(shape, seed, **options)]


def of_file(args: argparse.Namespace) -> Iterator[tuple[str, list[list[float]]]]:
    table = pd.read_csv(args.files[0])
    for path in args.files[1:]:
        table = table.merge(pd.read_csv(path), on=[args.tool, args.age])
    values = table[args.target].max(axis=1).to_numpy()
    features = table.drop(columns=args.target).select_dtypes("number").astype(float)
    for limit in args.limit:
        measure = Measure(upper=limit, tool=args.tool, tool_age=args.age)
        wear = Wear.of(features, values, measure, np.full(len(table), np.nan))
        lives = {number: life for number, tool in enumerate(wear.tools) if (life := _life(tool, values, limit))}
        rows = []
        for number, life in lives.items():
            tool, mean_life = wear.tools[number], np.mean([own for at, own in lives.items() if at != number])
            own = _with_predictions(wear, tool, features, args.tool) if args.sensors else wear
            rows += looks(own, tool, life, float(mean_life), measured=not args.sensors)
        yield f"limit {limit:g}, {len(lives)} tools", rows


def _life(tool: Tool, values: np.ndarray, limit: float) -> float | None:
    """Between the last measurement under the limit and the first that is not."""
    known = np.isfinite(values[tool.rows])
    age, wear = tool.age[known], values[tool.rows][known]
    first = int((wear >= limit).argmax())
    return float(np.interp(limit, wear[first - 1 : first + 1], age[first - 1 : first + 1])) if first else None


def _with_predictions(wear: Wear, tool: Tool, features: pd.DataFrame, name: str) -> Wear:
    from analysis.quality.train import train

    others = features.drop(index=tool.rows)
    measured = pd.Series(wear.readings[0], name="wear")[others.index]
    predictor, report = train(others.drop(columns=name), measured, groups=others[name])
    readings = wear.readings.copy()
    if report.skill:
        readings[1, tool.rows] = [one.value for one in predictor.predict(features.iloc[tool.rows].to_dict("records"))]
    return replace(wear, readings=readings, error=report.error.mae * MAE_TO_DEVIATION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(required=True)
    made, file = kinds.add_parser("planted"), kinds.add_parser("file")
    made.add_argument("--seeds", type=int, default=20)
    made.set_defaults(cases=of_planted)
    file.add_argument("files", nargs="+", help="joined on the tool and its age")
    file.add_argument("--target", nargs="+", required=True, help="the largest of these is the wear")
    file.add_argument("--limit", nargs="+", type=float, required=True)
    file.add_argument("--tool", required=True)
    file.add_argument("--age", required=True)
    file.add_argument("--sensors", action="store_true", help="the held-out tool is never measured, only predicted")
    file.set_defaults(cases=of_file)
    args = parser.parse_args()
    print(pd.DataFrame({name: scores(rows) for name, rows in args.cases(args)}).T.round(1).to_string())


if __name__ == "__main__":
    main()
