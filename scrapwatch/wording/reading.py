"""The file reader's notes and questions for a page, where a choice stands in place of each option of a command."""

import re
from typing import NamedTuple

# The key of a mapping that each option sets, and what to do on the page where that is a column's role.
ASKS = {
    "--encoding": ("encoding", "If it is text, choose its alphabet."),
    "--sheet": ("sheet", ""),
    "--header-row": ("header_row", ""),
    "--decimal": ("decimal", ""),
    "--day-first": ("date_order", ""),
    "--year-first": ("date_order", ""),
    "`date_order`": ("date_order", ""),
    "--time-format": ("time_format", ""),
    "`time_format`": ("time_format", ""),
    "--timezone": ("timezone", "Choose the plant's time zone below."),
    "--join": ("join", ""),
    "--ok": ("good", ""),
    "`good`": ("good", ""),
    "--limits": ("limits", ""),
    "--outcome": ("result", "Check which column is the verdict."),
    "--counts": ("flags", "If it counts defects, give it the role “Count of defects”."),
    "--time": ("time", "Check which column is the time."),
    "--id": ("part", "Check which column is the serial number."),
    "--name-column": (
        "name_column",
        "If each row is one measurement, check the roles under “A row for each measurement”.",
    ),
    "--station-column": ("station", "If each row is one station's, give that column the role “Station”."),
    "--measured": ("measured", "Give it another role."),
}
OPTION = r"(?:(?<![\w-])--[a-z]{2}[a-z-]*|`(?:date_order|time_format|good)`)"
ASIDE = re.compile(rf" ?\([^()]*{OPTION}[^()]*\)")
SUBJECT = re.compile(rf"(^|: ){OPTION}:? (?!needs )")
ADVICE = re.compile(rf"(?:[;:.?] |, so | with )(?:(?![;:.?] |, so | with ).)*{OPTION}.*")


class Question(NamedTuple):
    text: str
    asks: tuple[str, ...]  # the keys of the mapping that may answer it


def asked_in(message: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(ASKS[option][0] for option in re.findall(OPTION, message) if option in ASKS))


def plain_note(message: str) -> str:
    """What the reader found, without its advice on what to type."""
    text = ADVICE.sub("", SUBJECT.sub(r"\1", ASIDE.sub("", message)))
    return re.sub(OPTION, lambda option: "the " + " ".join(re.findall("[a-z]+", option[0])), text)


def in_keys(message: str) -> str:
    """For whoever writes settings: with the mapping's key in place of each option."""
    message = message.replace("--decimal point or --decimal comma", '`decimal`, as "." or ","')
    message = message.replace("--day-first, --month-first or --year-first", '`date_order`, as "day", "month" or "year"')
    message = re.sub(r"--ok (VALUE|'')", lambda ok: "`good`" if ok[1] == "VALUE" else '`good = [""]`', message)
    return re.sub(OPTION, lambda option: f"`{ASKS[option[0]][0]}`" if option[0] in ASKS else option[0], message)


def question(message: str) -> Question:
    asks = asked_in(message)
    advice = dict.fromkeys(text for key, text in ASKS.values() if key in asks and text and "good" not in asks)
    return Question(" ".join([plain_note(message).rstrip(".?") + ".", *advice]), asks)
