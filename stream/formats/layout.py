"""What a user can say about how a file is written, where the file itself leaves it open."""

from typing import Annotated

from msgspec import Meta, Struct


class Layout(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    encoding: str | None = None
    sheet: str | None = None
    delimiter: Annotated[str, Meta(pattern=r'^[^"\r\n]\Z')] | None = None
    header_row: Annotated[int, Meta(ge=0)] | None = None  # the line that holds the names, from 1; 0 where there is none
