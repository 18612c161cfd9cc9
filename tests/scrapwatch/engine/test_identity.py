"""Corrections, retries and serials, against what really happened on the line."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest

from analysis.causes.defects import find_causes
from analysis.options import Options
from storage.archive import archive_line, archive_rejections
from storage.records import LATEST
from tests.scrapwatch.lines import START, message
from tests.scrapwatch.plant import MENDED, described, unreadable

DAY, CYCLE = timedelta(days=1), timedelta(minutes=10)


def bore(value):
    return message("P", values={"bore": value})


def line(count, serial, wait=timedelta(minutes=3), bad_from=0, station="wind"):
    """Messages in order of time, and each part's first verdict. Half of the failed parts pass a retest."""
    rng, messages, verdicts = np.random.default_rng(1), [], []
    for number in range(count):
        time, nest = START + number * CYCLE, str(rng.choice(list("KLMNOPQR")))
        verdicts.append("A" if rng.random() < (0.45 if nest == "K" and number >= bad_from else 0.01) else "OK")
        test = {"station": station and "test", "values": {"leak": rng.normal()}}
        messages.append(message(serial(number), time, station=station, values={"nest": nest}))
        messages.append(message(serial(number), time + wait, result=verdicts[-1], **test))
        if verdicts[-1] != "OK" and number % 2:
            messages.append(message(serial(number), time + wait + 4.5 * CYCLE, result="OK", **test))
    return sorted(messages, key=lambda payload: json.loads(payload)["time"]), verdicts


def causes(parts):
    return [cause.features[0] for cause in find_causes(parts, Options(method="select-k-best"))[0].causes]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("there", "back", "expected"),
    [
        (bore(10010.5), bore(10.01), ("P", {}, {"bore": 10.01})),
        (message("P", result="OK"), message("P", result="LEAK"), ("P", {"": "LEAK"}, {})),
    ],
)
def test_the_latest_word_stands(plant, there, back, expected, together):
    posts = [[back, there, back]] if together else [[back], [there], [back]]
    assert sum(plant.post(*payloads).stored for payloads in posts) == 3
    assert described(plant.parts()) == [expected]
    assert plant.post(back, there, back).duplicates == 3


def test_a_word_that_is_archived_can_be_said_again(plant):
    plant.post(bore(10.01), bore(10010.5))
    archive_line(plant.database, "a", START + DAY, 2)
    assert plant.post(bore(10.01), bore(10010.5)).stored == 0
    assert plant.post(bore(10.01)).stored == 1


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ([unreadable(bore(1)), bore(2)], 2),
        ([bore(1), unreadable(bore(2))], 2),
        ([bore(1), unreadable(bore(2)), bore(1)], 1),
    ],
)
def test_a_retry_keeps_its_place_in_the_order_of_arrival(plant, sent, expected):
    plant.post(*sent)
    plant.retry()
    assert described(plant.parts()) == [("P", {}, {"bore": expected})]


def test_retries_at_once_read_each_message_once_and_archived_ones_too(plant):
    plant.post(*(b"junk %d" % number for number in range(500)), unreadable(message("old")))
    archive_rejections(plant.database, LATEST)
    plant.post(*(b"more junk %d" % number for number in range(500)), unreadable(message("new")))
    plant.restart(MENDED)
    with ThreadPoolExecutor() as threads:
        receipts = list(threads.map(lambda _: plant.intake.retry_rejected(), range(3)))
    assert sorted((receipt.stored, len(receipt.rejected)) for receipt in receipts) == [(0, 1000), (0, 1000), (2, 1000)]
    assert plant.board.kept_rejections == {"http": 1000}


@pytest.mark.parametrize("station", ["wind", ""])
@pytest.mark.parametrize("serials", [20, 144, 7 * 144, 10 * 144, 18 * 144])
@pytest.mark.slow
def test_serials_that_start_again_are_new_parts(plant, serials, station):
    messages, verdicts = line(4000, lambda n: f"P{n % serials}", bad_from=3000, station=station)
    plant.post(*messages)
    assert plant.parts().verdicts["code"].tolist() == verdicts
    window = plant.parts(START + 2000 * CYCLE - timedelta(seconds=1))
    assert window.verdicts["code"].tolist()[-2000:] == verdicts[2000:]
    assert len(window) < 2005
    assert causes(window) == [f"{station}.nest".lstrip(".")]
    assert 950 < len(plant.parts(most=1000)) <= 1020  # retests take places too


@pytest.mark.parametrize("stand_in", ["0000000", "UNKNOWN_DUT", "No Read", "SN-1234"])
def test_a_stand_in_is_no_serial(plant, stand_in):
    messages, verdicts = line(600, lambda n: stand_in if n % 14 == 0 else f"P{n}")
    plant.post(*messages)
    parts = plant.parts()
    assert parts.verdicts["code"].tolist() == verdicts
    judged = parts.verdicts["row"][parts.ids[parts.verdicts["row"]].to_numpy() == stand_in]
    assert parts.features["wind.nest"][judged].isna().all()  # nothing says which winding was theirs


def test_a_counter_may_pass_zero_and_a_lot_may_be_inspected_again(plant):
    messages, verdicts = line(300, lambda n: f"{n:07}")
    again = [message(f"{n:07}", START + 20 * DAY + n * CYCLE, station="test", result="B") for n in range(1, 200)]
    plant.post(*messages, *again)
    assert (len(plant.parts()), plant.parts().verdicts["code"].tolist()) == (300, verdicts)


@pytest.mark.parametrize("station", ["wind", ""])
def test_a_part_is_joined_however_long_it_lies_between_stations(plant, station):
    messages, verdicts = line(1500, lambda n: f"P{n}", wait=28 * DAY, station=station)
    plant.post(*messages)
    window = plant.parts(START + 25 * DAY)
    assert window.verdicts["code"].tolist() == verdicts
    assert causes(window) == [f"{station}.nest".lstrip(".")]


def test_a_counter_that_starts_again_with_each_shift_has_rounds_of_any_length(plant):
    serials = [f"S{number}" for length in (400, 150, 500, 300, 450) for number in range(length)]
    messages, verdicts = line(len(serials), serials.__getitem__, station="")
    plant.post(*messages)
    assert plant.parts().verdicts["code"].tolist() == verdicts
