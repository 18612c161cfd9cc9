"""Addresses, what each service is sent, and what the test command says when one fails."""

import logging
import socket
import ssl
import subprocess
import sys

import pytest

from scrapwatch.cli import main
from scrapwatch.notify.destinations import Link, Message, read_destinations
from tests.servers.process import free_port
from tests.servers.programs import on_path
from tests.servers.receivers import MailServer, Webhook

SECRET = "s3cretS3cret"
NAME = "<b>*Süd*</b> [x](y) <!channel> <at>Kim</at> &"
LINK = "http://pc-7:9480/finding?line=a_b&incident=1"


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    pem = tmp_path_factory.mktemp("tls") / "server.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([on_path("openssl"), *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pem)
    context.pem = str(pem)
    return context


@pytest.fixture
def run(monkeypatch, capsys, caplog):
    """The command's exit code and output, which never hold the secret."""

    def run(*words, **addresses):
        for name, address in addresses.items():
            monkeypatch.setenv(f"SCRAPWATCH_NOTIFY_{name.upper()}".removesuffix("_DEFAULT"), address)
        caplog.set_level(logging.DEBUG)
        caplog.set_level(logging.CRITICAL, "mail.log")  # the server's own
        caplog.handler.setLevel(logging.DEBUG)
        code = 0
        try:
            main([*map(str, words or ["notify-test"])])
        except SystemExit as end:
            code = end.code
        said = "".join(capsys.readouterr())
        assert SECRET not in said + caplog.text
        return code, said

    return run


def send(monkeypatch, address):
    monkeypatch.setenv("SCRAPWATCH_NOTIFY", address)
    [destination] = read_destinations({})
    assert destination.send(Message(NAME, [NAME, Link(LINK)])) is None


def test_mail_and_a_webhook_get_plain_text(monkeypatch, mail, hook):
    for server in (mail, hook):
        send(monkeypatch, server.address())
        assert [(own.subject, own.text) for own in server.received] == [(NAME, f"{NAME}\n\n{LINK}")]
    assert mail.received[0].whole.get_content_type() == "text/plain"


def test_slack_gets_no_mention_and_no_markup(monkeypatch, hook):
    monkeypatch.setattr("apprise.plugins.slack.NotifySlack.webhook_url", f"http://127.0.0.1:{hook.port}")
    send(monkeypatch, "https://hooks.slack.com/services/T0000/B0000/abcdefgh")
    [card] = hook.received[0].whole["attachments"]
    escaped = "&lt;b&gt;*Süd*&lt;/b&gt; [x](y) &lt;!channel&gt; &lt;at&gt;Kim&lt;/at&gt; &amp;"
    assert (card["title"], card["text"]) == (escaped, f"{escaped}\n\n{LINK.replace('&', '&amp;')}")
    assert hook.received[0].whole["mrkdwn"] is False


def test_teams_gets_escaped_text_and_a_whole_link(monkeypatch, tls):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", tls.pem)
    with Webhook(tls) as hook:
        send(monkeypatch, f"workflows://127.0.0.1:{hook.port}/abc123/{SECRET}")
    card = hook.received[0].whole["attachments"][0]["content"]
    escaped = r"\<b\>\*Süd\*\</b\> \[x\]\(y\) \<\!channel\> \<at\>Kim\</at\> &"
    assert [block["text"] for block in card["body"]] == [escaped, f"{escaped}\n\n[Open]({LINK})"]
    assert "entities" not in card["msteams"]


def test_the_command_logs_in_over_tls_and_names_each_failure(run, monkeypatch, tls, mail, hook):
    hook.status = 401
    with MailServer(SECRET, tls_context=tls) as guarded, socket.create_server(("127.0.0.1", 0)) as mute:
        login = f"mailtos://kim:{SECRET}@127.0.0.1:{guarded.port}?from=monitor@plant.example&to=kim@plant.example"
        assert "default: not delivered: the server's certificate is not trusted" in run(default=login)[1]
        monkeypatch.setenv("SSL_CERT_FILE", tls.pem)
        code, said = run(
            closed=f"json://127.0.0.1:{free_port()}/{SECRET}",
            hook=hook.address(SECRET),
            mute=f"json://127.0.0.1:{mute.getsockname()[1]}/{SECRET}?rto=0.2",
            plain=mail.address().replace("mailto", "mailtos"),
            team=mail.address("kim@plant.example,nobody@plant.example") + "&cc=lee@plant.example",
            wrong=login.replace(SECRET, SECRET * 2),
        )
    assert (code, *said.splitlines()) == (
        1,
        "default: delivered",
        "closed: not delivered: the server refused the connection; it is down, or the port is wrong",
        "hook: not delivered: the server answered 401 Unauthorized",
        "mute: not delivered: the server did not answer in time",
        "plain: not delivered: the mail server lacks the encryption or the login that the address asks for",
        "team: delivered",
        "team.2: not delivered: the mail server refused the recipient: 550 5.1.1 No such user",
        "team.3: delivered",
        "wrong: not delivered: the mail server refused the user name or the password",
        "Links lead to http://127.0.0.1:9480. Other PCs cannot open that: set `service.host` or `service.url`.",
        "scrapwatch: 6 of 9 test messages failed",
    )
    assert guarded.received[0].subject == "Scrapwatch: a test message"
    assert sorted(own.to for own in mail.received) == [["kim@plant.example"], ["lee@plant.example"]]


@pytest.mark.parametrize(
    ("address", "hint"),
    [
        (SECRET, "starts with mailto://"),
        (f"smtp://kim:{SECRET}@127.0.0.1", "starts with mailto://"),
        (f"mailto://kim:{SECRET}@127.0.0.1?from=a@plant.example&to=kim", "to=RECIPIENT"),
        ("mailto://127.0.0.1?from=a@plant.example&to=kim@plant.example,lee", "to=RECIPIENT"),
        (f"mailto://kim:a#b/{SECRET}@127.0.0.1?from=a@plant.example&to=kim@plant.example", "%23 for #"),
        (f"http://127.0.0.1/{SECRET}", "write json://"),
        (f"json://127.0.0.1:port/{SECRET}", "cannot be used"),
        (f"json://127.0.0.1/{SECRET} json://127.0.0.1/b", "several addresses"),
    ],
)
def test_a_wrong_address_stops_the_start(run, tmp_path, monkeypatch, address, hint):
    monkeypatch.setattr("scrapwatch.service.serving.Database", None)  # it must not come that far
    monkeypatch.setattr("scrapwatch.commands.serve.start_logging", lambda style: None)
    monkeypatch.setattr("os.umask", lambda mask: None)
    code, said = run("serve", "--data", tmp_path, night=address)
    assert (code, "SCRAPWATCH_NOTIFY_NIGHT" in said, hint in said) == (1, True, True)


def test_a_table_needs_its_variable_and_takes_no_address(run, tmp_path):
    assert "set SCRAPWATCH_NOTIFY" in run(default=" ")[1]
    for table, fault in [
        ('lines = ["a"]', "SCRAPWATCH_NOTIFY_NIGHT holds no address"),
        (f'url = "json://127.0.0.1/{SECRET}"', 'notify."night".url: there is no such setting'),
        ('topics = ["scrap"]', 'notify."night".topics'),
    ]:
        (tmp_path / "settings.toml").write_text(f"[notify.night]\n{table}")
        assert fault in run("notify-test", "--config", tmp_path / "settings.toml")[1]


@pytest.mark.slow
def test_apprise_is_loaded_only_for_an_address():
    code = "import sys, scrapwatch.commands.serve, scrapwatch.notify.destinations as d; d.read_destinations({})"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'apprise' not in sys.modules"], check=True)
