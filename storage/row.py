"""A record in the form that is stored. Made straight after decoding, it costs half of what it would a batch later."""

import struct
from collections.abc import Callable, Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any

import msgspec
from xxhash import xxh3_128_digest

from storage.name_cache import NameCache
from storage.record import Component, Record

_canonical = msgspec.msgpack.Encoder(order="sorted")


class Shape:
    """Which of a record's values are numbers and which are text. A station's records nearly all share one."""

    def __init__(self, line: str, station: str, names: tuple[str, ...], kinds: tuple[type, ...]) -> None:
        self.names, self.kinds = names, kinds  # as the station sends them
        order = sorted(range(len(names)), key=names.__getitem__)
        numbers, texts = ([place for place in order if (kinds[place] is str) == text] for text in (False, True))
        prefix = f"{station}." if station else ""
        self.number_names, self.text_names = ([prefix + names[place] for place in own] for own in (numbers, texts))
        self.numbers, self.texts = _picker(numbers), _picker(texts)
        self.pack = struct.Struct(f"<{len(numbers)}d").pack
        self.digest = xxh3_128_digest(_canonical.encode((line, station, self.number_names, self.text_names)))


class Row(msgspec.Struct, gc=False):
    digest: bytes  # the same for equal records, and part of the stored format
    shape: Shape
    line: str
    part: str
    time: datetime
    station: str
    codes: tuple[str, ...]
    numbers: bytes
    texts: Sequence[str]
    measured: dict[str, float]
    components: dict[str, Component]
    send: str | None = None
    # The writer sets these.
    seq: int = 0
    turn: int = -1  # given beforehand for a message that is retried
    dated: datetime | None = None  # where `time` cannot be right


def row_of(record: Record) -> Row:
    values = tuple(record.values.values())
    key = (record.line, record.station, tuple(record.values))
    try:  # quicker than looking at the type of every value
        shape = _shapes[key]
        numbers, texts = shape.pack(*shape.numbers(values)), tuple(map(str.__str__, shape.texts(values)))
    except (KeyError, TypeError, struct.error):
        typed = (*key, tuple(map(type, values)))
        shape = _shapes.get(typed) or _shapes.keep(typed, Shape(*typed), len(values))
        _shapes.keep(key, shape, len(values))
        numbers, texts = shape.pack(*shape.numbers(values)), shape.texts(values)
    return packed_row(record, shape, numbers, texts)


def packed_row(record: Record, shape: Shape, numbers: bytes, texts: Sequence[str]) -> Row:
    """The values are given in the shape's order, and the record's own are not looked at."""
    codes = record.codes
    content = (shape.digest, record.part, record.time, codes, numbers, texts, record.measured)
    digest = xxh3_128_digest(_canonical.encode((*content, record.components) if record.components else content))
    return Row(
        digest, shape, record.line, record.part, record.time, record.station, codes, numbers, texts, record.measured,
        record.components,
    )  # fmt: skip


_shapes: NameCache[Shape] = NameCache()  # by names and types; by names alone, the shape that they had last


def _picker(places: list[int]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    """`itemgetter` gives a tuple only for several places, or for a slice."""
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))
