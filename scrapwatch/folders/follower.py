"""Looks at one folder again and again, and reads each file when its time has come."""

import errno
import logging
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from scrapwatch.engine.board import Board
from scrapwatch.engine.folder_status import FolderStatus
from scrapwatch.engine.intake import Intake
from scrapwatch.errors import UsageError
from scrapwatch.folders.forms import Forms
from scrapwatch.folders.long_tables import widened
from scrapwatch.folders.piece import Piece
from scrapwatch.folders.taking import BATCH_CELLS, Taker, topic_of
from scrapwatch.settings import Settings
from scrapwatch.wording.reading import in_keys
from storage.database import Database
from storage.errors import StorageError
from storage.folders import load_states
from stream.errors import InputError
from stream.mapping.folder_rows import Form, RowReader
from stream.mapping.mapping import FILES, ConstantValue, Mapping
from stream.names import counted
from stream.sources.folder.contents import Rest, read_contents
from stream.sources.folder.listing import Entry, Listing, list_folder

ABANDONED_QUIETS = 60  # so many times `quiet`, and a file that looks cut short is taken as it is
REST_FACTOR = 10  # a folder or a file is left alone for so many times as long as it took to read
LONGEST_RETRY_SECONDS = 3600
BATCH_FILES = 500
BACKLOG_FILES, BACKLOG_BYTES = 50, 2**20

log = logging.getLogger(__name__)


@dataclass
class Pending:
    """A file that is not read to its end. Times are the follower's clock's."""

    stamp: tuple[int, ...]
    changed: float  # when that stamp was first seen
    since: float  # when it last gave all that it could
    tried: Rest | None = None  # with this stamp
    rest_until: float = 0.0
    retry_at: float = float("inf")
    retry_seconds: float = 0.0
    fault: str | None = None
    missed: bool = False  # it was written while nobody looked, and has given nothing since

    @property
    def unread(self) -> bool:
        return not (self.fault or (self.tried and self.tried.quiet))


class Follower:
    def __init__(
        self,
        name: str,
        settings: Settings,
        database: Database,
        intake: Intake,
        board: Board,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._name, self._database, self._intake, self._clock = name, database, intake, clock
        self._folder = settings.folder[name]
        self._mapping = _mapping(name, settings)
        self._forms = Forms(self._mapping)
        self._forms.load(load_states(database, name, "form"))
        line = self._mapping.line
        intake.add_reader(
            topic_of(name), RowReader(self._forms.understood, line if isinstance(line, ConstantValue) else None)
        )
        self._taker: Taker | None = None
        self._pending: dict[str, Pending] = {}
        self._resting: dict[str, float] = {}  # until when, for files that were read to their end
        self._away = True  # since the last look at the files
        self._device: int | None = None
        self._listing_seconds = 0.0
        self._stop = threading.Event()
        self.status = board.folders[name] = FolderStatus(self._folder.path)

    def run(self, stop: threading.Event) -> None:
        """Blocks until `stop`."""
        self._stop = stop
        while not stop.is_set():
            try:
                self.look()
            except StorageError as error:
                log.debug("Folder %s will be read again: %s", self._name, error)  # the storage has an alert of its own
            stop.wait(max(self._folder.every.total_seconds(), min(REST_FACTOR * self._listing_seconds, 60)))

    def look(self) -> None:
        """Blocks. Raises StorageError, after which the next look starts again from what is stored."""
        taker, self._taker = self._taker, None
        if taker is None:
            self._pending.clear()
            self._away = True
            self._forms.load(load_states(self._database, self._name, "form"))
            taker = Taker(self._name, self._database, self._intake, self._forms)
        if taker.begin_again():
            self._pending.clear()
            self._away = True
        try:
            if listing := self._list():
                self._read_due(taker, listing)
            self._away = listing is None
        finally:
            self.status.busy = None
        self._taker = taker

    def _list(self) -> Listing | None:
        status, began = self.status, time.monotonic()
        status.busy = "the list of its files", began
        try:
            device = Path(self._folder.path).stat().st_dev
            listing = list_folder(self._folder, self._database.folder.resolve())
            if not listing.files and self._device not in (None, device):  # what is left is the bare mount point
                raise OSError(errno.ENODEV, "the share is no longer mounted there")
        except OSError as error:
            reason = f"{self._folder.path} cannot be opened: {error.strerror}"
            if reason != status.unreachable:
                log.error("Folder %s is out of reach, and is tried again: %s", self._name, reason)
            status.unreachable, status.behind = reason, False
            return None
        if status.unreachable or status.looked is None:
            log.info("Following %s, which holds %s", self._folder.path, counted(len(listing.files), "file"))
        self._device = device if listing.files else self._device
        self._listing_seconds = time.monotonic() - began
        status.unreachable, status.looked, status.files = None, datetime.now(UTC), len(listing.files)
        return listing

    def _read_due(self, taker: Taker, listing: Listing) -> None:
        now, known = self._clock(), taker.lineages.files
        self._pending = {
            name: self._noticed(name, entry, now)
            for name, entry in listing.files.items()
            if not (name in known and known[name].done and known[name].stamp == entry.stamp)
        }
        self._resting = {name: until for name, until in self._resting.items() if until > now}
        unread = [name for name, own in self._pending.items() if own.unread]
        size = sum(listing.files[name].size - (known[name].stamp[0] if name in known else 0) for name in unread)
        flood = sum(name not in known for name in unread) > BACKLOG_FILES or size > BACKLOG_BYTES
        self._note_backlog(flood=flood)
        pieces: list[Piece] = []
        cells = 0
        # The oldest first, as they were made.
        for name in sorted(self._pending, key=lambda name: (listing.files[name].modified_ns, name)):
            if self._stop.is_set():
                return
            # A copy of a file that is read but not yet stored would not know how far that has come.
            if name in known and any(
                own.name in known and known[own.name].lineage == known[name].lineage for own in pieces
            ):
                self._take(taker, pieces, listing)
            if piece := self._read(taker, name, listing.files[name], now):
                pieces.append(piece)
                cells += len(piece.digests) * piece.contents.table.num_columns
            if cells >= BATCH_CELLS or len(pieces) >= BATCH_FILES:
                self._take(taker, pieces, listing)
                cells = 0
        self._take(taker, pieces, listing)
        taker.note_missing(listing.files)
        self._note_backlog(flood=flood)

    def _note_backlog(self, *, flood: bool) -> None:
        """However few the missed files are, they are read at different looks, and the first tell only half a story."""
        self.status.behind = any(own.unread and (flood or own.missed) for own in self._pending.values())

    def _noticed(self, name: str, entry: Entry, now: float) -> Pending:
        pending = self._pending.get(name) or Pending(entry.stamp, now, now, rest_until=self._resting.get(name, 0))
        if pending.stamp != entry.stamp:
            pending.stamp, pending.changed, pending.tried = entry.stamp, now, None
        pending.missed |= self._away
        return pending

    def _read(self, taker: Taker, name: str, entry: Entry, now: float) -> Piece | None:
        pending, quiet = self._pending[name], self._folder.quiet.total_seconds()
        still = now - pending.changed
        # A share's clock may be wrong, and a copy keeps its original's time, so that alone proves nothing.
        age = max(still, time.time() - max(entry.modified_ns, 0) / 1e9)
        rest = Rest(
            quiet=still >= quiet,
            abandoned=still >= quiet and age >= ABANDONED_QUIETS * quiet,
            overdue=pending.changed - pending.since >= quiet,
            long_overdue=now - pending.since >= ABANDONED_QUIETS * quiet,
        )
        again = name in taker.lineages.files
        # A new file's first lines may be a title that looks like a table.
        if not (again or still or rest.overdue) or now < pending.rest_until:
            return None
        if rest == pending.tried and now < pending.retry_at:
            return None
        pending.tried, began = rest, time.monotonic()
        pending.missed &= not rest.overdue  # or one that never rests would be a backlog for ever
        self.status.busy = name, began
        try:
            earlier = taker.lineages.foremost(name)
            contents = read_contents(entry, name, self._mapping, earlier.bookmark if earlier else None, rest)
            if rest.quiet and entry.has_changed():  # since the list was made, so it was not quiet after all
                return None
            contents.bad = [(line, text, in_keys(reason)) for line, text, reason in contents.bad]
            piece = Piece(name, entry, contents, contents.digests(), again)
        except FileNotFoundError:
            return None
        except (InputError, OSError, MemoryError) as error:
            self._failed(name, _reason(error, name, entry), rest)
            return None
        except Exception as error:  # one odd file must not end the monitor, at each start anew
            log.exception("Reading %s failed", entry.path)
            self._failed(name, f"reading it failed with {type(error).__name__}; the log has the details", rest)
            return None
        finally:
            pending.rest_until = now + REST_FACTOR * (time.monotonic() - began)
        if len(piece.digests) > 1 and not (contents.grown or still or rest.overdue):
            pending.tried = None  # it is being saved anew, and may be only half there
            return None
        if contents.held and not (piece.digests or contents.bad):
            return None
        return piece

    def _failed(self, name: str, reason: str, rest: Rest | None) -> None:
        """While a file is being written, being unreadable is no fault. A locked one gives no sign when it is free."""
        pending = self._pending[name]
        if rest and (rest.quiet or rest.overdue):
            if reason != pending.fault:
                log.warning("Folder %s: %s is not read: %s", self._name, name, reason)
            pending.fault = reason
        pending.retry_seconds = min(
            2 * pending.retry_seconds or self._folder.quiet.total_seconds(), LONGEST_RETRY_SECONDS
        )
        pending.retry_at = self._clock() + pending.retry_seconds

    def _take(self, taker: Taker, pieces: list[Piece], listing: Listing) -> None:
        """Empties `pieces`."""
        self.status.busy = None
        alike: dict[str, tuple[Form, list[Piece]]] = {}
        for piece in pieces:
            if (form := piece.contents.form) and piece.digests:
                alike.setdefault(form.key, (form, []))[1].append(piece)
        refused: set[str] = set()
        for form, own in alike.values():
            try:
                for name in self._pending.keys() & self._forms.study(form, own, taker.progress):
                    self._pending[name].tried = None
            except Exception as error:
                refused.update(piece.name for piece in own)
                self._refuse(own, error)
        ready = [whole for piece in pieces if piece.name not in refused and (whole := self._as_parts(piece))]
        for _ in taker.take(ready, listing.files) if ready else ():
            self.status.rows = taker.rows
            if self._stop.is_set():
                return
        for piece in ready:
            pending = self._pending[piece.name]
            pending.fault, pending.retry_at, pending.retry_seconds, pending.missed = None, float("inf"), 0, False
            if not piece.contents.held:
                self._resting[piece.name] = self._pending.pop(piece.name).rest_until
        pieces.clear()
        self._show(taker, listing)

    def _as_parts(self, piece: Piece) -> Piece | None:
        if not (self._mapping.name_column and piece.digests and (form := piece.contents.form)):
            return piece
        try:
            return widened(piece, form, self._forms.understood[form.key].mapping)
        except Exception as error:
            self._refuse([piece], error)
            return None

    def _refuse(self, pieces: list[Piece], error: Exception) -> None:
        last = pieces[-1]
        if not isinstance(error, InputError):
            log.error("Making sense of %s failed", last.entry.path, exc_info=error)
        for piece in pieces:
            self._failed(piece.name, _reason(error, last.name, last.entry), self._pending[piece.name].tried)

    def _show(self, taker: Taker, listing: Listing) -> None:
        status = self.status
        faults = {name: own.fault for name, own in self._pending.items() if own.fault}
        faults = dict(sorted(faults.items(), key=lambda item: listing.files[item[0]].modified_ns))
        status.rows, status.waiting = taker.rows, len(self._pending) - len(faults)
        status.bad_files, status.mappings = listing.closed | faults, self._forms.mappings()
        status.unmet = self._forms.unmet()


def _mapping(name: str, settings: Settings) -> Mapping:
    """A folder is a line of its own unless its mapping says otherwise, and has that line's time zone."""
    mapping = settings.folder[name].mapping or settings.mapping.get(FILES, Mapping())
    if mapping.join:
        raise UsageError(f"folder {name} cannot `join` files: give each station's files a folder of their own")
    line = mapping.line or ConstantValue(name)
    zone = settings.line.get(line.constant if isinstance(line, ConstantValue) else "", settings.analysis).timezone
    counted_in_utc = mapping.epoch_is_local or (False if mapping.time_unit else None)
    return replace(mapping, line=line, timezone=mapping.timezone or zone or "UTC", epoch_is_local=counted_in_utc)


def _reason(error: Exception, name: str, entry: Entry) -> str:
    if isinstance(error, OSError):
        return f"it cannot be opened: {error.strerror}"
    if not isinstance(error, InputError):
        return "it is too large for the memory" if isinstance(error, MemoryError) else f"it failed with {error!r}"
    text = in_keys(str(error).replace(entry.path, name))
    return re.sub(rf"^{re.escape(name)}(:? (?=line )|: )", "", text).replace(f"{name} ", "it ", text.startswith(name))
