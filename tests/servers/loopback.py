"""An HTTP server of the test's own, on a free port of loopback."""

import threading
from http.server import HTTPServer


class LoopbackServer(HTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
