"""The page checks can fail, and the browser leaves other tests alone."""

import asyncio

import pytest

from approvals.models import User
from tests.support.browser import PHONE, assert_accessible, assert_fits

PAGE = '<!doctype html><html lang="en"><title>Shop</title><main><h1>Shop</h1>{}</main></html>'


def test_an_unlabelled_field_is_not_accessible(new_page):
    page = new_page()
    page.set_content(PAGE.format("<label>Name <input></label>"))
    assert_accessible(page)
    page.set_content(PAGE.format("<input>"))
    with pytest.raises(AssertionError, match="label"):
        assert_accessible(page)


def test_asyncio_works_between_browser_tests():
    assert asyncio.run(asyncio.sleep(0, "done")) == "done"


def test_a_wide_page_does_not_fit_a_phone(new_page):
    desktop, phone = new_page(), new_page(viewport=PHONE)
    for page in (desktop, phone):
        page.set_content(PAGE.format('<p style="width: 500px">Wide</p>'))
    assert_fits(desktop)
    with pytest.raises(AssertionError, match="wider than the window"):
        assert_fits(phone)


def test_a_browser_test_can_use_the_database(database, new_page):
    page = new_page(time_zone="Asia/Tokyo")
    User.objects.create(username=page.evaluate("Intl.DateTimeFormat().resolvedOptions().timeZone"))
    assert User.objects.get().username == "Asia/Tokyo"
