"""Messages of a small line, with or without a cause."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

START = datetime(2024, 3, 4, tzinfo=UTC)
CYCLE = timedelta(seconds=30)


def message(part, time=START, **fields):
    return json.dumps({"line": "a", "part": part, "time": time.isoformat()} | fields).encode()


def production(first, count, bad_nest=None, start=START, line="a", code="A", feature="nest"):
    """One part in a hundred fails, and three in ten of those from `bad_nest`."""
    rng = np.random.default_rng(first)
    messages = []
    for number in range(first, first + count):
        nest = str(rng.choice(list("KLMNOPQR")))
        values = {feature: nest} | {name: round(rng.normal(10, 1), 3) for name in ("force", "speed", "heat")}
        failed = rng.random() < (0.3 if nest == bad_nest else 0.01)
        result = code if failed else "OK"
        messages.append(message(f"P{number}", start + number * CYCLE, line=line, values=values, result=result))
    return messages
