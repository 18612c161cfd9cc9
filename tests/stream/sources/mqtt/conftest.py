import pytest

from scrapwatch.service import mqtt_feed, mqtt_inbox
from tests.servers.mosquitto import Mosquitto


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    for name in ("RETRY_SECONDS", "RENEW_SECONDS", "WAIT_SECONDS"):
        monkeypatch.setattr(mqtt_feed, name, 0.05)
    monkeypatch.setattr(mqtt_inbox, "EMPTY_SECONDS", 0.05)


@pytest.fixture(params=["5", "3.1.1"])
def protocol(request):
    return f'protocol = "{request.param}"\n'
