"""A real Chromium. Playwright holds the thread's event loop, so start the product in a process of its own."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def visiting(browser, url, **context):
    """A page that must raise no error, break no policy and ask no other place for anything."""
    complaints = []
    home = url if url.startswith("file:") else "/".join(url.split("/")[:3])

    def on_console(message):
        if message.type == "error" and "responded with a status" not in message.text:
            complaints.append(message.text)

    def on_request(request):
        if not request.url.startswith((home.split("#")[0], "data:")):
            complaints.append(request.url)

    with browser.new_context(**context) as window:
        window.set_default_timeout(60_000)
        window.on("console", on_console)
        window.on("weberror", lambda error: complaints.append(str(error.error)))
        window.on("request", on_request)
        page = window.new_page()
        page.goto(url)
        yield page
    assert complaints == []


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
