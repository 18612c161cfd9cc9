"""Where messages go. An address holds a password or a token, so it comes from the environment and is never shown."""

import os
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from scrapwatch.errors import UsageError
from scrapwatch.notify.notice import Audience

VARIABLE, DEFAULT = "SCRAPWATCH_NOTIFY", "default"


class Link(NamedTuple):
    url: str


class Message(NamedTuple):
    """In plain text."""

    subject: str
    paragraphs: list[str | Link]
    tone: Literal["info", "success", "warning", "failure"] = "info"


class Destination(NamedTuple):
    name: str
    audience: Audience
    send: Callable[[Message], str | None]  # blocks, and returns why it failed, in words that hold no secret


def read_destinations(audiences: Mapping[str, Audience]) -> list[Destination]:
    """Each recipient of a mail is one of its own, or a mistyped one would make the others get every retry."""
    variables = {
        variable.removeprefix(VARIABLE)[1:].lower() or DEFAULT: variable
        for variable, address in sorted(os.environ.items())
        if f"{variable}_".startswith(f"{VARIABLE}_") and address.strip()
    }
    for name in audiences.keys() - variables.keys():
        if name != name.lower():
            raise UsageError(f"`notify.{name}` must be written in small letters")
        variable = VARIABLE if name == DEFAULT else f"{VARIABLE}_{name.upper()}"
        raise UsageError(f"the settings have `notify.{name}`, but {variable} holds no address")
    if not variables:
        return []
    from scrapwatch.notify.services import senders  # Apprise takes a second to load

    return [
        Destination(name if place == 1 else f"{name}.{place}", audiences.get(name, Audience()), send)
        for name, variable in variables.items()
        for place, send in enumerate(senders(variable, os.environ[variable].strip()), start=1)
    ]
