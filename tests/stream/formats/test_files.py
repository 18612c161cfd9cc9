"""However a table is saved, it is read as the clean one is."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import datetime, time

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from tests.stream.exports import features_of, parts_of, plain, reading_of, refused, says, table_of, verdicts_of

CLEAN = """part,time,nest,Maß,force,result
P1,2026-03-13 06:00:00,Düse,1.25,1200,OK
P2,2026-03-13 06:00:30,B,-0.5,980,Crack
P3,2026-03-13 06:01:00,B,,1105,OK
P4,2026-03-13 06:01:30,Düse,2.125,1010,OK
"""
NAMES, BODY = CLEAN.split("\n", 1)
EXPECTED = {
    "part": ["P1", "P2", "P3", "P4"],
    "time": list(pd.date_range("2026-03-13 06:00", periods=4, freq="30s")),
    "nest": ["Düse", "B", "B", "Düse"],
    "Maß": [1.25, -0.5, None, 2.125],
    "force": [1200, 980, 1105, 1010],
    "result": ["OK", "Crack", "OK", "OK"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def cells(table):
    return {name: plain(values) for name, values in table.frame.items()}


SAVED = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "Excel's hint": "sep=;\n" + GERMAN,
    "Windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": GERMAN.replace(";", "\t").encode("utf-16"),
    "title rows": "Export of line 3, March\nMachine:,M4\n\n" + CLEAN,
    "padded title": "Export;;;;;\n;;;;;\n" + GERMAN,
    "units": f"{NAMES}\n,,,mm,N,\n{BODY}",
    "two header rows": "Part,,Press,,,Check\n" + CLEAN,
    "empty rows": CLEAN.replace("\nP", "\n\n,,,,,\nP") + "\n\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "a separator at each end": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,,,2.875,4295,\n",
    "names again": CLEAN.replace("P3", f"{NAMES}\nP3"),
    "n/a": CLEAN.replace(",,", ",n/a,"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "names again in another order": CLEAN.replace(
        "P3,2026-03-13 06:01:00,B,,1105", "part,time,nest,force,Maß,result\nP3,2026-03-13 06:01:00,B,1105,"
    ).replace("2.125,1010", "1010,2.125"),
    "a closing word": CLEAN + "END\n",
    "a closing count": CLEAN + '"$RT_COUNT$",5,,,,\n',
    "rows wrapped in quotes": "".join(f'"{row}"\n' for row in GERMAN.replace("Crack", '""Crack""').splitlines()),
    "one row wrapped in quotes": CLEAN.replace("P2,", '"P2,').replace("Crack", '""Crack"""'),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(parts=CLEAN),
    "JSON Lines": pd.read_csv(io.StringIO(CLEAN)).to_json(orient="records", lines=True),
    "JSON array": pd.read_csv(io.StringIO(CLEAN)).to_json(orient="records", indent=2),
    "Parquet": pd.DataFrame(EXPECTED).to_parquet(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(folder, way):
    assert cells(folder.table(SAVED[way])) == EXPECTED


def test_the_fullest_sheet_is_read_unless_another_is_named(folder):
    file = folder.workbook(About=[["a", "b"], [1, 2]], Parts=[["Line 3"], [], *ROWS])
    table = table_of(file)
    assert cells(table) == EXPECTED
    assert says(table, "the fullest sheet, Parts, and not About")
    assert cells(table_of(file, sheet="about")) == {"a": [1], "b": [2]}
    with refused("has the sheets About and Parts"):
        table_of(file, sheet="Data")


def test_a_machines_text_named_xls_and_the_workbook_made_from_it_give_the_same_parts(folder):
    text = "Dato\tTid\tSprøjtetid\t\n\t\ts\t\n03.04.23\t13.38.29\t1,778\t\n03.04.23\t09.07.05\t1,7\t\n\t\t\t\n"
    # Where times have dots, a spreadsheet takes the date for a time as well.
    rows = [[time(3, 4, 23), time(13, 38, 29), 1.778], [time(3, 4, 23), time(9, 7, 5), 1.7]]
    book = folder.workbook(Sheet=[["Dato", "Tid", "Sprøjtetid"], [None, None, "s"], *rows])
    for file in (folder.write(text.encode("utf-16"), "machine.xls"), book):
        reading = reading_of(file)
        assert features_of(reading) == {"Sprøjtetid": [1.7, 1.778]}
        assert parts_of(reading).time.astype(str).tolist() == ["2023-04-03 09:07:05+00:00", "2023-04-03 13:38:29+00:00"]


@pytest.mark.parametrize(("encoding", "word"), [("cp949", "미성형"), ("cp1250", "Błąd"), ("utf-16-le", "Maß")])
def test_other_encodings_are_read_once_named(folder, encoding, word):
    assert cells(folder.table(f"a,b\n1,{word}\n".encode(encoding), encoding=encoding)) == {"a": [1], "b": [word]}


def test_a_code_page_that_was_assumed_is_named(folder):
    assert says(folder.table(CLEAN.encode("cp1252")), "text read as windows-1252 (--encoding")


def test_a_table_without_names_gets_numbered_columns(folder):
    table = folder.table('-1 "19/07/2008 11:55:00"\n1 "19/07/2008 12:32:00"\n-1 "19/07/2008 13:17:00"\n')
    assert plain(table.frame["column 1"]) == [-1, 1, -1]
    assert table.frame["column 2"][1] == datetime.fromisoformat("2008-07-19 12:32")


def test_a_part_is_not_taken_for_units_or_totals(folder):
    table = folder.table("size,x,result\nmid,<0.01,OK\nmid,0.5,A\nmid,0.6,OK\nmin,0.7,OK\nmax,0.8,A\n")
    assert plain(table.frame["x"]) == [None, 0.5, 0.6, 0.7, 0.8]


def test_readings_that_equal_their_columns_numbers_are_no_names(folder):
    assert len(folder.table("0,1,2,result\n1,0,0,OK\n0,1,2,A\n2,1,0,OK\n", header_row=1).frame) == 3


def test_headings_tell_repeated_names_apart(folder):
    table = folder.table(",press,,weld,\npart,force,heat,force,heat\nP1,1,2,3,4\nP2,5,6,7,8\n")
    assert list(table.frame) == ["part", "press.force", "press.heat", "weld.force", "weld.heat"]


def test_typed_formats_keep_names_as_names_and_serials_whole(folder):
    serials = [9_000_000_000_000_001 + row for row in range(40)]
    speeds = range(900, 940)
    columns = {
        "serial": serials,
        "carrier": ["17", "018"] * 20,
        "speed": list(map(str, speeds)),
        "gap": [{"left": 1.5}] * 40,
    }
    pq.write_table(pa.table(columns), folder.path / "parts.parquet")
    reading = reading_of(folder.path, id="serial", keep="speed")
    assert parts_of(reading).ids.tolist() == list(map(str, serials))
    assert features_of(reading) == {"carrier": ["17", "018"] * 20, "gap.left": [1.5] * 40, "speed": list(speeds)}


def test_a_folder_is_read_in_natural_order_whatever_the_case_of_its_names(folder):
    folder.write("Force;Result\n3,5;Crack\n", "week10.csv")
    folder.write("force,result\n1.5,OK\n2.5,OK\n", "week9.csv")
    folder.write("force,result\n1.5,OK\n2.5,OK\n", "week9a copy.csv")
    folder.write(b"\0", "~$week9.xlsx")
    table = table_of(folder.path)
    assert cells(table) == {"force": [1.5, 2.5, 3.5], "result": ["OK", "OK", "Crack"]}
    assert says(table, "is a copy of week9.csv")


def test_rows_that_two_exports_share_count_once_but_twins_in_one_export_stay(folder):
    first = folder.write("time,x,result\n2026-03-02 06:00,1,OK\n2026-03-02 06:01,2,A\n2026-03-02 06:01,2,A\n", "1.csv")
    second = folder.write("time,x,result\n2026-03-02 06:01,2,A\n2026-03-02 06:02,3,OK\n", "2.csv")
    both = reading_of([first, second], outcome="result")
    assert verdicts_of(both) == ["OK", "A", "A", "OK"]
    assert says(both, "left out 1 row that an earlier file also holds: first 2.csv line 2")
    assert parts_of(both).ids.iloc[-1] == parts_of(reading_of(second)).ids.iloc[-1]


def test_files_are_joined_side_by_side(folder):
    files = [folder.write("run,x\n1,10\n2,20\n3,30\n", "a.csv"), folder.write("Run,y\n3,0.3\n1,0.1\n", "b.csv")]
    assert cells(table_of(files, join=("run",))) == {
        "run": [1, 2, 3],
        "x": [10, 20, 30],
        "y": [0.1, None, 0.3],
    }


def test_after_a_join_an_error_names_the_file_that_holds_the_cell(folder):
    first = folder.write("run,x\n1,10\n2,20\n3,30\n", "a.csv")
    second = folder.write("run,time\n3,soon\n1,2026-03-02 06:00\n", "b.csv")
    with refused("time, b.csv line 2: 'soon' is no time"):
        reading_of([first, second], join="run", time="time")


def test_files_in_different_units_are_not_mixed(folder):
    with refused("x is in N and kN in different files"):
        table_of([folder.write(f"part,x\n,{unit}\nP1,1\nP2,2\n", f"{n}.csv") for n, unit in enumerate(["N", "kN"])])


BROKEN = {
    "is empty": b"",
    "no rows below the names": NAMES,
    "damaged or cut short": gzip.compress(CLEAN.encode())[:-20],
    "is damaged": SAVED["Parquet"][:-20],
    "Invalid UTF8": pd.DataFrame({"x": ["word"]}).to_parquet(compression=None).replace(b"word", b"wo\x80d"),
    "holds 2 files": zipped(a=CLEAN, b=CLEAN),
    "give its --encoding": CLEAN.encode("utf-16-le"),
    "XML or a web page": "<html><table></table></html>",
    "line 3 has 7 cells under 6 names": CLEAN.replace("-0.5", "-0,5"),
    "line 4 holds other names": CLEAN.replace("P3", NAMES.replace("force", "heat") + "\nP3"),
    "line 3 opens a quote": CLEAN.replace("Crack", '"Crack'),
    "line 2: not JSON": '{"a": 1}\n{"a": \n',
    "50,001 columns; the limit is 50,000": ",".join(["x"] * 50_001) + "\n" + ",".join(["1"] * 50_001),
    "over the limit of 256 characters": "x" * 257 + ",y\n1,2\n",
    "nested more than 32 levels deep": '{"a":' * 33 + "1" + "}" * 33,
    "line 1: nested": '{"a":' * 100_000,
    "more than 50,000 different names": "{" + ",".join(f'"x{n}":1' for n in range(50_001)) + "}",
}


@pytest.mark.parametrize("reason", BROKEN)
def test_a_file_that_cannot_be_read_is_refused_with_its_reason(folder, reason):
    with refused(reason):
        folder.table(BROKEN[reason])


def test_a_file_over_the_size_limit_is_refused_unread(folder):
    with (folder.path / "huge.csv").open("wb") as file:
        file.truncate(2**31)
    with refused("more than 2 GB"):
        table_of(folder.path / "huge.csv")


@pytest.mark.slow
def test_a_stray_cell_in_a_workbooks_last_row_is_no_part(folder):
    file = folder.workbook(parts=[["force", "result"], [1.5, "OK"], [2.5, "LEAK"]])
    book = load_workbook(file)
    book.active["Z1048576"] = "x"
    book.save(file)
    table = table_of(file)
    assert table.frame.to_dict("list") == {"force": [1.5, 2.5], "result": ["OK", "LEAK"]}
    assert says(table, "nothing under any name: row 1048576")
