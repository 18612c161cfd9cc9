"""What a user says each column is for."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Names are as typed. `outcome`, `measured`, `ignore`, `keep` and `categories` may hold globs."""

    outcome: tuple[str, ...] = ()
    ok: tuple[str, ...] = ()  # the outcomes that mean a good part; "" for an empty cell
    counts: bool = False  # the outcome's numbers count defects, and are no error codes
    limits: tuple[str, ...] = ()  # COL=LOW..HIGH
    time: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    line: str | None = None
    line_column: str | None = None
    station_column: str | None = None
    name_column: str | None = None  # with `value_column`, of a long table
    value_column: str | None = None
    lower_column: str | None = None
    upper_column: str | None = None
    measured: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # never set aside

    @property
    def verbatim(self) -> tuple[str, ...]:
        """The columns to read as they are written."""
        single = (self.line_column, self.station_column, self.name_column, self.value_column)
        return (*self.outcome, *self.id, *self.categories, *filter(None, single))
