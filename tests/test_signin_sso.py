"""Single sign-on against a provider on loopback, turned on for a database that was made without it."""

import sqlite3
from contextlib import closing

import httpx2
import pytest
from django.core.exceptions import ImproperlyConfigured

from okayed.signin.provider import from_environment
from tests.support.browser import PHONE, assert_accessible, assert_fits
from tests.support.oidc import running_provider
from tests.support.stack import Stack
from tests.test_signin_totp import code

SETTINGS = {"OKAYED_OIDC_URL": "https://id.example", "OKAYED_OIDC_CLIENT_ID": "a", "OKAYED_OIDC_CLIENT_SECRET": "b"}
SOCKET_OPENS = """path => new Promise(answer => {
    const socket = new WebSocket(`ws://${location.host}${path}`);
    socket.onopen = () => answer(true);
    socket.onerror = () => answer(false);
})"""


@pytest.fixture(scope="module")
def provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def server(provider, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("sso")) as stack:
        stack.run(
            "adduser", "alex", "--role=admin", "--email=alex@example.com", env={"OKAYED_PASSWORD": "plum kettle 9"}
        )
        stack.env |= provider.env | {"OKAYED_OIDC_LABEL": "Acme ID", "OKAYED_REQUIRE_TOTP": "true"}
        yield stack.start()


def sql(server, statement):
    with closing(sqlite3.connect(server.home / "okayed.sqlite3")) as database, database:
        return database.execute(statement).fetchall()


def arrive(server):
    return httpx2.get(f"{server.url}/accounts/sso/login/", follow_redirects=True)


def test_a_newcomer_has_no_role_and_no_page_or_socket_before_two_step(server, provider, new_page):
    provider.claims = {"sub": "1", "preferred_username": "Noor Khan"}
    page = new_page(viewport=PHONE, color_scheme="dark", expected_errors=["WebSocket connection"])

    def check(heading):
        page.get_by_role("heading", name=heading).wait_for()
        assert_accessible(page)
        assert_fits(page)

    page.goto(server.url)
    check("Sign in")
    page.click("text=Continue with Acme ID")
    check("Set up two-step sign-in")
    assert sql(server, "SELECT roles FROM approvals_user WHERE username = 'Noor-Khan'") == [("[]",)]
    sql(server, """UPDATE approvals_user SET roles = '["reviewer"]' WHERE username = 'Noor-Khan'""")
    assert not page.evaluate(SOCKET_OPENS, "/ws/desk/")

    page.fill("[name=code]", code(page.inner_text(".setup-key")))
    page.click("button:text('Turn on')")
    check("Recovery codes")
    recovery = page.inner_text(".recovery-codes li")
    assert page.evaluate(SOCKET_OPENS, "/ws/desk/")

    page.context.clear_cookies()
    page.goto(f"{server.url}/accounts/password/change/")
    page.click("text=Continue with Acme ID")
    check("Enter your code")
    page.fill("[name=code]", recovery)
    page.press("[name=code]", "Enter")
    check("You have no password here")


def test_a_local_account_is_never_taken_over_and_a_deactivated_person_stays_out(server, provider):
    provider.claims = {"sub": "2", "preferred_username": "Alex", "email": "alex@example.com", "email_verified": True}
    for _ in range(2):
        assert "Alex-2" in arrive(server).text
    people = sql(server, "SELECT username, roles FROM approvals_user WHERE email = 'alex@example.com' ORDER BY id")
    assert people == [("alex", '["admin"]'), ("Alex-2", "[]")]

    sql(server, "UPDATE approvals_user SET is_active = 0 WHERE username = 'Alex-2'")
    assert "turned off" in arrive(server).text
    events = sql(server, "SELECT name FROM approvals_event WHERE body LIKE '%Alex-2%' ORDER BY seq")
    assert events == [("person.added",), ("signin.succeeded",), ("signin.succeeded",), ("signin.failed",)]
    assert httpx2.get(f"{server.url}/accounts/signup/").status_code == 404


def test_only_the_shell_gives_a_password_link_to_someone_from_the_provider(server, provider, new_page):
    provider.claims = {"sub": "4", "preferred_username": "lee"}
    arrive(server)
    [(lee,)] = sql(server, "SELECT id FROM approvals_user WHERE username = 'lee'")
    provider.claims = {"sub": "5", "preferred_username": "mo"}
    page = new_page()
    page.goto(f"{server.url}/accounts/sso/login/")
    page.fill("[name=code]", code(page.inner_text(".setup-key")))
    page.click("button:text('Turn on')")
    page.get_by_role("heading", name="Recovery codes").wait_for()
    sql(server, """UPDATE approvals_user SET roles = '["admin"]' WHERE username = 'mo'""")

    page.goto(f"{server.url}/people/{lee}/")
    assert "They use single sign-on" in page.inner_text("main")
    form = {"csrfmiddlewaretoken": page.locator("[name=csrfmiddlewaretoken]").first.input_value()}
    assert page.request.post(f"{server.url}/people/{lee}/link/", form=form).status == 409
    with_links = "SELECT username FROM approvals_user WHERE link_digest != ''"
    assert sql(server, with_links) == []
    server.run("changepassword", "lee")
    assert sql(server, with_links) == [("lee",)]


@pytest.mark.parametrize("wrong", [{"aud": "another"}, {"iss": "another"}, {"exp": 1}, {"sub": "another"}])
def test_a_wrong_id_token_adds_nobody(server, provider, monkeypatch, wrong):
    provider.claims = {"sub": "3", "preferred_username": "kim"}
    monkeypatch.setattr(provider, "token_claims", wrong)
    assert arrive(server).status_code == 401
    assert not sql(server, "SELECT id FROM approvals_user WHERE username = 'kim'")


def test_a_provider_that_is_down_is_said_to_be(server, provider, monkeypatch):
    monkeypatch.setattr(provider, "down", True)
    assert "cannot be reached" in arrive(server).text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"OKAYED_OIDC_CLIENT_SECRET": ""}, "Set OKAYED_OIDC_CLIENT_SECRET"),
        ({"OKAYED_OIDC_URL": "id.example"}, "https"),
    ],
)
def test_half_set_or_malformed_settings_are_refused(change, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        from_environment(SETTINGS | change)


def test_identities_belong_to_one_issuer_however_its_address_is_written():
    same = ["https://id.example", "https://id.example/", "https://id.example/.well-known/openid-configuration"]
    ids = [from_environment(SETTINGS | {"OKAYED_OIDC_URL": url}).id for url in [*same, "https://other.example"]]
    assert ids[0] == ids[1] == ids[2] != ids[3]
