"""Makes one message of the notices that wait, as things stand when it is sent."""

import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from yarl import URL

from analysis.watch import words
from analysis.zones import moment
from scrapwatch.engine.board import Board, Line
from scrapwatch.notify.destinations import Link, Message
from scrapwatch.notify.notice import TOPICS, Notice
from scrapwatch.public import views
from scrapwatch.settings import Settings
from scrapwatch.web.access import is_loopback
from storage.database import Database
from storage.errors import StorageError
from storage.holds import count_holds

LATE = timedelta(minutes=10)
# These keep a message under the 28 kB that Teams takes. One that is too large would be refused for ever.
BUNDLE_BYTES, ADDED_BYTES = 20_000, 250  # the latter for each notice's standing and the start of its link
LONGEST_TITLE, LONGEST_TEXT = 160, 2000


class Standing(NamedTuple):
    """What has become of a notice's subject."""

    text: str = ""
    over: bool = False


def bundled(waiting: Sequence[Notice]) -> list[Notice]:
    """As many as fit in one message, the most pressing first."""
    ordered = sorted(waiting, key=lambda notice: TOPICS.index(notice.topic))
    sizes = accumulate(len(json.dumps([own.title, own.text, own.path])) + ADDED_BYTES for own in ordered)
    return ordered[: max(sum(size <= BUNDLE_BYTES for size in sizes), 1)]


def cause_standing(notice: Notice, line: Line, database: Database) -> Standing:
    """Blocks."""
    incident = next((own for own in line.incidents() if own.id == notice.about), None)
    if incident is None:
        return Standing("The cause is no longer among the line's findings.", over=True)
    text = ""
    if incident.closed:
        text = f"The cause is over by now ({words.STATES[incident.state]}). "
    elif incident.state in ("acknowledged", "checking"):
        text = f"Someone has taken it up ({words.STATES[incident.state]}). "
    elif is_late(notice):
        text = "The cause is still open. "
    with suppress(StorageError):  # it is better sent without the count
        groups = count_holds(database, line.name, [mark.id for mark in line.standing_marks()])
        holds = views.incident(line.name, incident, line.marks, groups).hold_list  # as its page counts
        text += " ".join(f"{own}." for own in (holds.sentence, holds.components_sentence) if own)
    return Standing(text, over=incident.closed is not None)


def standing(notice: Notice, board: Board, database: Database, troubles: Sequence[Notice]) -> Standing:
    """`troubles` are those that have been told and have not ended. Blocks for a cause."""
    if notice.topic == "causes":
        return cause_standing(notice, board.line(notice.line or ""), database)
    if notice.topic == "tools":
        tools = (own for lives in board.line(notice.line or "").tools.values() for own in lives.tools)
        if is_late(notice) and not any(own.due and own.tool == notice.about for own in tools):
            return Standing("By now the tool has been changed, or is no longer near its limit.", over=True)
    elif notice.has_end and not any(own.about == notice.about and own.made <= notice.made for own in troubles):
        return Standing("It is over by now.", over=True)
    return Standing()


def is_late(notice: Notice) -> bool:
    return datetime.now(UTC) - notice.made > LATE


def compose(notices: Sequence[Notice], standings: Sequence[Standing], settings: Settings, url: str) -> Message:
    """What still needs someone comes first, and gives the subject."""
    told = sorted(zip(notices, standings, strict=True), key=lambda pair: pair[0].good_news or pair[1].over)
    titles, paragraphs = [], list[str | Link]()
    for notice, now in told:
        late = is_late(notice)
        remark = ", ".join(["late"] * late + ["over by now"] * now.over)
        titles.append(f"[{remark}] " * bool(remark) + _plain(notice.title, LONGEST_TITLE))
        heading = f"{len(titles)}. {titles[-1]}" * (len(told) > 1)
        due = moment(notice.made, settings.options(notice.line or "").timezone)
        since = (f"This comes late: it was due at {due}. " * late + now.text).strip()
        paragraphs += [*filter(None, [heading, _plain(notice.text, LONGEST_TEXT), since]), Link(url + notice.path)]
    first, now = told[0]
    return Message(
        titles[0] + f" (and {len(told) - 1} more)" * (len(told) > 1),
        [*paragraphs, signature(url)],
        "success" if first.good_news or now.over else "failure" if first.topic == "causes" else "warning",
    )


def is_local(url: str) -> bool:
    return is_loopback(URL(url).host)


def signature(url: str) -> str:
    return f"Sent by Scrapwatch on {socket.gethostname()}." + " Its links open on that PC only." * is_local(url)


def _plain(text: str, longest: int) -> str:
    """On one line, so that a name can add no header to a mail and no paragraph to a message."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"
