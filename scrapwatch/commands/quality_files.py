"""Reads the measured parts that `scrapwatch quality` learns from."""

from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.gauges import read_with
from analysis.parts.assembly import as_labels
from analysis.quality.folds import joint_groups
from analysis.summary_versions import one_meaning
from analysis.vocabulary import listed
from scrapwatch.column_names import PREFIXES, named, spelled
from scrapwatch.commands.choice_options import choice_of
from scrapwatch.commands.file_options import saved_mapping
from scrapwatch.commands.plain_tables import add_conditions, check_numbers, in_time_order, table_mapping, time_columns
from scrapwatch.errors import UsageError
from stream.mapping.choice import chosen_rows
from stream.mapping.mapping import several
from stream.mapping.table import commonest_spellings
from stream.mapping.tables import read_table
from stream.names import columns, counted, matching


@dataclass(frozen=True)
class Training:
    features: pd.DataFrame
    measured: pd.DataFrame
    groups: pd.Series | None
    in_order: bool  # the rows are known to be in the order of making
    keep: list[str]
    sensors: dict[str, list[str]]
    units: dict[str, str]
    notes: list[str]

    def features_for(self, target: str) -> pd.DataFrame:
        """Without what is read together with another target. Training itself sets aside and lists the target's own."""
        others = set().union(*self._read_with.values()) - self._read_with[target]
        return self.features.drop(columns=list(others - {*self.keep}))

    @cached_property
    def _read_with(self) -> dict[str, set[str]]:
        return {name: read_with(list(self.features), name) for name in self.measured}


def read_training(args: Namespace) -> Training:
    saved = saved_mapping(args)
    table = read_table(args.files, table_mapping(args))
    add_conditions(args, table)
    frame = table.frame

    def also(*names: str) -> list[str]:
        """A saved mapping serves many files, and may name columns that these lack."""
        return [found for name in names for found in matching(frame, name, table.headings)]

    def typed(option: str) -> list[str]:
        return columns(frame, (spelled(frame, name) for name in vars(args)[option]), f"--{option}", table.headings)

    of_records = {"part", "time"} <= {*frame} and any(name.startswith(PREFIXES) for name in frame)
    targets = typed("target")
    grouping = list(dict.fromkeys(named(frame, name, "--group") for name in args.group))
    times = time_columns(table) or ["time"] * (of_records and frame["time"].dtype.kind == "M")
    ignored = typed("ignore") + ["part", "result"] * of_records
    ignored += also(*saved.ignore, *several(saved.part), *several(saved.result), *several(saved.code), *saved.measured)
    keep = typed("keep") + also(*saved.keep)
    categories = typed("category") + also(*saved.categories)
    for name in targets:
        check_numbers(table, name, "--target")
        if name in (*grouping, *times):
            raise UsageError(f"{name} cannot be both a --target and the {'--group' if name in grouping else '--time'}")

    dates = [name for name in frame if frame[name].dtype.kind == "M" and name not in (*grouping, *times, *ignored)]
    notes = [f"{listed(dates)}: dates are no features; --time COL orders the parts by one"] if dates else []
    if times:
        frame = in_time_order(table, times)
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
    if not (meant := one_meaning(features)).equals(features):
        notes.append("summaries of an earlier version, which cover the time in the air too, are left out")
    return Training(
        features=meant,
        measured=frame[targets],
        groups=groups,
        in_order=bool(times) or args.in_order,
        keep=keep,
        sensors=_sensors(args.sensor, features, table.headings),
        units=table.units,
        notes=[table.summary(), *table.notes, *notes],
    )


def _sensors(texts: list[str], features: pd.DataFrame, headings: dict[str, str]) -> dict[str, list[str]]:
    """`force=Fx,Fy,Fz` is one sensor. Without a name, each column that fits is a sensor of its own."""
    sensors: dict[str, list[str]] = {}
    for text in texts:
        name, _, patterns = text.rpartition("=")
        typed = [spelled(features, own.strip()) for own in patterns.split(",")]
        for feature in columns(features, typed, "--sensor", headings):
            sensors.setdefault(name.strip() or feature, []).append(feature)
    return sensors


def _labels(cells: pd.Series, *, exact: bool) -> pd.Series:
    labels = as_labels(cells).str.normalize("NFC")
    return labels if exact else labels.replace(commonest_spellings(labels.value_counts()))
