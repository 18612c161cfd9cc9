"""Recordings on disk as signals: recorders' exports, tables with a column for each channel, and signals in JSON."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import DecodeError, Raw, json, structs

from analysis.parts.assembly import as_labels
from analysis.summary import MIN_SAMPLES
from stream.decode import record_of
from stream.errors import InputError
from stream.formats.recorders import read_header
from stream.mapping.channels import read_channels
from stream.mapping.guess.times import utc_times
from stream.mapping.mapping import Mapping
from stream.mapping.numbers import readings
from stream.mapping.table import Origin, Table
from stream.mapping.tables import table_of
from stream.names import matching
from stream.signals import Signal, decode_signal
from stream.sources.files import Source, sources

MAX_OPERATIONS = 50
PACKED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst", ".zip"}
NEXT_SIGNAL = re.compile(r"(?<=\})\s*[\r\n]\s*(?=\{)")  # inside one signal, a comma would stand between them


@dataclass(frozen=True, kw_only=True)
class Given:
    """What the user says about the recordings. It overrides what they say themselves."""

    cut: dict[str, Any] = field(default_factory=dict)  # any of `line`, `part`, `station` and `time`
    values: dict[str, float | str] = field(default_factory=dict)
    measured: dict[str, float] = field(default_factory=dict)
    rate_hz: float | None = None
    operation: str | None = None  # the column that tells the cuts of one recording apart
    whole: bool = False
    mapping: Mapping = field(default_factory=Mapping)  # how the files are written, and what to ignore


@dataclass(frozen=True)
class Recording:
    name: str
    signal: Signal
    notes: list[str]  # whatever was decided or left out, for the user


def read_recordings(path: Path, given: Given) -> Iterator[Recording]:
    """One for each cut in the file. Raises InputError."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: name its files, as in {path / '*.csv'}")
    (source,) = sources(path, given.mapping)
    if isinstance(source.content, str) and source.kind == "json" and '"channels"' in source.content:
        if given.operation:
            raise InputError(
                f"{source.name} holds signals, which have no column for --operation: give each a `station`"
            )
        yield from _signals(source.name, source.content, given)
    else:
        with naming(source.name):
            recordings = _sampled(path, source, given)
        yield from recordings


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts the recording's name in front of an error that lacks it."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if name in str(error) else f"{name}: {error}") from error


def _signals(name: str, text: str, given: Given) -> Iterator[Recording]:
    try:
        listed = text.lstrip().startswith("[")
        payloads = json.decode(text, type=list[Raw]) if listed else [one.encode() for one in NEXT_SIGNAL.split(text)]
    except (DecodeError, RecursionError) as error:
        raise InputError(f"{name} is no list of signals: {error}") from error
    for number, payload in enumerate(payloads, start=1):
        place = f"{name}, signal {number}" if len(payloads) > 1 else name
        with naming(place):
            signal = decode_signal(bytes(payload))
            ignored = {name for pattern in given.mapping.ignore for name in matching(list(signal.channels), pattern)}
            if not (channels := {name: samples for name, samples in signal.channels.items() if name not in ignored}):
                raise InputError("--ignore leaves no channel")
            cut = record_of(_overridden(structs.asdict(signal.cut), given))
            signal = Signal(cut, given.rate_hz or signal.rate_hz, channels, given.whole or signal.whole)
        yield Recording(place, signal, [])


def _sampled(path: Path, source: Source, given: Given) -> list[Recording]:
    header = read_header(source.content, source.name) if isinstance(source.content, str) else None
    table = table_of([replace(source, content=header.samples) if header else source], given.mapping)
    notes = [] if header else list(table.notes)
    rate_hz = given.rate_hz
    if header and not rate_hz and (written := header.rate_hz or header.step_s):
        point, comma, _ = readings(written)
        if not (rate_hz := float(np.nan_to_num(comma if table.decimal == "," or np.isnan(point) else point))):
            raise InputError(f"the sampling rate is {written!r}: give --rate")
        rate_hz = rate_hz if header.rate_hz else 1 / rate_hz
    operations = table.frame.pop(_operation_column(table, given.operation)) if given.operation else None
    rate_hz, channels = read_channels(table, rate_hz, notes)
    time = given.cut.get("time") or (header and header.time and _recorded(header.time, table, notes))
    if not time:
        time = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
        notes.append("the time of the cut is taken to be when the file was last changed (--time gives another)")
    part = (path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path).stem
    cut = record_of(_overridden({"part": part, "time": time, "values": {}, "measured": {}}, given))
    recording = Recording(source.name, Signal(cut, rate_hz, channels, given.whole), notes)
    return [recording] if operations is None else _split(recording, as_labels(operations))


def _operation_column(table: Table, wanted: str) -> str:
    if len(names := matching(table.frame, wanted)) != 1:
        raise InputError(f"--operation {wanted} must name one of the columns {', '.join(table.frame)}")
    return names[0]


def _split(recording: Recording, operations: pd.Series) -> list[Recording]:
    """Each operation becomes a station of the part, at the time when it began."""
    signal, recordings = recording.signal, []
    if (count := operations.nunique()) > MAX_OPERATIONS:
        raise InputError(f"{operations.name} has {count:,} values; a recording has up to {MAX_OPERATIONS} operations")
    if unnamed := operations.isna().sum():
        recording.notes.append(f"{unnamed:,} samples name no operation, and are left out")
    for name in operations.dropna().unique():
        if len(rows := np.flatnonzero(operations == name)) < MIN_SAMPLES:
            recording.notes.append(f"operation {name} has a single sample, and is left out")
            continue
        began = signal.cut.time + timedelta(seconds=rows[0] / signal.rate_hz)
        cut = record_of(structs.asdict(signal.cut) | {"station": name, "time": began})
        own = replace(signal, cut=cut, channels={channel: all_[rows] for channel, all_ in signal.channels.items()})
        recordings.append(Recording(f"{recording.name}, operation {name}", own, recording.notes))
    if not recordings:
        raise InputError(f"{operations.name} names no operation with {MIN_SAMPLES} samples or more")
    return recordings


def _recorded(written: str, samples: Table, notes: list[str]) -> datetime:
    origin = Origin(samples.origins[0].name, "", np.array(["header"]), "in its", np.ones(1))
    try:
        time = utc_times(Table(pd.DataFrame({"Date": [written]}), [origin], samples.mapping, notes), ["Date"])[0]
    except InputError as error:
        raise InputError(f"{error}; or give --time") from error
    if not samples.mapping.timezone:
        notes.append("the header's time is taken as UTC (--timezone names the plant's zone)")
    return time.to_pydatetime()


def _overridden(cut: dict[str, Any], given: Given) -> dict[str, Any]:
    return cut | given.cut | {"values": cut["values"] | given.values, "measured": cut["measured"] | given.measured}
