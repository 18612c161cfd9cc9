"""The names that each line has used, and the ids under which records hold them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Literal

import pyarrow as pa

from storage.database import Cursor, Database, arrow, insert

Kind = Literal["value", "measure", "station", "code"]


class Names:
    """Belongs to the one writer. After a failed transaction it must be loaded again."""

    def __init__(self, database: Database) -> None:
        self._ids: dict[tuple[str, Kind], dict[str, int]] = defaultdict(dict)
        self._unsaved: list[dict[str, object]] = []
        self.lines: set[str] = set()
        for line, kind, number, name in database.rows("SELECT line, kind, id, name FROM names"):
            self._ids[line, kind][name] = number
            self.lines.add(line)

    def count_with(self, line: str, kind: Kind, names: Collection[str]) -> int:
        """How many names of this kind the line would have with these."""
        known = self._ids.get((line, kind), {})
        return len(known) + sum(name not in known for name in names)

    def ids(self, line: str, kind: Kind, names: Iterable[str]) -> list[int]:
        known = self._ids[line, kind]
        self.lines.add(line)
        ids = []
        for name in names:
            if name not in known:
                self._unsaved.append({"line": line, "kind": kind, "id": len(known), "name": name})
            ids.append(known.setdefault(name, len(known)))
        return ids

    def save(self, cursor: Cursor) -> None:
        if self._unsaved:
            insert(cursor, "names", pa.Table.from_pylist(self._unsaved))
            self._unsaved = []


def names_of(cursor: Cursor, line: str, kind: Kind) -> pa.Array:
    """A name's place is its id."""
    query = "SELECT name FROM names WHERE line = ? AND kind = ? ORDER BY id"
    return arrow(cursor, query, line, kind)["name"].combine_chunks()
