"""A short cut from a record's JSON to its row. It gives just what `decode` and `row_of` would, in half the time.

A station sends the same names each time. A decoder that is made for them builds no dictionary and checks no name.
"""

from typing import NamedTuple

import msgspec
from msgspec.structs import astuple

from storage.name_cache import NameCache
from storage.record import DEFAULT_LINE
from storage.row import Row, Shape, packed_row
from stream.decode import RecordFields, checked, value_text
from stream.errors import InputError
from stream.limits import MAX_RECORD_BYTES

FAULTS = (msgspec.DecodeError, UnicodeError, RecursionError, InputError)
PROVING_RUN = 50  # records in a row with one shape; making its decoder costs about as much as reading them
MOST_VALUES = 1000  # where their order changes, such a decoder searches all names for each


class _Sender(msgspec.Struct, gc=False):
    line: str | int | None = None
    station: str | int | None = None


class _Layout(NamedTuple):
    line: str
    station: str
    shape: Shape
    decoder: msgspec.json.Decoder


_sender = msgspec.json.Decoder(_Sender)


class QuickDecoder:
    def __init__(self) -> None:
        self._layouts: NameCache[_Layout] = NameCache()  # by line and station
        self._runs: NameCache[tuple[Shape, int]] = NameCache()
        self._last: _Layout | None = None
        self._expected: _Layout | None = None  # while one station sends alone, as in a file or on a topic of its own

    def row(self, payload: bytes) -> Row | None:
        """None for anything out of the ordinary, which `decode` must judge."""
        if len(payload) > MAX_RECORD_BYTES:
            return None
        if (expected := self._expected) and (row := _row(payload, expected)):
            return row
        try:
            sender = _sender.decode(payload)
        except FAULTS:
            return None
        layout = self._layouts.get((str(sender.line or DEFAULT_LINE), str(sender.station or "")))
        self._expected, self._last = layout if layout is self._last else None, layout
        return _row(payload, layout) if layout and layout is not expected else None

    def learn(self, row: Row) -> None:
        """Takes a row that went the long way, and whose names may be stored."""
        key, shape = (row.line, row.station), row.shape
        if (count := len(shape.names)) > MOST_VALUES or not row.part:
            return
        last, run = self._runs.get(key, (shape, 0))
        _, run = self._runs.keep(key, (shape, run + 1 if last is shape else 1), count)
        if run == PROVING_RUN and not any('"' in name or "\\" in name for name in shape.names):  # msgspec refuses these
            renamed = {f"v{at}": name for at, name in enumerate(shape.names)}
            fields = zip(renamed, shape.kinds, strict=True)
            values = msgspec.defstruct("Values", fields, rename=renamed, forbid_unknown_fields=True, gc=False)
            message = msgspec.defstruct("Message", [("values", values, None)], bases=(RecordFields,))
            self._layouts.keep(key, _Layout(*key, shape, msgspec.json.Decoder(message)), count)


def _row(payload: bytes, layout: _Layout) -> Row | None:
    line, station, shape, decoder = layout
    try:
        message = decoder.decode(payload)
        given, message.values = message.values, None
        record = checked(message)
    except FAULTS:
        return None
    if given is None or record.measured or not record.part or record.line != line or record.station != station:
        return None
    values = astuple(given)
    texts = tuple(map(value_text, shape.texts(values)))
    return packed_row(record, shape, shape.pack(*shape.numbers(values)), texts) if all(texts) else None
