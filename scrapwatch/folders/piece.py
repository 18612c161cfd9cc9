"""What one reading of a file gave."""

from dataclasses import dataclass

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from stream.mapping.folder_rows import Cell
from stream.sources.folder.contents import Contents
from stream.sources.folder.listing import Entry


@dataclass
class Piece:
    name: str
    entry: Entry
    contents: Contents
    digests: list[int]
    again: bool  # a file of this name has been read before
    subjects: list[int] | None = None  # of a long table's attempts: those that share one correct each other

    def sample(self, most: int) -> list[dict[str, Cell]]:
        """Rows from all over it, the first and the last among them."""
        rows = len(self.digests)
        return list((self.contents if rows <= most else self.contents.only(np.linspace(0, rows - 1, most))).rows())


def digest_of(*things: object) -> int:
    return xxh3_64_intdigest(msgspec.json.encode(things))
