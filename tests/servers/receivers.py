"""A real mail server and a webhook, on loopback. Each keeps what it was sent as a subject and a text."""

import json
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.loopback import LoopbackServer
from tests.servers.process import free_port


class Received(NamedTuple):
    subject: str
    text: str
    to: Any
    whole: Any


class MailServer:
    """It knows no recipient called nobody. With a `password`, it asks for a login."""

    def __init__(self, password=None, **options):
        self.port, self.received = free_port(), []
        if password:
            options |= {
                "auth_required": True,
                "authenticator": lambda *asked: AuthResult(
                    success=asked[-1].password == password.encode(), handled=False
                ),
            }
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60, **options)

    def address(self, to="kim@plant.example"):
        return f"mailto://127.0.0.1:{self.port}?from=monitor@plant.example&to={to}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        text = "\n".join(mail.get_content().splitlines())
        self.received.append(Received(mail["Subject"], text, envelope.rcpt_tos, mail))
        return "250 OK"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *error):
        self._controller.stop()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (status := self.server.answer(body)) == 200:
            self.server.received.append(Received(body.get("title"), body.get("message"), self.path, body))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"ok" if status == 200 else self.path.encode())

    def log_message(self, *words):
        pass


class Webhook(LoopbackServer):
    def __init__(self, tls=None):
        super().__init__(_Hook)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port, self.received, self.status = self.server_port, [], 200

    def answer(self, body):
        return self.status

    def address(self, path="hook"):
        return f"json://127.0.0.1:{self.port}/{path}"
