"""The names of each line's values and measures, and the ids under which records hold them."""

from collections.abc import Collection, Iterator, Set
from itertools import count, filterfalse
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
        self._free: dict[tuple[str, Kind], Iterator[int]] = {}
        self._unsaved: list[dict[str, object]] = []

    def load(self, lines: Set[str]) -> None:
        """Makes ready for a batch. One query serves all its lines, however many."""
        if new := [line for line in lines if (line, "value") not in self._ids]:
            if len(self._ids) + sum(map(len, self._ids.values())) > REMEMBERED_NAMES:
                self._ids = {key: ids for key, ids in self._ids.items() if key[0] in lines}
                self._free = {}
            self._ids |= {(line, kind): {} for line in new for kind in get_args(Kind)}
            query = "SELECT line, kind, name, id FROM names WHERE line IN (SELECT unnest(?))"
            for line, kind, name, number in self._database.rows(query, new):
                self._ids[line, kind][name] = number

    def ids(self, line: str, kind: Kind, names: Collection[str]) -> list[int]:
        known = self._ids[line, kind]
        for name in filterfalse(known.__contains__, names):
            if (line, kind) not in self._free:  # a retraction leaves gaps
                self._free[line, kind] = filterfalse(set(known.values()).__contains__, count())
            known[name] = next(self._free[line, kind])
            self._unsaved.append({"line": line, "kind": kind, "id": known[name], "name": name})
        return [known[name] for name in names]

    def save(self, cursor: Cursor) -> None:
        if self._unsaved:
            insert(cursor, "names", pa.Table.from_pylist(self._unsaved))
            self._unsaved = []


def names_of(cursor: Cursor, line: str, kind: Kind) -> pa.Array:
    """A name's place is its id. A free place holds a control character, which no real name can, and its number."""
    query = """
        WITH own AS (SELECT id, name FROM names WHERE line = ? AND kind = ?)
        SELECT coalesce(name, chr(1) || id) AS name FROM (SELECT unnest(range(max(id) + 1)) AS id FROM own)
        LEFT JOIN own USING (id) ORDER BY id"""
    return arrow(cursor, query, line, kind)["name"].combine_chunks()


def line_names(cursor: Cursor, line: str) -> dict[Kind, pa.Array]:
    return {kind: names_of(cursor, line, kind) for kind in get_args(Kind)}


def used_names(database: Database, line: str, kind: Kind) -> set[str]:
    return {name for (name,) in database.rows("SELECT name FROM names WHERE line = ? AND kind = ?", line, kind)}


def free_unused_names(cursor: Cursor, line: str) -> None:
    """Archives hold their own names, so only the records in the database count."""
    for kind, ids in (("value", "number_ids || text_ids"), ("measure", "measure_ids")):
        used = f"SELECT unnest(ids) FROM (SELECT DISTINCT {ids} AS ids FROM records WHERE line = $1)"
        cursor.execute(f"DELETE FROM names WHERE line = $1 AND kind = $2 AND id NOT IN ({used})", [line, kind])
