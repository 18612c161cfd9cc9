"""Where a topic's messages hold what a record needs: a `[mapping."TOPIC"]` table of the settings."""

import re
from datetime import UTC, date, datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

Path = Annotated[str, Meta(min_length=1)]  # keys and list positions joined by dots, as in `head.parts.0.serial`
Word = str | int | bool
TimeUnit = Literal["d", "s", "ms", "us", "100ns", "ns"]

UNIX_EPOCH = date(1970, 1, 1)
SAMPLE_TIME = datetime(2026, 11, 23, 15, 4, 5, tzinfo=UTC)


class Constant(Struct, frozen=True, forbid_unknown_fields=True):
    constant: Annotated[str, Meta(min_length=1)]


class Pairs(Struct, frozen=True, forbid_unknown_fields=True):
    """A list such as `[{"name": "force", "value": 1.2}, ...]`."""

    path: Path
    name: Path = "name"
    value: Path = "value"


class FieldMapping(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A field that is not set is looked for under a record's own name for it."""

    format: Literal["json", "avro"] = "json"
    registry_url: str | None = None
    envelope: Literal["debezium"] | None = None

    part: Path = "part"
    line: Path | Constant | None = None
    station: Path | Constant | None = None

    # Or a date and a time of day. In msgspec 0.23, `Path | tuple[Path, Path]` corrupts memory.
    time: str | tuple[str, ...] = "time"
    time_format: str | None = None
    time_unit: TimeUnit | None = None
    epoch: date = UNIX_EPOCH
    epoch_is_local: bool | None = None
    timezone: str | None = None
    repeated_hour: Literal["reject", "first", "second"] = "first"
    skipped_hour: Literal["reject", "shift"] = "shift"

    result: Path | None = None
    good: tuple[Word, ...] = ()
    bad: tuple[Word, ...] = ()
    pending: tuple[Word, ...] = ()
    code: Path | None = None

    values: tuple[Path, ...] | None = None  # everything that has no other use, unless set
    pairs: tuple[Pairs, ...] = ()
    rename: dict[str, Path] = {}
    # These four hold names of values, in which `*` stands for any text.
    ignore: tuple[str, ...] = ()
    measured: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    labels: dict[str, dict[str, str]] = {}  # for a category, what its numbers stand for
    decimal: Literal[".", ","] = "."

    def __post_init__(self) -> None:
        self._check_registry()
        self._check_time()
        self._check_verdicts()

    def _check_registry(self) -> None:
        if (self.format == "avro") != (self.registry_url is not None):
            raise ValueError('`format = "avro"` and `registry_url` go together')
        if self.registry_url is not None:
            url = urlsplit(self.registry_url)
            if url.scheme not in ("http", "https") or not url.hostname:
                raise ValueError("`registry_url` must be an http:// or https:// address")
            if url.username is not None:
                raise ValueError("`registry_url` must hold no credentials: they come from the environment")

    def _check_time(self) -> None:
        if not self.time or (isinstance(self.time, tuple) and len(self.time) > 2):
            raise ValueError("`time` must name one field, or two: a date and a time of day")
        if self.timezone is not None:
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise ValueError(f"`timezone` is {self.timezone!r}, which is no zone like 'Europe/Berlin'") from None
        if self.time_format is not None:
            if self.time_unit:
                raise ValueError("`time_format` is for text and `time_unit` for numbers: set one of them")
            _check_time_format(self.time_format)
        if not self.time_unit and (self.epoch != UNIX_EPOCH or self.epoch_is_local):
            raise ValueError("`epoch` and `epoch_is_local` need `time_unit`")
        if self.epoch_is_local and not self.timezone:
            raise ValueError("`epoch_is_local` needs `timezone`")
        if self.time_unit and self.timezone and self.epoch_is_local is None:
            raise ValueError(
                "with `time_unit` and `timezone`, set `epoch_is_local`: true if the number counts the plant's "
                "wall-clock time, as for a database column without a zone; false if it counts UTC"
            )

    def _check_verdicts(self) -> None:
        if self.code and not self.result:
            raise ValueError("`code` needs `result`; where one field holds both, name it as `result` alone")
        meanings: dict[str, str] = {}
        for meaning, words in (("good", self.good or ["OK"]), ("bad", self.bad), ("pending", self.pending)):
            for word in words:
                if (other := meanings.setdefault(str(word).strip().casefold(), meaning)) != meaning:
                    raise ValueError(f"{word!r} is in both `{other}` and `{meaning}`")


def _check_time_format(time_format: str) -> None:
    if "%Z" in time_format:
        raise ValueError("`time_format` cannot use %Z, as names of zones are ambiguous: use %z or `timezone`")
    try:
        read = datetime.strptime(SAMPLE_TIME.strftime(time_format), time_format).replace(tzinfo=UTC)
    except (ValueError, re.error) as error:
        raise ValueError(f"`time_format` cannot be used: {error}") from None
    if read.replace(second=0) != SAMPLE_TIME.replace(second=0):
        raise ValueError("`time_format` must give year, month, day, hour and minute, as '%d.%m.%Y %H:%M:%S' does")
