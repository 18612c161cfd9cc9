"""The long work on an upload. It runs in workers, and tells how far it is through a small file."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from analysis.errors import AnalysisError
from analysis.findings import Defect
from analysis.options import Options
from analysis.selection import counted_parts
from analysis.zones import times_in
from scrapwatch.uploads.preview import Exclusions, count_exclusions, read_upload
from scrapwatch.wording.reading import Question, question
from storage.records import Span
from stream.decode import encode
from stream.errors import InputError
from stream.histories import parts_of
from stream.mapping.mapping import Mapping
from stream.mapping.records import records
from stream.memory import TOO_LARGE

T = TypeVar("T")
Spans = dict[str, list[tuple[datetime, datetime]]]  # by line, with both ends


class Step(NamedTuple):
    what: str
    done: int = 0
    total: int = 0


def guarded(job: Callable[..., T], *arguments: Any) -> T | Question:
    """A job that raises loses its worker, and bad input is no reason for that."""
    try:
        with threadpool_limits(1):
            return job(*arguments)
    except (AnalysisError, InputError) as error:
        return question(str(error))
    except MemoryError:
        return Question(f"The files are too large for the memory that is left: {TOO_LARGE}.", ())


def search(paths: Sequence[Path], mapping: Mapping, options: Options, progress: Path) -> dict[str, tuple[Defect, ...]]:
    """What `scrapwatch causes` finds, for each line."""
    from analysis.causes.defects import find_causes  # here, so that only workers load the learning libraries

    lines = read_upload(paths, mapping).parts
    lines = {line: counted_parts(parts, options.exclude, options.timezone) for line, parts in lines.items()}
    report = partial(tell_step, progress)
    with times_in(options.timezone):
        return {line: find_causes(parts, options, report) for line, parts in lines.items() if len(parts)}


def write_records(paths: Sequence[Path], mapping: Mapping, line: str, skip: Spans, target: Path) -> tuple[int, int]:
    """As JSON Lines, of `line` unless that is empty. Returns how many it wrote, and how many lay in `skip`."""
    written = skipped = 0
    with target.open("wb") as file:
        for record in records(read_upload(paths, mapping)):
            record = replace(record, line=line) if line else record
            if any(first <= record.time <= last for first, last in skip.get(record.line, ())):
                skipped += 1
            else:
                file.write(encode(record) + b"\n")
                written += 1
    return written, skipped


def exclusions_in(span: Span, options: Options) -> Exclusions:
    return count_exclusions([parts_of(span)], options)


def tell_step(file: Path, what: str, done: int, total: int) -> None:
    with suppress(OSError):
        file.write_text(json.dumps([what, done, total]))


def step_in(file: Path) -> Step | None:
    """None before the first step, and in the moment when the next is being written."""
    try:
        return Step(*json.loads(file.read_text()))
    except (OSError, ValueError):
        return None
