"""A data folder and a backup that a released version wrote, and what it answered about them. They never change."""

import json
import lzma
import tarfile
from pathlib import Path

FORMAT_1 = Path(__file__).with_name("format-1")
SETTINGS = (FORMAT_1 / "settings.toml").read_text()
ANSWERS = json.loads(lzma.decompress((FORMAT_1 / "answers.json.xz").read_bytes()))


def unpack(folder):
    """Returns the data folder."""
    with tarfile.open(FORMAT_1 / "data.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return folder / "data"
