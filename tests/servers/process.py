"""A server that a test starts on loopback, and waiting for things to come true."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress


def free_port():
    """Below the range that outgoing connections use, so that none takes it before the server binds or restarts."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def eventually(probe, seconds=90, what="the condition"):
    """The first true value of `probe`. The limit only ends a hung test; it is no speed target."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


class Server:
    def __init__(self, command, port, log, env=None):
        self.command, self.port, self.log, self.env = [str(word) for word in command], port, log, env or {}
        self.process = None

    def launch(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=os.environ | self.env, start_new_session=True
            )

    def start(self):
        self.launch()
        eventually(self._listening, what=f"{self.command[0]} to listen")
        return self

    def _listening(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
