"""What a contrast costs on a monitored line of a million parts with 100 values, and whether ingest waits for it."""

import argparse
import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.selection import PartTest
from benchmarks.messages import START, Production, store
from scrapwatch.engine.board import Board
from scrapwatch.engine.contrasts import ContrastRequest, Group, contrast_on
from scrapwatch.engine.ledger import Ledger
from scrapwatch.pages.contrast import levels_to_offer, scrap_figure
from scrapwatch.service.ledgers import Ledgers
from scrapwatch.settings import Settings
from storage.database import Database
from storage.writer import Writer

LINE, POST = Production(), 100


def questions(parts: int) -> dict[str, ContrastRequest]:
    half = START + parts // 2 * LINE.cycle
    carriers = (Group((PartTest.parse(f"carrier=C{n}"),)) for n in (7, 8))
    return {
        "a stretch and the rest": ContrastRequest(Group((), half, half + 1000 * LINE.cycle)),
        "two carriers": ContrastRequest(*carriers),
        "two halves": ContrastRequest(Group((), half)),
    }


def whole_page(ledger: Ledger, asked: ContrastRequest) -> None:
    contrast_on(ledger, asked)
    scrap_figure(ledger, Group(), {}, [])
    levels_to_offer(ledger)


def posts(writer: Writer, firsts: count, go_on: Callable[[int], bool]) -> list[float]:
    """The seconds that each took, in order of size."""
    seconds: list[float] = []
    while go_on(len(seconds)):
        began = time.monotonic()
        store(writer, LINE.messages(next(firsts), POST))
        seconds.append(time.monotonic() - began)
    return sorted(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=1_000_000)
    parts = parser.parse_args().parts
    with TemporaryDirectory() as folder, Database(Path(folder)) as database:
        store(writer := Writer(database), LINE.messages(0, parts))
        board = Board(database)
        ledger = asyncio.run(Ledgers(database, Settings(), board).current(board.lines[LINE.line]))
        for name, asked in questions(parts).items():
            began = time.process_time()
            whole_page(ledger, asked)
            print(f"{name:<24} {time.process_time() - began:5.2f} CPU s", flush=True)

        firsts = count(parts, POST)
        alone = posts(writer, firsts, lambda done: done < 50)
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(whole_page, ledger, asked)
            beside = posts(writer, firsts, lambda done: not (done and running.done()))
        for name, own in (("alone", alone), ("during a contrast", beside)):
            print(
                f"{len(own)} posts of {POST} parts {name}: median {own[len(own) // 2]:.3f} s, longest {own[-1]:.3f} s"
            )
    print("Targets: under 5 CPU s, and no post that takes nearly as long as the contrast.")


if __name__ == "__main__":
    main()
