"""A German plant's weekly export, in which nest 3 leaks and start-up parts are scrapped by rule."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from openpyxl import Workbook

# The cheapest ranking, and few windows, since neither is tested here.
SETTINGS = '[windows]\nevery = "24h"\n[analysis]\nmethod = "select-k-best"\n'


def week(first, count):
    rng = np.random.default_rng(first)
    numbers = np.arange(first, first + count)
    times = [datetime.fromisoformat("2024-03-04 06:00") + timedelta(minutes=int(number)) for number in numbers]
    nest, start_up = rng.integers(1, 7, count), rng.random(count) < 0.04
    failed = start_up | (rng.random(count) < np.where(nest == 3, 0.3, 0.01))
    return pd.DataFrame(
        {
            "Seriennummer": [f"T{number:06}" for number in numbers],
            "Datum": [f"{time:%d.%m.%Y}" for time in times],
            "Uhrzeit": [f"{time:%H:%M:%S}" for time in times],
            "Form": nest,
            "Anfahrteil": np.where(start_up, "Anlauf", "Serie"),
            "Fügekraft [kN]": [f"{force:.2f}".replace(".", ",") for force in rng.normal(12, 0.5, count)],
            "Ergebnis": np.where(failed, "n.i.O.", "i.O."),
            "Fehlercode": np.where(failed, "Undicht", ""),
        }
    )


def workbook(parts, file):
    book = Workbook()
    book.active.title = "Deckblatt"
    book.active.append(["Werk Süd"])
    sheet = book.create_sheet("Prüfdaten")
    for row in [["Prüfprotokoll Linie 2"], [], list(parts), *parts.to_numpy().tolist()]:
        sheet.append(row)
    book.save(file)
    return file


def form(*files):
    """The body and the headers of a post with these names and contents."""
    head = '--b0undary\r\nContent-Disposition: form-data; name="files"; filename="{}"\r\n\r\n'
    body = b"".join(head.format(name).encode() + content + b"\r\n" for name, content in files) + b"--b0undary--\r\n"
    return body, {"Content-Type": "multipart/form-data; boundary=b0undary"}
