import pytest

from tests.stream.exports import features_of, parts_of, refused, says, verdicts_of

HEAD = """K0100 2
K1001/1 Shaft
K2002/1 Maß
K2110/1 9.9
K2111/1 10.1
K2002/2 roundness
K2101/2 0
K2110/2 0
K2120/2 2
K2113/2 0.05
"""
KEYS = """K0001/1 10.1
K0001/2 -0.01
K0004/0 02.03.2026/06:00:00
K0006/0 #L7
K0007/0 1
K0001/1 10,2
K0001/2 0.06
K0004/0 02.03.2026/06:01:00
K0006/0 #L7
K0007/0 2
"""
LINES = "10.1|0|02.03.2026/06:00:00||#L7|1/ -0.01|0\n1.02E+0001|0|02.03.2026/06:01:00|||2/ 0.06|0\n"
LINES = LINES.replace("|", "\x14").replace("/ ", "\x0f")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("values", [KEYS, LINES], ids=["keys", "lines"])
def test_values_limits_nests_and_batches(folder, values, encoding):
    reading = folder.read((HEAD + values).replace("\n", "\r\n").encode(encoding))
    assert features_of(reading) == {
        "Maß": [10.1, 10.2],
        "batch": ["L7", "L7"],
        "nest": ["1", "2"],
        "part type": ["Shaft", "Shaft"],
        "roundness": [-0.01, 0.06],
    }
    assert verdicts_of(reading) == ["OK", "Maß+roundness"]
    assert str(parts_of(reading).time[1]) == "2026-03-02 06:01:00+00:00"


def test_a_value_marked_as_not_valid_fails_no_part(folder):
    reading = folder.read(HEAD + "K0001/1 99\nK0002/1 290\nK0001/2 0.01\n")
    assert verdicts_of(reading) == ["OK"]
    assert says(reading, "left out 1 value")


def test_serials_join_values_that_come_in_another_order(folder):
    values = [(1, 10, "007"), (1, 11, "008"), (2, 0.02, "008"), (2, 0.01, "007")]
    reading = folder.read(HEAD + "".join(f"K0001/{n} {value}\nK0014/{n} {serial}\n" for n, value, serial in values))
    assert parts_of(reading).ids.tolist() == ["007", "008"]
    assert features_of(reading)["roundness"] == [0.01, 0.02]


def test_each_part_type_has_its_own_limits(folder):
    types = (f"K1001/{n} T{n}\nK2002/{n} bore\nK2111/{n} {limit}\nK0001/{n} 5\n" for n, limit in ((1, 6), (2, 4)))
    assert verdicts_of(folder.read("".join(types))) == ["OK", "bore"]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ("K0001/3 1", "line 11 has a value for characteristic 3"),
        ("K0001/1 ten", "line 11: 'ten' is no number"),
        ("1\x0f2\x0f3", "line 11 has 3 values for 2 characteristics"),
        ("K2110/1 11\nK0001/1 1", "the lower limit of Maß, 11, is above"),
    ],
)
def test_faults_are_refused_with_their_place(folder, values, reason):
    with refused(reason):
        folder.read(HEAD + values)


def test_a_characteristic_that_only_some_parts_have_is_joined_by_time(folder):
    values = ""
    for minute in range(6):
        values += f"K0001/1 10.0{minute}\nK0004/1 17.06.1996/5:{minute}:6\n"
        values += f"K0001/2 0.0{2 * minute}\nK0004/2 17.06.1996/5:{minute}:9\n" * (minute in (2, 4))
    reading = folder.read(HEAD + values)
    assert features_of(reading)["roundness"] == [None, None, 0.04, None, 0.08, None]
    assert verdicts_of(reading) == ["OK", "OK", "OK", "OK", "roundness", "OK"]
    assert str(parts_of(reading).time[3]) == "1996-06-17 05:03:06+00:00"


def test_a_field_for_all_reaches_the_values_before_it_whatever_their_part_type(folder):
    head = "K1001/1 A\nK2002/1 bore\nK1001/2 B\nK2002/2 depth\n"
    values = (
        f"K0001/{n} {at}.5\nK0004/0 13.03.2026/06:0{at}:00\nK0055/0 tool-{at}\n" for at, n in enumerate((1, 2, 1))
    )
    reading = folder.read(head + "".join(values))
    assert parts_of(reading).time.dt.minute.tolist() == [0, 1, 2]
    assert features_of(reading)["part type"] == ["A", "B", "A"]
    assert features_of(reading)["K0055"] == ["tool-0", "tool-1", "tool-2"]


def test_a_subgroup_counts_every_part_that_was_inspected(folder):
    head = "K2002/1 burr\nK2004/1 1\nK2002/2 dent\nK2004/2 1\n"
    values = "K0020/1 100000\nK0021/1 1\nK0020/2 100000\nK0021/2 2\n50000\x140\x0f50000\x140\n"
    verdicts = verdicts_of(folder.read(head + values))
    assert [verdicts.count(verdict) for verdict in ("OK", "burr", "dent")] == [147, 1, 2]


def test_fillers_are_counted(folder):
    reading = folder.read(HEAD + "K0001/1 0\nK0002/1 256\nK0001/2 0.01\n")
    assert verdicts_of(reading) == ["OK"]
    assert says(reading, "left out 1 value that K0002 marks as empty or a filler")


def test_a_subgroups_defects_form_no_run(folder):
    verdicts = verdicts_of(folder.read("K2002/1 burr\nK2004/1 1\nK0020/1 1000000\nK0021/1 100\n"))
    assert [25 <= verdicts[start : start + 500].count("burr") <= 75 for start in (0, 500)] == [True, True]
