import csv
import io

import pandas as pd

from scrapwatch.spreadsheet import csv_bytes


def test_text_that_a_spreadsheet_would_run_stays_text_and_numbers_stay_numbers():
    texts = ["=1+1", "+A1", "-x", "@SUM(A1)", " =1", "-5", '금형 "A", b', None]
    table = pd.DataFrame({"=name": texts, "x": -1.5, "list": [["=a", "b"]] * 8, "kind": pd.Categorical(texts)})
    data = csv_bytes(table)
    header, *rows = csv.reader(io.StringIO(data.decode("utf-8-sig")))
    assert data.startswith(b"\xef\xbb\xbf")
    assert header == ["'=name", "x", "list", "kind"]
    expected = ["'=1+1", "'+A1", "'-x", "'@SUM(A1)", "' =1", "-5", '금형 "A", b', ""]
    assert rows == [[text, "-1.5", "'=a, b", text] for text in expected]
