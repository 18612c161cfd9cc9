"""What people chose for a line on a page. It adds to the settings file, and never overrules it."""

import threading
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from analysis.options import Options
from analysis.selection import PartTest
from scrapwatch.engine.engine import Engine
from scrapwatch.errors import UsageError
from storage.recomputing import ask_to_recompute
from storage.retractions import BEGINNING
from storage.uploads import LineChoice, add_line_choice, line_choices

MOST_EXCLUSIONS, LONGEST_TEST = 50, 600


class LineChoices:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._settings = engine, engine.settings
        self._choices = line_choices(engine.database)
        self._turn = threading.Lock()
        self._settings.chosen.update({line: self._with(choice) for line, choice in self._choices.items()})

    def of(self, line: str) -> LineChoice:
        """A line whose records were all taken back starts afresh."""
        standing = line in self._engine.board.lines and self._choices.get(line)
        return standing or LineChoice(line, BEGINNING, "", None, [], [])

    def in_file(self, line: str) -> Options:
        return self._settings.line.get(line, self._settings.analysis)

    def fixed_zone(self, line: str) -> str | None:
        return self._settings.line[line].timezone if line in self._settings.line else None

    def options(self, line: str, timezone: str | None, exclude: Iterable[str], upstream: Iterable[str]) -> Options:
        """What the line would have after `add`."""
        return self._with(self._added(line, timezone, exclude, upstream))

    def add(
        self, line: str, author: str, timezone: str | None, exclude: Iterable[str], upstream: Iterable[str]
    ) -> None:
        """The zone is only for a new line. Blocks."""
        self.store(self._added(line, timezone, exclude, upstream), author)

    def store(self, choice: LineChoice, author: str) -> None:
        """Where that changes anything, the line's findings are worked out again. Blocks, and raises UsageError."""
        engine, options = self._engine, self._with(choice)
        with self._turn, engine.intake.paused():
            changes = options != self._settings.options(choice.line)
            with engine.database.writing() as cursor:
                add_line_choice(cursor, choice := replace(choice, time=datetime.now(UTC), author=author))
                if changes and choice.line in engine.board.lines:
                    ask_to_recompute(cursor, choice.line, BEGINNING)
            self._choices[choice.line], self._settings.chosen[choice.line] = choice, options
            engine.board.recount(engine.database)

    def _added(self, line: str, timezone: str | None, exclude: Iterable[str], upstream: Iterable[str]) -> LineChoice:
        own = self.of(line)
        zone = own.timezone if line in self._engine.board.lines else timezone
        return replace(own, timezone=zone, exclude=_both(own.exclude, exclude), upstream=_both(own.upstream, upstream))

    def _with(self, choice: LineChoice) -> Options:
        own = self.in_file(choice.line)
        try:
            return replace(
                own,
                timezone=self.fixed_zone(choice.line) or choice.timezone or own.timezone,
                exclude=tuple(_both(own.exclude, choice.exclude)),
                upstream=tuple(_both(own.upstream, choice.upstream)),
            )
        except ValueError as error:
            raise UsageError(str(error).replace("`", "")) from error


def checked_tests(tests: Iterable[str]) -> list[str]:
    """Each once, in one spelling. Raises UsageError."""
    try:
        spelt = list(dict.fromkeys(str(PartTest.parse(text)) for text in tests))
    except ValueError as error:
        raise UsageError(str(error)) from error
    if len(spelt) > MOST_EXCLUSIONS or any(len(text) > LONGEST_TEST for text in spelt):
        raise UsageError(f"there may be {MOST_EXCLUSIONS} exclusions, each of up to {LONGEST_TEST} characters")
    return spelt


def _both(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
