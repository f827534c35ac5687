"""Pages in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 375, "height": 700}
LAPTOP = {"width": 1280, "height": 800}
expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("These tests need Chromium. On Debian: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def watched_pages(browser):
    """Yields a function that opens a page, which must raise no error and fetch nothing from
    elsewhere. Each page has its own storage, as another person's would."""
    contexts = []
    faults = []

    def open_page(address, viewport=PHONE):
        site = address.partition("#")[0]
        contexts.append(browser.new_context(viewport=viewport))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda r: r.url.removeprefix("blob:").startswith(site) or faults.append(r.url),
        )
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def assert_plain_and_narrow(page):
    """Users' markup has stayed text, the page fits its width, and axe finds nothing serious."""
    assert page.locator("img, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    violations = Axe().run(page).response["violations"]
    assert [
        (v["id"], v["nodes"][0]["html"])
        for v in violations
        if v["impact"] in ("serious", "critical")
    ] == []


def press(page, *keys):
    """On the review screen, which takes no key while it waits for the service."""
    for key in keys:
        expect(page.locator("#work")).to_have_attribute("aria-busy", "false")
        page.keyboard.press(key)
        expect(page.locator("body[data-waiting-key]")).to_have_count(0)
    expect(page.locator("#work")).to_have_attribute("aria-busy", "false")
