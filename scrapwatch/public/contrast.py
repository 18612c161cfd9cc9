"""The JSON of a contrast and of notes. The manual lists every field, and none may be renamed or taken away."""

from datetime import datetime

from msgspec import Struct

from analysis.contrast import results
from scrapwatch.public.types import LeftOut
from scrapwatch.wording import contrast as words
from storage import notes


class Side(Struct, kw_only=True):
    label: str
    parts: int
    compared: int


class Figure(Struct, kw_only=True):
    value: float
    parts: int


class Difference(Struct, kw_only=True):
    features: list[str]
    sentence: str
    aspect: str
    level: str | None
    these: Figure
    those: Figure
    size: float


class Failures(Struct, kw_only=True):
    failed: int
    parts: int


class Mix(Struct, kw_only=True):
    feature: str
    change: float


class RateChange(Struct, kw_only=True):
    code: str | None
    these: Failures
    those: Failures
    change: float
    interval: tuple[float, float] | None
    clear: bool
    mix: Mix | None
    sentence: str


class MeanChange(Struct, kw_only=True):
    feature: str
    these: Figure
    those: Figure
    change: float
    interval: tuple[float, float] | None
    sentence: str


class Contrast(Struct, kw_only=True):
    line: str
    these: Side
    those: Side
    side_by_side: bool
    differences: list[Difference]
    drifting: list[Difference]
    rates: list[RateChange]
    measures: list[MeanChange]
    left_out: list[LeftOut]


class NewNote(Struct, kw_only=True, forbid_unknown_fields=True):
    line: str
    text: str
    at: str | None = None
    name: str = ""


class Note(Struct, kw_only=True):
    id: int
    line: str
    at: datetime
    text: str
    name: str
    written: datetime


def contrast(line: str, own: results.Contrast, labels: words.Labels) -> Contrast:
    these, those = (Side(label=labels[at], parts=own.parts[at], compared=own.compared[at]) for at in (0, 1))
    return Contrast(
        line=line,
        these=these,
        those=those,
        side_by_side=own.side_by_side,
        differences=[_difference(one) for one in own.differences],
        drifting=[_difference(one) for one in own.drifting],
        rates=[_rate_change(one) for one in own.rates],
        measures=[_mean_change(one) for one in own.measures],
        left_out=[LeftOut(features=list(entry.features), reason=entry.reason) for entry in own.left_out],
    )


def _difference(own: results.Difference) -> Difference:
    these, those = (Figure(value=own.values[at], parts=own.parts[at]) for at in (0, 1))
    return Difference(
        features=list(own.features),
        sentence=words.sentence(own),
        aspect=own.aspect,
        level=own.level,
        these=these,
        those=those,
        size=own.size,
    )


def _mean_change(own: results.MeanChange) -> MeanChange:
    these, those = (Figure(value=own.means[at], parts=own.parts[at]) for at in (0, 1))
    told = words.mean_sentence(own)
    return MeanChange(
        feature=own.feature, these=these, those=those, change=own.change, interval=own.interval, sentence=told
    )


def _rate_change(own: results.RateChange) -> RateChange:
    these, those = (Failures(failed=own.failed[at], parts=own.parts[at]) for at in (0, 1))
    return RateChange(
        code=own.code,
        these=these,
        those=those,
        change=own.change,
        interval=own.interval,
        clear=own.clear,
        mix=Mix(feature=own.mix.feature, change=own.mix.change) if own.mix else None,
        sentence=words.rate_sentence(own),
    )


def note(own: notes.Note) -> Note:
    return Note(id=own.id, line=own.line, at=own.at, text=own.text, name=own.name, written=own.written)
