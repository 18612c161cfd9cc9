"""A signal, which is one whole cut, to and from JSON, and its summary as a record."""

from base64 import b64decode, b64encode
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from analysis.errors import AnalysisError
from analysis.summary import summarise
from storage.record import Record
from stream.decode import record_of
from stream.errors import InputError
from stream.limits import MAX_NAME_LENGTH, MAX_SIGNAL_BYTES

MAX_CHANNELS = 256
MAX_RATE_HZ = 1e9
MAX_CHANNEL_NAME_LENGTH = MAX_NAME_LENGTH - len("_fd_dominant_hz")
MAX_REASON_LENGTH = 500
PACKED = np.dtype("<f4")
DYNAMOMETER_CHANNELS = frozenset({"fx", "fy", "fz", "fa", "mx", "my", "mz"})


@dataclass(frozen=True)
class Signal:
    cut: Record  # which part it is, with the machine's settings as values
    rate_hz: float
    channels: dict[str, np.ndarray]
    whole: bool = False  # no time in the air is looked for

    def __post_init__(self) -> None:
        if not 0 < self.rate_hz <= MAX_RATE_HZ:
            raise InputError(f"the sampling rate is {self.rate_hz:g} Hz; it must be above 0 and at most 1 GHz")


class _Message(msgspec.Struct, forbid_unknown_fields=True):
    """What a signal shares with a record is checked as a record. Samples are parsed last, a channel at a time."""

    part: Any
    time: Any
    rate_hz: float
    channels: dict[str, msgspec.Raw]
    line: Any = None
    station: Any = None
    values: Any = None
    result: Any = None
    measured: Any = None
    whole: bool = False


def summarise_message(payload: bytes) -> Record:
    """Raises InputError, and nothing else, for a message that is no signal. The largest take a second or two."""
    return summary_of(decode_signal(payload))


def summary_of(signal: Signal) -> Record:
    try:
        summary = summarise(signal.channels, signal.rate_hz, whole=signal.whole)
    except AnalysisError as error:
        raise InputError(str(error)) from error
    if taken := summary.keys() & signal.cut.values.keys():
        raise InputError(f"the value `{min(taken)}` has the name of a channel's summary")
    return record_of(msgspec.structs.asdict(signal.cut) | {"values": signal.cut.values | summary})


def decode_signal(payload: bytes) -> Signal:
    if len(payload) > MAX_SIGNAL_BYTES:
        raise InputError(f"the signal has {len(payload):,} bytes; the limit is {MAX_SIGNAL_BYTES:,}")
    try:
        fields = msgspec.structs.asdict(msgspec.json.decode(payload.removeprefix(BOM_UTF8), type=_Message))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"not a signal: {error}".replace("`$.", "`")[:MAX_REASON_LENGTH]) from error
    rate_hz, channels, whole = fields.pop("rate_hz"), fields.pop("channels"), fields.pop("whole")
    cut, names = record_of(fields), channel_names(channels)
    samples = {name: _samples(name, raw) for name, raw in zip(names, channels.values(), strict=True)}
    return Signal(cut, rate_hz, samples, whole)


def encode_signal(signal: Signal) -> bytes:
    """Samples go as numbers, which lose nothing, or packed where only that fits in a message."""
    fields = msgspec.to_builtins(signal.cut) | {"rate_hz": signal.rate_hz} | ({"whole": True} if signal.whole else {})
    count = sum(map(len, signal.channels.values()))
    if count * len("0.0,") <= MAX_SIGNAL_BYTES:
        for written in (np.ndarray.tolist, _packed):
            channels = {name: written(samples) for name, samples in signal.channels.items()}
            if len(payload := msgspec.json.encode(fields | {"channels": channels})) <= MAX_SIGNAL_BYTES:
                return payload
    raise InputError(f"{count:,} samples do not fit in a signal of {MAX_SIGNAL_BYTES:,} bytes: send its summary")


def channel_names(written: Iterable[str]) -> list[str]:
    """Names stay as written, but `Fx` and `FX` are `fx`: a force has one name, whichever program recorded it."""
    names = [name.strip() for name in written]
    if not 0 < len(names) <= MAX_CHANNELS:
        raise InputError(f"there are {len(names):,} channels; a signal has 1 to {MAX_CHANNELS}")
    names = [name.lower() if name.lower() in DYNAMOMETER_CHANNELS else name for name in names]
    for name in names:
        if not 0 < len(name) <= MAX_CHANNEL_NAME_LENGTH:
            raise InputError(f"a channel's name has {len(name):,} characters; it needs 1 to {MAX_CHANNEL_NAME_LENGTH}")
        if names.count(name) > 1:
            raise InputError(f"two channels are named `{name}`")
    return names


def _samples(name: str, raw: msgspec.Raw) -> np.ndarray:
    try:
        samples = msgspec.json.decode(raw, type=list[float] | str)
        if isinstance(samples, list):
            return np.array(samples, np.float64)
        # MIME encoders break base64 into lines.
        return np.frombuffer(b64decode(samples.replace("\r", "").replace("\n", ""), validate=True), PACKED)
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"channel `{name}` is neither a list of numbers nor float32 in base64: {error}") from error


def _packed(samples: np.ndarray) -> str:
    return b64encode(samples.astype(PACKED).tobytes()).decode()
