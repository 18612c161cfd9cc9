"""What following a folder costs in CPU time, as files get more numerous and longer."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from scrapwatch.engine.board import Board
from scrapwatch.engine.intake import Intake
from scrapwatch.folders.follower import Follower
from scrapwatch.settings import Settings
from storage.database import Database
from stream.sources.folder.options import Folder

VALUES, APPENDS = 20, 10
START = datetime(2026, 3, 2, tzinfo=UTC)
NAMES = ",".join(["Serial", "Time", "Result", *(f"value{n}" for n in range(VALUES))]) + "\n"


def row(number: int) -> str:
    chance, made = Random(number), START + timedelta(seconds=number)
    values = ",".join(f"{chance.gauss(10, 1):.4f}" for _ in range(VALUES))
    return f"S{number},{made:%Y-%m-%d %H:%M:%S},OK,{values}\n"


@contextmanager
def followed() -> Iterator[tuple[Path, Callable[[int], float]]]:
    """A folder, and a way to look until it has given so many rows. That returns the CPU seconds."""
    with TemporaryDirectory() as home, Database(Path(home, "data")) as database:
        (folder := Path(home, "gauge")).mkdir()
        settings, board = Settings(folder={"gauge": Folder(path=str(folder))}), Board(database)
        intake, clock = Intake(database, settings, board), count(0, 3600)
        follower = Follower("gauge", settings, database, intake, board, lambda: next(clock))

        def look(rows: int) -> float:
            began = time.process_time()
            follower.look()
            while board.records < rows:
                assert not follower.status.bad_files
                follower.look()
            return time.process_time() - began

        yield folder, look


def main() -> None:
    logging.disable(logging.INFO)
    for files in (1_000, 10_000):
        with followed() as (folder, look):
            for number in range(files):
                (folder / f"{number}.csv").write_text(NAMES + row(number))
            print(f"{files:,} files of one part: {look(files):.1f} s at first, {look(files):.3f} s for a later look")
    for rows in (10_000, 100_000):
        with followed() as (folder, look):
            (file := folder / "day.csv").write_text(NAMES + "".join(map(row, range(rows))))
            first, later = look(rows), 0.0
            for number in range(rows, rows + APPENDS):
                with file.open("a") as end:
                    end.write(row(number))
                later += look(number + 1)
            print(f"one file of {rows:,} parts: {first:.1f} s at first, {later / APPENDS:.3f} s for one more row")


if __name__ == "__main__":
    main()
