"""Every page of the demo, light and dark: accessible, no console error, and no wider than a phone."""

from typing import NamedTuple

import pytest

from tests.support.browser import DESKTOP, PHONE, assert_accessible, assert_fits
from tests.support.stack import Stack


class Visit(NamedTuple):
    who: str | None
    path: str
    clicks: tuple[str, ...] = ()
    """Selectors that lead from `path` to the page, for one with no fixed address."""
    status: int = 200


PAGES = {
    "sign in": Visit(None, "/accounts/login/"),
    "shop": Visit(None, "/shop/"),
    "desk": Visit("priya", "/"),
    "request": Visit("priya", "/", (".queue-row a",)),
    "no matches": Visit("sam", "/?q=zzz"),
    "runs": Visit("omar", "/runs/"),
    "run": Visit("omar", "/runs/", (".row-link",)),
    "failed runs": Visit("alex", "/runs/failed/"),
    "history": Visit("omar", "/history/"),
    "events": Visit("omar", "/history/events/"),
    "record": Visit("omar", "/history/", (".row-link",)),
    "reports": Visit("omar", "/history/reports/", ("summary:text('as a table')",)),
    "sample": Visit("omar", "/history/sample/"),
    "tools": Visit("alex", "/tools/"),
    "confirm a switch": Visit("alex", "/tools/", ("tr:has-text('refund_order') button[value=allow]",)),
    "people": Visit("alex", "/people/"),
    "person": Visit("alex", "/people/", (".row-link:text-is('sam')",)),
    "invite": Visit("alex", "/people/invite/"),
    "spent link": Visit(None, "/welcome/", status=404),
    "notifications": Visit("alex", "/notifications/"),
    "keys": Visit("alex", "/keys/"),
    "tool": Visit("alex", "/tools/edit/?tool=refund_order"),
    "rule": Visit("alex", "/tools/edit/rule/?tool=refund_order"),
    "policy versions": Visit("alex", "/tools/versions/"),
    "restore a version": Visit("alex", "/tools/versions/restore/?version=0"),
    "halt": Visit("alex", "/tools/emergency/?switch=halted&on=yes"),
    "password": Visit("sam", "/accounts/password/change/"),
    "two-step sign-in": Visit("sam", "/accounts/two-step/"),
    "sign out": Visit("sam", "/accounts/logout/"),
    "API reference": Visit(None, "/api/v1/docs", ("summary",)),
    "forbidden": Visit("sam", "/tools/", status=403),
    "not found": Visit("sam", "/nowhere/", status=404),
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("demo")) as stack:
        yield stack.start("demo")


@pytest.mark.parametrize("visit", PAGES.values(), ids=PAGES)
def test_a_page_is_accessible_and_fits_in_light_and_dark(demo, new_page, visit):
    page = new_page(reduced_motion="reduce", expected_errors=[f"status of {visit.status}"])
    if visit.who:
        page.goto(f"{demo.url}/accounts/login/")
        with page.expect_navigation():
            page.click(f"button[value={visit.who}]")

    assert page.goto(demo.url + visit.path).status == visit.status
    assert not (visit.who and "/accounts/login/" in page.url)
    for selector in visit.clicks:
        page.locator(selector).first.click()
        page.wait_for_load_state()

    for (width, height), scheme in ((DESKTOP, "light"), (DESKTOP, "dark"), (PHONE, "dark")):
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page)
        assert_fits(page)
