"""The demo, from a wheel that is installed outside the checkout."""

import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.servers.process import Server, eventually, free_port

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def overview(port):
    with urlopen(f"http://127.0.0.1:{port}/") as answer:
        return answer.read().decode()


def test_the_installed_demo_finds_the_worn_carrier_by_itself(tmp_path):
    uv = shutil.which("uv", path=sysconfig.get_path("scripts")) or "uv"
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True)
    [wheel], scripts = tmp_path.glob("*.whl"), tmp_path / "venv/bin"
    pins = ["--constraint", ROOT / "constraints.txt"]
    subprocess.run([uv, "pip", "install", "--quiet", "--python", scripts / "python", *pins, wheel], check=True)

    port = free_port()
    with Server([scripts / "scrapwatch", "demo", "--port", port, "--fault-after", 2], port, tmp_path / "log") as demo:
        eventually(lambda: "new_cause for INSULATION on coil-1: winding.carrier 17" in demo.log.read_text(), 200)
        eventually(lambda: "INSULATION: winding.carrier 17" in overview(port), what="the cause on the overview")
        for told in (
            "for FIT on coil-1: bobbin/moulding.cavity 6",
            "not yet built in",
            "on mill-1: Tool T",
            "advice for mill-1",
        ):
            eventually(lambda told=told: told in demo.log.read_text(), 300, what=told)
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
    assert "for WELD" not in demo.log.read_text()
    assert "Traceback" not in demo.log.read_text()
