"""A topic's messages as records, by its mapping. Those with the same fields are read together, as columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from importlib.util import find_spec
from itertools import islice, repeat
from typing import Any

from msgspec.structs import replace

from storage.record import Record
from stream.decode import check_size, decode, record_of, unframed
from stream.errors import InputError
from stream.formats.cells import ITEM_SEPARATOR
from stream.formats.debezium import METADATA_PREFIX, changed_row
from stream.formats.objects import flatten, parents, parsed
from stream.limits import MAX_VALUES_PER_RECORD
from stream.mapping.batch import ColumnBatch, text_of
from stream.mapping.components import components_in, read_components, sources_in
from stream.mapping.conditions import holds_conditions, read_conditions
from stream.mapping.mapping import Mapping, Pairs, several
from stream.mapping.places import read_names
from stream.mapping.spelling import Spelling
from stream.mapping.times import read_time
from stream.mapping.values import Values, matcher
from stream.mapping.verdicts import VerdictReader
from stream.names import shown

SEARCHED_PATHS = 200  # for the nearest to a missing one
BATCH_BYTES = 2**19  # more at a time would only cost memory

# A record, and a reason to keep the message as rejected. It has both where only some values could be read, and
# neither where there is nothing to store, as for a tombstone.
Outcome = tuple[Record | None, str | None]
Reader = Callable[[Sequence[bytes]], Iterator[Outcome]]


def message_reader(mapping: Mapping | None) -> Reader:
    """The reader raises DeliveryError where the same messages should be offered again."""
    if mapping is None:
        return one_by_one(lambda payload: decode(payload) if payload else None)
    return MappedReader(mapping, Spelling(mapping))


def one_by_one(read: Callable[[bytes], Record | None]) -> Reader:
    def outcomes(payloads: Sequence[bytes]) -> Iterator[Outcome]:
        for payload in payloads:
            try:
                yield read(payload), None
            except InputError as error:
                yield None, str(error)

    return outcomes


class Fields:
    """Makes a flat row of an object, in a message or in a file: out of its envelope, and with its pairs spread."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._whole = {*several(mapping.result), *several(mapping.code), *(pairs.path for pairs in mapping.pairs)}
        places = (mapping.part, mapping.line, mapping.station, mapping.time, mapping.tag, mapping.value)
        self._entered = parents(
            [
                *self._whole,
                *mapping.component_paths,
                *(path for own in places for path in several(own)),
                *(mapping.values or ()),
            ]
        )
        self._whole |= set(mapping.ignore) - self._entered
        self._ignored = matcher(mapping.ignore)

    def __call__(self, message: Any, schema: Any = None) -> dict[str, Any] | None:
        if self._mapping.envelope and isinstance(message, dict):
            message = changed_row(message, schema)
        if message is None:
            return None
        if not isinstance(message, dict):
            raise InputError(f"the message is {shown(message)}, where an object is needed")
        fields = flatten(message, whole=self._whole, entered=self._entered)
        for pairs in self._mapping.pairs:
            for name, value in _pairs(fields.pop(pairs.path, None), pairs):
                if (path := f"{pairs.path}.{name}") in fields and not self._ignored(name):
                    raise InputError(f"two values are named {shown(name)}: see `rename` and `ignore`")
                fields[path] = value
        return fields


class MappedReader:
    def __init__(self, mapping: Mapping, spelling: Spelling | None = None) -> None:
        self._spelling = spelling
        self._decode = _avro_decoder(mapping.registry_url) if mapping.registry_url else _json
        mapping = self._mapping = with_defaults(mapping)
        self._fields, self._verdicts, self.values = Fields(mapping), VerdictReader(mapping), Values(mapping)
        self._tags = Values(mapping, nested=not mapping.tag, of_conditions=True)

    def __call__(self, payloads: Sequence[bytes]) -> Iterator[Outcome]:
        start = size = 0
        for end, payload in enumerate(payloads, start=1):
            if (size := size + len(payload)) >= BATCH_BYTES or end == len(payloads):
                yield from self._outcomes(payloads[start:end])
                start, size = end, 0

    def fields(self, payload: bytes) -> dict[str, Any] | None:
        check_size(payload)
        return self._fields(*self._decode(payload)) if payload else None

    def _outcomes(self, payloads: Sequence[bytes]) -> list[Outcome]:
        outcomes: list[Outcome] = [(None, None)] * len(payloads)
        alike: dict[tuple[str, ...], dict[int, Any]] = defaultdict(dict)
        for at, payload in enumerate(payloads):
            try:
                if (fields := self.fields(payload)) is not None:
                    alike[tuple(fields)][at] = fields.values()
            except InputError as error:
                outcomes[at] = None, str(error)
        if self._spelling:
            for paths, rows in alike.items():
                with suppress(InputError):  # reading them will say why
                    self._spelling.meet(paths, len(rows))
        for paths, rows in alike.items():
            try:
                columns = dict(zip(paths, zip(*rows.values(), strict=True), strict=True))
                own = list(self._records(columns, len(rows)))
            except InputError as error:
                own = [(None, str(error))] * len(rows)
            for at, outcome in zip(rows, own, strict=True):
                outcomes[at] = outcome
        return outcomes

    def _records(self, columns: dict[str, Any], count: int) -> Iterator[Outcome]:
        mapping, batch, rest = self._mapping, ColumnBatch(columns, count), ColumnBatch(columns, count)
        of_part = not holds_conditions(mapping, columns)
        line, station = (getattr(mapping, key) or (key if key in columns else None) for key in ("line", "station"))
        needed = {"part": mapping.part if of_part else (), "time": mapping.time, "line": line, "station": station}
        needed |= {"tag": mapping.tag, "value": mapping.value_field} if mapping.tag else {}
        taken = {_required(columns, path, key) for key, source in needed.items() for path in several(source)}
        if self._spelling and (of_part or mapping.of_conditions):
            for reason, meant in self._spelling.slips(tuple(columns), one_station=not several(line) + several(station)):
                taken.update(several(meant))  # as a value, a verdict would outlive the retry and pass for a cause
                (rest if of_part else batch).faults = dict.fromkeys(range(count), ("", reason))
        lines, stations = (read_names(batch, source, mapping) for source in (line, station))
        times = batch.each(partial(read_time, mapping), *several(mapping.time))
        contents = self._of_parts(batch, rest, taken) if of_part else self._of_conditions(batch, taken)
        for row, fields in enumerate(contents):
            fields["line"], fields["station"], fields["time"] = lines[row], stations[row], times[row]
            try:
                if row in batch.faults:
                    raise InputError(batch.faults[row][1])
                if mapping.line and not lines[row]:
                    what = "part" if of_part else "reading"
                    raise InputError(f"`{mapping.line}` is empty, so the {what} has no line")
                unread = f"{rest.faults[row][1]}; the record is stored without it" if row in rest.faults else None
                yield record_of(fields) if of_part or fields["conditions"] else None, unread
            except InputError as error:
                yield None, str(error)

    def _of_parts(self, batch: ColumnBatch, rest: ColumnBatch, taken: set[str]) -> Iterator[dict[str, Any]]:
        """A fault in `rest` costs a row only that value."""
        mapping = self._mapping
        parts, results = read_names(batch, mapping.part, mapping), self._verdicts.read(batch)
        unsaid = {path: (None,) * rest.rows for own in mapping.components.values() for path in several(own.line)}
        rest.columns = unsaid | dict(rest.columns)  # a component without its line is a fault, and not absent
        sources = sources_in(mapping, rest.columns)
        taken = taken.union(several(mapping.result), several(mapping.code), mapping.component_paths)
        taken.update(*(source.paths for source in sources.values()))
        components = _by_row(read_components(rest, sources, mapping))
        values, measured = map(_by_row, self.values.read(rest, taken))
        for part, result in zip(parts, results, strict=True):
            fields = {"part": part, "values": next(values), "measured": next(measured)}
            if sources:
                fields["components"] = components_in(next(components))
            fields["result"] = result.split(ITEM_SEPARATOR) if result and ITEM_SEPARATOR in result else result
            yield fields

    def _of_conditions(self, batch: ColumnBatch, taken: set[str]) -> Iterator[dict[str, Any]]:
        return ({"conditions": own} for own in read_conditions(self._mapping, self._tags, batch, taken))


def with_defaults(mapping: Mapping) -> Mapping:
    """A record's own names. A connector's log positions rise with time, and would pass for drifting measurements."""
    ignore = (*mapping.ignore, f"{METADATA_PREFIX}*") if mapping.envelope else mapping.ignore
    keys = ("time",) if mapping.of_conditions else ("part", "time", "result")
    return replace(mapping, ignore=ignore, **{key: getattr(mapping, key) or key for key in keys})


def _by_row(columns: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))) if columns else repeat({})


def _required(columns: dict[str, Any], path: str, key: str) -> str:
    if path in columns:
        return path
    reason = f"the message has no field `{path}`, which the mapping takes for `{key}`"
    if nearest := get_close_matches(path, list(islice(columns, SEARCHED_PATHS)), n=1):
        raise InputError(f"{reason}; the nearest is {shown(nearest[0])}")
    if key in ("line", "station"):
        raise InputError(f'{reason}; for a fixed name, write `{key} = {{ constant = "{path}" }}`')
    raise InputError(reason)


def _pairs(items: Any, pairs: Pairs) -> Iterator[tuple[str, Any]]:
    # Converters from XML write a list of one as the item itself.
    items = items if isinstance(items, list) else [] if items is None else [items]
    if len(items) > MAX_VALUES_PER_RECORD:
        raise InputError(f"`{pairs.path}` has {len(items):,} values; the limit is {MAX_VALUES_PER_RECORD:,}")
    entered = parents([pairs.name, pairs.value])
    valued = False
    for item in items:
        if not isinstance(item, dict):
            raise InputError(f"`{pairs.path}` holds {shown(item)}, where an object with a name and a value is needed")
        fields = flatten(item, whole=(pairs.name, pairs.value), entered=entered) if entered else item
        if not (name := text_of(fields.get(pairs.name), pairs.name)):
            raise InputError(f"an item of `{pairs.path}` has no `{pairs.name}`")
        valued = valued or pairs.value in fields
        yield name, fields.get(pairs.value)
    if items and not valued:
        raise InputError(f"no item of `{pairs.path}` has `{pairs.value}`")


def _json(payload: bytes) -> tuple[Any, None]:
    try:
        return parsed(unframed(payload)), None
    except InputError as error:
        hint = '; it starts as Avro does: set `format = "avro"` and `registry_url`' if payload[0] == 0 else ""
        raise InputError(f"{error}{hint}") from error


def _avro_decoder(registry_url: str) -> Callable[[bytes], tuple[Any, Any]]:
    if not find_spec("fastavro"):
        raise InputError("""`format = "avro"` needs the avro extra: uv tool install --force '.[avro]'""")
    from stream.formats.avro import AvroDecoder

    return AvroDecoder(registry_url).decode
