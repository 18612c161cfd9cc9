"""Keeps a line's names within their limits, at the cost of the values that have new ones and never of a verdict."""

from collections.abc import Iterable

from msgspec.structs import replace

from storage.database import Database
from storage.name_cache import NameCache
from storage.names import Kind, used_names
from storage.record import Record
from storage.row import Row, row_of
from stream.limits import MAX_MEASURES_PER_LINE, MAX_NAMES_PER_LINE

LIMITS: dict[Kind, int] = {"value": MAX_NAMES_PER_LINE, "measure": MAX_MEASURES_PER_LINE}


class Admission:
    """Two threads at once may pass a limit by a record's names, which does no harm."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._passed: NameCache[bool] = NameCache()
        self._known: NameCache[set[str]] = NameCache()

    def admit(self, record: Record) -> tuple[Row, str | None]:
        """The record as it can be stored, and why some of it is left out, if any is. May block."""
        row = row_of(record)
        if (key := (row.shape, *record.measured)) in self._passed:
            return row, None
        values = self._refused(record.line, "value", record.features)
        measures = self._refused(record.line, "measure", record.measured)
        if not values and not measures:
            self._passed.keep(key, True, len(record.values))
            return row, None
        named = zip(record.features, record.values.items(), strict=True)
        rest = replace(
            record,
            values=dict(item for feature, item in named if feature not in values),
            measured={name: value for name, value in record.measured.items() if name not in measures},
        )
        kind: Kind = "value" if values else "measure"
        return row_of(rest), (
            f"line {record.line!r} has reached the limit of {LIMITS[kind]:,} {kind} names, so the record is stored "
            f"without {len(values or measures):,} of its {kind}s, such as {min(values or measures)!r}"
        )

    def _refused(self, line: str, kind: Kind, names: Iterable[str]) -> set[str]:
        if not (new := set(names)):
            return new
        if (known := self._known.get((line, kind))) is None:
            known = used_names(self._database, line, kind)
            self._known.keep((line, kind), known, len(known) + len(new))
        if len(known) + len(new := new - known) > LIMITS[kind]:
            return new
        known |= new
        return set()
