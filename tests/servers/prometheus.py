"""A real Prometheus that scrapes one monitor."""

import json
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from tests.servers.process import Server, free_port
from tests.servers.programs import prometheus_program


class Prometheus(Server):
    def __init__(self, folder, target_port, **config):
        port = free_port()
        job = {"job_name": "scrapwatch", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
        defaults = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "scrape_configs": [job]}
        file = folder / "prometheus.yml"
        file.write_text(json.dumps(defaults | config))
        command = [
            prometheus_program("prometheus"),
            f"--config.file={file}",
            f"--storage.tsdb.path={folder / 'tsdb'}",
            f"--web.listen-address=127.0.0.1:{port}",
        ]
        super().__init__(command, port, folder / "prometheus.log")

    def query(self, expression):
        return ask(self.port, "query", query=expression).get("result", [])


def ask(port, endpoint, **parameters):
    """The data of an answer from the HTTP API, or nothing while Prometheus is starting."""
    try:
        with urlopen(f"http://127.0.0.1:{port}/api/v1/{endpoint}?{urlencode(parameters)}") as answer:
            return json.load(answer)["data"]
    except HTTPError as error:
        if error.code == 503:
            return {}
        raise AssertionError(f"{parameters}: {error.read().decode()}") from error
