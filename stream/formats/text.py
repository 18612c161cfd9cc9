"""A file's bytes and text. Libraries do the unpacking and the decoding."""

import io
import zipfile
from pathlib import Path

from xopen import xopen

from stream.errors import InputError
from stream.memory import check_room

MAX_FILE_BYTES = 2**31 - 1  # unpacked; Parquet has no such limit
# A few accents among digits cannot tell one code page from another, so the rest are named with --encoding.
UNMARKED_ENCODINGS = ["utf-8", "windows-1252"]
ZIP = b"PK\x03\x04"
WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
SAMPLE_LENGTH = 1_000
BLOCK_BYTES = 2**24
COPIES_IN_MEMORY = 5  # the bytes, their text, the cells and the numbers, with their indexes


def read_bytes(path: Path) -> bytes:
    """The content, unpacked. Raises InputError."""
    try:
        _check_size(path.stat().st_size, path)
        content = io.BytesIO()
        with xopen(path, "rb", threads=0) as file:
            while content.write(file.read(BLOCK_BYTES)):
                _check_size(content.tell(), path)
        data = content.getvalue()
        return _unzipped(data, path) if data.startswith(ZIP) else data
    except (InputError, MemoryError):
        raise
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from error
    except Exception as error:  # each codec has errors of its own
        raise InputError(f"{path} is damaged or cut short: {error}") from error


def decoded(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text with plain line ends, and the encoding that it was read in. Raises InputError."""
    if not data:
        return "", encoding or "utf-8"
    if encoding:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except LookupError as error:
            raise InputError(f"--encoding {encoding}: no such encoding; try cp1250, cp949 or shift_jis") from error
        except UnicodeError as error:
            raise InputError(f"{name} is not in {encoding}: {error}") from error
    else:
        from bs4.dammit import UnicodeDammit  # slow to load, and Parquet needs none of it

        read = UnicodeDammit(data, user_encodings=UNMARKED_ENCODINGS)
        text, encoding = read.unicode_markup or "", read.original_encoding or "utf-8"
        if text and (read.contains_replacement_characters or not encoding.startswith(("utf", *UNMARKED_ENCODINGS))):
            raise _not_text(name)
    if 10 * text.count("\0", 0, SAMPLE_LENGTH) > min(len(text), SAMPLE_LENGTH):
        raise _not_text(name)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n"), encoding


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not text, a workbook or Parquet; if it is text, give its --encoding, such as cp932 or utf-16-le"
    )


def _check_size(size: int, path: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than 2 GB: split it, or save it as Parquet")
    check_room(path, COPIES_IN_MEMORY * size)


def _unzipped(data: bytes, path: Path) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if WORKBOOK_MEMBERS.intersection(names):
            return data
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files: unpack it, and give the files or their folder")
        _check_size(archive.getinfo(names[0]).file_size, path)
        return archive.read(names[0])
