"""Two-step sign-in, and what signing in leaves in the audit log."""

import json
import time

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.contrib.auth import get_user
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client

from approvals.errors import Refused
from approvals.models import Event, User
from tests.test_signin import LOGIN, PASSWORD, person, sign_in

TWO_STEP = "/accounts/two-step/"

pytestmark = pytest.mark.usefixtures("database")


def code(secret):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30))


def turn_on(client):
    secret = client.get(f"{TWO_STEP}on/").context["form"].secret
    return secret, client.post(f"{TWO_STEP}on/", {"code": code(secret)}, follow=True).context["unused_codes"]


def signs_in_with(typed):
    client = Client()
    assert sign_in(client).wsgi_request.path == f"{TWO_STEP}code/"
    assert not get_user(client).is_authenticated
    client.post(f"{TWO_STEP}code/", {"code": typed})
    return get_user(client).is_authenticated


def logged(name):
    return [json.loads(event.body)["data"] for event in Event.objects.filter(name=name).order_by("seq")]


@pytest.fixture
def dana(client):
    person("reviewer")
    sign_in(client)
    return client


def test_a_code_and_a_recovery_code_each_sign_in_once(dana):
    secret, recovery = turn_on(dana)
    now = code(secret)
    typed = ["12", f"{now[:3]} {now[3:]}", now, recovery[0], recovery[0]]
    assert [signs_in_with(one) for one in typed] == [False, True, False, True, False]
    methods = [["password"], ["password", "totp"], ["password", "recovery_codes"]]
    assert [data["methods"] for data in logged("signin.succeeded")] == methods
    assert [data["reason"] for data in logged("signin.failed")] == ["code"] * 3


def test_five_wrong_codes_stop_even_the_right_one(dana):
    secret, _ = turn_on(dana)
    assert not any(signs_in_with(typed) for typed in [*["12"] * 6, code(secret)])
    assert len(logged("signin.failed")) == 5


def test_the_database_alone_does_not_give_away_the_secret(dana, settings):
    secret, _ = turn_on(dana)
    assert secret not in str([*Authenticator.objects.values(), *(one.get_decoded() for one in Session.objects.all())])
    settings.SECRET_KEY = "another key"
    client = Client()
    sign_in(client)
    assert "OKAYED_SECRET_KEY has changed" in client.post(f"{TWO_STEP}code/", {"code": code(secret)}).text


def test_an_old_session_confirms_its_password_before_setting_it_up(dana, settings):
    settings.ACCOUNT_REAUTHENTICATION_TIMEOUT = 0
    assert dana.get(f"{TWO_STEP}on/").url.startswith("/accounts/reauthenticate/")


def test_each_change_to_a_session_or_a_credential_is_logged(dana):
    turn_on(dana)
    dana.post(f"{TWO_STEP}recovery/new/")
    dana.post(f"{TWO_STEP}off/")
    new = "plum violin kettle"
    dana.post("/accounts/password/change/", {"oldpassword": PASSWORD, "password1": new, "password2": new})
    dana.post("/accounts/logout/")
    assert list(Event.objects.filter(actor="dana").order_by("seq").values_list("name", flat=True)) == [
        "signin.succeeded",
        "person.totp_added",
        "person.recovery_codes_replaced",
        "person.totp_removed",
        "person.password_changed",
        "signin.ended",
    ]
    call_command("audit", "verify")


def test_failures_are_logged_only_up_to_the_throttle_and_never_with_what_was_typed(client):
    person("reviewer")
    client.post(LOGIN, {"login": "typed-secret", "password": "typed-secret"})
    for number in range(8):
        client.post(LOGIN, {"login": "DANA", "password": "typed-secret"}, REMOTE_ADDR=f"127.0.0.{number + 2}")
    assert [(data["name"], data["reason"]) for data in logged("signin.failed")] == [("dana", "password")] * 5
    assert "typed-secret" not in str(list(Event.objects.values()))


def test_ten_failures_stop_one_address_and_no_other(client):
    person("reviewer")
    for number in range(10):
        client.post(LOGIN, {"login": f"nobody{number}", "password": "wrong"})
    assert "Too many failed attempts" in sign_in(client).text
    assert client.post(LOGIN, {"login": "dana", "password": PASSWORD}, REMOTE_ADDR="127.0.0.2").url == "/start/"


def test_a_deactivated_person_who_keeps_trying_is_logged_once(client):
    User.objects.filter(pk=person().pk).update(is_active=False)
    for _ in range(3):
        sign_in(client)
    assert [data["reason"] for data in logged("signin.failed")] == ["deactivated"]


def test_when_required_each_session_needs_a_code_and_nobody_can_turn_it_off(settings):
    settings.OKAYED_REQUIRE_TOTP = True
    person("reviewer")
    first, second = Client(), Client()
    for client in (first, second):
        assert sign_in(client).wsgi_request.path == f"{TWO_STEP}on/"
    assert first.get("/runs/", headers={"HX-Request": "true"})["HX-Redirect"] == f"{TWO_STEP}on/"

    secret, _ = turn_on(first)
    assert first.get("/runs/").status_code == 200
    for path in ("/runs/", f"{TWO_STEP}recovery/"):
        assert second.get(path).url.startswith(f"{TWO_STEP}confirm/")
    second.post(f"{TWO_STEP}confirm/", {"code": code(secret)})
    assert second.get("/runs/").status_code == 200
    assert "required here" in first.post(f"{TWO_STEP}off/").text
    assert Authenticator.objects.count() == 2


def test_a_reset_from_the_shell_signs_the_person_out_and_is_logged(dana):
    turn_on(dana)
    call_command("resettotp", "Dana")
    assert not get_user(dana).is_authenticated
    assert sign_in(dana).wsgi_request.path == "/"
    assert [data["name"] for data in logged("person.totp_reset")] == ["dana"]
    for name, message in (("dana", "has not set up"), ("nobody", "no user named")):
        with pytest.raises(Refused, match=message):
            call_command("resettotp", name)


def test_a_form_with_no_code_is_shown_again_and_can_be_cancelled(dana):
    turn_on(dana)
    client = Client()
    sign_in(client)
    assert "Enter your code" in client.post(f"{TWO_STEP}code/", follow=True).text
    client.post("/accounts/logout/")
    assert client.get(f"{TWO_STEP}code/").url == LOGIN


def test_the_thirty_first_attempt_in_a_minute_is_refused_unread(client):
    assert [client.post(LOGIN).status_code for _ in range(31)] == [200] * 30 + [429]
