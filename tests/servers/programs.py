"""Finds the real programs that tests run, and fetches those it can into a cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "scrapwatch-tests")
POM = Path(__file__).with_name("pom.xml")


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason}, and with CI=true no test is skipped")
    pytest.skip(reason)


def on_path(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def cached(name, fetch):
    """A folder that `fetch` fills once, however many test processes ask."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                fetch(fresh := Path(scratch, "fresh"))
                fresh.rename(folder)
    return folder


def kafka_jars():
    def fetch(folder):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        options = ["-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
        subprocess.run([on_path("mvn"), "-q", "-B", "-f", POM, goal, *options], check=True)

    on_path("java")
    return cached(f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}", fetch)


def prometheus_program(name):
    """`prometheus` or `promtool`: the installed one, or else Debian's."""
    return shutil.which(name) or str(cached("prometheus", partial(_unpack, "prometheus")) / "usr/bin" / name)


def alertmanager_command():
    if found := shutil.which("alertmanager") or shutil.which("prometheus-alertmanager"):
        return [found]

    def fetch(folder):
        _unpack("prometheus-alertmanager", folder)
        # Debian's build reads its templates from a fixed path. A relative one of the same length finds the copy here.
        program, path = folder / "usr/bin/prometheus-alertmanager", b"share/prometheus/alertmanager"
        program.write_bytes(program.read_bytes().replace(b"/usr/" + path, b"usr//" + path))

    return ["env", "--chdir", cached("alertmanager", fetch), "usr/bin/prometheus-alertmanager"]


def mosquitto_files():
    """The root of Debian's Mosquitto, with the libraries that a slim system lacks."""
    libraries = ["libcap2", "libcjson1", "libdlt2", "libmosquitto1", "libnsl2", "libwrap0"]
    return cached("mosquitto", partial(_unpack, "mosquitto", also=libraries))


def compose_command():
    """Docker's own Compose, or else conda-forge's. Neither needs an engine for `config`."""
    if shutil.which("docker") and subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0:
        return ["docker", "compose"]

    def fetch(folder):
        options = ["--yes", "--quiet", "--no-deps", "--prefix", folder, "--channel", "conda-forge"]
        subprocess.run([on_path("micromamba"), "create", *options, "docker-compose>=2"], check=True)

    return [cached("compose", fetch) / "bin/docker-compose"]


def _unpack(package, folder, also=()):
    """A Debian package, without installing it or needing root."""
    lists = folder.with_name("lists")
    (lists / "partial").mkdir(parents=True)
    apt = [on_path("apt-get"), "-qq", "-o", f"Dir::State::lists={lists}", "-o", f"Dir::Cache={lists}"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", package, *also], check=True, cwd=folder.parent)
    for file in folder.parent.glob("*.deb"):
        subprocess.run(["dpkg", "-x", file, folder], check=True)
