"""Whatever a file holds, it gives parts that can be sent, or a reason. What was written is what is read."""

import csv
import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stream.decode import decode, encode
from stream.errors import InputError
from stream.mapping.files import read
from stream.mapping.mapping import Mapping
from stream.mapping.records import records
from tests.stream.exports import plain

seeded = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

ROLES = [
    {},
    {"result": "result", "time": "time", "part": "part"},
    {"result": ("x", "result"), "good": ("",), "categories": ("value",)},
    {"limits": ("x=0..1",), "time": ("time", "name"), "measured": ("value",)},
    {"result": "result", "part": "part", "station": "name", "line": "x"},
    {"result": "result", "part": "part", "name_column": "name", "value_column": "value"},
    {"part": "part", "time": "time", "name_column": "name", "value_column": "value", "upper_column": "x"},
]
NAMES = ["part", "time", "name", "value", "x", "result"]
USUAL = [
    ["P1", "P2", "7"],
    ["2026-03-02 06:00", "2026-10-25 02:30", "13.03.2026 06:00"],
    ["force", "result", "06:00"],
    ["1.5", "2", "OK"],
    ["0", "1", "0.5"],
    ["OK", "OK", "A"],
]
ODD = [
    "",
    " ",
    "n/a",
    "-1",
    "1,234",
    "1e999",
    "(1)",
    "5 mm",
    "007",
    "9" * 30,
    "٣",
    "²",
    "\0",
    '"',
    "a\nb",
    "Total",
    "# x",
]
ODD += ["0001-01-01 00:00", "9999-12-31 23:59", "2026-03-02T06:00+99:99", "31 Feb 2026", "1/2/3", "24:00", "1772431200"]
odd = st.sampled_from(ODD) | st.text("0123456789.,:-/ eTZ+", max_size=12) | st.text(max_size=4)
options = st.sampled_from([keys | {"timezone": zone} for keys in ROLES for zone in (None, "Europe/Berlin")])


@st.composite
def tables(draw, cells=odd):
    """A sound table, with a few cells or a whole column spoilt."""
    rows = [list(row) for row in draw(st.lists(st.tuples(*map(st.sampled_from, USUAL)), min_size=1, max_size=5))]
    for column, whole, cell in draw(st.lists(st.tuples(st.integers(0, 5), st.booleans(), cells), max_size=3)):
        for row in rows if whole else [draw(st.sampled_from(rows))]:
            row[column] = cell
    return rows


def check(file, options):
    try:
        reading = read(file, Mapping(**dict(options)))
    except InputError as error:
        reason = str(error)
    else:
        assert all(map(len, reading.parts.values()))
        assert all(decode(encode(record)).part == record.part for record in records(reading))
        return
    assert reason.encode(errors="replace")


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@settings(seeded, max_examples=3 * seeded.max_examples)
@given(rows=tables(), options=options)
@pytest.mark.slow
def test_any_cells(folder, rows, options):
    check(folder.write(as_csv([NAMES, *rows])), options)


@seeded
@given(
    rows=st.lists(st.lists(odd | st.sampled_from(NAMES), max_size=4), max_size=6), delimiter=st.sampled_from(",;\t ")
)
def test_any_rows(folder, rows, delimiter):
    check(folder.write("\n".join(map(delimiter.join, rows))), ())


plain_json = odd | st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["\ud800", 10**400])
any_json = st.recursive(
    plain_json, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(odd, inner, max_size=2), max_leaves=3
)


@seeded
@given(rows=tables(any_json), options=options)
def test_any_json(folder, rows, options):
    check(folder.write("\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in rows)), options)


typed_columns = st.one_of(
    st.lists(cells | st.none(), min_size=2, max_size=2)
    for cells in (
        odd,
        st.floats(),
        st.integers(-(2**63), 2**63 - 1),
        st.booleans(),
        st.datetimes(),
        st.dates(),
        st.times(),
        st.binary(max_size=3),
        st.decimals(-9, 9, places=2),
        st.lists(odd, max_size=2),
    )
)


@seeded
@given(spoilt=st.dictionaries(st.sampled_from(NAMES), typed_columns, max_size=2), options=options)
def test_any_parquet_types(folder, spoilt, options):
    sound = {name: cells[:2] for name, cells in zip(NAMES, USUAL, strict=True)}
    pq.write_table(pa.table(sound | spoilt), folder.path / "parts.parquet")
    check(folder.path / "parts.parquet", options)


KEYS = [1, 1, 1, 2, 4, 6, 14, 20, 21, 1001, 2002, 2004, 2101, 2110, 2111, 2113, 2120]
aqdef_cells = st.sampled_from(["1", "2.5", "0", "02.03.2026/06:00:00"]) | odd
aqdef_lines = st.builds(
    "K{:04}{} {}".format,
    st.sampled_from(KEYS),
    st.sampled_from(["/1", "/1", "/2", "/0", "", "/1/2", "/9"]),
    aqdef_cells,
) | st.lists(st.lists(aqdef_cells, max_size=4).map("\x14".join), max_size=3).map("\x0f".join)


@seeded
@given(lines=st.lists(aqdef_lines, max_size=6))
def test_any_aqdef(folder, lines):
    check(folder.write("\n".join(["K2002/1 a", "K2111/1 2", "K2002/2 b", "1\x0f2", *lines])), ())


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "csv.zip", "xlsx", "parquet"])
def test_any_damage(folder, kind):

    frame, file = pd.DataFrame(dict(zip(NAMES, USUAL, strict=True))), folder.path / f"parts.{kind}"
    {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(kind, frame.to_csv)(file, index=False)
    whole = file.read_bytes()

    @settings(seeded, max_examples=seeded.max_examples // 2)
    @given(st.integers(0, 999), st.binary(min_size=1, max_size=4), st.booleans())
    def damaged(place, noise, cut):
        at = place * len(whole) // 1000
        file.write_bytes(whole[:at] + noise + (b"" if cut else whole[at + len(noise) :]))
        check(file, ())

    damaged()


@seeded
@given(
    rows=st.lists(st.tuples(st.datetimes(), st.integers(-(10**8), 10**8), st.integers(0, 999)), min_size=2, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    spelling=st.sampled_from(["%Y-%m-%d %X", "%d.%m.%Y %X", "%d %b %Y %I:%M:%S %p"]),
    title=st.sampled_from(["", "Export of line 3\n\n", "Machine: M4\nShift: late\n"]),
    encoding=st.sampled_from(["utf-8", "cp1252", "utf-16"]),
)
def test_what_was_written_is_what_is_read(folder, rows, delimiter, mark, spelling, title, encoding):
    times = [time.replace(year=2028, microsecond=0) for time, _, _ in rows]
    gaps, counts = [gap / 100 for _, gap, _ in rows], [count for _, _, count in rows]
    cells = zip(
        (f"{time:{spelling}}" for time in times), (f"{gap:.2f}".replace(".", mark) for gap in gaps), counts, strict=True
    )
    table = folder.table((title + as_csv([["time", "gap µm", "count"], *cells], delimiter)).encode(encoding))
    assert {name: plain(values) for name, values in table.frame.items()} == {
        "time": times,
        "gap µm": gaps,
        "count": counts,
    }
