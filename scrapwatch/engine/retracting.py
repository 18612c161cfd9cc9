"""Takes records back and puts them back, while the monitor runs. Everything here blocks."""

import logging
import secrets
from datetime import UTC, datetime

from msgspec.structs import asdict

from scrapwatch.engine.archiver import Archiver
from scrapwatch.engine.board import Board
from scrapwatch.engine.intake import Intake
from scrapwatch.errors import UsageError
from storage.database import Database
from storage.folders import folders_of
from storage.retractions import Choice, Retraction, Share, list_retractions, standing_retractions, survey, take_back
from storage.sends import list_sends

log = logging.getLogger(__name__)


class Retracting:
    """Raises UsageError where there is nothing to do. The findings follow with each line's next windows."""

    def __init__(self, database: Database, board: Board, intake: Intake, archiver: Archiver) -> None:
        self._database, self._board, self._intake, self._archiver = database, board, intake, archiver

    def survey(self, choice: Choice, *, skip_missing: bool) -> list[Share]:
        for earlier in standing_retractions(self._database) if choice.send else ():
            if earlier.send == choice.send:
                raise UsageError(f"send {choice.send} was taken back already, with retraction {earlier.id}")
        if choice.send and not list_sends(self._database, 1, choice.send):
            raise UsageError(
                f"no send {choice.send!r} has reached this monitor; `retract --list` shows those that have"
            )
        if not (shares := survey(self._database, choice, self._board.served_by, skip_missing=skip_missing)):
            where = f"send {choice.send}" if choice.send else f"line {choice.line!r} in that span"
            raise UsageError(f"no record of {where} is stored")
        return shares

    def take_back(self, choice: Choice, *, skip_missing: bool, read_again: bool = False) -> Retraction:
        with self._archiver.turn, self._intake.paused():
            folders = self._folders(choice) if read_again else []
            shares = self.survey(choice, skip_missing=skip_missing)
            count, now = sum(share.records for share in shares), datetime.now(UTC)
            retraction = Retraction(**asdict(choice), id=f"r{secrets.token_hex(4)}", time=now, records=count)
            take_back(self._database, retraction, shares, folders)
            self._board.recount(self._database)
        log.warning("Retraction %s took back %d records", retraction.id, count)
        return retraction

    def _folders(self, choice: Choice) -> list[str]:
        if choice.line is None or choice != Choice(line=choice.line, through=choice.through):
            raise UsageError("folders are read again for a whole line, so give no send and no span")
        if not (folders := [own for own in folders_of(self._database, choice.line) if own in self._board.folders]):
            raise UsageError(f"no folder that this monitor follows has given line {choice.line!r} a record")
        return folders

    def undo(self, name: str) -> int:
        """Returns how many records that put back."""
        with self._archiver.turn:
            retraction = next((own for own in list_retractions(self._database) if own.id == name), None)
            if retraction is None or retraction.undone:
                raise UsageError(
                    f"retraction {name} is undone already" if retraction else f"there is no retraction {name!r}"
                )
            stored = self._intake.put_back(retraction)
            with self._intake.paused():
                self._board.recount(self._database)
        log.warning("Retraction %s is undone", name)
        return stored
