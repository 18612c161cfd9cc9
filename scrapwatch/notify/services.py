"""Sends through Apprise. Its own log and errors quote addresses, so none of their text is passed on."""

import copy
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat
from apprise.conversion import text_to_markdown
from apprise.plugins.email import NotifyEmail

from scrapwatch.errors import UsageError
from scrapwatch.notify.destinations import Link, Message
from scrapwatch.notify.failures import Complaint, reason

ANSWER_SECONDS = 30  # with Apprise's four, a slow server that took the message would get it again
FORMS = {
    "mailto": "mailtos://USER:PASSWORD@SERVER?from=SENDER&to=RECIPIENT, where the password has %23 for #, %2F for /"
    " and %3F for ?",
    "http": "the address that Teams or Slack gave you; for a webhook of your own, write json:// in place of http://"
    " and jsons:// in place of https://",
    "": "an address that starts with mailto://, mailtos://, json:// or jsons://, or the one from Teams or Slack",
}

_complaints: ContextVar[list[Complaint]] = ContextVar("complaints")


class _Listener(logging.Handler):
    """Apprise returns only whether it failed, but it logs while it handles the exception that says why."""

    def emit(self, record: logging.LogRecord) -> None:
        if (error := sys.exception()) or record.levelno >= logging.WARNING:
            _complaints.get([]).append(Complaint(record.getMessage() * (record.levelno >= logging.WARNING), error))


@contextmanager
def _listening() -> Iterator[list[Complaint]]:
    complaints: list[Complaint] = []
    token = _complaints.set(complaints)
    try:
        yield complaints
    except Exception as error:
        complaints.append(Complaint(type(error).__name__, error))
    finally:
        _complaints.reset(token)


def _keep_logs_private() -> None:
    log = logging.getLogger("apprise")
    log.handlers, log.propagate = [_Listener()], False
    log.setLevel(logging.DEBUG)
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings hold whole addresses


def senders(variable: str, address: str) -> list[Callable[[Message], str | None]]:
    """One for each recipient. Raises UsageError, also where Apprise would drop a part of the address and go on."""
    _keep_logs_private()
    if re.search(r"[\s,;]\w+://", address):
        raise UsageError(f"{variable} holds several addresses; give each its own variable, such as {variable}_TEAMS")
    # Without the masks, cards would fetch Apprise's pictures from the internet.
    asset = AppriseAsset(app_id="Scrapwatch", app_desc="Scrapwatch", app_url="", image_url_mask="", image_url_logo="")
    service = None
    with _listening() as complaints:
        if not address.lower().startswith("mailto") or _is_whole_mail_address(address):
            service = Apprise.instantiate(address, asset)
    if service is None or any(own.warning for own in complaints):
        form = next(form for start, form in FORMS.items() if address.lower().startswith(start))
        raise UsageError(f"the address in {variable} cannot be used, and is not shown since it is secret. Give {form}")
    for option, limit in (("cto=", "socket_connect_timeout"), ("rto=", "socket_read_timeout")):
        if option not in address:
            setattr(service, limit, ANSWER_SECONDS)
    service.retry = 0  # the outbox does that
    if isinstance(service, NotifyEmail):
        return [partial(_send, own) for own in _by_recipient(service)]
    if len(service) > 1:
        raise UsageError(f"{variable} names several channels; give each its own variable, such as {variable}_NIGHT")
    return [partial(_send, service)]


def _is_whole_mail_address(address: str) -> bool:
    """Apprise passes over a recipient without @. And a / in a password makes its start the port, which raises here."""
    parts = urlsplit(address)
    recipients = ",".join(value for key, value in parse_qsl(parts.query) if key in ("to", "cc", "bcc"))
    return parts.port != 0 and all("@" in own for own in re.split("[,;]", recipients) if own.strip())


def _by_recipient(mail: NotifyEmail) -> Iterator[NotifyEmail]:
    for target in [*mail.targets, *((False, address) for address in sorted(mail.cc | mail.bcc))]:
        own = copy.copy(mail)
        own.targets, own.cc, own.bcc = [target], set(), set()
        yield own


def _send(service: NotifyBase, message: Message) -> str | None:
    with _listening() as complaints:
        subject, paragraphs = message.subject, message.paragraphs
        if service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
            # Left to itself, Apprise would escape the link, and not the subject.
            form, subject = NotifyFormat.MARKDOWN, text_to_markdown(subject)
            texts = [f"[Open]({own.url})" if isinstance(own, Link) else text_to_markdown(own) for own in paragraphs]
        else:
            form, texts = NotifyFormat.TEXT, [own.url if isinstance(own, Link) else own for own in paragraphs]
        if service.notify(body="\n\n".join(texts), title=subject, notify_type=message.tone, body_format=form):
            return None
    return reason(complaints, service.password)
