"""The settings file. Each table's type lives beside the code that it sets."""

import re
import socket
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from analysis.options import Options
from analysis.quality.options import Measure
from analysis.ranking.methods import METHODS
from analysis.schedule import Duration, Schedule
from scrapwatch.client import DEFAULT_PORT
from scrapwatch.errors import UsageError
from scrapwatch.notify.notice import Audience
from stream.mapping.mapping import CONDITION_FILES, FILES, FOR_FILES, RECORDINGS, Mapping
from stream.sources.folder.options import Folder
from stream.sources.kafka.connection import Connection
from stream.sources.mqtt.connection import MqttConnection


class Service(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    data: str = "scrapwatch-data"
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT
    url: str | None = None  # as browsers reach it
    token_file: str | None = None
    user_header: Annotated[str, Meta(pattern=r"^[\w-]+$")] | None = None  # in which a proxy names the user
    lines: tuple[str, ...] | None = None  # those that this monitor owns; by default, all
    workers: Annotated[int, Meta(ge=1)] | None = None
    dask_scheduler: str | None = None
    log_format: Literal["text", "json"] = "text"

    def __post_init__(self) -> None:
        if self.url is not None and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?/?", self.url):
            raise ValueError("`url` must be like https://scrapwatch.example:9480, with no path")

    def address(self, host: str, port: int) -> str:
        """At which browsers reach a monitor that listens there."""
        host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        return (self.url or f"http://{host}:{port}").rstrip("/")

    def owns(self, line: str) -> bool:
        return self.lines is None or line in self.lines


class Retention(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    archive_after: Duration = Duration(days=120)
    delete_after: Duration | None = None


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    service: Service = Service()
    kafka: Connection = Connection()
    mqtt: MqttConnection = MqttConnection()
    windows: Schedule = Schedule()
    retention: Retention = Retention()
    analysis: Options = Options()
    line: dict[str, Options] = {}  # a line's own [analysis] keys
    measures: dict[str, Measure] = {}
    folder: dict[str, Folder] = {}
    mapping: dict[str, Mapping] = {}  # by topic, or "http", "files", "condition_files" or "recordings"
    notify: dict[str, Audience] = {}  # by destination; its address is in the environment

    def __post_init__(self) -> None:
        if self.retention.archive_after < self.windows.reach:
            raise ValueError("`retention.archive_after` is shorter than `windows.lookback` or `longest_lookback`")
        if self.retention.delete_after and self.retention.delete_after < self.retention.archive_after:
            raise ValueError("`retention.delete_after` is shorter than `retention.archive_after`")
        if unread := set(self.mapping) - {
            *self.kafka.parts_topics,
            self.kafka.summaries_topic,
            *self.mqtt.topics,
            "http",
            FILES,
            RECORDINGS,
            CONDITION_FILES,
        }:
            among = "`kafka.parts_topics` or `mqtt.topics`"
            raise ValueError(f'`mapping."{min(unread)}"` is for a topic that is not among {among}')
        topics = [name for name in self.mapping if name not in (FILES, RECORDINGS, CONDITION_FILES)]
        for name, key in ((name, key) for name in topics for key in FOR_FILES):
            if getattr(self.mapping[name], key) not in (None, ()):
                raise ValueError(f'`mapping."{name}".{key}` is for files only')
        for key, own in {"analysis": self.analysis, **{f'line."{n}"': own for n, own in self.line.items()}}.items():
            if own.shifts and own.timezone is None:
                raise ValueError(f"`{key}.shifts` needs a `timezone`, such as Europe/Berlin or UTC")

    @cached_property
    def chosen(self) -> dict[str, Options]:
        """Lines' options with what people chose on a page. A monitor fills this in, and no file can."""
        return {}

    def options(self, line: str) -> Options:
        return self.chosen.get(line) or self.line.get(line, self.analysis)


def load(path: Path | str | None, every: str | None = None) -> Settings:
    """`every` takes the place of the default for `windows.every`."""
    try:
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig")) if path is not None else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read as TOML in UTF-8: {error}") from error
    if every and isinstance(windows := tables.setdefault("windows", {}), dict):
        windows.setdefault("every", every)
    shared = tables.get("analysis", {})
    _convert(shared, Options, path, "analysis")
    # msgspec leaves the key of a dictionary out of its errors, so each named table is tried alone first.
    kinds = {"line": Options, "measures": Measure, "mapping": Mapping, "notify": Audience, "folder": Folder}
    for section, kind in kinds.items():
        for name, table in tables[section].items() if isinstance(tables.get(section), dict) else ():
            if (section, name) == ("mapping", CONDITION_FILES) and isinstance(table, dict):
                table["conditions"] = True
            _convert(table, kind, path, f'{section}."{name}"')
            if section == "line":
                tables[section][name] = shared | table
    return _convert(tables, Settings, path, "")


def _convert(table: Any, kind: Any, path: Path | str | None, key: str) -> Any:
    try:
        return msgspec.convert(table, kind, dec_hook=lambda _, text: Duration.parse(text))
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        where = (key + place.rstrip("`")).lstrip(".")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
            where, problem = f"{where}.{unknown[1]}".lstrip("."), "there is no such setting"
            if key not in ("", "analysis") and isinstance(table.get(unknown[1]), dict):
                problem += '; a name with a dot needs quotes, as in [mapping."mes.results"]'
        elif where.endswith("method"):
            problem += f"; the methods are {', '.join(METHODS)}"
        raise UsageError(f"{path}: {where + ': ' if where else ''}{problem}") from error
