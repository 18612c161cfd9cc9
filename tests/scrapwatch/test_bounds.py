"""No client of a real monitor can take more than its share."""

import gzip
import json
import socket
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from random import Random
from urllib.request import Request, urlopen

import psutil
import pyarrow as pa
import pytest

from tests.scrapwatch.lines import START, message, production
from tests.scrapwatch.monitor import Monitor
from tests.servers.process import eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="sets a limit on another process")]

MIB = 2**20
TOKEN = "0123456789abcdef"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
WITH_PATIENCE = """
import scrapwatch.web.app, scrapwatch.web.pace
from scrapwatch.cli import main
scrapwatch.web.pace.PATIENCE_SECONDS = scrapwatch.web.app.IDLE_SECONDS = {}
main()
"""


def filled(folder, patience_seconds):
    """Its exports, backups and list of rejections are larger than the sockets' buffers."""
    monitor = Monitor(folder, env={"SCRAPWATCH_TOKEN": TOKEN})
    monitor.headers, monitor.command[:3] = BEARER, [sys.executable, "-c", WITH_PATIENCE.format(patience_seconds)]
    random = Random(0)
    with monitor:
        notes = [{f"note{n}": random.randbytes(100).hex() for n in range(400)} for _ in range(100)]
        monitor.post([message(f"B{n}", START, line="bulk", values=values) for n, values in enumerate(notes)])
        monitor.post([random.randbytes(200).hex().encode() for _ in range(10_000)] + [message("P")])
        yield monitor


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    yield from filled(tmp_path_factory.mktemp("patient"), 3600)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    yield from filled(tmp_path_factory.mktemp("impatient"), 2)


def begin(monitor, request, length=0, body=b""):
    """A connection that has sent this much, and reads nothing."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", monitor.port))
    head = f"{request} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {length}\r\n"
    client.sendall(f"{head}Content-Type: application/x-www-form-urlencoded\r\n\r\n".encode() + body)
    return client


def held(monitor, *clients):
    ports = {client.getsockname()[1] for client in clients}
    return any(own.raddr and own.raddr.port in ports for own in psutil.Process(monitor.process.pid).net_connections())


def growth_mib(monitor, action):
    """By how much the monitor's memory rose at its peak."""
    process = psutil.Process(monitor.process.pid)
    before = peak = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        while not running.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        running.result()
    return (peak - before) / MIB


def test_stalled_readers_and_senders_hold_up_no_post_page_window_or_hold_list(patient):
    with ExitStack() as clients:
        for _ in range(20):
            for request in ("GET /api/export/records", "POST /api/backup"):
                clients.enter_context(begin(patient, request))
            clients.enter_context(begin(patient, "POST /api/records", 1000, b"{"))
        for _ in range(3):
            clients.enter_context(begin(patient, "POST /api/records", 60 * MIB, b" " * 2 * MIB))
        assert patient.post(production(0, 1500, "K", line="live"))["stored"] == 1500
        assert patient.post([message("large") + b" " * 3 * MIB])["stored"] == 1
        eventually(lambda: patient.events("new_cause"), what="the cause")
        eventually(lambda: patient.get("/api/status")["lines"]["live"]["analysed"], what="the windows")
        assert "nest" in patient.request("/")[1]
        [incident] = patient.get("/api/incidents?line=live")["incidents"]
        assert ",K" in patient.request(f"/finding/parts.csv?line=live&incident={incident['id']}")[1]
        assert patient.request("/healthz")[0] == 200
    with urlopen(Request(f"{patient.url}/api/export/records?line=a", headers=BEARER), timeout=60) as answer:
        assert answer.read().endswith(b"PAR1")


@pytest.mark.parametrize("asked", ["GET /api/export/records", "POST /api/backup", "GET /api/rejected?limit=10000"])
def test_a_reader_that_stalls_is_dropped(impatient, asked):
    with begin(impatient, asked) as client:
        assert client.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: not held(impatient, client), what="the drop")
    eventually(lambda: not list(impatient.data.glob(".backup-*")), what="the backup's copy to go")
    assert "Traceback" not in impatient.log.read_text()


def test_senders_that_stall_or_trickle_are_dropped_and_nothing_of_theirs_is_stored(impatient):
    before, whole = impatient.get("/api/status")["records"], message("cut short") + b"\n"
    with ExitStack() as stack:
        clients = [
            begin(impatient, "POST /api/records", 60 * MIB, whole + b" " * 2 * MIB),
            begin(impatient, "POST /api/signals", 1000),
            begin(impatient, "POST /login", 1000, b"token="),
            socket.create_connection(("127.0.0.1", impatient.port)),
            trickling := begin(impatient, "POST /api/records", MIB, whole),
        ]
        for client in clients:
            stack.enter_context(client)

        def all_dropped():
            with suppress(ConnectionError):
                trickling.send(b" ")
            return not held(impatient, *clients)

        eventually(lambda: held(impatient, trickling))
        eventually(all_dropped, what="the drops")
    assert impatient.get("/api/status")["records"] == before
    assert "Traceback" not in impatient.log.read_text()


def test_a_slow_but_steady_sender_may_take_longer_than_the_patience(impatient):
    record = message("steady")
    with begin(impatient, "POST /api/records", len(record) + 30 * 20_000, record) as client:
        for _ in range(30):
            client.sendall(b" " * 20_000)
            time.sleep(0.1)
        (answer := HTTPResponse(client)).begin()
        assert json.load(answer)["stored"] == 1


PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": lambda data: pa.compress(data, "zstd", True)}


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_packed_request_is_stored_whole_or_not_at_all(patient, encoding):
    for padding in (0, 2 * MIB):
        packed = PACKERS[encoding](message(f"{encoding}{padding}") + b"\n" + b" " * padding)
        status, text = patient.request("/api/records", packed[:-5], {"Content-Encoding": encoding})
        assert (status, f"not whole {encoding}" in text) == (400, True)
        assert json.loads(patient.request("/api/records", packed, {"Content-Encoding": encoding})[1])["stored"] == 1
    assert patient.request("/api/records", packed, {"Content-Encoding": "compress"})[0] == 415


@pytest.mark.parametrize("encoding", ["gzip", "zstd"])
def test_a_packed_request_is_unpacked_only_after_the_token_and_only_to_the_limit(patient, encoding):
    bomb, packed = PACKERS[encoding](bytes(16 * MIB)) * 64, {"Content-Encoding": encoding}

    def post(path, headers, status):
        assert patient.request(path, bomb, packed | headers)[0] == status

    assert growth_mib(patient, lambda: post("/api/records", {}, 413)) < 200
    assert growth_mib(patient, lambda: post("/login", {"Authorization": ""}, 415)) < 30
    # It is not unpacked at all: the refusal is the same for bytes that cannot be.
    assert patient.request("/api/records", b"not packed", packed | {"Authorization": ""})[0] == 401


def test_a_request_that_says_it_is_too_large_is_refused_before_it_is_sent(patient):
    with begin(patient, "POST /api/records", 65 * MIB) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


def test_twenty_large_posts_at_once_take_the_memory_of_a_few(patient):
    padding = b" " * 60 * MIB

    def post(number):
        record = message(f"L{number}") + b"\n"
        with begin(patient, "POST /api/records", len(record) + len(padding), record) as client:
            client.sendall(padding)
            (answer := HTTPResponse(client)).begin()
            assert json.load(answer)["stored"] == 1

    with ThreadPoolExecutor(20) as senders:
        assert growth_mib(patient, lambda: list(senders.map(post, range(20)))) < 5 * 60


def test_the_health_check_fails_and_recovers_with_the_disk_though_nobody_posts(patient):
    process = psutil.Process(patient.process.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    try:
        eventually(lambda: patient.request("/healthz")[0] == 503, what="the health check to fail")
        for padding in (0, 2 * MIB):
            assert patient.request("/api/records", message("full") + b" " * padding)[0] == 503
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    eventually(lambda: patient.request("/healthz")[0] == 200, what="the health check to recover")
    assert patient.post([message("full")])["stored"] == 1
