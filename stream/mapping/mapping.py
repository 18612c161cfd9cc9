"""Where a plant's files or messages hold what a record needs: a `[mapping.NAME]` table of the settings."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct, field, to_builtins

from analysis.vocabulary import plain
from stream.formats.layout import Layout

Path = Annotated[str, Meta(min_length=1)]  # a column, or keys and list positions joined by dots: `head.parts.0.serial`
Paths = str | tuple[str, ...]  # in msgspec 0.23, `Path | tuple[Path, ...]` corrupts memory
Word = str | int | bool
TimeUnit = Literal["d", "s", "ms", "us", "100ns", "ns"]
DateOrder = Literal["day", "month", "year"]

FILES, RECORDINGS = "files", "recordings"  # the mappings that commands take, in place of a topic's
CONDITION_FILES = "condition_files"  # and that of `--conditions`
FOR_FILES = (*Layout.__struct_fields__, "join", "keep", "name_column", "value_column")
FOR_FILES += ("lower_column", "upper_column", "nominal_column")
UNIX_EPOCH = date(1970, 1, 1)
SAMPLE_TIME = datetime(2026, 11, 23, 15, 4, 5, tzinfo=UTC)


class ConstantValue(Struct, frozen=True, forbid_unknown_fields=True):
    constant: Annotated[str, Meta(min_length=1)]


class Pairs(Struct, frozen=True, forbid_unknown_fields=True):
    """A list such as `[{"name": "force", "value": 1.2}, ...]`."""

    path: Path
    name: Path = "name"
    value: Path = "value"


class ComponentSource(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Where a row holds a component's serial, and the line that made it. That is named as the role, unless set."""

    part: Paths
    line: Path | ConstantValue | None = None

    def __post_init__(self) -> None:
        if not self.part:
            raise ValueError("`part` must name the column or field with the component's serial")

    @property
    def paths(self) -> tuple[str, ...]:
        return *several(self.part), *several(self.line)


class Mapping(Layout, frozen=True, kw_only=True):
    """What is not set is guessed for a file, and in a message looked for under a record's own name for it."""

    format: Literal["json", "avro"] = "json"
    registry_url: str | None = None
    envelope: Literal["debezium"] | None = None
    join: tuple[str, ...] = ()  # files are put side by side on these columns, not end to end

    part: Paths = ()
    line: Path | ConstantValue | None = None
    station: Path | ConstantValue | None = None
    components: dict[str, ComponentSource] = field(default_factory=dict)  # by role

    time: Paths = ()  # or a date and a time of day
    time_format: str | None = None
    date_order: DateOrder | None = None  # what comes first in 03/04/05
    time_unit: TimeUnit | None = None
    epoch: date = UNIX_EPOCH
    epoch_is_local: bool | None = None
    timezone: str | None = None
    repeated_hour: Literal["reject", "first", "second"] | None = None
    skipped_hour: Literal["reject", "shift"] = "shift"

    result: Paths = ()
    good: tuple[Word, ...] = ()
    bad: tuple[Word, ...] = ()
    pending: tuple[Word, ...] = ()
    code: Path | None = None
    flags: tuple[str, ...] = ()  # those of `result` that only say whether, or how often: their name is the code
    limits: tuple[str, ...] = ()  # NAME=LOW..HIGH
    fillers: dict[str, tuple[float, ...]] = field(default_factory=dict)  # no readings, which no limit judges

    name_column: Paths = ()  # with `value_column`, of a long table
    value_column: Path | None = None
    lower_column: Path | None = None
    upper_column: Path | None = None
    nominal_column: Path | None = None

    conditions: bool = False  # they hold readings by time, and no parts; `tag` says so too
    tag: Paths = ()  # with `value`, where each holds one tag's reading
    value: Path | None = None
    quality: Path | None = None  # a reading counts where this is one of `good`

    values: tuple[Path, ...] | None = None  # everything that has no other use, unless set
    pairs: tuple[Pairs, ...] = ()
    rename: dict[str, Path] = field(default_factory=dict)
    # These five hold names of values, in which `*` stands for any text.
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # never proposed for `ignore`
    measured: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # what a column's cells stand for

    def __post_init__(self) -> None:
        self._check_registry()
        self._check_time()
        self._check_verdicts()
        self._check_conditions()

    @property
    def of_conditions(self) -> bool:
        return self.conditions or bool(self.tag)

    @property
    def value_field(self) -> str:
        return self.value or "value"

    @property
    def bounds(self) -> list[str]:
        return list(filter(None, (self.lower_column, self.upper_column, self.nominal_column)))

    @property
    def component_paths(self) -> list[str]:
        return [path for source in self.components.values() for path in source.paths]

    @property
    def texts(self) -> set[str]:
        """All that is written in it, and so every name."""
        return set(_texts(list(to_builtins(self).values())))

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
        if len(several(self.time)) > 2:
            raise ValueError("`time` must name one column or field, or two: a date and a time of day")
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

    def _check_conditions(self) -> None:
        if (self.value or self.quality) and not self.of_conditions:
            raise ValueError("`value` and `quality` are for conditions: set `tag`, or `conditions = true`")
        for key in ("part", "result", "measured", "limits", "name_column") if self.of_conditions else ():
            if getattr(self, key):
                raise ValueError(f"conditions hold for all parts, so their mapping has no `{key}`")

    def _check_verdicts(self) -> None:
        if self.code and not self.result:
            raise ValueError("`code` needs `result`; where one field holds both, name it as `result` alone")
        if bool(self.name_column) != bool(self.value_column) or (self.bounds and not self.name_column):
            raise ValueError("a long table needs both `name_column` and `value_column`")
        for limits in self.limits:
            span(limits)
        meanings: dict[str, str] = {}
        for meaning, words in (("good", self.good or ["OK"]), ("bad", self.bad), ("pending", self.pending)):
            for word in words:
                if (other := meanings.setdefault(plain(str(word)), meaning)) != meaning:
                    raise ValueError(f"{word!r} is in both `{other}` and `{meaning}`")


def several(paths: Paths | ConstantValue | None) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths if isinstance(paths, tuple) else ()


def span(limits: str) -> tuple[str, float, float]:
    """The name and the limits in `NAME=LOW..HIGH`. Either limit may be left out."""
    name, _, bounds = limits.rpartition("=")
    lower, dots, upper = bounds.replace(",", ".").partition("..")
    try:
        low, high = float(lower.strip() or -math.inf), float(upper.strip() or math.inf)
    except ValueError:
        low = high = math.nan
    if not (name and dots and low <= high and bounds.strip() != ".."):
        raise ValueError(f"`limits` {limits}: write COL=LOW..HIGH, the lower first, as in bore=9.98..10.02 or Ra=..1.6")
    return name.strip(), low, high


def _texts(setting: object) -> Iterator[str]:
    if isinstance(setting, str):
        yield setting
    elif isinstance(setting, dict | list | tuple):
        for item in setting.items() if isinstance(setting, dict) else setting:
            yield from _texts(item)


def _check_time_format(time_format: str) -> None:
    if "%Z" in time_format:
        raise ValueError("`time_format` cannot use %Z, as names of zones are ambiguous: use %z or `timezone`")
    try:
        read = datetime.strptime(SAMPLE_TIME.strftime(time_format), time_format).replace(tzinfo=UTC)
    except (ValueError, re.error) as error:
        raise ValueError(f"`time_format` cannot be used: {error}") from None
    if read.replace(second=0) not in (SAMPLE_TIME.replace(second=0), SAMPLE_TIME.replace(hour=0, minute=0, second=0)):
        raise ValueError(
            "`time_format` must give year, month and day, and any hour with its minute: '%d.%m.%Y %H:%M:%S'"
        )
