"""A file's bytes and text, whatever it was compressed and encoded with."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa

from stream.errors import InputError

MAX_FILE_BYTES = 2**31 - 1  # unpacked; Parquet has no such limit
# A few accents among digits cannot tell one code page from another, so the rest are named with --encoding.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
AQDEF_SEPARATORS = bytes.maketrans(b"\x0f\x14", b"  ")  # control characters, which pass for binary data
ZIP = b"PK\x03\x04"
UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: pa.CompressedInputStream(packed, "zstd"),
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
DAMAGE = (OSError, EOFError, RuntimeError, ValueError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def read_text(path: Path | str, encoding: str | None = None) -> str:
    """Raises InputError."""
    return decoded(read_bytes(path), str(path), encoding)[0]


def read_bytes(path: Path | str) -> bytes:
    """The content, unpacked. Raises InputError."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from error
    try:
        data = _unpacked(data, path)
    except DAMAGE as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than 2 GB: split it, or save it as Parquet")
    return data


def decoded(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that it was read in."""
    if encoding is None:
        sample = data.translate(AQDEF_SEPARATORS)
        encoding = chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text, a workbook or Parquet; if it is text, give its --encoding")
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding}: no such encoding; try cp1250, cp949 or shift_jis") from error
    except UnicodeError as error:
        raise InputError(f"{name} is not in {encoding} ({error}): give its --encoding") from error
    return text.lstrip("\ufeff"), encoding


def _unpacked(data: bytes, path: Path | str) -> bytes:
    for magic, unpack in UNPACKERS.items():
        if data.startswith(magic):
            with unpack(io.BytesIO(data)) as stream:
                return stream.read(MAX_FILE_BYTES + 1)
    if not data.startswith(ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if WORKBOOK_MEMBERS.intersection(names):
            return data
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files: unpack it, and give the files or their folder")
        with archive.open(names[0]) as stream:
            return stream.read(MAX_FILE_BYTES + 1)
