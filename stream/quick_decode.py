"""A short cut from a record's JSON to its row. It gives just what `decode` and `row_of` would, in half the time.

A station sends the same names each time. A decoder that is made for them builds no dictionary and checks no name.
"""

import msgspec
from msgspec.structs import astuple

from storage.name_cache import NameCache
from storage.row import Row, Shape, packed_row
from stream.decode import RecordFields, checked, value_text
from stream.errors import InputError
from stream.limits import MAX_RECORD_BYTES

PROVING_RUN = 50  # records in a row with one shape; making its decoder costs about as much as reading them
MOST_VALUES = 1000  # where their order changes, such a decoder searches all names for each


class _Head(RecordFields):
    values: msgspec.Raw = msgspec.Raw()  # type: ignore[assignment]


_head = msgspec.json.Decoder(_Head)


class QuickDecoder:
    def __init__(self) -> None:
        self._decoders: NameCache[tuple[Shape, msgspec.json.Decoder]] = NameCache()  # by line and station
        self._runs: NameCache[tuple[Shape, int]] = NameCache()

    def row(self, payload: bytes) -> Row | None:
        """None for anything out of the ordinary, which `decode` must judge."""
        if len(payload) > MAX_RECORD_BYTES:
            return None
        try:
            head = _head.decode(payload)
            raw, head.values = head.values, None  # type: ignore[assignment]
            if head.measured or not (known := self._decoders.get(((record := checked(head)).line, record.station))):
                return None
            shape, decoder = known
            values = astuple(decoder.decode(raw))
        except (msgspec.DecodeError, UnicodeError, RecursionError, InputError):
            return None
        texts = tuple(map(value_text, shape.texts(values)))
        return packed_row(record, shape, shape.pack(*shape.numbers(values)), texts) if all(texts) else None

    def learn(self, row: Row) -> None:
        """Takes a row that went the long way, and whose names may be stored."""
        key, shape = (row.line, row.station), row.shape
        if (count := len(shape.names)) > MOST_VALUES:
            return
        last, run = self._runs.get(key, (shape, 0))
        _, run = self._runs.keep(key, (shape, run + 1 if last is shape else 1), count)
        if run == PROVING_RUN and not any('"' in name or "\\" in name for name in shape.names):  # msgspec refuses these
            renamed = {f"v{at}": name for at, name in enumerate(shape.names)}
            fields = zip(renamed, shape.kinds, strict=True)
            values = msgspec.defstruct("Values", fields, rename=renamed, forbid_unknown_fields=True, gc=False)
            self._decoders.keep(key, (shape, msgspec.json.Decoder(values)), count)
