"""An OAuth token endpoint for one client. Its tokens are unsigned, which Kafka's built-in validator accepts."""

import json
import time
from base64 import b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote_plus

from tests.servers.loopback import LoopbackServer


class IdentityProvider(LoopbackServer):
    def __init__(self, client_id, secret, lifetime_seconds):
        super().__init__(_Handler)
        self.login, self.lifetime_seconds = [client_id, secret], lifetime_seconds
        self.url = f"http://127.0.0.1:{self.server_port}/token"
        self.issued = []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        basic = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        login = [unquote_plus(word) for word in basic.split(":")]
        if login != self.server.login or form["grant_type"] != "client_credentials":
            self.send_error(401)
            return
        now, lifetime = time.time(), self.server.lifetime_seconds
        claims = {"sub": login[0], "iat": now - 1, "exp": now + lifetime, "scope": [form.get("scope", "none")]}
        pieces = (urlsafe_b64encode(json.dumps(piece).encode()).decode() for piece in ({"alg": "none"}, claims))
        self.server.issued.append(token := "".join(piece.rstrip("=") + "." for piece in pieces))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token, "token_type": "Bearer", "expires_in": lifetime}).encode())

    def log_message(self, *message):
        pass
