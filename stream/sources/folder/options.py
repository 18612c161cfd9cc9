"""A `[folder.NAME]` table of the settings."""

from typing import Annotated

from msgspec import Meta, Struct

from analysis.schedule import Duration
from stream.mapping.mapping import Mapping


class Folder(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    path: Annotated[str, Meta(min_length=1)]
    patterns: tuple[str, ...] = ()  # by default, every file that is named like a table
    skip: tuple[str, ...] = ()
    every: Duration = Duration(seconds=2)
    quiet: Duration = Duration(seconds=10)  # for which a file must stay as it is, where nothing else shows its end
    mapping: Mapping | None = None  # by default, `[mapping.files]`
