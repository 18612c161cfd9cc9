"""Runs the services of docker-compose.yml without Docker: their own commands and files, as local processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import yaml

from tests.servers.broker import Broker
from tests.servers.process import Server, eventually, free_port
from tests.servers.programs import alertmanager_command, compose_command, prometheus_program

ROOT = Path(__file__).parents[2]
PORTS = (9090, 9092, 9093, 9480, 19092, 19093)
PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@cache
def config(*overrides, env_file=os.devnull):
    """As Compose itself reads the files."""
    files = [f"--env-file={env_file}", *(f"--file={ROOT / name}" for name in ("docker-compose.yml", *overrides))]
    done = subprocess.run([*compose_command(), *files, "config", "--format=json"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def read_yaml(name):
    return yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))


def image_setting(instruction):
    return re.findall(rf"^{instruction} (.+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


class Stack(ExitStack):
    """Every address becomes loopback with a free port, and every mount a file or folder under `folder`."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.services = folder, config()["services"]
        self.ports = {}
        while len(set(self.ports.values())) < len(PORTS):
            self.ports = {port: free_port() for port in PORTS}
        self._places = {}
        mounts = [mount for service in self.services.values() for mount in service["volumes"]]
        for mount in mounts:
            own = Path(mount["source"]).relative_to(ROOT) if mount["type"] == "bind" else f"volumes/{mount['source']}"
            self._places[mount["target"]] = str(folder / own)
        for mount in mounts:
            self._mount(mount)

    def _mount(self, mount):
        source, place = Path(mount["source"]), Path(self._places[mount["target"]])
        if mount["type"] == "volume":
            place.mkdir(parents=True, exist_ok=True)
            return
        for file in [source] if source.is_file() else source.rglob("*.yml"):
            copy = place / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(self.localise(file.read_text(encoding="utf-8")), encoding="utf-8")

    def localise(self, text):
        hosts, ports = "|".join([*self.services, "localhost"]), "|".join(map(str, PORTS))
        text = re.sub(rf"\b({hosts})(?=:({ports})\b)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(rf"\b({ports})\b", lambda port: str(self.ports[int(port[0])]), text)
        places = "|".join(map(re.escape, sorted(self._places, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/])(?:{places})", lambda path: self._places[path[0]], text)

    def edit(self, name, change):
        """Changes this stack's copy of a YAML file."""
        file = self.folder / name
        content = yaml.safe_load(file.read_text(encoding="utf-8"))
        change(content)
        file.write_text(yaml.safe_dump(content), encoding="utf-8")

    def start_kafka(self):
        """The image turns each KAFKA_ variable into a property in this way."""
        variables = self.services["kafka"]["environment"].items()
        properties = {name[6:].lower().replace("_", "."): self.localise(value) for name, value in variables}
        broker = Broker(self.folder, properties=properties)
        broker.port, broker.address = self.ports[9092], self.localise("localhost:9092")
        return self.enter_context(broker)

    def start_alertmanager(self, webhook):
        def hasten(content):
            content["route"] |= {"group_wait": "1s", "group_interval": "1s"}
            [plant] = [receiver for receiver in content["receivers"] if receiver["name"] == "plant"]
            plant["webhook_configs"] = [{"url": webhook.url}]

        self.edit("prometheus/alertmanager.yml", hasten)
        return self.start("alertmanager")

    def start(self, name, options=None):
        """Returns once the service's own health check passes. `options` get other values than the file's."""
        service = self.services[name]
        words = [*service["command"]]
        for option, value in (options or {}).items():
            words[words.index(option) + 1] = value
        if name == "prometheus":
            program = [prometheus_program("prometheus")]
        elif name == "alertmanager":
            program = alertmanager_command()
        else:
            program, words = [], [*(service["entrypoint"] or json.loads(image_setting("ENTRYPOINT")[0])), *words]
        command = [*program, *(self.localise(word).replace("$$", "$") for word in words)]
        port = self.ports[service["ports"][0]["target"]] if "ports" in service else None
        server = Server(command, port, self.folder / f"{name}.log", PATH)
        if port is None:
            server.launch()
            self.push(server)
        else:
            self.enter_context(server)
            eventually(lambda: self._healthy(service), what=f"the health check of {name}")
        return server

    def _healthy(self, service):
        _, *check = map(self.localise, service["healthcheck"]["test"])
        if check[0] == "wget":  # the image has it, and this machine may not
            check = ["python", "-c", f"from urllib.request import urlopen; urlopen({check[-1]!r})"]
        return subprocess.run(check, env=os.environ | PATH, capture_output=True).returncode == 0
