"""The server and the workers as real processes: what they let in, and what they survive."""

import http.client
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from approvals import limits
from tests.support.model_server import call, say
from tests.support.services import wait_until

# Each test starts several processes, which is slow on a busy machine.
pytestmark = pytest.mark.timeout(300)

SHOP = Path(__file__).parent / "support/shop.py"
DESK_SOCKET = "/ws/desk/"
PUBLIC = "https://approvals.test"


def sign_in(stack, name, password, **headers):
    """Give the session's cookie. Cookies are carried by hand, since secure ones would not go over loopback."""
    login = f"{stack.url}/accounts/login/"
    token = httpx2.get(login, headers=headers).cookies["okayed_csrf"]
    form = {"login": name, "password": password, "csrfmiddlewaretoken": token}
    response = httpx2.post(login, data=form, headers={"Cookie": f"okayed_csrf={token}", **headers})
    assert response.status_code == 302
    return next(line for line in response.headers.get_list("set-cookie") if line.startswith("okayed_session="))


def open_socket(stack, *, origin, cookie="", path=DESK_SOCKET):
    headers = {"Cookie": cookie.partition(";")[0]}
    return connect(f"ws://127.0.0.1:{stack.port}{path}", origin=origin, additional_headers=headers)


def socket_status(stack, **options):
    try:
        with open_socket(stack, **options):
            return 101
    except InvalidStatus as refused:
        return refused.response.status_code


def start_shop(stack):
    stack.agents = SHOP
    shop = stack.api(stack.add_key("shop", "agent"))
    stack.start()
    return shop


def start_run(shop):
    return f"/runs/{shop.write('/runs', agent='support', message='Refund order A')['id']}"


def test_a_first_start_says_where_it_listens_and_how_to_sign_in(embedded_stack):
    embedded_stack.start()

    assert f"listening on {embedded_stack.url}" in embedded_stack.logs()
    assert "okayed adduser" in embedded_stack.logs()


def test_only_the_health_check_answers_to_any_host(embedded_stack):
    url, probe = embedded_stack.start().url, {"Host": "probe.test"}

    assert httpx2.get(f"{url}/healthz", headers=probe).json() == {"status": "ok", "database": "ok"}
    assert httpx2.get(f"{url}/accounts/login/", headers=probe).status_code == 400
    assert "OKAYED_URL" in httpx2.get(f"{url}/api/v1/requests", headers=probe).json()["detail"]


def test_a_body_over_the_limit_is_refused_whether_declared_or_chunked(embedded_stack):
    login = f"{embedded_stack.start().url}/accounts/login/"
    declared = http.client.HTTPConnection("127.0.0.1", embedded_stack.port, timeout=10)
    declared.request("POST", "/accounts/login/", headers={"Content-Length": str(limits.BODY_BYTES + 1)})
    with declared.getresponse() as before_any_body:
        declared.close()
        assert before_any_body.status == 413

    chunked = httpx2.post(login, content=iter([b"x" * limits.BODY_BYTES, b"x"]))

    assert chunked.headers["content-type"] == "application/problem+json"
    assert chunked.status_code == chunked.json()["status"] == 413
    assert httpx2.post(login, content=iter([b"x" * limits.BODY_BYTES])).status_code == 403
    assert "Traceback" not in embedded_stack.logs()


def test_a_socket_opens_only_for_someone_signed_in_on_our_own_origin(stack):
    password = stack.add_user("ann")
    cookie = sign_in(stack.start(), "ann", password)

    assert socket_status(stack, origin=stack.url, cookie=cookie) == 101
    assert socket_status(stack, origin=stack.url) == 403
    assert socket_status(stack, origin=stack.url, cookie=cookie, path="/ws/nothing/") == 403
    for foreign in ["https://elsewhere.test", f"http://127.0.0.1:{stack.port + 1}", "null", None]:
        assert socket_status(stack, origin=foreign, cookie=cookie) == 403
    with open_socket(stack, origin=stack.url, cookie=cookie) as desk:
        desk.send("x" * 5_000)
        with pytest.raises(ConnectionClosed, match="1009"):
            list(desk)
    assert "Traceback" not in stack.logs()


def test_people_sign_in_and_open_sockets_behind_a_tls_proxy(embedded_stack):
    stack = embedded_stack
    stack.env["OKAYED_URL"] = PUBLIC
    password = stack.add_user("ann")
    stack.start()

    for host in ["approvals.test", f"127.0.0.1:{stack.port}"]:
        cookie = sign_in(stack, "ann", password, Host=host, Origin=PUBLIC)
        assert "; Secure" in cookie
    assert socket_status(stack, origin=PUBLIC, cookie=cookie) == 101
    assert socket_status(stack, origin="http://approvals.test", cookie=cookie) == 403

    # The API has a handler of its own, which must protect as the pages' does.
    for path, status in [("accounts/login/", 200), ("api/v1/requests", 401), ("api/v1/nothing", 404)]:
        answer = httpx2.get(f"{stack.url}/{path}")
        assert answer.status_code == status
        assert {"strict-transport-security", "content-security-policy", "x-content-type-options"} <= set(answer.headers)
        assert "no-store" in answer.headers["cache-control"]
        assert httpx2.get(f"{stack.url}/{path}", headers={"X-Forwarded-Proto": "http"}).status_code == 301
    assert "/api/v1/openapi.json" in answer.json()["detail"]
    assert "Sign out" in httpx2.get(f"{stack.url}/api/v1/docs", headers={"Cookie": cookie.partition(";")[0]}).text


def test_killing_every_process_during_the_pause_loses_nothing(stack, model):
    model.script(call("refund_order", order_id="A", amount_cents=4990), say("Refunded."))
    stack.add_user("ann")
    ann = stack.api(stack.add_key("ann", "review"))
    shop = start_shop(stack)
    run = start_run(shop)
    shop.wait_for(run, "waiting")

    stack.kill_all()
    stack.start()
    (request,) = ann.read("/requests", status="pending")["items"]
    ann.decide(request, "approve")

    assert shop.wait_for(run, "idle")["reply"] == "Refunded."
    assert [result["content"] for result in model.results()] == ['{"refunded":4990}']
    assert len(model.requests) == 2


def test_sigterm_lets_the_step_in_hand_finish_and_cuts_long_polls_short(stack, model):
    may_answer = threading.Event()
    model.script(lambda body: may_answer.wait(60) and say("Hello."))
    shop = start_shop(stack)
    run = start_run(shop)
    with ThreadPoolExecutor() as background:
        poll = background.submit(shop.get, run, params={"wait": 60})
        wait_until(lambda: model.requests, what="the model to be asked")
        shop.read(run)

        for process in stack.processes:
            process.send_signal(signal.SIGTERM)
        assert poll.result().status_code == 503
    may_answer.set()

    assert {process.wait(20) for process in stack.processes} == {0}
    assert "Traceback" not in stack.logs()
    stack.kill_all()
    stack.start()
    assert shop.read(run)["reply"] == "Hello."
    assert len(model.requests) == 1


def test_work_goes_on_after_redis_and_postgresql_restart(distributed_stack, redis, postgres, model):
    model.respond = lambda body: say("Hello.")
    shop = start_shop(distributed_stack)
    shop.wait_for(start_run(shop), "idle")

    redis.stop()
    accepted_meanwhile = start_run(shop)
    redis.start()
    shop.wait_for(accepted_meanwhile, "idle")

    health = f"{distributed_stack.url}/healthz"
    postgres.stop()
    assert httpx2.get(health, timeout=30).status_code == 503
    postgres.start()
    wait_until(lambda: httpx2.get(health, timeout=30).status_code == 200, what="the server to recover")
    shop.wait_for(start_run(shop), "idle")
