"""The link in a real Alertmanager's message, opened by someone who is not logged in."""

import pytest

from tests.scrapwatch.browser import browser_page
from tests.scrapwatch.lines import production
from tests.scrapwatch.monitor import Monitor
from tests.scrapwatch.test_pages import press
from tests.servers.alertmanager import Webhook
from tests.servers.process import eventually
from tests.stack.compose import Stack

pytestmark = pytest.mark.slow
NAMES = {"line": "1호기 a&b=c/d", "code": "=긁힘 50%", "feature": "nest #1+2"}


def test_an_alerts_link_leads_through_the_login_to_its_finding(tmp_path):
    with Stack(tmp_path) as stack, Webhook() as webhook:
        token = tmp_path / "volumes/token/token"
        settings = f"service.token_file = '{token}'\nwindows.every = '24h'"
        monitor = stack.enter_context(Monitor(tmp_path / "monitor", settings))
        monitor.headers["Authorization"] = f"Bearer {token.read_text()}"
        monitor.post(production(0, 900, "K", **NAMES))

        def hasten(content):
            content["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
            content["scrape_configs"][0]["static_configs"][0]["targets"] = [f"127.0.0.1:{monitor.port}"]

        stack.edit("prometheus/prometheus.yml", hasten)
        stack.start_alertmanager(webhook)
        stack.start("prometheus")
        alert, *_ = eventually(lambda: webhook.alerts(alertname="ScrapwatchRootCause"), 240, "the alert")
        with browser_page(monitor.url) as page:
            page.goto(alert["annotations"]["link"])
            assert page.inner_text("h1") == "Log in"
            page.get_by_label("token").fill(token.read_text())
            press(page, "Log in")
            assert page.inner_text("h1") == f"{NAMES['code']}: {NAMES['feature']} K"
            assert page.url == alert["annotations"]["link"]
