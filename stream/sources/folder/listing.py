"""Which files a followed folder holds. It is asked again and again, since network shares announce no changes."""

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from stream.sources.files import TABLE_SUFFIXES
from stream.sources.folder.options import Folder

DESCRIPTION, VALUES = ".dfd", ".dfx"  # AQDEF in two files
SUFFIXES = "|".join(map(re.escape, {*TABLE_SUFFIXES, VALUES}))
TABLE = re.compile(rf".*({SUFFIXES})([._-][\d._-]+|\.old)?(\.(gz|bz2|xz|zst))?", re.IGNORECASE)  # also once rotated
TEMPORARY = re.compile(r".*(\.(tmp|temp|part|partial|filepart|crdownload|lock|lck|swp|bak)|~)", re.IGNORECASE)
HIDDEN = (".", "~", "$RECYCLE.BIN", "System Volume Information", "#recycle", "#snapshot", "@eaDir")


class Entry(NamedTuple):
    path: str
    size: int
    modified_ns: int
    description: "Entry | None" = None  # of a file of values

    @property
    def stamp(self) -> tuple[int, ...]:
        """It changes whenever the file does."""
        return (self.size, self.modified_ns, *(self.description.stamp if self.description else ()))

    def has_changed(self) -> bool:
        stat = Path(self.path).stat()
        return (stat.st_size, stat.st_mtime_ns) != (self.size, self.modified_ns)


class Listing(NamedTuple):
    files: dict[str, Entry]  # by their paths within the folder, with forward slashes
    closed: dict[str, str]  # the subfolders and files that cannot be looked at, and why


def list_folder(folder: Folder, own_data: Path) -> Listing:
    """Blocks. Raises OSError where the folder itself is out of reach. Links to other folders are not followed."""
    wanted, skipped = _globs(folder.patterns) if folder.patterns else TABLE, _globs(folder.skip)
    listing, ahead = Listing({}, {}), [(str(Path(folder.path).resolve()), "")]
    while ahead:
        directory, prefix = ahead.pop()
        try:
            with os.scandir(directory) as scan:
                entries = [entry for entry in scan if not entry.name.startswith(HIDDEN)]
        except OSError as error:
            if not prefix:
                raise
            if not isinstance(error, FileNotFoundError):
                listing.closed[prefix] = f"the subfolder cannot be opened: {error.strerror}"
            continue
        found: dict[str, Entry] = {}
        for entry in entries:
            name = prefix + entry.name.encode(errors="backslashreplace").decode()
            if skipped.fullmatch(name) or skipped.fullmatch(entry.name) or TEMPORARY.fullmatch(name):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    ahead += [(entry.path, f"{name}/")] * (Path(entry.path) != own_data)
                elif entry.is_file() and (wanted.fullmatch(name) or wanted.fullmatch(entry.name) or _describes(name)):
                    # On Windows, a folder's own account of a file that is still open is out of date.
                    stat = os.stat(entry.path)  # noqa: PTH116
                    found[name] = Entry(entry.path, stat.st_size, stat.st_mtime_ns)
            except FileNotFoundError:
                continue
            except OSError as error:
                listing.closed[name] = f"it cannot be opened: {error.strerror}"
        listing.files.update(_paired(found))
    return listing


def _globs(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(translate(own.replace("\\", "/").rstrip("/")) for own in patterns), re.IGNORECASE)


def _describes(name: str) -> bool:
    return name.lower().endswith(DESCRIPTION)


def _paired(files: dict[str, Entry]) -> Iterable[tuple[str, Entry]]:
    """Values go with the description of their name. Where files are counted up, it holds until the next one."""
    latest: dict[str, Entry] = {}
    for name in sorted(files, key=str.lower):  # so .dfd comes before .dfx
        if _describes(name):
            latest[_series(name)] = files[name]
        elif name.lower().endswith(VALUES):
            yield name, files[name]._replace(description=latest.get(_series(name)))
        else:
            yield name, files[name]


def _series(name: str) -> str:
    return re.sub(r"\d+$", "", name.lower().rpartition(".")[0])
