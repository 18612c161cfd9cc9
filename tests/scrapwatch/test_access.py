import pytest

from scrapwatch.errors import UsageError
from scrapwatch.settings import Service
from scrapwatch.web.access import access_token
from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import Monitor

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("service", [{"host": "0.0.0.0"}, {"host": ""}, {"url": "https://scrap.example"}])
def test_beyond_loopback_a_token_is_made_once(tmp_path, service):
    token = access_token(Service(data=str(tmp_path), **service))
    assert len(token) > 32
    assert token == access_token(Service(data=str(tmp_path), **service)) == (tmp_path / "token").read_text()
    assert not (tmp_path / "token").stat().st_mode & 0o007


def test_a_short_token_is_refused(monkeypatch):
    monkeypatch.setenv("SCRAPWATCH_TOKEN", "1234")
    with pytest.raises(UsageError, match="fewer than 16"):
        access_token(Service())


def test_on_loopback_another_sites_page_can_neither_post_nor_read(tmp_path):
    with Monitor(tmp_path) as monitor:
        for headers in ({"Origin": "https://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}):
            assert monitor.request("/api/records", message("P"), headers)[0] == 403
        assert monitor.request("/api/causes", headers={"Host": f"other.example:{monitor.port}"})[0] == 403
        assert monitor.get("/api/status")["records"] == 0
        assert monitor.request("/api/records", message("P"), {"Origin": monitor.url})[0] == 200


def test_with_a_token_only_the_health_check_is_open(tmp_path):
    with Monitor(tmp_path, f'[service]\ntoken_file = "{tmp_path}/secret"') as monitor:
        assert monitor.request("/healthz")[0] == 200
        assert (tmp_path / "secret").stat().st_mode & 0o777 == 0o640
        for headers in (
            {},
            {"Authorization": "Bearer wrong"},
            {"Authorization": "Bearer ü"},
            {"Cookie": "scrapwatch="},
        ):
            for path, body in (("/metrics", None), ("/", None), ("/api/status", None), ("/api/records", message("P"))):
                assert monitor.request(path, body, headers)[0] == 401
        monitor.headers["Authorization"] = f"Bearer {(tmp_path / 'secret').read_text()}"
        assert monitor.post([message("P")])["stored"] == 1
        assert (tmp_path / "secret").read_text() not in monitor.log.read_text()
