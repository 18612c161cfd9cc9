"""Numbers as plants write them, with a decimal point or a decimal comma."""

import math
import re
from typing import NamedTuple
from unicodedata import normalize

from analysis.vocabulary import NO_VALUE
from stream.errors import InputError
from stream.names import shown

POINT = re.compile(r"\d+\.?\d*|\.\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?", re.ASCII)
COMMA = re.compile(r"\d+,?\d*|,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?", re.ASCII)
WRITTEN = re.compile(
    r"(?P<currency>[$€£]?) ?(?P<sign>[+-]?)(?P<figures>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?|[\d.,]+)"
    r"(?P<exponent>[eE][+-]?\d+)?(?P<minus>-?) ?(?P<unit>[^\d\s.,+-][^\d\s]{0,7}|)",
    re.ASCII,
)


class Readings(NamedTuple):
    """What a text is with a decimal point and with a decimal comma, or NaN where it cannot be meant so."""

    point: float = math.nan
    comma: float = math.nan
    unit: str = ""


def readings(text: str) -> Readings:
    text = normalize("NFKC", text).strip().lstrip("'").replace("−", "-")  # the quote is a spreadsheet's guard
    if text.startswith("(") and text.endswith(")"):  # a spreadsheet's way to show a minus; SAP puts it last
        text = f"-{text[1:-1]}"
    if not (match := WRITTEN.fullmatch(text)) or (match["sign"] and match["minus"]):
        return Readings()
    figures = re.sub("[ '’]", "", match["figures"])

    def read(spelling: re.Pattern[str], decimal: str, thousands: str) -> float:
        digits = figures.replace(thousands, "").replace(decimal, ".")
        fits = spelling.fullmatch(figures)
        return float(f"{match['sign']}{match['minus']}{digits}{match['exponent'] or ''}") if fits else math.nan

    return Readings(read(POINT, ".", ","), read(COMMA, ",", "."), match["currency"] + match["unit"])


def read_number(text: str, decimal: str | None) -> float | None:
    """A cell by itself. Only a whole column can show that a unit never changes, or that 1,234 counts thousands."""
    if text.strip().casefold() in NO_VALUE:
        return None
    point, comma, unit = readings(text)
    if unit or (math.isnan(point) and math.isnan(comma)):
        raise InputError(f"{shown(text)} is no number")
    if math.isnan(point) or math.isnan(comma) or point == comma:
        return comma if math.isnan(point) else point
    if (decimal or ".") not in text:
        raise InputError(f"{shown(text)} may have a decimal mark or a thousands mark: set `decimal` if it is the first")
    return comma if decimal == "," else point
