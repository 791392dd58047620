"""Takes the README's picture of the demo's desk. Run it with `make screenshot`."""

import os
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.browser import FLAGS
from tests.support.services import program
from tests.support.stack import Stack

NEEDS_TWO_PEOPLE = "ORD-482188"


def main() -> None:
    os.environ.pop("ANTHROPIC_API_KEY", None)
    with tempfile.TemporaryDirectory() as folder, Stack(folder) as stack, sync_playwright() as playwright:
        stack.start("demo")
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1366, "height": 768}, device_scale_factor=1.5)
        page.goto(stack.url)
        page.get_by_role("button", name="Priya").click()
        page.get_by_text("Live", exact=True).wait_for()
        page.locator(".queue-row", has_text=NEEDS_TWO_PEOPLE).click()
        page.locator("#headline", has_text=NEEDS_TWO_PEOPLE).wait_for()
        page.screenshot(path=Path(__file__).with_name("desk.png"))


if __name__ == "__main__":
    main()
