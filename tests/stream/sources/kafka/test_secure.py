"""A broker that takes clients only over TLS, with a password."""

import subprocess

import pytest

from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.broker import Broker
from tests.servers.process import eventually, free_port
from tests.servers.programs import on_path

pytestmark = pytest.mark.slow

PASSWORD = "made-for-this-test"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("secure"), free_port()
    keytool = [on_path("keytool"), "-keystore", folder / "keys.p12", "-storepass", PASSWORD]
    subprocess.run([*keytool, "-genkeypair", "-keyalg", "EC", "-dname", "CN=b", "-ext", "SAN=ip:127.0.0.1"], check=True)
    subprocess.run([*keytool, "-exportcert", "-rfc", "-file", folder / "ca.pem"], check=True)
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    properties = {
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": folder / "keys.p12",
        "ssl.keystore.password": PASSWORD,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{module} required user_plant="{PASSWORD}";',
    }
    with Broker(folder, {"SASL_SSL": port}, properties):
        yield f"""
            [kafka]
            brokers = ["127.0.0.1:{port}"]
            tls = true
            ca_file = "{folder / "ca.pem"}"
            sasl_mechanism = "PLAIN"
            username = "plant"
        """


def test_records_go_in_and_out_with_the_password_from_the_environment(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("SCRAPWATCH_KAFKA_PASSWORD", PASSWORD)
    (tmp_path / "parts.jsonl").write_bytes(message("P1") + b"\n" + message("P2"))
    with Monitor(tmp_path, settings) as monitor:
        scrapwatch("send", tmp_path / "parts.jsonl", "--config", monitor.config)
        monitor.wait_for_records(2)
        assert PASSWORD not in monitor.log.read_text()


def test_a_wrong_password_and_an_unknown_certificate_are_named(settings, tmp_path):
    untrusting = "\n".join(line for line in settings.splitlines() if "ca_file" not in line)
    with (
        Monitor(tmp_path / "password", settings, {"SCRAPWATCH_KAFKA_PASSWORD": "wrong"}) as first,
        Monitor(tmp_path / "certificate", untrusting, {"SCRAPWATCH_KAFKA_PASSWORD": PASSWORD}) as second,
    ):
        for monitor, cause in ((first, "Invalid username or password"), (second, "certificate verify failed")):
            # On a busy machine, the first try may time out before the broker has said why.
            eventually(lambda monitor=monitor, cause=cause: cause in monitor.log.read_text(), what=cause)
            assert not monitor.get("/api/status")["kafka"]["connected"]
