"""The names of each line's values and measures, and the ids under which records hold them."""

from collections.abc import Iterable, Set
from typing import Literal, get_args

import pyarrow as pa

from storage.database import Cursor, Database, arrow, insert

Kind = Literal["value", "measure"]
REMEMBERED_NAMES = 200_000


class Names:
    """Belongs to the one writer. After a failed transaction it must be loaded again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids: dict[tuple[str, Kind], dict[str, int]] = {}
        self._unsaved: list[dict[str, object]] = []

    def load(self, lines: Set[str]) -> None:
        """Makes ready for a batch. One query serves all its lines, however many."""
        if new := [line for line in lines if (line, "value") not in self._ids]:
            if len(self._ids) + sum(map(len, self._ids.values())) > REMEMBERED_NAMES:
                self._ids = {key: ids for key, ids in self._ids.items() if key[0] in lines}
            self._ids |= {(line, kind): {} for line in new for kind in get_args(Kind)}
            query = "SELECT line, kind, name, id FROM names WHERE line IN (SELECT unnest(?))"
            for line, kind, name, number in self._database.rows(query, new):
                self._ids[line, kind][name] = number

    def ids(self, line: str, kind: Kind, names: Iterable[str]) -> list[int]:
        known, ids = self._ids[line, kind], []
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
