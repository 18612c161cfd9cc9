"""The uploaded files, in a folder each under the data folder."""

import re
import secrets
import shutil
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path

from storage.uploads import Upload
from stream.names import clean

MAX_UPLOAD_BYTES = 256 * 2**20
MAX_FILES = 200
MAX_SHELF_BYTES = 4 * 2**30
MAX_SHELVED = 500  # uploads
KEPT_FOR = timedelta(days=30)
LONGEST_NAME_BYTES = 200


class Shelf:
    """Its methods that change the disk block."""

    def __init__(self, data: Path) -> None:
        self._root = data.resolve() / "uploads"

    def new_id(self) -> str:
        """With an empty folder for the files."""
        self._root.mkdir(mode=0o700, exist_ok=True)
        self.files_folder(upload_id := secrets.token_hex(6)).mkdir(parents=True)
        return upload_id

    def files_folder(self, upload_id: str) -> Path:
        return self._root / upload_id / "files"

    def paths(self, upload: Upload) -> list[Path]:
        return [self.files_folder(upload.id) / name for name in upload.files]

    def scratch(self, upload: Upload, name: str) -> Path:
        return self._root / upload.id / name

    def has(self, upload: Upload) -> bool:
        """A backup holds an upload's records, but not its files."""
        return self.files_folder(upload.id).is_dir()

    def remove(self, upload_id: str) -> None:
        shutil.rmtree(self._root / upload_id, ignore_errors=True)

    def remove_all_but(self, ids: Collection[str]) -> None:
        for folder in self._root.glob("[0-9a-f]" * 12):
            if folder.name not in ids:
                self.remove(folder.name)


def file_name(offered: str, taken: Collection[str]) -> str:
    """Safe on any system, and with the end that tells how the file is packed."""
    last = clean(re.split(r"[/\\]", offered.encode(errors="replace").decode())[-1])
    name = re.sub(r'[:*?"<>|]', "_", last).encode()[-LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ") or "file"
    name = f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name  # devices, on Windows
    known = {own.casefold() for own in taken}
    numbered = (f"({number}) {name}" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(own for own in numbered if own.casefold() not in known)
