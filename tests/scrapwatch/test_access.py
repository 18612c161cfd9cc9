import html

import pytest

from scrapwatch.errors import UsageError
from scrapwatch.settings import Service
from scrapwatch.web.access import access_token
from tests.scrapwatch.browser import browser_page
from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import Monitor
from tests.scrapwatch.test_pages import press

pytestmark = pytest.mark.slow
TOKEN = "a-token-for-this-test"
COMMENT = 'Nest 3 "getauscht"\n</textarea> & 교체함'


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


def test_the_read_only_token_reads_but_changes_nothing_and_shows_no_token(tmp_path):
    with Monitor(tmp_path, env={"SCRAPWATCH_TOKEN": TOKEN}) as monitor:
        monitor.headers["Authorization"] = f"Bearer {TOKEN}"
        monitor.headers["Authorization"] = f"Bearer {monitor.get('/api/account')['read_token']}"
        assert [monitor.request(path)[0] for path in ("/", "/metrics", "/api/status")] == [200] * 3
        for path in ("/api/records", "/api/marks", "/api/backup", "/api/retractions?line=a", "/finding/mark"):
            assert monitor.request(path, message("P"))[0] == 403
        assert monitor.get("/api/status")["records"] == 0
        # No setting says that a proxy is in front, so its header is anybody's word.
        monitor.headers["X-Forwarded-User"] = "the boss"
        assert monitor.get("/api/account") == {"name": "", "may_change": False, "read_token": None}


def test_a_read_only_token_that_is_the_full_one_is_refused(monkeypatch):
    monkeypatch.setenv("SCRAPWATCH_TOKEN", TOKEN)
    monkeypatch.setenv("SCRAPWATCH_READ_TOKEN", TOKEN)
    with pytest.raises(UsageError, match="must differ"):
        access_token(Service())


def test_a_name_is_remembered_a_refused_form_keeps_its_text_and_logging_out_forgets(tmp_path):
    def log_in(token):
        page.get_by_label("token").fill(token)
        press(page, "Log in")

    def post_comment():
        page.set_content(f"""<form method="post" action="{monitor.url}/finding/mark"><input name="line" value="gone">
            <textarea name="comment">{html.escape(COMMENT)}</textarea><button>Mark</button></form>""")
        press(page, "Mark")

    settings = '[service]\nuser_header = "X-User"'
    with Monitor(tmp_path, settings, {"SCRAPWATCH_TOKEN": TOKEN}) as monitor, browser_page(monitor.url) as page:
        page.goto(f"{monitor.url}/account")
        page.get_by_label("Your name").fill("김민준; <b>")
        log_in(TOKEN)
        assert page.get_by_label("Your name").input_value() == "김민준; <b>"
        read_token = page.locator("#read-token").text_content()
        proxied = page.request.get(f"{monitor.url}/api/account", headers={"X-User": "j.weber"})
        assert proxied.json()["name"] == "j.weber"

        press(page, "Log out")
        assert page.get_by_label("Your name").input_value() == ""
        assert page.request.get(f"{monitor.url}/api/status").status == 401

        post_comment()
        for token, reason in (("a guess", "logged out"), (read_token, "not this monitor's"), (TOKEN, "read-only")):
            assert reason in page.get_by_role("alert").inner_text()
            assert page.get_by_label("What you wrote").input_value() == COMMENT
            log_in(token)
        assert "no records of a line called gone" in page.get_by_role("alert").inner_text()
        assert page.get_by_label("What you wrote").input_value() == COMMENT
        too_long = page.request.post(
            f"{monitor.url}/finding/mark", form={"comment": "x" * 70_000}, headers={"Accept": "text/html"}
        )
        assert (too_long.status, "Go back, where your text is" in too_long.text()) == (413, True)
        page.goto(f"{monitor.url}/nowhere")
        assert page.inner_text("h1") == "Not found"
