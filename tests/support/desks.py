"""Desks in Chromium on a server in this process, so that a test can fill the queue through `gate`."""

import asyncio
import threading

import pytest
import uvicorn
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect

from approvals import hints
from tests.support.services import free_port, wait_until


class Site:
    """The real ASGI application, with no worker: `gate.work()` executes what was approved."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        config = uvicorn.Config("okayed.asgi:application", port=self.port, lifespan="off", log_config=None)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started, what="the server to listen")

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    async def _serve(self):
        hints.send_from(asyncio.get_running_loop())
        try:
            await self._server.serve()
        finally:
            hints.send_from(None)


@pytest.fixture
def site(gate):
    site = Site()
    site.start()
    yield site
    site.stop()


@pytest.fixture
def open_desk(gate, site, new_page):
    """Opens a reviewer's desk in a browser of their own, and waits until it is live."""

    def open_as(name="sam", path="/", *, groups=(), **options):
        client = Client()
        client.force_login(gate.user(name, groups=groups))
        cookie = client.cookies[settings.SESSION_COOKIE_NAME]
        page = new_page(**options)
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": site.url}])
        page.goto(site.url + path)
        expect(page.locator("#connection")).to_contain_text("Live")
        return page

    return open_as


def press(page, *keys):
    """Each key is down for as long as a quick typist holds it."""
    for key in keys:
        page.keyboard.press(key, delay=40)


def row(page, text):
    return page.locator(".queue-row", has_text=text)
