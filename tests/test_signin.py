"""Signing in, who may open which page, and what every response carries."""

import pytest
from django.contrib.auth import get_user
from django.http import HttpResponse
from django.test import Client
from django.utils import timezone

from approvals.models import User
from okayed.middleware import ZONE_COOKIE, ViewerZone

PASSWORD = "correct horse battery"
LOGIN = "/accounts/login/"

pytestmark = pytest.mark.usefixtures("database")


def person(*roles):
    user = User(username="dana", roles=list(roles))
    user.set_password(PASSWORD)
    user.save()
    return user


def sign_in(client, password=PASSWORD, **fields):
    return client.post(LOGIN, {"login": "Dana", "password": password, **fields}, follow=True)


@pytest.mark.parametrize(("role", "path"), [("reviewer", "/"), ("auditor", "/history/"), ("admin", "/tools/")])
def test_signing_in_leads_to_the_first_page_of_a_role(client, role, path):
    person(role)
    response = sign_in(client)
    assert (response.status_code, response.wsgi_request.path) == (200, path)


def test_someone_without_a_role_is_told_so(client):
    client.force_login(person())
    assert "You have no role yet" in client.get("/", follow=True).text


def test_signing_in_returns_to_the_page_that_was_asked_for(client):
    person("reviewer")
    assert client.get("/runs/").url == f"{LOGIN}?next=/runs/"
    assert sign_in(client, next="/runs/").wsgi_request.path == "/runs/"


def test_signing_in_never_leads_to_another_site(client):
    person("reviewer")
    response = client.post(LOGIN, {"login": "dana", "password": PASSWORD, "next": "https://elsewhere.example/"})
    assert response.url == "/start/"


def test_a_signed_out_htmx_request_returns_to_the_open_page(client):
    response = client.get("/runs/", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/history/"})
    assert response["HX-Redirect"] == f"{LOGIN}?next=/history/"


def test_the_wrong_role_is_told_which_one_is_needed_and_is_not_offered_the_page(client):
    client.force_login(person("reviewer"))
    response = client.get("/tools/")
    assert response.status_code == 403
    assert "needs the admin role" in response.text
    assert 'href="/runs/"' in response.text
    assert 'href="/tools/"' not in response.text


def test_five_wrong_passwords_stop_even_the_right_one(client):
    person("reviewer")
    for _ in range(5):
        assert "do not match" in sign_in(client, "wrong").text
    assert "Too many failed attempts" in sign_in(client).text
    assert not get_user(client).is_authenticated


def test_an_account_that_is_turned_off_cannot_sign_in(client):
    User.objects.filter(pk=person("reviewer").pk).update(is_active=False)
    assert "turned off" in sign_in(client).text
    assert not get_user(client).is_authenticated


def test_only_a_post_signs_out(client):
    client.force_login(person("reviewer"))
    assert "Sign out?" in client.get("/accounts/logout/").text
    assert get_user(client).is_authenticated
    client.post("/accounts/logout/")
    assert not get_user(client).is_authenticated


@pytest.mark.parametrize(("new", "accepted"), [("password123", False), ("short", False), ("plum violin kettle", True)])
def test_a_password_changes_only_to_a_strong_one(client, new, accepted):
    client.force_login(person("reviewer"))
    client.post("/accounts/password/change/", {"oldpassword": PASSWORD, "password1": new, "password2": new})
    assert User.objects.get().check_password(new) == accepted


@pytest.mark.parametrize("path", ["signup/", "email/", "password/reset/"])
def test_there_is_no_sign_up_email_or_reset_page(client, path):
    response = client.get(f"/accounts/{path}")
    assert response.status_code == 404
    assert "There is no page at this address" in response.text


def test_a_form_without_its_token_is_refused_in_plain_words():
    response = Client(enforce_csrf_checks=True).post(LOGIN)
    assert response.status_code == 403
    assert "This form is out of date" in response.text


def test_an_unknown_host_is_told_which_setting_to_check(client):
    response = client.get(LOGIN, headers={"Host": "elsewhere.example"})
    assert response.status_code == 400
    assert "OKAYED_URL" in response.text


def test_pages_are_never_stored_and_allow_nothing_inline(client):
    client.force_login(person("reviewer"))
    response = client.get("/")
    assert "no-store" in response["Cache-Control"]
    assert "default-src 'self';" in response["Content-Security-Policy"]
    assert "unsafe" not in response["Content-Security-Policy"]


@pytest.mark.parametrize(("cookie", "zone"), [("Asia/Tokyo", "Asia/Tokyo"), ("Asia", "UTC"), ("../x", "UTC")])
def test_a_known_zone_applies_for_one_response_and_any_other_is_ignored(rf, cookie, zone):
    rf.cookies[ZONE_COOKIE] = cookie
    middleware = ViewerZone(lambda http: HttpResponse(timezone.get_current_timezone_name()))
    assert middleware(rf.get("/")).text == zone
    assert timezone.get_current_timezone_name() == "UTC"
