"""What a folder's follower has learned about its gauges."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

import msgspec
from msgspec.structs import replace

from scrapwatch.folders.piece import Piece
from storage.folders import Progress
from stream.errors import InputError
from stream.mapping.folder_guesses import Learned, learn, measurement_names
from stream.mapping.folder_rows import Cell, Form, Understanding
from stream.mapping.mapping import Mapping
from stream.mapping.spelling import Spelling
from stream.names import matching

SAMPLE_ROWS = 1_000
SAMPLE_CELLS = 200_000
EXACT = ("values", "pairs", "rename", "labels", "fillers")  # the other keys find a column however it is typed


class Forms:
    def __init__(self, given: Mapping) -> None:
        self._given, self._spelling = given, Spelling(given)
        self._learned: dict[str, Learned] = {}
        self._undecided: dict[str, dict[str, list[dict[str, Cell]]]] = defaultdict(dict)  # rows that wait, by file
        self.understood: dict[str, Understanding] = {}

    def load(self, stored: dict[str, str]) -> None:
        self._learned = {key: msgspec.json.decode(body, type=Learned) for key, body in stored.items()}
        for key, learned in self._learned.items():
            with suppress(InputError):  # as for a name that is too long
                self._meet(learned.form, learned.sample)
            if not learned.is_for(self._given):  # now, since rejected rows may be retried before another file comes
                with suppress(InputError):  # the next file will be listed with the reason
                    self._learned[key] = learn(learned, self._given, learned.sample, "", None)
            self.understood[key] = self._learned[key].under(self._given).understanding(self._given)

    def mappings(self) -> dict[tuple[str, ...], Mapping]:
        return {learned.form.names: self.understood[key].mapping for key, learned in self._learned.items()}

    def unmet(self) -> list[tuple[str, str]]:
        """Each key of the mapping with what it names and no file has shown."""
        return self._spelling.unmet if self._learned else []

    def _meet(self, form: Form, rows: Sequence[dict[str, Cell]]) -> tuple[str, ...]:
        """Returns the names that these rows have: of their columns, and in a long table of their measurements."""
        if not self._spelling.unmet:
            return ()
        names = (*form.names, *dict.fromkeys(measurement_names(self._given, form, rows)))
        loose = [own for key, own in self._spelling.unmet if key not in EXACT and matching(names, own, form.headings)]
        self._spelling.meet((*names, *loose))
        return names

    def study(self, form: Form, pieces: Sequence[Piece], progress: Progress) -> list[str]:
        """Of pieces with one form. Returns the files that have waited for this. Raises InputError if they must wait."""
        earlier, waiting = self._learned.get(form.key) or Learned(form=form), self._undecided[form.key]
        most = min(SAMPLE_ROWS, SAMPLE_CELLS // len(form.names) + 1)
        new = {piece.name: piece.sample(most) for piece in pieces}
        fresh = [row for rows in new.values() for row in rows]
        for slip in self._spelling.slips(self._meet(form, fresh), one_station=True):
            raise InputError(slip.reason)
        if not earlier.has_questions(self._given, fresh):
            return []
        waiting |= new
        sample = list(islice((row for rows in reversed(waiting.values()) for row in rows), most))
        written = datetime.fromtimestamp(max(piece.entry.modified_ns for piece in pieces) / 1e9, UTC).date()
        try:
            learned = learn(replace(earlier, form=form), self._given, sample, pieces[-1].name, written)
        except InputError:
            for name in list(waiting)[:-most]:
                waiting[name] = []
            raise
        self._learned[form.key], self.understood[form.key] = learned, learned.understanding(self._given)
        progress.states["form", form.key] = msgspec.json.encode(learned).decode()
        return [name for name in self._undecided.pop(form.key) if name not in new]
