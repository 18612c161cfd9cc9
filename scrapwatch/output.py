"""Files that commands write."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scrapwatch.errors import UsageError


def check_target(target: Path) -> None:
    """Raises UsageError. Call it before long work, whose result would otherwise be lost."""
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {target}: there is no folder {target.parent}")
    if target.is_dir():
        raise UsageError(f"cannot write {target}: it is a folder")


def check_outputs(args: Namespace, *targets: Path | None) -> None:
    """Raises UsageError unless the targets differ from each other, and from every file that the command reads."""
    from stream.sources.files import files_of  # Arrow would slow down commands that read no files

    given = [target for target in targets if target]
    others = [*getattr(args, "conditions", ()), *filter(None, map(vars(args).get, ("predict", "config")))]
    inputs = files_of([*args.files, *others]) if given else []
    for target in given:
        check_target(target)
        if sum(target.resolve() == other.resolve() for other in given) > 1:
            raise UsageError(f"{target} would be written twice: give each output a file of its own")
        if target.exists() and any(source.exists() and target.samefile(source) for source in inputs):
            raise UsageError(f"will not write over {target}: it is one of the files to read")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `target` only if the block ends well."""
    check_target(target)
    unfinished = target.with_name(f".{target.name}.{os.getpid()}.unfinished")
    try:
        yield unfinished
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
