"""Why a message was not delivered, in words of our own, which hold no part of the address."""

import os
import re
import smtplib
import socket
import ssl
from collections.abc import Iterator, Sequence
from http.client import responses
from typing import NamedTuple

NO_ANSWER = "the server did not answer in time"
REASONS: dict[type[BaseException], str] = {  # the first that fits
    smtplib.SMTPAuthenticationError: "the mail server refused the user name or the password",
    smtplib.SMTPNotSupportedError: "the mail server lacks the encryption or the login that the address asks for",
    ssl.SSLCertVerificationError: "the server's certificate is not trusted, has expired or is for another name",
    ssl.SSLError: "no encrypted connection could be made; the port may be one without encryption",
    socket.gaierror: "the server's name is unknown",
    ConnectionRefusedError: "the server refused the connection; it is down, or the port is wrong",
    TimeoutError: NO_ANSWER,
    ConnectionError: "the server closed the connection",
    smtplib.SMTPServerDisconnected: "the server closed the connection",
}
LONGEST_ANSWER = 200


class Complaint(NamedTuple):
    warning: str  # may hold secrets
    error: BaseException | None


def reason(complaints: Sequence[Complaint], password: str | None) -> str:
    errors = [error for complaint in complaints for error in _chain(complaint.error)]
    for kind, words in REASONS.items():
        if any(isinstance(error, kind) for error in errors):
            return words
    for error in errors:
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            code, text = next(iter(error.recipients.values()))
            return f"the mail server refused the recipient: {_answer(code, text, password)}"
        if isinstance(error, smtplib.SMTPResponseException):
            refused = "sender" if isinstance(error, smtplib.SMTPSenderRefused) else "mail"
            return f"the mail server refused the {refused}: {_answer(error.smtp_code, error.smtp_error, password)}"
    if status := re.search(r"error=(\d{3})\b", " ".join(complaint.warning for complaint in complaints)):
        return f"the server answered {status[1]} {responses.get(int(status[1]), '')}".strip()
    if system := next((error for error in errors if isinstance(error, OSError) and error.errno), None):
        return f"the server cannot be reached: {os.strerror(system.errno or 0)}"
    return f"sending failed with {type(errors[0]).__name__}" if errors else "the server did not take the message"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _answer(code: int, text: bytes | str, password: str | None) -> str:
    """Such as "550 Relaying denied", which is what the mail's administrator will ask for."""
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join((words.replace(password, '***') if password else words).split())[:LONGEST_ANSWER]}"
