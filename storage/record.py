"""What a station says about a part, and where a message came from."""

from datetime import datetime

from msgspec import Struct

OK = "OK"
DEFAULT_LINE = "line"


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Checked and in normal form: `time` is in UTC, and every number is a finite float."""

    line: str = DEFAULT_LINE
    part: str
    time: datetime
    station: str = ""  # empty where the record covers the whole part
    values: dict[str, float | str] = {}  # names lack the station's prefix
    result: str | tuple[str, ...] | None = None  # OK, an error code, several codes in order, or pending
    measured: dict[str, float] = {}

    @property
    def codes(self) -> tuple[str, ...]:
        return (self.result,) if isinstance(self.result, str) else self.result or ()

    @property
    def features(self) -> list[str]:
        """The full names of `values`."""
        return [f"{self.station}.{name}" for name in self.values] if self.station else list(self.values)


class Rejection(Struct, frozen=True):
    """A message that could not be read, kept whole. Those from HTTP have no partition, and their line as offset."""

    topic: str
    partition: int | None
    offset: int | None
    reason: str
    payload: bytes
    key: bytes | None = None
    send: str | None = None
