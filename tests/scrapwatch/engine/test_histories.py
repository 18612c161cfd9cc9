"""Random histories through a monitor's intake and storage, against the rules as the manual gives them."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from analysis.parts.assembly import assemble
from stream.decode import decode
from stream.histories import archive_histories, as_archive
from tests.scrapwatch import rules
from tests.scrapwatch.lines import START
from tests.scrapwatch.plant import described, unreadable

TICK = timedelta(microseconds=1)


def made(rng):
    """What the stations of a small line say, in order of time."""
    stations = rng.choice([[""], ["wind", "test"], ["wind", "press", "test"]])
    serials, cycle = rng.choice([12, 25, 1000]), timedelta(minutes=rng.choice([7, 611]))
    wait, stand_in = rng.choice([cycle / 9, cycle * 2.3]), rng.choice(["UNKNOWN_DUT", "0000", "SN-1"])
    messages = []

    def say(time, serial, station, **fields):
        time += len(messages) * 1000 * TICK
        messages.append({"line": "a", "part": serial, "time": time, "station": station} | fields)

    for number in range(70):
        serial, time = stand_in if rng.random() < 0.12 else f"P{number % serials}", START + number * cycle
        for station in stations:
            values = {name: rng.choice([1.5, 2.5]) for name in ("x", "y", "z") if rng.random() < 0.9}
            verdict = {"result": rng.choice(["OK"] * 5 + ["A"])} if station != "wind" else {}
            if rng.random() < 0.95:
                say(time, serial, station, values=values, **verdict)
            if verdict and rng.random() < (0.6 if verdict["result"] != "OK" else 0.04):
                later = rng.choice([wait / 3, cycle * 3.1, timedelta(days=9)])
                say(time + later, serial, station, values={"x": 9.0}, result=rng.choice(["OK", "B"]))
            time += wait
        if serial != stand_in and rng.random() < 0.2:
            say(time, serial, "", measured={"Ra": rng.choice([0.4, 0.8])})
    return sorted(messages, key=lambda message: message["time"]), stand_in


def sent(rng, messages, stand_in, wrong_clocks):
    """Each message with when it is sent. Some come again, corrected or as they were, and some have a wrong date."""
    sendings = []
    for at, message in enumerate(messages):
        time = said = message["time"]
        if wrong_clocks and at and rng.random() < 0.1:
            said = rng.choice([datetime(1970, 1, 1, tzinfo=UTC) + (time - START), time + timedelta(days=500)])
        sendings.append((time, message := message | {"time": said.isoformat()}))
        while at and rng.random() < 0.3:
            changes = [{}, {"values": {"x": rng.choice([1.5, 2.5])}}, {"result": rng.choice(["OK", "A"])}]
            time += timedelta(hours=rng.uniform(0, 30))
            sendings.append((time, message | ({} if message["part"] == stand_in else rng.choice(changes))))
    return sorted(sendings, key=lambda sending: sending[0])


def in_any_order(parts):
    return sorted(json.dumps(part, sort_keys=True) for part in parts)


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 24))])
def test_the_monitor_has_the_parts_that_the_rules_give(plant, seed):
    rng = random.Random(seed)
    wrong_clocks = seed % 2
    sendings, arrived = sent(rng, *made(rng), wrong_clocks), []
    while sendings:
        count = rng.randint(1, 40) if arrived else 1
        batch, sendings = sendings[:count], sendings[count:]
        now = batch[-1][0] + (100 * TICK if arrived else timedelta())
        payloads = []
        for _, message in batch:
            rejected = arrived and rng.random() < 0.15 and message["time"].startswith("2024")
            payloads.append((unreadable if rejected else bytes)(json.dumps(message).encode()))
            arrived.append((message, now + len(payloads) * TICK))
        with time_machine.travel(now, tick=False):
            plant.post(*payloads)
            rng.choice([plant.retry, plant.restart, *[lambda: None] * 6])()
    assert plant.retry().rejected == []

    expected = in_any_order(rules.parts(arrived))
    assert in_any_order(described(plant.parts())) == expected
    if not wrong_clocks:
        from_a_file = assemble(
            archive_histories(as_archive(decode(json.dumps(message).encode()) for message, _ in arrived))["a"]
        )
        assert in_any_order(described(from_a_file)) == expected
