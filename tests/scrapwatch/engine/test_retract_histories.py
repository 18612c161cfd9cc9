"""Sends that overlap and correct each other, taken back and put back at random, against a plain list of them."""

import random

import pytest

from scrapwatch.engine.archiver import Archiver
from scrapwatch.engine.intake import HTTP, Message
from scrapwatch.engine.retracting import Retracting
from scrapwatch.settings import Retention
from storage.retractions import Choice
from storage.sends import list_sends
from tests.scrapwatch.lines import message
from tests.scrapwatch.plant import described


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_the_latest_word_that_is_not_taken_back_stands(plant, seed):
    rng, said, void = random.Random(seed), {}, {}
    retracting = Retracting(plant.database, plant.board, plant.intake, Archiver(plant.database, Retention()))
    plant.post(message("P0", result="OK"), b"a rejection")
    for step in range(25):
        standing, choice = [send for send in said if send[0] == "s" and send not in void], rng.random()
        if standing and choice < 0.3:
            send = rng.choice(standing)
            void[send] = retracting.take_back(Choice(send=send, through=0), skip_missing=False).id
        elif void and choice < 0.5:
            retracting.undo(void.pop(rng.choice(list(void))))
        else:
            send = f"s{step}" if rng.random() < 0.8 else None
            words = said[send or f"live {step}"] = {f"P{n}": rng.choice(["OK", "A"]) for n in rng.sample(range(6), 4)}
            plant.intake.take(Message(HTTP, message(part, result=word), send=send) for part, word in words.items())
        expected = {"P0": "OK"} | {part: word for send in said if send not in void for part, word in said[send].items()}
        assert {part: verdicts[""] for part, verdicts, _ in described(plant.parts())} == expected
    assert {send.records for send in list_sends(plant.database)} == {4}
