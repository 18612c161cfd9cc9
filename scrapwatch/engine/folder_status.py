"""How a followed folder is doing. Its follower replaces the dictionaries whole, so others may read them at any time."""

import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from stream.mapping.mapping import Mapping

STUCK_SECONDS = 300


@dataclass
class FolderStatus:
    path: str
    files: int = 0
    rows: int = 0  # taken from it, ever
    waiting: int = 0  # files that are unread, or not yet read to their end
    behind: bool = True  # with a backlog, or before the first look
    looked: datetime | None = None
    unreachable: str | None = None  # why
    bad_files: dict[str, str] = field(default_factory=dict)  # with the reasons, the newest last
    mappings: dict[tuple[str, ...], Mapping] = field(default_factory=dict)  # by the files' columns
    unmet: list[tuple[str, str]] = field(default_factory=list)  # keys of the mapping, and what they name in vain
    busy: tuple[str, float] | None = None  # what is being read, and since when on the monotonic clock

    @property
    def fault(self) -> str | None:
        """Why nothing comes from the folder. A lost share may leave a read hanging, with no error."""
        if (busy := self.busy) and time.monotonic() - busy[1] > STUCK_SECONDS:
            return f"reading {busy[0]} has not ended in {STUCK_SECONDS // 60} minutes"
        return self.unreachable

    def summary(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("path", "fault", "looked", "files", "waiting", "rows")}
        return plain | {"bad_files": len(self.bad_files)}
