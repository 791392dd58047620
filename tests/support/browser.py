"""Pages in a real Chromium, with the checks that every page must pass."""

import asyncio
import re
from contextlib import ExitStack, contextmanager

import pytest
from django.db import connections

from tests.support.services import program

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
DESKTOP = (1366, 768)
PHONE = (390, 844)


def sign_in(page, url, name, password):
    page.goto(f"{url}/accounts/login/")
    page.fill("[name=login]", name)
    page.fill("[name=password]", password)
    with page.expect_navigation():
        page.press("[name=password]", "Enter")
    assert "/accounts/login/" not in page.url, f"{name} could not sign in:\n{page.inner_text('body')}"


def assert_accessible(page):
    from axe_playwright_python.sync_playwright import Axe

    # Preloading fetches stylesheets in ways that a strict content security policy reports as errors.
    results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    assert not results.violations_count, results.generate_report()


def assert_fits(page):
    excess = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
    assert excess <= 0, f"{page.url} is {excess} px wider than the window"


@contextmanager
def _running(loop):
    """Playwright leaves its loop marked as running, which stops `asyncio.run` and the ORM. Confine that to a block."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        asyncio._set_running_loop(loop)
        try:
            yield
        finally:
            connections.close_all()  # Django keeps separate connections for code under a running loop.
            asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def _chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    executable = program("chromium")
    with _running(None):
        playwright = sync_playwright().start()
        loop = asyncio.get_running_loop()
    try:
        with _running(loop):
            chromium = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        yield chromium, loop
    finally:
        with _running(loop):
            playwright.stop()


@pytest.fixture
def browser(_chromium):
    chromium, loop = _chromium
    with _running(loop):
        yield chromium


@pytest.fixture
def new_page(browser):
    """Open pages that share no cookies. A console error fails the test unless it matches one of `expected_errors`."""
    unexpected = []

    def open_page(*, viewport=DESKTOP, color_scheme="light", time_zone="UTC", expected_errors=(), **options):
        def note(error):
            if not any(re.search(pattern, error) for pattern in expected_errors):
                unexpected.append(error)

        size = {"width": viewport[0], "height": viewport[1]}
        context = browser.new_context(viewport=size, color_scheme=color_scheme, timezone_id=time_zone, **options)
        contexts.enter_context(context)
        context.set_default_timeout(15_000)
        context.on("console", lambda line: line.type == "error" and note(f"{line.text} ({line.location['url']})"))
        context.on("weberror", lambda thrown: note(str(thrown.error)))
        return context.new_page()

    with ExitStack() as contexts:
        yield open_page
    if unexpected:
        pytest.fail("The console shows errors:\n" + "\n".join(unexpected), pytrace=False)
