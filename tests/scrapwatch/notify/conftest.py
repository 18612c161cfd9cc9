import pytest

from tests.scrapwatch.notify.office import Office
from tests.servers.receivers import MailServer, Webhook


@pytest.fixture
def hook():
    with Webhook() as running:
        yield running


@pytest.fixture
def mail():
    with MailServer() as running:
        yield running


@pytest.fixture
def office(tmp_path, hook, monkeypatch):
    monkeypatch.setenv("SCRAPWATCH_NOTIFY", hook.address())
    office = Office(tmp_path / "data", hook)
    yield office
    office.database.close()
