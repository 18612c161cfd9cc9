"""Which files a user means, and what each one is. Content decides: machines save text as `.xls`."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Literal

import xxhash

from stream.errors import InputError
from stream.formats import aqdef, objects, parquet
from stream.formats.cells import Cells
from stream.formats.delimited import read_delimited
from stream.formats.layout import Layout
from stream.formats.text import ZIP, decoded, read_bytes
from stream.formats.workbook import read_workbook

Paths = Iterable[Path | str] | Path | str

JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq"}
TABLE_SUFFIXES |= {*JSON_SUFFIXES, ".dfq", ".zip"}
BESIDE_ARCHIVED_RECORDS = ("rankings", "predictions", "rejections")  # a monitor's other folders, which hold no parts
OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Source:
    name: str
    kind: Literal["parquet", "workbook", "json", "aqdef", "delimited"]
    content: Path | bytes | str
    assumed_encoding: str | None = None  # a code page that nobody named

    def digest(self) -> str:
        """Names the content, wherever the file lies."""
        if not isinstance(self.content, Path):
            return xxhash.xxh3_64_hexdigest(self.content.encode() if isinstance(self.content, str) else self.content)
        with self.content.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()

    def cells(self, layout: Layout, fields: objects.Fields = objects.flatten) -> Cells:
        """`fields` makes a row of a JSON object."""
        if not isinstance(self.content, str):
            if self.kind == "workbook" and isinstance(self.content, bytes):
                return read_workbook(self.content, self.name, layout)
            return parquet.read_parquet(self.content, self.name)
        if self.kind == "json":
            return objects.read_json(self.content, self.name, fields)
        if self.kind == "aqdef":
            return aqdef.read_aqdef(self.content, self.name)
        return read_delimited(self.content, self.name, layout)


def sources(paths: Paths, layout: Layout) -> Iterator[Source]:
    """Opens one file at a time. Raises InputError."""
    files = files_of([paths] if isinstance(paths, Path | str) else paths)
    if not files:
        raise InputError("no file was given")
    short = len({file.name for file in files}) == len(files)
    for file in files:
        yield _source(file, file.name if short else str(file), layout)


def files_of(paths: Iterable[Path | str]) -> list[Path]:
    """With the files of folders, and those that fit a pattern, which the shells of Windows leave as typed."""
    return [file for path in paths for found in _fitting(Path(path)) for file in _files(found)]


def _fitting(path: Path) -> list[Path]:
    if path.exists() or not {"*", "?"}.intersection(str(path)):
        return [path]
    found = glob(str(path).replace("[", "[[]"), recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    if not (files := [Path(name) for name in found if not Path(name).name.startswith("~$")]):
        raise InputError(f"no file fits {path}")
    return sorted(files, key=_numbers_in_order)


def _numbers_in_order(file: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(file))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    others = {folder.with_name(name) for folder in path.rglob("records") for name in BESIDE_ARCHIVED_RECORDS}
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and others.isdisjoint(file.parents)
        and TABLE_SUFFIXES.intersection(suffix.lower() for suffix in file.suffixes[-2:])
        and not file.name.endswith((".tmp", ".partial"))
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"the folder {path} holds no CSV, workbook, Parquet, JSON Lines or AQDEF file")
    return sorted(files, key=_numbers_in_order)


def _source(path: Path, name: str, layout: Layout) -> Source:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(parquet.MAGIC) + 1) in parquet.STARTS:
                return Source(name, "parquet", path)
    return source_of(read_bytes(path), name, layout)


def source_of(data: bytes, name: str, layout: Layout) -> Source:
    """`data` is unpacked. Raises InputError."""
    if data.startswith(parquet.STARTS):
        return Source(name, "parquet", data)
    if data.startswith((ZIP, OLD_EXCEL)):
        return Source(name, "workbook", data)
    text, encoding = decoded(data, name, layout.encoding)
    assumed = None if layout.encoding or text.isascii() or "utf" in encoding.lower() else encoding
    if text[:1000].lstrip().lower().startswith(("<?xml", "<html", "<!doctype", "<table")):
        raise InputError(f"{name} is XML or a web page: open it in a spreadsheet, and save it as xlsx or CSV")
    if objects.is_json(text) or (text.strip() and JSON_SUFFIXES.intersection(Path(name).suffixes)):
        return Source(name, "json", text, assumed)
    return Source(name, "aqdef" if aqdef.is_aqdef(text) else "delimited", text, assumed)
