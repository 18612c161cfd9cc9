"""Part records in bulk, for the benchmarks of the service."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

import msgspec
import numpy as np

from storage.row import row_of
from storage.writer import WriteBatch, Writer
from stream.decode import decode

START = datetime(2024, 1, 1, tzinfo=UTC)
CARRIERS = 20


@dataclass(frozen=True)
class Production:
    """One part in fifty fails for no reason, with any of the codes. A bad carrier adds to the first code."""

    line: str = "line"
    values: int = 100  # in each record
    names: int | None = None  # in all, where each variant has values of its own
    codes: int = 3
    cycle: timedelta = timedelta(seconds=10)

    def messages(self, first: int, count: int, bad_carrier: int | None = 7) -> Iterator[bytes]:
        rng = np.random.default_rng([first, *self.line.encode()])
        own = self.values - 2
        variants = [[f"v{variant * own + n}" for n in range(own)] for variant in range((self.names or own) // own)]
        for number in range(first, first + count):
            values = dict(zip(variants[number % len(variants)], rng.normal(10, 1, own).round(3).tolist(), strict=True))
            carrier, draw = rng.integers(CARRIERS), rng.random()
            values |= {"carrier": f"C{carrier}", "lot": f"L{number // 2000}"}
            failed = rng.integers(self.codes) if draw < 0.02 else 0 if carrier == bad_carrier and draw < 0.2 else None
            result = "OK" if failed is None else f"E{failed}"
            time = START + number * self.cycle
            yield msgspec.json.encode(
                {"line": self.line, "part": f"P{number}", "time": time, "values": values, "result": result}
            )


def store(writer: Writer, messages: Iterator[bytes]) -> None:
    while rows := [row_of(decode(message)) for message in islice(messages, 5000)]:
        writer.append(WriteBatch(rows), datetime.now(UTC))
