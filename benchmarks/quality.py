"""What the quality predictors cost, and whether they tell the truth.

python -m benchmarks.quality speed
python -m benchmarks.quality honesty [--seeds N] [--cases NAME...]
python -m benchmarks.quality advice [--seeds N]
python -m benchmarks.quality trees FILE --target COL [the other options of `scrapwatch quality`]
"""

import argparse
import sys
from time import process_time

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from analysis.quality.advice import advise
from analysis.quality.sample import make_sample
from analysis.quality.train import train
from scrapwatch.commands import quality
from scrapwatch.commands.quality_files import read_training
from tests.analysis.quality import cell, lathe

TRAINING_SECONDS, PREDICTION_MS = 30, 5
HOLDING, REMOVAL_SHARE = 0.95, 0.85
PLAIN_TREES = {"tree": DecisionTreeRegressor, "boosting": GradientBoostingRegressor, "forest": RandomForestRegressor}
CASES = {case.__name__: case for case in (cell.planted, cell.skewness, cell.noise, cell.repeated_noise, cell.drift)}
PARTS, FEATURES, NEW_PARTS = 60, 12, 1000


def speed(_: argparse.Namespace) -> bool:
    rng = np.random.default_rng(0)
    table, ra = cell.planted(rng, 100, 60)
    # Where every feature counts a little, none can be pruned and a prediction costs the most.
    measures = {"2 features count": ra, "all count": np.exp(0.05 * table.sum(axis=1)).rename("Ra")}
    rows, met = cell.features(rng, 500, 60).to_dict("records"), True
    for name, measured in measures.items():
        start = process_time()
        predictor, report = train(table, measured)
        trained = process_time()
        for row in rows:
            predictor.predict([row])
        seconds, ms = trained - start, 1000 * (process_time() - trained) / len(rows)
        print(
            f"100 parts, 60 features, {name}: {report.model} keeps {len(report.kept)};"
            f" training {seconds:.1f} CPU s ({seconds / TRAINING_SECONDS:.0%} of {TRAINING_SECONDS} s),"
            f" one part alone {ms:.2f} CPU ms ({ms / PREDICTION_MS:.0%} of {PREDICTION_MS} ms)"
        )
        met &= seconds < TRAINING_SECONDS and ms < PREDICTION_MS
    return met


def honesty(args: argparse.Namespace) -> bool:
    """A drift goes on from where training ended, for as long as a fold; other new parts are drawn afresh."""
    print(f"{PARTS} parts, {FEATURES} features\ncase            proven  any skill  reported/true MAE   coverage")
    for name in args.cases:
        results = []
        for seed in range(args.seeds):
            rng = np.random.default_rng(seed)
            if name == "drift":
                whole = cell.drift(rng, PARTS + PARTS // 5, FEATURES)
                known, new = [one[:PARTS] for one in whole], [one[PARTS:] for one in whole]
            else:
                known, new = CASES[name](rng, PARTS, FEATURES), CASES[name](rng, NEW_PARTS, FEATURES)
            predictor, report = train(*known, in_order=False)  # as from a file without times
            results.append((report.skill, predictor.informed, report.error.mae, *cell.on_new_parts(predictor, *new)))
        skill, informed, reported, true, coverage = np.array(results).T
        print(
            f"{name:15} {skill.sum():2.0f} of {args.seeds} {informed.sum():5.0f}"
            f" {reported.sum() / true.sum():8.2f} {coverage.mean():20.1%}",
            flush=True,
        )
    return True


def advice(args: argparse.Namespace) -> bool:
    """Each seed plants a law of its own. The advice holds if the true Ra at its settings is within the limit."""
    print("law       runs  advised  holds  median share of the best removal rate")
    met = True
    for law in (lathe.power_law, lathe.surface):
        results = []
        for seed in range(args.seeds):
            rng = np.random.default_rng(seed)
            truth, runs = law(rng), lathe.runs((27, 36, 48, 64)[seed % 4])
            limit, force = lathe.limit(rng, truth), seed // 4 % 2 == 1  # half of them have a force sensor too
            predictor, _ = train(*lathe.measured(rng, runs, truth, force), in_order=False)
            best = advise({"Ra": predictor}, lathe.question(limit)).best
            results.append((True, *lathe.judged(best.settings, truth, limit)) if best else (False, False, 0))
        advised, holds, share = np.array(results, dtype=float).T
        print(
            f"{law.__name__:9} 27-64 {advised.sum():4.0f} {holds.sum():5.0f} of {args.seeds} {np.median(share):8.1%}",
            flush=True,
        )
        met &= holds.mean() >= HOLDING and np.median(share) >= REMOVAL_SHARE
    return bool(met)


def trees(args: argparse.Namespace) -> bool:
    """The plain models have scikit-learn's defaults and every usable feature."""
    training, met = read_training(args), True
    for name, measured in training.measured.items():
        features, groups = training.features_for(name), training.groups
        _, report = train(features, measured, groups=groups, in_order=training.in_order, keep=training.keep)
        sample = make_sample(features, measured, groups, training.keep, training.in_order)
        print(f"{name}: {report.model} on {len(report.kept)} of {report.features} features {report.error.headline:.1f}")
        for label, model in PLAIN_TREES.items():
            folds = PredefinedSplit(sample.folds.fold)
            predicted = cross_val_predict(model(random_state=0), sample.x, sample.measured, cv=folds)
            error = sample.error(sample.to_model(predicted)).headline
            print(f"  plain {label} {error:.1f}")
            met &= report.error.headline <= error
        print(f"  mean {report.error_baseline.headline:.1f}")
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers()
    parser.set_defaults(run=speed)
    parsers = {run: commands.add_parser(run.__name__) for run in (speed, honesty, advice, trees)}
    for run, own in parsers.items():
        own.set_defaults(run=run)
    for run in (honesty, advice):
        parsers[run].add_argument("--seeds", type=int, default=20)
    parsers[honesty].add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    quality.configure(parsers[trees])
    args = parser.parse_args()
    with threadpool_limits(1):
        sys.exit(0 if args.run(args) else "a target was missed")


if __name__ == "__main__":
    main()
