"""A monitor that is given a further line reads its topics again, for that line alone.

The latest word on a value stands, so storing the other lines' messages a second time would undo their corrections.
"""

from collections import defaultdict
from typing import Any

import msgspec

from storage.database import Database
from storage.findings import load_states, save_state
from storage.offsets import Bookmark, add_bookmarks, forget_positions, load_bookmarks


def note_owned_lines(database: Database, lines: tuple[str, ...] | None) -> None:
    """None is every line. A line that is given up gets bookmarks too, since it may come back."""
    _, stored = load_states(database, "owned").get("", (0, "null"))
    before = msgspec.json.decode(stored, type=frozenset[str] | None)
    now = None if lines is None else frozenset(lines)
    with database.writing() as cursor:
        if now != before:
            add_bookmarks(cursor, before)
            if before is not None and (now is None or now - before):
                forget_positions(cursor)
        save_state(cursor, "", "owned", 0, msgspec.json.encode(lines).decode())


class Bookmarks:
    def __init__(self, database: Database) -> None:
        self._by_partition: dict[tuple[str, int], list[Bookmark]] = defaultdict(list)
        for bookmark in load_bookmarks(database):
            self._by_partition[bookmark.position.topic, bookmark.position.partition].append(bookmark)
        self.latest = [own[-1].position for own in self._by_partition.values()]

    def cover(self, message: Any, topic_id: str, line: str) -> bool:
        """Whether this Kafka message was stored before. A later leader's took the place of one that was lost."""
        return any(
            message.offset < at.next_offset
            and topic_id == at.topic_id
            and (at.leader_epoch is None or message.leader_epoch <= at.leader_epoch)
            and (lines is None or line in lines)
            for at, lines in self._by_partition.get((message.topic, message.partition), ())
        )

    def __bool__(self) -> bool:
        return bool(self._by_partition)
