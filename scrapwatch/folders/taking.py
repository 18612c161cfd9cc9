"""Stores the rows that a folder has not given before.

Each row's digest commits with its record. So a row is taken once, whatever later becomes of its file, of the guesses
about it, or of its record: one that was taken back, or deleted for its age, does not return.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import msgspec
from msgspec.structs import replace

from scrapwatch.engine.intake import Intake, Message
from scrapwatch.folders.forms import Forms
from scrapwatch.folders.piece import Piece, digest_of
from storage.database import Database
from storage.folders import Progress, count_rows, last_words, load_states, rows_taken
from storage.retractions import standing_retractions
from stream.mapping.folder_rows import Cell, FileRow, Understanding
from stream.mapping.mapping import several
from stream.sources.folder.lineage import MARK_ROWS, REPLACED, Known, Lineages, Loose, continues, rolled_in
from stream.sources.folder.listing import Entry

BATCH_CELLS, BATCH_ROWS = 200_000, 5_000
FORGET_SECONDS = 30 * 86400  # after a file has gone; its rows are remembered for good
ROW_STEP_US = 1_000  # between rows that have no time


def topic_of(folder: str) -> str:
    return f"folder:{folder}"


class Taker:
    """For one thread. After a StorageError, make a new one: it is ahead of the database."""

    def __init__(self, folder: str, database: Database, intake: Intake, forms: Forms) -> None:
        self._folder, self._database, self._intake, self._forms = folder, database, intake, forms
        stored = load_states(database, folder, "file")
        self.lineages = Lineages({name: msgspec.json.decode(body, type=Known) for name, body in stored.items()})
        self.rows = count_rows(database, folder)
        self.progress = Progress(folder)
        self._messages: list[Message] = []
        self._cells = 0

    def take(self, pieces: Sequence[Piece], present: dict[str, Entry]) -> Iterator[None]:
        """Yields after each commit, where it may be stopped."""
        digests = {digest for piece in pieces for digest in (*piece.digests, *_bad_digests(piece))}
        taken = rows_taken(self._database, self._folder, digests)
        void = {retraction.send for retraction in standing_retractions(self._database)}
        for piece in pieces:
            earlier = None if piece.contents.grown else self.lineages.foremost(piece.name)
            rolled = rolled_in(earlier, piece.digests) if earlier else range(0)
            known = self._known(piece, present)
            if known.send in void:  # what the file gains after it was taken back is new
                known.send = _send_id(piece.name, digest_of(known.send))
            # Until its last row is in, it is noted so that it would be read again from the top.
            self._note(piece.name, replace(known, done=False, bookmark=None))
            for row in self._new_rows(piece, known, taken, rolled):
                payload = msgspec.json.encode(row)
                self._messages.append(Message(topic_of(self._folder), payload, offset=row.line, send=known.send))
                self._cells += len(row.cells)
                if self._cells >= BATCH_CELLS or len(self._messages) >= BATCH_ROWS:
                    self.commit()
                    yield
            self._note(piece.name, known)
        self.commit()
        yield

    def commit(self) -> None:
        if self.progress.rows or self.progress.states:
            outcomes = self._intake.read(self._messages)
            self.progress.lines = [own.row.line if own.row else None for own in outcomes]
            self._intake.store(outcomes, (), self.progress)
        self.rows += len(self.progress.rows)
        self.progress, self._messages, self._cells = Progress(self._folder), [], 0

    def begin_again(self) -> bool:
        """If a retraction has asked for it: notes each file as unread. The rows that are still known stay taken."""
        if not (asked := load_states(self._database, self._folder, "again")):
            return False
        for name, known in sorted(self.lineages.files.items(), key=lambda item: item[1].turn):
            self._note(name, replace(known, done=False, bookmark=None, loose=None))
        self.progress.states |= {("again", name): None for name in asked}
        self.commit()
        self.rows = count_rows(self._database, self._folder)
        return True

    def note_missing(self, present: dict[str, Entry]) -> None:
        now = time.time()
        for name, known in [(n, own) for n, own in self.lineages.files.items() if own.missed or n not in present]:
            if name in present or known.missed is None:
                known.missed = None if name in present else now
                self.progress.states["file", name] = msgspec.json.encode(known).decode()
            elif now - known.missed > FORGET_SECONDS:
                self.lineages.forget(name)
                self.progress.states["file", name] = None
        self.commit()

    def _note(self, name: str, known: Known) -> None:
        self.lineages.note(name, known)
        self.progress.states["file", name] = msgspec.json.encode(known).decode()

    def _known(self, piece: Piece, present: dict[str, Entry]) -> Known:
        """The file as it will be noted once the piece is stored."""
        name, contents, digests = piece.name, piece.contents, piece.digests
        old = self.lineages.files.get(name)
        if old and not (contents.grown or continues(old, digests)):
            self._note(name + REPLACED, old)  # it may turn up under another name
            old = None
        if not (old and old.opening) and digests:
            old = self.lineages.origin(name, piece.entry, digests, present) or old
        if old is None:
            lineage = digest_of(self._folder, name, piece.entry.stamp, self.lineages.turn)
            old = Known(lineage=lineage, send=_send_id(name, lineage))
        opening, closing = tuple(digests[:MARK_ROWS]), tuple(digests[-MARK_ROWS:])
        bookmark = contents.bookmark
        if contents.only_end:
            sure = slice(-1 if old.loose else None)
            filling = old.opening[sure] if old.opening == old.closing else old.opening
            opening, closing = (filling + opening)[:MARK_ROWS], (old.closing[sure] + closing)[-MARK_ROWS:]
        elif old.opening[: len(opening)] == opening and len(opening) < len(old.opening):
            # It was caught while being saved again, or has begun anew with an equal row. Its next rows will tell.
            opening, closing, bookmark = old.opening, old.closing, None
        return Known(
            lineage=old.lineage,
            send=old.send,
            turn=self.lineages.turn + 1,
            stamp=piece.entry.stamp,
            done=not contents.held,
            opening=opening,
            closing=closing,
            bookmark=bookmark,
            loose=old.loose,
        )

    def _new_rows(self, piece: Piece, known: Known, taken: dict[int, Counter[int]], rolled: range) -> Iterator[FileRow]:
        """The nth of several equal rows is new unless n have been taken. Keeps `taken` and `known.loose` up to date."""
        contents, lineage, loose = piece.contents, known.lineage, known.loose
        form = contents.form.key if contents.form and piece.digests else None
        understood = self._forms.understood[form] if form else None
        met: Counter[int] = Counter()

        def is_new(digest: int, *, anywhere: bool) -> bool:
            counts = taken[digest]
            if digest not in met and contents.only_end:
                met[digest] = counts[lineage]
            met[digest] += 1
            return met[digest] > (counts.total() if anywhere else counts[lineage])

        def keep(digest: int, subject: int | None) -> None:
            taken[digest][lineage] += 1
            self.progress.rows.append((digest, lineage, subject, known.send))

        restated = self._restated(piece, form, understood)
        lines, last = contents.lines.tolist(), len(piece.digests) - 1
        for at, (cells, digest) in enumerate(zip(contents.rows(), piece.digests, strict=True)):
            goes_on = loose if loose and contents.grown and lines[at] == loose.line else None
            if goes_on and goes_on.digest == digest and contents.only_end:
                known.loose = goes_on if contents.loose and at == last else None
                continue
            named = understood is None or understood.has_clock(cells) or understood.serial(cells) is not None
            if not ((at in rolled and not named) or is_new(digest, anywhere=named) or at in restated):
                continue
            serial = f"{digest_of(digest, taken[digest].total(), lineage, known.turn):016x}"
            time_us = piece.entry.modified_ns // 1000 - (last - at) * ROW_STEP_US
            if goes_on:
                serial, time_us, loose, known.loose = goes_on.serial, goes_on.time_us, None, None
            if contents.loose and at == last:
                known.loose = Loose(lines[at], digest, serial, time_us)
            keep(digest, piece.subjects[at] if piece.subjects else _subject(form, understood, cells))
            yield FileRow(piece.name, lines[at], cells, form, serial, time_us)
        for (line, text, reason), digest in zip(contents.bad, _bad_digests(piece), strict=True):
            if is_new(digest, anywhere=False):
                keep(digest, None)
                yield FileRow(piece.name, line, {"text": text}, fault=reason)

    def _restated(self, piece: Piece, form: str | None, understood: Understanding | None) -> set[int]:
        """In a file that was saved again: the rows that put back what an earlier version of it had changed."""
        contents = piece.contents
        if not ((understood or piece.subjects) and piece.again) or contents.only_end:
            return set()
        subjects = piece.subjects or (_subject(form, understood, cells) for cells in contents.rows())
        last = {subject: at for at, subject in enumerate(subjects)}
        said = last_words(self._database, self._folder, [subject for subject in last if subject])
        here = set(piece.digests)
        return {last[subject] for subject, digest in said.items() if digest not in here}


def _subject(form: str | None, understood: Understanding | None, cells: dict[str, Cell]) -> int | None:
    """Rows that share it correct each other."""
    if not (understood and understood.serial(cells) and understood.has_clock(cells)):
        return None
    mapping = understood.mapping
    places = (name for own in (mapping.part, mapping.time, mapping.line, mapping.station) for name in several(own))
    return digest_of(form, *map(cells.get, places))


def _bad_digests(piece: Piece) -> list[int]:
    return [digest_of(text) for _, text, _ in piece.contents.bad]


def _send_id(name: str, number: int) -> str:
    """It begins like the file's name, so that people know it again in a list."""
    stem = "-".join(re.findall(r"[A-Za-z0-9]+", PurePosixPath(name).stem))[:40].rstrip("-")
    return f"{stem or 'file'}-{number % 2**48:012x}"
