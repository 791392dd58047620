"""The documented set-up: HTTPS at a proxy in front."""

import re

import httpx2

from tests.test_serving import PUBLIC, sign_in


def test_the_deploy_check_is_clean_for_https_and_names_what_is_wrong(embedded_stack):
    stack = embedded_stack
    stack.run("check", "--deploy", "--fail-level=WARNING", env={"OKAYED_URL": PUBLIC})

    stack.home.chmod(0o755)
    (stack.home / "signing.key").chmod(0o644)
    wrong = {
        "FORWARDED_ALLOW_IPS": "10.0.0.0/28, *, proxy",
        "OKAYED_AGENTS": "okayed.demo.agents",
        "OKAYED_SECRET_KEY": "short",
    }
    found = re.findall(r"\((\w+\.W\d+)\)", stack.run("check", "--deploy", env=wrong).stderr)

    assert [name for name in found if name.startswith("okayed")] == [f"okayed.W00{n}" for n in (1, 1, 2, 3)]
    assert {"approvals.W001", "security.W009"} <= set(found)


def test_behind_a_proxy_http_is_redirected_and_the_visitors_address_is_logged(embedded_stack):
    stack = embedded_stack
    stack.env["OKAYED_URL"] = PUBLIC
    password = stack.add_user("ann")
    stack.start()

    def get(path, **headers):
        return httpx2.get(stack.url + path, headers={"Host": "approvals.test", **headers})

    by_http, by_https = {"X-Forwarded-Proto": "http"}, {"X-Forwarded-Proto": "https"}
    assert get("/accounts/login/?next=/", **by_http).headers["location"] == f"{PUBLIC}/accounts/login/?next=/"
    assert get("/healthz", **by_http).status_code == 200
    assert get("/accounts/login/", **by_https).headers["strict-transport-security"].startswith("max-age=31536000")
    assert httpx2.get(f"{stack.url}/api/v1/requests").status_code == 401

    sign_in(stack, "ann", password, Origin=PUBLIC, **{"X-Forwarded-For": "192.0.2.66, 203.0.113.7"})
    log = stack.run("audit", "export").stdout
    assert "203.0.113.7" in log
    assert "192.0.2.66" not in log
