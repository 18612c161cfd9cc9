"""Reads the parts to predict, from tables or from recordings, and fits them to a model's names."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from analysis.parts.assembly import as_labels
from analysis.quality.columns import ID_NAME
from analysis.quality.inputs import Category, Input
from analysis.quality.saved import SavedModel
from analysis.summary_versions import CLASH, SUMMARY_NAME, clashes
from analysis.vocabulary import listed
from scrapwatch.column_names import plain, spelled
from scrapwatch.commands.choice_options import choice_of
from scrapwatch.commands.config_option import configured
from scrapwatch.commands.cut_options import parse_rate, parse_setting
from scrapwatch.commands.file_options import mapping_with, written_as
from scrapwatch.commands.plain_tables import add_conditions, check_numbers, table_mapping, time_columns
from scrapwatch.errors import UsageError
from scrapwatch.wording.predictions import Predicted
from stream.errors import InputError
from stream.formats.recorders import read_header
from stream.mapping.choice import chosen_rows
from stream.mapping.mapping import RECORDINGS, Mapping, several
from stream.mapping.recordings import Given, naming, read_recordings
from stream.mapping.table import Origin, Table
from stream.mapping.tables import table_of
from stream.names import matching
from stream.signals import summary_of
from stream.sources.files import Source, files_of, sources

PART_NAMES = ("part", "sn", "barcode")


@dataclass(frozen=True)
class NewParts:
    table: Table
    frame: pd.DataFrame  # the chosen rows
    ids: dict[str, list[str]]  # the columns that say which part a row is, the likeliest serial first
    notes: list[str]

    @property
    def name(self) -> str:
        return listed((origin.name for origin in self.table.origins), most=3)

    def find(self, feature: str) -> str | None:
        return next(iter(matching(list(self.frame), spelled(self.frame, feature))), None)

    def check(self, feature: str, is_number: bool, trained_unit: str | None) -> None:
        """Raises InputError."""
        if (own := self.find(feature)) is None:
            return
        if is_number:
            check_numbers(self.table, own, "the parts to predict")
        if (unit := self.table.units.get(own)) and trained_unit and unit != trained_unit:
            raise InputError(f"{self.name}: {feature} is in {unit}, but was in {trained_unit} in training")


def add_recording_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("where the files are recordings").add_argument
    add("--rate", type=parse_rate, metavar="HZ", help="the sampling rate, where a file does not give it")
    add("--operation", metavar="COL", help="the column that names the operation, where one file has several")
    add("--whole", action="store_true", help="summarise the time in the air too")
    text = "a setting that the files lack, such as feed=0.1 (repeatable)"
    add("--set", type=parse_setting, action="append", default=[], metavar="NAME=VALUE", help=text)


def read_new_parts(args: Namespace, paths: Sequence[Path], features: Sequence[str], *, choosing: bool) -> NewParts:
    """With `choosing`, the options for joining files and choosing parts apply to these files. Raises InputError."""
    mapping = table_mapping(args) if choosing else replace(table_mapping(args), join=())
    files = sources(paths, mapping)
    first, summaries = next(files), [name for name in features if SUMMARY_NAME.fullmatch(name)]
    table = None if _is_recording(first) else table_of([first, *files], mapping)
    if table is None or _holds_samples(table, summaries):
        table = _summarised(args, paths, features)
    else:
        for name, value in dict(vars(args).get("set", ())).items():
            if matching(list(table.frame), spelled(table.frame, name)):
                raise UsageError(f"--set {name}: the files have that column already")
            table.frame[name] = value
        add_conditions(args, table)
    frame, notes = table.frame, [table.summary(), *table.notes]
    if choosing:
        times = time_columns(table) or ["time"] * ("time" in frame)
        frame = frame[chosen_rows(choice_of(args), table, times, notes)]
    serials = [table.roles.get("id"), *several(mapping.part), *(own for own in frame if own.casefold() in PART_NAMES)]
    others = sorted(filter(ID_NAME.search, frame), key=lambda own: -frame[own].nunique())
    shown = [own for own in (*serials, *others) if own and own in frame]
    ids = {own: as_labels(frame[own]).astype(object).fillna("").tolist() for own in shown}
    new = NewParts(table, frame, ids, notes)
    if not any(map(new.find, features)):
        raise InputError(f"{new.name} has none of the features {listed(features)}")
    return new


def predict_parts(model: SavedModel, new: NewParts) -> list[Predicted]:
    """An empty cell makes its part unusual. A kept column that is absent is a mistake, and raises InputError."""
    found = []
    for target in model.targets:
        predictor = target.predictor
        if predictor.informed and (lacking := [name for name in predictor.features if new.find(name) is None]):
            raise InputError(
                f"{new.name} lacks {listed(map(plain, lacking))}, which the predictor of {plain(target.name)} uses;"
                " add what is lacking, or train without it (--ignore)"
            )
        cells = {}
        for item in (*predictor.inputs, *predictor.watched):
            new.check(item.feature, not isinstance(item, Category), model.units.get(item.feature))
            if own := new.find(item.feature):
                cells[item.feature] = _as_trained(new.frame[own], item)
        used = (plain(new.find(name) or name) for name in predictor.features)
        if (other := clashes(plainly_named(new.frame), used, model.summaries)).any():
            raise InputError(f"{new.table.where(new.frame.index[other.argmax()])}: {CLASH}")
        found.append(
            Predicted.of(target, pd.DataFrame(cells, new.frame.index).to_dict("records") or [{}] * len(new.frame))
        )
    return found


def plainly_named(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.rename(columns=plain)
    return frame.loc[:, ~frame.columns.duplicated()]


def _as_trained(cells: pd.Series, item: Input) -> pd.Series:
    if not isinstance(item, Category):
        return cells
    known, labels = (*item.levels, *item.rare), as_labels(cells).str.normalize("NFC")
    spelling = {label.casefold(): label for label in known}
    return labels.where(labels.isin(known), labels.str.casefold().map(spelling)).fillna(labels)


def _is_recording(source: Source) -> bool:
    if not isinstance(text := source.content, str):
        return False
    return '"channels"' in text if source.kind == "json" else read_header(text, source.name) is not None


def _holds_samples(table: Table, summaries: list[str]) -> bool:
    """It has a column for a channel whose summaries are wanted, and none of those."""
    channels = {match[1].rpartition(".")[2] for name in summaries if (match := SUMMARY_NAME.fullmatch(name))}
    has_summaries = any(map(SUMMARY_NAME.fullmatch, table.frame))
    return not has_summaries and any(matching(list(table.frame), own) for own in channels | {"fx", "fy"} if channels)


def _summarised(args: Namespace, paths: Sequence[Path], features: Iterable[str]) -> Table:
    """A row for each cut; or for each part, where the features are named after the stations of its cuts."""
    options, wanted = vars(args), [plain(name) for name in features]
    given = Given(
        values=dict(options.get("set", ())),
        rate_hz=options.get("rate"),
        operation=options.get("operation"),
        whole=options.get("whole", False),
        mapping=mapping_with(configured(args).mapping.get(RECORDINGS, Mapping()), written_as(args)),
    )
    rows: dict[object, dict[str, object]] = {}
    origins, notes = [], []
    for path in dict.fromkeys(files_of(paths)):
        before = len(rows)
        for recording in read_recordings(path, given):
            with naming(recording.name):
                cut = summary_of(recording.signal)
            notes += recording.notes
            joined = any(name.startswith(f"{cut.station}.") for name in wanted)
            row = rows.setdefault((cut.line, cut.part) if joined else len(rows), {})
            row |= {"line": cut.line, "part": cut.part, "station": cut.station, "time": cut.time}
            row |= {f"{cut.station}.{name}" if joined else name: value for name, value in cut.values.items()}
        numbers = np.arange(1, len(rows) - before + 1)
        origins.append(Origin(str(path), "", numbers, "cut", numbers))
    return Table(pd.DataFrame(rows.values()), origins, Mapping(), list(dict.fromkeys(notes)))
