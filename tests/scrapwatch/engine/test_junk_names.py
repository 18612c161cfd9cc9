"""A sender that puts serials or times into names costs little, and never a verdict."""

from storage import name_cache, row
from stream.limits import MAX_LINES, MAX_MEASURES_PER_LINE, MAX_NAMES_PER_LINE
from tests.scrapwatch.lines import CYCLE, START, message
from tests.scrapwatch.plant import described

LATER = START + 5000 * CYCLE


def test_junk_codes_and_stations_leave_room_for_real_ones(plant):
    for station, result in (("wind", "OK"), ("test", "E{}")):
        plant.post(*(message(f"P{n}", station=f"{station}-{n}", result=result.format(n)) for n in range(1200)))
    real = [message(f"Q{n}", LATER, station="press", values={"x": n}, result="CRACK") for n in range(20)]
    assert plant.post(*real).stored == 20
    parts = plant.parts()
    assert list(parts.visits) == ["press", "test-#", "wind-#"]
    assert (parts.verdicts["code"] != "OK").sum() == 1220
    assert parts.features["press.x"].count() == 20


def test_past_the_limit_of_names_the_verdict_and_the_known_values_are_stored(plant):
    plant.post(*(message(f"P{n}", values={f"m{n}.{i}": 1 for i in range(10_000)}) for n in range(5)))
    plant.post(message("M", measured={f"r{n}": 1 for n in range(MAX_MEASURES_PER_LINE)}))
    receipt = plant.post(message("Q", LATER, values={"m0.0": 2, "new": 3}, measured={"Ra": 1}, result="A"))
    assert receipt.stored == 1
    assert f"{MAX_NAMES_PER_LINE:,} value names, so the record is stored without 1" in receipt.rejected[0].reason
    assert described(plant.parts(START)) == [("Q", {"": "A"}, {"m0.0": 2})]
    assert plant.board.kept_rejections == {"http": 1}


def test_what_is_remembered_of_names_is_bounded(plant):
    for n in range(80):
        plant.post(message(f"P{n}", values={f"v{i} {n}": 1 for i in range(4000)}))
    assert sum(len(key[2]) for key in row._shapes) < name_cache.MOST_NAMES + 2 * 4000


def test_a_serial_in_a_values_name_does_not_shrink_the_window(plant):
    plant.post(*(message(f"P{n}", START + n * CYCLE, values={"x": n, f"y of P{n}": 1}) for n in range(12_000)))
    parts = plant.parts()
    assert (len(parts), list(parts.features)) == (12_000, ["x"])


def test_a_real_line_is_watched_after_junk_ones_have_reached_the_limit(plant):
    assert plant.post(*(message("P", line=f"junk {n}") for n in range(MAX_LINES + 50))).stored == MAX_LINES + 50
    for n in range(20):
        plant.post(message(f"P{n}", line="real", result="A"))
    for _ in range(2):
        assert (len(plant.board.lines), plant.board.lines["real"].records) == (MAX_LINES + 1, 20)
        plant.restart()
