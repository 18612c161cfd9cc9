"""Finds the real programs that tests run, and fetches those it can into a cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "scrapwatch-tests")
POM = Path(__file__).with_name("pom.xml")
DEBIAN_PACKAGES = {
    "prometheus": "prometheus",
    "promtool": "prometheus",
    "prometheus-alertmanager": "prometheus-alertmanager",
}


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
    """The installed one, or else Debian's, unpacked without installing it or needing root."""
    if found := shutil.which(name) or shutil.which(name.removeprefix("prometheus-")):
        return found
    if not shutil.which("apt-get"):
        missing(f"{name} is not installed, and there is no apt-get to fetch it")
    package = DEBIAN_PACKAGES[name]

    def fetch(folder):
        lists = folder.with_name("lists")
        (lists / "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::lists={lists}", "-o", f"Dir::Cache={lists}"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "download", package], check=True, cwd=folder.parent)
        subprocess.run(["dpkg", "-x", next(folder.parent.glob("*.deb")), folder], check=True)

    return str(cached(package, fetch) / "usr/bin" / name)
