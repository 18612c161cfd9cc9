"""Reads the files of `scrapwatch quality`: the measured parts, and the parts to predict."""

from argparse import Namespace
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.parts.assembly import as_labels
from analysis.quality.columns import ID_NAME
from analysis.quality.folds import joint_groups
from analysis.quality.predictor import Predictor
from scrapwatch.commands.choice_options import choice_of
from scrapwatch.commands.file_options import mapping_with, saved_mapping, written_as
from scrapwatch.errors import UsageError
from stream.errors import InputError
from stream.mapping.choice import chosen_rows
from stream.mapping.guess.times import utc_times
from stream.mapping.mapping import Mapping, several
from stream.mapping.table import Table, commonest_spellings
from stream.mapping.tables import read_table
from stream.names import column, columns, counted, listed, matching


@dataclass(frozen=True)
class Training:
    """The rows are in the order of making."""

    features: pd.DataFrame
    measured: pd.DataFrame
    groups: pd.Series | None
    keep: list[str]
    units: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class NewParts:
    name: str
    features: pd.DataFrame  # under the training file's names
    ids: dict[str, list[str]]  # the columns that say which part a row is
    notes: list[str]

    def rows_for(self, predictor: Predictor, measure: str) -> list[dict[str, float | str]]:
        """An empty cell makes its part unusual. A whole column that is absent is a mistake, and raises InputError."""
        if lacking := [name for name in predictor.features if name not in self.features]:
            raise InputError(
                f"--predict: {self.name} lacks {listed(lacking)}, which the predictor of {measure} uses;"
                " add what is lacking, or train without it (--ignore)"
            )
        return self.features.to_dict("records")


def read_training(args: Namespace) -> Training:
    saved = saved_mapping(args)
    table = read_table(args.files, _mapping(args, saved))
    frame = table.frame

    def also(*names: str) -> list[str]:
        """A saved mapping serves many files, and may name columns that these lack."""
        return [found for name in names for found in matching(frame, name, table.headings)]

    targets = columns(frame, args.target, "--target", table.headings)
    grouping = list(dict.fromkeys(column(frame, name, "--group") for name in args.group))
    times = [column(frame, name, "--time") for name in several(table.mapping.time or table.roles.get("time"))]
    ignored = columns(frame, args.ignore, "--ignore", table.headings)
    ignored += also(*saved.ignore, *several(saved.part), *several(saved.result), *several(saved.code), *saved.measured)
    keep = columns(frame, args.keep, "--keep", table.headings) + also(*saved.keep)
    categories = columns(frame, args.category, "--category", table.headings) + also(*saved.categories)
    for name in targets:
        _check_numbers(table, name, "--target")
        if name in (*grouping, *times):
            raise UsageError(f"{name} cannot be both a --target and the {'--group' if name in grouping else '--time'}")

    dates = [name for name in frame if frame[name].dtype.kind == "M" and name not in (*grouping, *times, *ignored)]
    notes = [f"{listed(dates)}: dates are no features; --time COL orders the parts by one"] if dates else []
    if times:
        # A part without a time stays beside the row before it.
        frame = frame.loc[utc_times(table, times).ffill().bfill().sort_values(kind="stable").index]
    frame = frame[chosen_rows(choice_of(args), table, times, notes)[frame.index]]
    features = frame.drop(
        columns=[*targets, *grouping, *times, *ignored, *dates, *table.roles.values()], errors="ignore"
    )
    for name in features:
        if name in categories or features[name].dtype != np.float64:
            features[name] = _labels(features[name], exact=name in keep).astype("category")
    for name in targets:
        if unmeasured := int(frame[name].isna().sum()):
            notes.append(f"{name} is empty in {counted(unmeasured, 'row')}, which its predictor does not learn from")
    groups = joint_groups(frame[grouping]) if grouping else None
    return Training(features, frame[targets], groups, keep, table.units, [table.summary(), *table.notes, *notes])


def read_new_parts(args: Namespace, training: Training) -> NewParts:
    table = read_table([args.predict], replace(_mapping(args, saved_mapping(args)), join=()))
    features = {}
    for name, kind in training.features.dtypes.items():
        if own := matching(list(table.frame), name):
            if kind == np.float64:
                _check_numbers(table, own[0], "--predict")
            unit, trained_unit = table.units.get(own[0]), training.units.get(name)
            if unit and trained_unit and unit != trained_unit:
                raise InputError(f"--predict: {name} is in {unit}, but was in {trained_unit} in training")
            features[name] = (
                table.frame[own[0]] if kind == np.float64 else _as_trained(table.frame[own[0]], kind.categories)
            )
    if not features:
        raise InputError(f"--predict: {args.predict} has none of the features {listed(training.features)}")
    naming = [name for name in table.frame if name == table.roles.get("id") or ID_NAME.search(name)]
    ids = {name: as_labels(table.frame[name]).astype(object).fillna("").tolist() for name in naming}
    return NewParts(str(args.predict), pd.DataFrame(features), ids, [table.summary(), *table.notes])


def _mapping(args: Namespace, saved: Mapping) -> Mapping:
    """A predictor learns from the columns as they stand, whatever the mapping makes of them for records."""
    if saved.name_column:
        raise UsageError(f"{args.config} is for a long table, and `quality` needs a column for each value")
    plain = replace(saved, result=(), code=None, categories=(), labels={})
    return mapping_with(plain, written_as(args) | {"time": args.time})


def _labels(cells: pd.Series, *, exact: bool) -> pd.Series:
    labels = as_labels(cells).str.normalize("NFC")
    return labels if exact else labels.replace(commonest_spellings(labels.value_counts()))


def _as_trained(cells: pd.Series, known: pd.Index) -> pd.Series:
    spelling = {label.casefold(): label for label in known}
    labels = _labels(cells, exact=True)
    return labels.where(labels.isin(known), labels.str.casefold().map(spelling)).fillna(labels)


def _check_numbers(table: Table, name: str, option: str) -> None:
    values = table.frame[name].dropna()
    if values.dtype != np.float64 and len(values):
        row = pd.to_numeric(values.astype("str"), errors="coerce").isna().idxmax()
        raise InputError(f"{option}: {name} must hold numbers, but {table.where(row)} has {str(values[row])!r}")
