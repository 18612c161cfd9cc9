"""What a user can say about how files are written, where the files themselves leave it open."""

from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["day", "month", "year"]


@dataclass(frozen=True, kw_only=True)
class Layout:
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    header_row: int | None = None  # the line that holds the names, from 1; 0 where there is none
    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None  # what comes first in 03/04/05
    timezone: str | None = None  # of times that name none; UTC by default
    join: tuple[str, ...] = ()  # files are put side by side on these columns, not end to end
