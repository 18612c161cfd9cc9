"""A monitor's intake and storage in this process, for stories that need no server."""

import json

import pandas as pd

from scrapwatch.engine.board import Board
from scrapwatch.engine.intake import HTTP, Intake, Message
from scrapwatch.settings import Settings
from storage.database import Database
from storage.dating import EARLIEST
from storage.records import LATEST, read_window
from stream.histories import parts_of
from stream.mapping.mapping import Mapping

MENDED = Settings(mapping={HTTP: Mapping(part="serial")})


def unreadable(payload):
    """The same message under a field name that only a mended mapping knows."""
    fields = json.loads(payload)
    return json.dumps({"serial": fields.pop("part"), **fields}).encode()


def described(parts):
    """For each part its serial, its verdicts by station, and its values and measures."""
    verdicts = [{} for _ in range(len(parts))]
    for row, station, code in parts.verdicts[["row", "station", "code"]].itertuples(index=False):
        verdicts[row][station] = code
    rows = pd.concat([parts.features, parts.measured], axis=1).to_dict("index").values()
    values = [{name: value for name, value in row.items() if pd.notna(value)} for row in rows]
    return list(zip(parts.ids, verdicts, values, strict=True))


class Plant:
    def __init__(self, folder):
        self.database = Database(folder)
        self.restart()

    def restart(self, settings=Settings()):  # noqa: B008 (frozen)
        self.database.close()
        self.database = Database(self.database.folder)
        self.board = Board(self.database)
        self.intake = Intake(self.database, settings, self.board)

    def post(self, *payloads):
        return self.intake.take(Message(HTTP, payload) for payload in payloads)

    def retry(self):
        self.restart(MENDED)
        receipt = self.intake.retry_rejected()
        self.restart()
        return receipt

    def parts(self, start=EARLIEST, end=LATEST, line="a", most=200_000):
        return parts_of(read_window(self.database, line, start, end, most))
