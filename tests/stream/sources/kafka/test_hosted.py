"""A broker as hosted clusters are: clients sign in with tokens, and a policy caps the size of messages."""

import subprocess
import time

import pytest

from stream.errors import DeliveryError
from stream.sources.kafka import clients
from stream.sources.kafka.connection import CLIENT_SECRET_VARIABLE, Connection
from stream.sources.kafka.topics import ensure_topics
from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.broker import Broker
from tests.servers.identity_provider import IdentityProvider
from tests.servers.process import free_port
from tests.servers.programs import POM, kafka_jars, on_path
from tests.stream.sources.kafka.cell import Cell

pytestmark = pytest.mark.slow

SECRET = "made: for+this test"
TOKEN_SECONDS = 6


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("hosted"), free_port()
    policy = POM.with_name("CappedMessages.java")
    subprocess.run([on_path("javac"), "-proc:none", "-cp", f"{kafka_jars()}/*", "-d", folder, policy], check=True)
    properties = {
        "create.topic.policy.class.name": policy.stem,
        "connections.max.reauth.ms": 3_600_000,  # so that a session ends with its token
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
        ),
    }
    with (
        Broker(folder, {"SASL_PLAINTEXT": port}, properties, heap="256m") as broker,
        IdentityProvider("plant", SECRET, TOKEN_SECONDS) as provider,
    ):
        security = {"brokers": [f"127.0.0.1:{port}"], "sasl_mechanism": "OAUTHBEARER", "token_url": provider.url}
        yield broker, provider, security | {"client_id": "plant", "scope": "kafka"}


def test_a_topic_is_created_for_the_largest_messages_that_the_cluster_allows(hosted, caplog):
    broker, *_ = hosted
    ensure_topics(Connection(brokers=(broker.address,)), ["scrapwatch.signals", "scrapwatch.parts"])
    broker.publish("scrapwatch.signals", [b"x" * 8_388_000])
    (said,) = caplog.messages
    assert said.startswith("Topic scrapwatch.signals takes messages of up to 8,388,608 bytes")


def test_every_command_signs_in_with_a_token_and_outlasts_it(hosted, tmp_path, monkeypatch):
    broker, provider, security = hosted
    monkeypatch.setenv(CLIENT_SECRET_VARIABLE, SECRET)
    with Cell(broker, tmp_path, security) as cell, Monitor(tmp_path / "monitor", cell.config.read_text()) as monitor:
        worker = cell.worker()
        cell.send(["early"])
        monitor.wait_for_records(1)
        expired = time.monotonic() + TOKEN_SECONDS
        (tmp_path / "parts.jsonl").write_bytes(message("sent"))
        scrapwatch("send", tmp_path / "parts.jsonl", "--config", cell.config)
        assert "sent" in scrapwatch("dry-run", "--config", cell.config).stdout
        time.sleep(max(0, expired - time.monotonic()))
        cell.send(["late"])
        monitor.wait_for_records(3)
        assert worker.stop() == 0
    logs = monitor.log.read_text() + worker.log.read_text()
    assert not any(secret in logs for secret in [SECRET, *provider.issued])


@pytest.mark.parametrize(
    ("secret", "changed", "cause"),
    [
        ("wrong", {}, "answered 401 Unauthorized"),
        (SECRET, {"scope": "mail"}, "insufficient_scope"),
        (SECRET, {"token_url": f"http://127.0.0.1:{free_port()}"}, "cannot be reached"),
    ],
    ids=["secret", "scope", "endpoint"],
)
def test_a_failed_sign_in_names_its_cause(hosted, monkeypatch, secret, changed, cause):
    monkeypatch.setenv(CLIENT_SECRET_VARIABLE, secret)
    monkeypatch.setattr(clients, "CONNECT_TIMEOUT_MS", 3000)
    with pytest.raises(DeliveryError, match=cause):
        ensure_topics(Connection(**hosted[2] | changed), [])


def test_settings_for_tokens_are_refused_without_their_mechanism_and_the_reverse():
    with pytest.raises(ValueError, match="needs `token_url` and `client_id`"):
        Connection(sasl_mechanism="OAUTHBEARER", client_id="plant")
    with pytest.raises(ValueError, match="are for OAUTHBEARER"):
        Connection(sasl_mechanism="PLAIN", username="plant", client_id="plant")
