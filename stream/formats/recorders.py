"""Recordings whose samples stand below a header: Kistler DynoWare's text export, and LabVIEW's `.lvm`."""

import re
from itertools import islice
from typing import NamedTuple

from stream.errors import InputError
from stream.formats.delimited import LINE

HEAD_LINES = 100
PADDING = " \t\r\n,;|\"'"
RATE = "sampling rate [hz]"
DYNOWARE_ENTRY = re.compile(r"\W*(?P<key>[^:,;\t]+):(?P<value>.*)")
LABVIEW_NAMES = re.compile(r"(?m)^X_Value([\t,]).*")


class Recorded(NamedTuple):
    """As it is written. Empty lines take the header's place, so that errors still name the file's own lines."""

    samples: str
    time: str = ""
    rate_hz: str = ""
    step_s: str = ""


def read_header(text: str, name: str) -> Recorded | None:
    """None for a file of another kind. Raises InputError."""
    return _labview(text, name) if text.startswith("LabVIEW Measurement") else _dynoware(text, name)


def _dynoware(text: str, name: str) -> Recorded | None:
    header, body = {}, 0
    for line in islice(LINE.finditer(text), HEAD_LINES):
        if entry := DYNOWARE_ENTRY.match(line[0]):
            header[" ".join(entry["key"].casefold().split())], body = entry["value"].strip(PADDING), line.end()
        elif RATE in header and line[0].strip(PADDING):
            break
    if RATE not in header:
        return None
    if re.search("(?i)cycle no:", text[body:]):
        raise InputError(f"{name} holds several cycles: export each cut to a file of its own")
    return Recorded("\n" * text.count("\n", 0, body) + text[body:], _time(header), rate_hz=header[RATE])


def _labview(text: str, name: str) -> Recorded:
    if not (names := LABVIEW_NAMES.search(text)):
        raise InputError(f"{name} is a LabVIEW file without a row of names, which starts with X_Value")
    if LABVIEW_NAMES.search(text, names.end()):
        raise InputError(f"{name} holds several segments: save each cut to a file of its own, with one header only")
    delimiter = names[1]
    rows = [line.strip().split(delimiter) for line in text[: names.start()].split("\n")]
    header = {row[0].casefold(): row[1] for row in rows if len(row) > 1}  # the segment's come last
    if header.get("x_dimension", "Time") != "Time":
        raise InputError(f"{name} holds samples over {header['x_dimension']}, not over time")
    if len({step for row in rows if row[0] == "Delta_X" for step in row[1:] if step}) > 1:
        raise InputError(f"the channels of {name} have different rates: save them apart")
    # Where the samples have times, these count: programs that write them leave Delta_X at 1.
    timed = not text[names.end() :].lstrip("\n").startswith(delimiter)
    titles = names[0].split(delimiter)
    kept = [at for at, title in enumerate(titles) if not title.startswith(("X_Value", "Comment")) or (timed and not at)]
    body = (line.split(delimiter) for line in text[names.start() :].replace("X_Value", "Time [s]", 1).split("\n"))
    samples = "\n" * (len(rows) - 1) + "\n".join("\t".join(row[at] for at in kept if at < len(row)) for row in body)
    unset = header.get("date", "").startswith(("1903", "1904"))
    return Recorded(samples, "" if unset else _time(header), step_s="" if timed else header.get("delta_x", ""))


def _time(header: dict[str, str]) -> str:
    return f"{header['date']} {header['time']}" if header.get("date") and header.get("time") else ""
