"""A real monitor that is killed again and again, with a mail server, a moody webhook and a server that hangs."""

import random
import socket
import time
from datetime import UTC, datetime

import pytest

from storage.backup import restore_backup
from storage.database import Database
from tests.scrapwatch.lines import CYCLE, production
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.process import eventually

pytestmark = pytest.mark.slow
SETTINGS = '[service]\nworkers = 1\n[windows]\nevery = "24h"\n[analysis]\nmethod = "select-k-best"'
SECRET = "s3cretS3cret"
MOMENTS = ("any", "found", "sending", "any")


@pytest.mark.timeout(900)
def test_no_kill_loses_a_notification_and_no_secret_shows(tmp_path, mail, hook):
    print("seed", seed := random.SystemRandom().randrange(10**6))
    chance, start, lines = random.Random(seed), datetime.now(UTC) - 600 * CYCLE, []
    hanging = socket.create_server(("127.0.0.1", 0))
    env = {
        "SCRAPWATCH_NOTIFY": mail.address(),
        "SCRAPWATCH_NOTIFY_HOOK": hook.address(SECRET),
        "SCRAPWATCH_NOTIFY_HANGING": f"json://127.0.0.1:{hanging.getsockname()[1]}/{SECRET}?rto=1000",
    }

    def kill_in_mid_send(body):
        hook.answer = lambda body: hook.status
        monitor.process.kill()
        return 500

    def told(server):
        texts = " ".join(own.subject + own.text for own in server.received)
        return all(f"{line}: new cause of A: nest K" in texts and f"/finding?line={line}&" in texts for line in lines)

    def status(name):
        return monitor.get("/api/status")["notifications"][name]

    hook.status = 503
    with hanging, Monitor(tmp_path, SETTINGS, env) as monitor:
        for number, moment in enumerate(MOMENTS):
            lines.append(line := f"line{number}")
            monitor.post(production(0, 600, "K", start, line))
            if moment == "any":
                time.sleep(chance.uniform(0, 6))
            else:
                eventually(lambda: len(monitor.events("new_cause")) == len(lines), seconds=240, what=line)
            if moment == "sending":
                hook.answer = kill_in_mid_send
                eventually(lambda: monitor.process.poll() is not None, seconds=400)
            monitor.kill()
            monitor.start()

        eventually(lambda: told(mail), seconds=400, what="the mails")
        eventually(lambda: status("hook")["failure"] and status("hook")["waiting"] == len(lines))
        assert status("hook")["failure"] == "the server answered 503 Service Unavailable"
        assert status("hanging")["waiting"] == len(lines)
        assert monitor.metric("scrapwatch_notifications_waiting", destination="hook")[0].value == len(lines)
        assert monitor.metric("scrapwatch_notifications_failing", destination="hook")[0].value == 1
        assert "4 notifications have not reached “hook”" in monitor.request("/")[1]
        scrapwatch("backup", tmp_path / "backup.tar", "--url", monitor.url)
        restore_backup(tmp_path / "backup.tar", tmp_path / "restored")
        with Database(tmp_path / "restored") as copy:
            stored = "".join(str(copy.rows(f"FROM {table}")) for (table,) in copy.rows("SHOW TABLES"))
        assert ("line0: new cause" in stored, SECRET in stored) == (True, False)
        assert SECRET not in "".join(monitor.request(path)[1] for path in ("/", "/api/status", "/metrics"))

        eventually(lambda: not status("default")["waiting"], seconds=400)
        assert monitor.stop() == 0  # though a send still hangs
        hook.status, mails = 200, len(mail.received)
        monitor.start()
        eventually(lambda: not status("hook")["waiting"])
        assert (told(hook), len(hook.received), len(mail.received)) == (True, 1, mails)
        assert "have not reached “hook”" not in monitor.request("/")[1]
    assert SECRET not in monitor.log.read_text()
