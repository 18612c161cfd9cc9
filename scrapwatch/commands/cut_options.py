"""The values of options that describe a recorded cut."""

import argparse
import re

NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")  # tool 07 is a name
DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")


def parse_rate(text: str) -> float:
    if not NUMBER.fullmatch(text) or float(text) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a rate in Hz, like 10000")
    return float(text)


def parse_setting(text: str) -> tuple[str, float | str]:
    name, _, value = (piece.strip() for piece in text.partition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f"{text!r} is not like feed=0.1")
    if DECIMAL_COMMA.fullmatch(value):
        raise argparse.ArgumentTypeError(f"{text!r}: write numbers with a decimal point and no commas")
    return name, float(value) if NUMBER.fullmatch(value) else value.strip('"')
