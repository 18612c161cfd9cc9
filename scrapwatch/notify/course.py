"""When a trouble is told, and when its end."""

from collections.abc import Container, Iterator, Mapping
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from analysis.zones import moment
from scrapwatch.notify.notice import Notice, ToldTrouble
from scrapwatch.notify.troubles import MINUTE, Trouble
from scrapwatch.settings import Settings

CALM_SECONDS = 5 * MINUTE  # without a trouble, before it counts as over: one that flickers is one trouble
LONGEST_SPREAD_SECONDS = 24 * 60 * MINUTE


class Course:
    """Tells each trouble once it has lasted, and its end once that has lasted."""

    def __init__(self, told: dict[str, ToldTrouble], settings: Settings, now: float) -> None:
        self._told, self._settings, self._before = told, settings, now
        self._seen = dict.fromkeys(told, now)  # last, on the monotonic clock
        self._first: dict[str, float] = {}
        self._lasted: dict[str, float] = {}
        self._spreading: dict[str, float] = {}  # since when each has been larger than was told
        self._present: Container[str] = ()

    def notices(self, troubles: Mapping[str, Trouble], now: float) -> Iterator[Notice]:
        wall = datetime.now(UTC)
        for key, trouble in troubles.items():
            self._seen[key], first = now, self._first.setdefault(key, now)
            self._lasted[key] = self._lasted.get(key, 0) + (now - self._before) * (key in self._present)
            if key not in self._told and self._lasted[key] >= trouble.minutes * MINUTE:
                since = wall - timedelta(seconds=now - first)
                noticed = f"The monitor noticed it at {self._moment(since, trouble.line)}."
                notice = _notice(trouble, f"{trouble.text} {noticed}", wall)
                self._told[key] = ToldTrouble(notice, since, trouble.ending, trouble.size or 0)
                yield notice
            elif key in self._told and self._has_spread(trouble, now):
                yield _notice(trouble, trouble.text, wall)
        for key in [key for key, seen in self._seen.items() if now - seen >= CALM_SECONDS]:
            until = wall - timedelta(seconds=now - self._seen.pop(key))
            self._first.pop(key, None)
            self._lasted.pop(key, None)
            self._spreading.pop(key, None)
            if (told := self._told.pop(key, None)) and told.ending:
                line = told.notice.line
                text = f"The trouble lasted from {self._moment(told.since, line)} until {self._moment(until, line)}."
                yield Notice(
                    topic="troubles", line=line, about=key, title=told.ending, text=text, made=wall, good_news=True
                )
        self._before, self._present = now, troubles

    def _has_spread(self, trouble: Trouble, now: float) -> bool:
        """Each time must last twice as long, since a gauge may write a bad file for every part."""
        key, told = trouble.key, self._told[trouble.key]
        if trouble.size is None:
            return False
        grown = trouble.size > told.size
        wait = min(trouble.minutes * MINUTE * 2 ** (told.times - 1), LONGEST_SPREAD_SECONDS)
        if grown and now - self._spreading.setdefault(key, now) < wait:
            return False
        self._spreading.pop(key, None)
        self._told[key] = replace(told, size=trouble.size, times=told.times + grown)
        return grown

    def _moment(self, when: datetime, line: str | None) -> str:
        return moment(when, self._settings.options(line or "").timezone)


def _notice(trouble: Trouble, text: str, made: datetime) -> Notice:
    return Notice(
        topic="troubles",
        line=trouble.line,
        about=trouble.key,
        title=trouble.title,
        text=text,
        path=trouble.path,
        made=made,
        has_end=bool(trouble.ending),
    )
