"""What a station says about a part, and where a message came from."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

OK = "OK"
DEFAULT_LINE = "line"
NO_PART = ""  # that of a record of conditions, whose `values` hold from its time on
NOT_READ = ""  # among conditions: the reading before holds no more


class Component(Struct, frozen=True, gc=False):
    """A part that was built into another: the line that made it, and its serial there."""

    line: str
    part: str


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Checked and in normal form: `time` is in UTC, and every number is a finite float."""

    line: str = DEFAULT_LINE
    part: str
    time: datetime
    station: str = ""  # empty where the record covers the whole part
    values: dict[str, float | str] = {}  # names lack the station's prefix
    result: str | tuple[str, ...] | None = None  # OK, an error code, several codes in order, or pending
    measured: dict[str, float] = {}
    components: dict[str, Component] = {}  # by role, such as "stator"

    @property
    def codes(self) -> tuple[str, ...]:
        return (self.result,) if isinstance(self.result, str) else self.result or ()

    @property
    def features(self) -> list[str]:
        """The full names of `values`."""
        return [f"{self.station}.{name}" for name in self.values] if self.station else list(self.values)


def stored_components(components: Mapping[str, Component]) -> list[dict[str, str]] | None:
    """As the database and the archives hold them."""
    return [{"role": role, "line": own.line, "part": own.part} for role, own in components.items()] or None


def named_components(stored: list[dict[str, str]] | None) -> dict[str, Component]:
    return {own["role"]: Component(own["line"], own["part"]) for own in stored or ()}


class Rejection(Struct, frozen=True):
    """A message that could not be read, kept whole. Those from HTTP have no partition, and their line as offset."""

    topic: str
    partition: int | None
    offset: int | None
    reason: str
    payload: bytes
    key: bytes | None = None
    send: str | None = None
