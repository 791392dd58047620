"""Times the desk in Chromium, on PostgreSQL, Redis and Celery, with a long queue and many desks connected."""

import argparse
import os
import threading
import time
import uuid
from contextlib import ExitStack, suppress

from playwright.sync_api import sync_playwright
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.rig import in_batches, installation, percentiles
from tests.support.browser import FLAGS, sign_in
from tests.support.services import program

RULES = [
    {"name": "Usual", "then": "review", "up_to": "100 USD", "group": "support"},
    {
        "name": "Urgent",
        "then": "review",
        "over": "100 USD",
        "up_to": "200 USD",
        "group": "support",
        "expires_minutes": 60,
    },
    {"name": "Large", "then": "review", "over": "200 USD", "group": "finance"},
]
# Resolves `window.seen` with the time of the first frame in which the element's text differs from now.
WATCH = """selector => {
  const text = () => document.querySelector(selector)?.textContent, before = text();
  window.seen = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${selector} did not change`)), 15000);
    const observer = new MutationObserver(() => {
      if (!text() || text() === before) return;
      observer.disconnect();
      requestAnimationFrame(() => resolve(Date.now()));
    });
    observer.observe(document.body, {subtree: true, childList: true, characterData: true});
  });
  addEventListener("keydown", () => (window.pressed = Date.now()), {capture: true, once: true});
}"""
PAUSE_SECONDS = 0.4


def until_shown(page, selector, gate, amount_cents):
    page.evaluate(WATCH, selector)
    # Each on a subject of its own, so that no running total changes its rule.
    gate.submit(amount_cents, f"NEW-{uuid.uuid4().hex[:8]}", customer=uuid.uuid4().hex)
    committed = time.time() * 1000
    took = page.evaluate("window.seen") - committed
    time.sleep(PAUSE_SECONDS)
    return took


def arrivals_on_an_empty_desk(page, gate, count):
    times = []
    for _ in range(count):
        times.append(until_shown(page, "#headline", gate, 30000))
        page.keyboard.press("a")
        page.keyboard.press("Enter")
        page.get_by_text("Nothing waiting").first.wait_for()
        time.sleep(PAUSE_SECONDS)
    return times


def arrivals_on_a_full_desk(page, gate, count):
    return [until_shown(page, "#arrivals", gate, 15000) for _ in range(count)]


def decisions(page, count):
    times = []
    for _ in range(count):
        time.sleep(PAUSE_SECONDS)
        page.keyboard.press("a")
        page.evaluate(WATCH, "#headline")
        page.keyboard.press("Enter")
        times.append(page.evaluate("window.seen.then(seen => seen - window.pressed)"))
    return times


def listen(socket):
    with suppress(ConnectionClosed):
        for _ in socket:
            pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waiting", type=int, default=10_000)
    parser.add_argument("--desks", type=int, default=100)
    parser.add_argument("--count", type=int, default=30)
    options = parser.parse_args()
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # Playwright keeps an event loop running in this thread.

    with installation() as stack, sync_playwright() as playwright, ExitStack() as sockets:
        from tests.support.gate import PASSWORD, Driver

        gate = Driver(model=None, clock=None)
        gate.policy(refund_order={"rules": RULES})
        in_batches(options.waiting, lambda number: gate.submit(4990, f"ORD-{number}", customer=f"c{number}"))
        stack.start()
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)

        def desk(name, group):
            gate.user(name, groups=[group])
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            sign_in(page, stack.url, name, PASSWORD)
            page.get_by_text("Live", exact=True).wait_for()
            return page

        print(f"{options.waiting:,} waiting")
        page = desk("fay", "finance")
        print("Commit to card, on an empty desk:", percentiles(arrivals_on_an_empty_desk(page, gate, options.count)))
        page.close()
        page = desk("sam", "support")
        print("Enter to next card:", percentiles(decisions(page, options.count)))
        print("Commit to “new”, on a full desk:", percentiles(arrivals_on_a_full_desk(page, gate, options.count)))

        cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())
        for _ in range(options.desks - 1):
            address = f"{stack.url.replace('http', 'ws')}/ws/desk/"
            socket = sockets.enter_context(connect(address, origin=stack.url, additional_headers={"Cookie": cookies}))
            threading.Thread(target=listen, args=(socket,), daemon=True).start()
        page.reload()
        page.get_by_text("Live", exact=True).wait_for()
        crowded = percentiles(arrivals_on_a_full_desk(page, gate, options.count))
        print(f"The same with {options.desks} desks connected:", crowded)


if __name__ == "__main__":
    main()
