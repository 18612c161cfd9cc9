"""One thing to tell, who is to hear of it, and what the notifier keeps across a restart."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Topic = Literal["causes", "tools", "troubles"]
TOPICS: tuple[Topic, ...] = ("causes", "tools", "troubles")  # the most pressing first


class Notice(Struct, frozen=True, kw_only=True):
    topic: Topic
    line: str | None  # None where it is about the whole monitor
    about: str  # the incident's id, the tool's name or the trouble's key
    title: str
    text: str
    path: str = "/"
    made: datetime  # by the wall clock
    has_end: bool = False  # a trouble whose end will be told
    good_news: bool = False  # that end


class Audience(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table `[notify.NAME]` of the settings."""

    lines: tuple[str, ...] | None = None
    topics: tuple[Topic, ...] = TOPICS

    def hears(self, notice: Notice) -> bool:
        return notice.topic in self.topics and (self.lines is None or notice.line in (None, *self.lines))


class ToldTrouble(Struct, frozen=True):
    notice: Notice
    since: datetime
    ending: str | None  # the title for its end
    size: int = 0  # see `Trouble`
    times: int = 1


class Untold(Struct, frozen=True):
    """An open cause that was found in history or an upload. It is told once it spoils a live part."""

    found: datetime
    failures: int  # of its exposed parts, at the last look


class Memory(Struct, kw_only=True):
    """It is stored whole, so a notice is never counted as told without also being in the outbox.

    Users' folders hold it: give a new field a default, and rename none.
    """

    on: bool = False  # whether the monitor had a destination when it last ran
    untold: dict[str, dict[str, Untold]] = {}  # by line and incident
    events: dict[str, int] = {}  # by line, the last one that was looked at
    tools: dict[str, dict[str, datetime]] = {}  # by line and tool, where the line's clock stood when it was told
    troubles: dict[str, ToldTrouble] = {}  # by key, until their end is told
    outbox: dict[str, list[Notice]] = {}  # by destination


class Delivery(Struct, frozen=True, kw_only=True):
    """How one destination fares, as the status API gives it."""

    waiting: int
    waiting_since: datetime | None
    failure: str | None  # of the last try
    delivered: int  # notices, since the start
