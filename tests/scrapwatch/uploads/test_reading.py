"""Proposed roles, their correction, and the reader's questions in a page's words."""

import pytest
from msgspec.structs import replace

from analysis.options import Options
from scrapwatch.errors import UsageError
from scrapwatch.uploads import forms
from scrapwatch.uploads.preview import preview
from scrapwatch.uploads.shelf import file_name
from stream.mapping.mapping import Mapping


class Page:
    """The page of the columns, without a monitor."""

    def __init__(self, folder, *contents, mapping=None, **options):
        self.paths = [folder / f"parts-{at}.csv" for at in range(len(contents))]
        for path, content in zip(self.paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.mapping, self.proposing, self.options = mapping or Mapping(), not mapping, Options(**options)
        self.seen = preview(self.paths, self.mapping, self.proposing, self.options)

    def post(self, roles=(), **fields):
        places = {column.name: at for at, column in enumerate(self.seen.columns)}
        fields |= {f"role.{places[name]}": role for name, role in (self.roles | dict(roles)).items()}
        self.mapping, self.proposing = forms.answered(self.mapping, self.proposing, self.seen, fields, saved=False)
        self.seen = preview(self.paths, self.mapping, self.proposing, self.options)

    @property
    def roles(self):
        return {column.name: column.role for column in self.seen.columns}

    @property
    def counts(self):
        assert self.seen.question is None
        return {line: (count.parts, count.failed) for line, count in self.seen.lines.items()}


def table(head, row, count=60):
    return "\n".join([head, *map(row, range(count))])


def stamp(n):
    return f"2024-03-04 06:{n % 60:02}:{n // 60:02}"


@pytest.mark.parametrize(
    ("head", "row", "roles"),
    [
        (
            "id,mold_code,mold_temp,passorfail",
            lambda n: f"{500 + n},{n % 3},{n % 7},{int(n < 6)}",
            "part categories number result",
        ),
        (
            "id,force,Tool status,Result",
            lambda n: f"{n + 1},{n / 7},OK,{'LEAK' if n < 6 else 'OK'}",
            "ignore number categories result",
        ),
        (
            "SN,scrap,crack_fault,dent_fault",
            lambda n: f"S{n},0,{int(n < 3)},{int(3 <= n < 6)}",
            "part result result result",
        ),
        (
            "started,ended,x,State",
            lambda n: f"{stamp(n)},{stamp(n + 60)},1,{'NG' if n < 6 else 'OK'}",
            "time ignore number result",
        ),
        ("time,Date,Result", lambda n: f"{n / 7},{45355.25 + n / 1440},{'A' if n < 6 else 'OK'}", "number time result"),
    ],
)
def test_roles_are_proposed(tmp_path, head, row, roles):
    page = Page(tmp_path, table(head, row))
    assert " ".join(page.roles.values()) == roles
    assert page.counts == {"line": (60, 6)}


def test_a_long_table_is_proposed_and_can_be_chosen_by_hand(tmp_path):
    def row(n):
        return f"P{n // 2},{('bore', 'depth')[n % 2]},{12.5 if n in (0, 3) else 10.5},10,11"

    assert Page(tmp_path, table("Serial,Merkmal,Istwert,UGW,OGW", row)).counts == {"line": (30, 2)}
    page = Page(tmp_path, table("a,b,c,d,e", row))
    with pytest.raises(UsageError, match="choose both, or neither"):
        page.post({"b": "name_column"})
    page.post({"b": "name_column", "c": "value_column", "d": "lower_column", "e": "upper_column"})
    assert page.seen.question.text.endswith("Check which column is the serial number.")
    page.post({"a": "part"})
    assert page.counts == {"line": (30, 2)}


def test_a_new_role_takes_the_place_of_the_old_one_and_of_what_was_said_about_it(tmp_path):
    def row(n):
        return f"{stamp(n)},{stamp(n + 60)},{n + 1},L{n % 2},{1 + (n < 6)},{int(n < 10) * 2}"

    page = Page(tmp_path, table("started,ended,shot,cell,result,pores", row))
    page.post(verdicts="", **{"good.0": "2"})
    assert page.counts == {"line": (60, 54)}
    page.post(
        {"result": "ignore", "pores": "flags", "ended": "time", "shot": "number", "cell": "line"},
        verdicts="",
        **{"good.0": "2"},
    )
    assert page.counts == {"L0": (30, 5), "L1": (30, 5)}
    assert (page.seen.mapping.time, page.roles["shot"], page.seen.mapping.keep) == (("ended",), "number", ("shot",))
    page.post(afresh="")
    assert page.roles["started"] == "time"


def test_files_are_put_side_by_side(tmp_path):
    forces, results = (
        table("key,a,b,c", lambda n: f"K{n},1,2,3"),
        table("key,Result", lambda n: f"K{n},{'OK' if n else 'A'}"),
    )
    page = Page(tmp_path, forces, results)
    assert "join" in page.seen.open_points
    page.post(**{"join.0": "key"})
    assert page.counts == {"line": (60, 1)}


def test_a_saved_mapping_reads_the_next_file_and_says_when_its_verdict_is_missing(tmp_path):
    def row(n):
        return f"{stamp(n)},{n % 3},{'NOK' if n < 6 else 'OK'},{'LEAK' if n < 6 else ''}"

    saved = Page(tmp_path, table("time,nest,Result,Reason", row)).seen.mapping
    page = Page(tmp_path, table("time,cavity,Result,Reason", row), mapping=saved)
    page.post({"cavity": "categories"})
    assert (page.counts, page.seen.mapping.code) == ({"line": (60, 6)}, "Reason")
    page = Page(tmp_path, table("time,nest,Urteil,Reason", row), mapping=saved)
    assert page.seen.question.text.startswith("Result: no such column")
    page.post({"Urteil": "result"})
    assert page.counts == {"line": (60, 6)}


def test_an_exclusion_on_a_column_that_would_not_be_stored_is_shown_as_idle(tmp_path):
    page = Page(
        tmp_path,
        table("shot,Result", lambda n: f"{'try' if n % 10 < 2 else 'run'},{'OK' if n % 4 else 'A'}"),
        exclude=("shot=try",),
    )
    assert (page.seen.exclusions.counts["shot=try"].parts, page.seen.exclusions.left.parts) == (12, 48)
    page.post({"shot": "ignore"})
    assert (page.seen.exclusions.counts, page.seen.exclusions.left.parts) == ({"shot=try": None}, 60)


@pytest.mark.parametrize(
    ("content", "keys", "asks", "text"),
    [
        (b"\x00\x01\x02" * 99, {}, "encoding", "parts-0.csv is not text, a workbook or Parquet."),
        (b"\x1f\x8b\x08\x00junk", {}, None, "parts-0.csv is damaged or cut short"),
        ("a,b\n1,2", {"header_row": 9}, "header_row", "9: that row of parts-0.csv is empty"),
        ("r\nA\nB", {"result": "r"}, "good", "r: no part is good. It holds a (1) and b (1)."),
        ("r\n1\n2", {"result": "r", "good": ("7",)}, "good", "r: no part is good."),
        (table("r", lambda n: f"{n}.5"), {"result": "r"}, "limits", "r is a measurement."),
        ("t,x\nsoon,1", {"time": "t"}, "time_format", "'soon' is no time such as 2026-03-02 06:00:00."),
        ("t,x\nsoon,1", {"time_format": "%Y%m%d"}, "time", "Check which column is the time."),
        ("t,x\nsoon,1", {"measured": ("t",)}, "measured", "t: it does not hold numbers. Give it another role."),
        (table("p,x", lambda n: f"P{n // 4},{n}.5", 200), {"part": "p"}, "station", "rows that differ in x. Check"),
    ],
)
def test_a_question_names_its_choice_and_no_option_or_folder(tmp_path, content, keys, asks, text):
    question = Page(tmp_path, content, mapping=replace(Mapping(timezone="UTC"), **keys)).seen.question
    assert text in question.text
    assert asks is None or asks in question.asks
    assert not any(word in question.text for word in ("--", "`", str(tmp_path)))


def test_a_files_name_is_made_safe_and_its_own():
    offered = ["../../a.csv", "C:\\data\\A.CSV", "..", "nul.csv", "한" * 300 + ".csv.gz", "a\x00*?.csv"]
    names = []
    for name in offered:
        names.append(file_name(name, names))
    assert names == ["a.csv", "(2) A.CSV", "file", "_nul.csv", "한" * 64 + ".csv.gz", "a __.csv"]


@pytest.mark.parametrize(
    ("head", "row", "refused"),
    [
        ("time,humidity", lambda n: f"{stamp(n)},{50 + n / 7}", True),
        ("parent,child", lambda n: f"M{n},S{n}", True),
        ("serial,time,torque", lambda n: f"M{n},{stamp(n)},{n % 9 / 7}", False),
    ],
)
def test_a_file_whose_rows_belong_to_no_part_is_refused(tmp_path, head, row, refused):
    parts = table("serial,time,gap,result", lambda n: f"M{n},{stamp(n)},{n % 5 / 3},{'OK' if n % 7 else 'NOK'}")
    page = Page(tmp_path, parts, table(head, row))
    if refused:
        assert page.seen.question.text.startswith("parts-1.csv has no verdicts")
        assert page.seen.question.text.endswith("`scrapwatch send`.")
    else:
        assert page.seen.question is None
