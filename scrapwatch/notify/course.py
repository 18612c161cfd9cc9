"""When a trouble is told, and when its end."""

from collections.abc import Container, Iterator, Mapping
from datetime import UTC, datetime, timedelta

from analysis.zones import moment
from scrapwatch.notify.notice import Notice, ToldTrouble
from scrapwatch.notify.troubles import MINUTE, Trouble
from scrapwatch.settings import Settings

CALM_SECONDS = 5 * MINUTE  # without a trouble, before it counts as over: one that flickers is one trouble


class Course:
    """Tells each trouble once it has lasted, and its end once that has lasted."""

    def __init__(self, told: dict[str, ToldTrouble], settings: Settings, now: float) -> None:
        self._told, self._settings, self._before = told, settings, now
        self._seen = dict.fromkeys(told, now)  # last, on the monotonic clock
        self._first: dict[str, float] = {}
        self._lasted: dict[str, float] = {}
        self._present: Container[str] = ()

    def notices(self, troubles: Mapping[str, Trouble], now: float) -> Iterator[Notice]:
        wall = datetime.now(UTC)
        for key, trouble in troubles.items():
            self._seen[key], first = now, self._first.setdefault(key, now)
            self._lasted[key] = self._lasted.get(key, 0) + (now - self._before) * (key in self._present)
            if key not in self._told and self._lasted[key] >= trouble.minutes * MINUTE:
                since = wall - timedelta(seconds=now - first)
                text = f"{trouble.text} The monitor noticed it at {self._moment(since, trouble.line)}."
                notice = Notice(
                    topic="troubles",
                    line=trouble.line,
                    about=key,
                    title=trouble.title,
                    text=text,
                    path=trouble.path,
                    made=wall,
                    has_end=bool(trouble.ending),
                )
                self._told[key] = ToldTrouble(notice, since, trouble.ending)
                yield notice
        for key in [key for key, seen in self._seen.items() if now - seen >= CALM_SECONDS]:
            until = wall - timedelta(seconds=now - self._seen.pop(key))
            self._first.pop(key, None)
            self._lasted.pop(key, None)
            if (told := self._told.pop(key, None)) and told.ending:
                line = told.notice.line
                text = f"The trouble lasted from {self._moment(told.since, line)} until {self._moment(until, line)}."
                yield Notice(
                    topic="troubles", line=line, about=key, title=told.ending, text=text, made=wall, good_news=True
                )
        self._before, self._present = now, troubles

    def _moment(self, when: datetime, line: str | None) -> str:
        return moment(when, self._settings.options(line or "").timezone)
