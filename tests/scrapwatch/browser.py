"""A headless Chromium that fails the test if a page errs or asks for anything from elsewhere."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.servers.programs import on_path


@contextmanager
def browser_page(origin):
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=on_path("chromium"), args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(90_000)
        page.on("request", lambda request: request.url.startswith((origin, "data:")) or problems.append(request.url))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        yield page
        browser.close()
    assert problems == []
