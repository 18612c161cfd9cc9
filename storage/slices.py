"""The files of the ledger: a line's assembled parts in slices of time, as columns. They are a cache."""

import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import msgspec
import pyarrow as pa
from msgspec import Struct

from storage.archive import folder_name
from storage.errors import StorageError

FOLDER, INDEX = "ledger", "index.json"
# These come first in a file. No name of a user's holds a line break.
OWN = TIME, FATE, RESULT, SERIAL, LAST_SEEN = "\ntime", "\nfate", "\nresult", "\nserial", "\nlast seen"


class Slice(Struct, frozen=True, kw_only=True):
    """The parts that were first seen from `start` on, and before the next slice's. Its file never changes."""

    start: datetime
    file: str
    parts: int
    first: datetime  # its first and last part; `start` where it has none
    last: datetime
    last_seen: datetime
    serials: tuple[str, str]  # the lowest and the highest
    cleared: dict[int, int]  # see analysis.parts.finished
    conditions: tuple[str, ...] = ()  # the features that readings gave its parts
    components: Mapping[str, str] = {}  # those that components did, each with the column that says when it was made
    faults: tuple[str, ...] = ()  # archives that could not be read


class Index(Struct, frozen=True, kw_only=True):
    basis: str = ""  # all but the records that the slices depend on
    through: int = 0  # the last arrival that they hold
    arrived: datetime | None = None  # of that record, which tells this database from another
    records: int = 0
    slices: tuple[Slice, ...] = ()


@dataclass(frozen=True)
class SliceFiles:
    """One line's, under the data folder. Raises StorageError."""

    data: Path
    line: str

    @cached_property
    def folder(self) -> Path:
        return self.data / FOLDER / folder_name(self.line)

    def load_index(self) -> Index:
        with suppress(OSError, msgspec.DecodeError):
            index = msgspec.json.decode((self.folder / INDEX).read_bytes(), type=Index)
            if all((self.folder / own.file).exists() for own in index.slices):
                return index
        return Index()

    def save_index(self, index: Index) -> None:
        with self._writing():
            (new := self.folder / f"{INDEX}.new").write_bytes(msgspec.json.encode(index))
            new.replace(self.folder / INDEX)

    def write(self, table: pa.Table) -> str:
        name, options = f"{secrets.token_hex(8)}.arrow", pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with self._writing(), pa.ipc.new_file(str(self.folder / name), table.schema, options=options) as file:
            file.write_table(table.combine_chunks())
        return name

    def read(self, name: str, columns: Sequence[str]) -> pa.Table:
        """Those of the columns that it has. The others are not even unpacked."""
        with self._reading(name) as file:
            names = OWN if set(columns) <= set(OWN) else pa.ipc.open_file(file).schema.names
            wanted = set(columns)
            places = [place for place, own in enumerate(names) if own in wanted]
            options = pa.ipc.IpcReadOptions(included_fields=places, use_threads=False)
            return pa.ipc.open_file(file, options=options).read_all()

    def categories(self, name: str) -> list[str]:
        with self._reading(name) as file:
            fields = pa.ipc.open_file(file).schema
        return [own.name for own in fields if pa.types.is_dictionary(own.type) and own.name not in OWN]

    def unlisted(self, index: Index) -> set[Path]:
        return set(self.folder.glob("*.arrow")) - {self.folder / own.file for own in index.slices}

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self.folder.parent.mkdir(mode=0o700, exist_ok=True)
            self.folder.mkdir(exist_ok=True)
            yield
        except OSError as error:
            raise StorageError(f"{self.folder} cannot be written: {error}") from error

    @contextmanager
    def _reading(self, name: str) -> Iterator[pa.NativeFile]:
        try:
            with pa.OSFile(str(self.folder / name)) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            with suppress(OSError):
                (self.folder / INDEX).unlink()
            raise StorageError(f"a file in {self.folder} is damaged, and is being made again") from error


def remove_other_lines(data: Path, lines: Collection[str]) -> None:
    for folder in set((data / FOLDER).glob("*")) - {SliceFiles(data, line).folder for line in lines}:
        shutil.rmtree(folder, ignore_errors=True)
