"""The JSON of uploads and of a line's choices. The manual lists every field, and none may be taken away."""

from datetime import datetime

from msgspec import Struct

from scrapwatch.public.types import Defect
from stream.mapping.mapping import Mapping


class Upload(Struct, kw_only=True):
    id: str
    arrived: datetime
    author: str
    files: list[str]
    has_files: bool
    state: str
    lines: list[str]
    exclude: list[str]
    send: str | None
    stored: int | None
    duplicates: int
    skipped: int
    rejected: int
    failure: str | None


class Column(Struct, kw_only=True):
    name: str
    role: str
    cells: list[str]
    summary: str


class PartCount(Struct, kw_only=True):
    parts: int
    judged: int
    failed: int


class Reading(Struct, kw_only=True):
    mapping: Mapping
    question: str | None
    asks: list[str]
    notes: list[str]
    sheets: list[str]
    columns: list[Column]
    verdicts: dict[str, int]
    counted: PartCount
    excluded: dict[str, PartCount | None]


class Search(Struct, kw_only=True):
    step: str | None = None
    done: int = 0
    total: int = 0
    defects: list[Defect] | None = None


class UploadChoices(Struct, kw_only=True, forbid_unknown_fields=True):
    mapping: Mapping | None = None
    exclude: list[str] | None = None


class LineChoices(Struct, kw_only=True, forbid_unknown_fields=True):
    timezone: str | None = None
    exclude: list[str] = []
    upstream: list[str] = []
