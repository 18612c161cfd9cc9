"""A webhook on loopback, for a real Alertmanager to call."""

import json
from http.server import BaseHTTPRequestHandler

from tests.servers.loopback import LoopbackServer


class Webhook(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.received = []

    def alerts(self, **labels):
        """Each time that an alert with these labels was in a message, in order."""
        return [alert for alert in self.received if labels.items() <= alert["labels"].items()]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received += json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *words):
        pass
