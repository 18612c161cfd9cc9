"""A page's table as CSV. It is read back from the page, so the two cannot differ."""

import re

import pandas as pd
from bs4 import BeautifulSoup, SoupStrainer, Tag

from scrapwatch.spreadsheet import csv_bytes

GROUPED_NUMBER = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")


def table_csv(page: str, name: str) -> bytes | None:
    """None where the page has no such table. A cell's `data-value` stands for its text."""
    soup = BeautifulSoup(page, "html.parser", parse_only=SoupStrainer("table", id=name))
    if not (rows := [[_text(cell) for cell in row.find_all(("th", "td"))] for row in soup.find_all("tr")]):
        return None
    head, *body = rows
    return csv_bytes(pd.DataFrame([(row + [""] * len(head))[: len(head)] for row in body], columns=head, dtype=object))


def _text(cell: Tag) -> str:
    if cell.has_attr("data-value"):
        return str(cell["data-value"])
    text = " ".join(cell.get_text(" ").split())
    if "number" not in cell.get_attribute_list("class"):
        return text
    return text.replace(",", "") if GROUPED_NUMBER.fullmatch(text) else "" if text == "–" else text
