"""A real Mosquitto on loopback, and a publisher for it."""

import getpass
import os
import subprocess
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.servers.process import Server, eventually, free_port
from tests.servers.programs import mosquitto_files

LONG_QUEUE = "max_queued_messages 0"


class Mosquitto(Server):
    """`lines` of settings belong to the listener that monitors use. The publisher has its own, open to all."""

    def __init__(self, folder, *lines):
        self.files, self.folder, self._own_port = mosquitto_files(), folder, free_port()
        libraries = os.pathsep.join({str(file.parent) for file in self.files.rglob("lib*.so.*")})
        command = [self.files / "usr/sbin/mosquitto", "-c", folder / "mosquitto.conf"]
        super().__init__(command, free_port(), folder / "mosquitto.log", {"LD_LIBRARY_PATH": libraries})
        self.configure(*lines)

    def configure(self, *lines):
        """For the next start."""
        guarded = any(line.startswith(("allow_anonymous", "plugin")) for line in lines)
        (self.folder / "mosquitto.conf").write_text(
            "\n".join(
                [
                    f"per_listener_settings {str(guarded).lower()}",  # with it, 2.0.20 queues nothing for the absent
                    f"user {getpass.getuser()}",
                    "persistence true",
                    f"persistence_location {self.folder}/",
                    f"listener {self._own_port} 127.0.0.1",
                    "allow_anonymous true",
                    f"listener {self.port} 127.0.0.1",
                    "allow_anonymous true",
                    *lines,
                    "",
                ]
            )
        )

    def forget_sessions(self):
        (self.folder / "mosquitto.db").unlink()

    def password_file(self, user, password):
        command = [self.files / "usr/bin/mosquitto_passwd", "-c", "-b", self.folder / "passwords", user, password]
        subprocess.run(command, env=self.env, check=True)
        return self.folder / "passwords"

    def table(self, *topics):
        return f'[mqtt]\nbroker = "127.0.0.1:{self.port}"\ntopics = {list(topics)}\n'

    @contextmanager
    def client(self, port=None):
        client = Client(CallbackAPIVersion.VERSION2)
        client.max_inflight_messages = 1000
        client.connect("127.0.0.1", port or self._own_port)
        client.loop_start()
        eventually(client.is_connected)
        try:
            yield client
        finally:
            client.disconnect()

    def publish(self, topic, *payloads, qos=1, retain=False):
        """Returns once the broker has them all."""
        with self.client() as client:
            sent = [client.publish(topic, payload, qos, retain) for payload in payloads]
            eventually(client.publish("flush", b"", 1).is_published)
            eventually(lambda: all(own.is_published() for own in sent))
