"""Keys, limits and bad input: every refusal is a problem document that names its cause."""

import uuid

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from approvals import limits
from approvals.models import ApiKey, User
from tests.support.api import Caller, refusal


@pytest.fixture
def service(gate):
    return Caller(gate.key())


def test_only_a_live_key_gets_in(gate, client, service):
    sam = Caller.person(gate, "sam")
    assert service.get("/requests").status_code == sam.get("/requests").status_code == 200
    client.force_login(gate.user("kim"))
    ApiKey.objects.filter(name="shop").update(revoked_at=timezone.now())
    User.objects.filter(username="sam").update(is_active=False)

    for response in (client.get("/api/v1/requests"), *(who.get("/requests") for who in (service, sam, Caller("é")))):
        assert "Bearer KEY" in refusal(response, 401)
        assert response["WWW-Authenticate"] == "Bearer"


def test_a_keys_last_use_is_written_once_a_minute(service, clock):
    def use_after(seconds):
        clock.advance(seconds=seconds)
        service.read("/requests")
        return ApiKey.objects.get().last_used_at

    assert use_after(0) == use_after(30) < use_after(31)


def test_a_key_over_its_limit_is_told_when_to_come_back(gate, service, settings, clock):
    settings.OKAYED_RATE_LIMIT = 2
    assert [service.get("/requests").status_code for _ in range(2)] == [200, 200]

    refused = service.get("/requests")
    assert "in a minute" in refusal(refused, 429)
    assert Caller(gate.key("other")).get("/requests").status_code == 200

    clock.advance(seconds=int(refused["Retry-After"]))
    assert service.get("/requests").status_code == 200


BAD_BODIES = [
    (b"", 422, "A JSON body is required"),
    (b'{"agent": ', 422, "not JSON"),
    (b"\xff", 422, "not UTF-8"),
    (b"[]", 422, "must be a JSON object"),
    (b"[" * 200_000, 422, "nested too deeply"),
    (b'{"message": NaN}', 422, "NaN"),
    (b'{"message": ' + b"9" * 5000 + b"}", 422, "too many digits"),
    (b'{"agent": "a", "agent": "b"}', 422, "'agent' twice"),
    ({"agent": "support"}, 422, "message is required"),
    ({"agent": "support", "message": 5}, 422, "message: Input should be a valid string"),
    ({"agent": "support", "message": " "}, 422, "message is required"),
    ({"agent": "support", "message": "a\x00"}, 422, "U+0000"),
    ({"agent": "support", "message": "a\ud800"}, 422, "U+D800"),
    ({"agent": "support", "message": "Hi", "costumer": "ada"}, 422, "costumer is not a field"),
    ({"agent": "support", "message": "Hi", "\ud800": 1}, 422, "unicode"),
    ({"agent": "\x00\ud800", "message": "Hi"}, 422, "The agents are: support"),
    ({"agent": "support", "message": "a" * 32_001}, 413, "32,000"),
    (b" " * (limits.BODY_BYTES + 1), 413, "1,048,576 bytes"),
]


@pytest.mark.parametrize(("body", "status", "cause"), BAD_BODIES, ids=[cause for _, _, cause in BAD_BODIES])
def test_a_bad_body_is_refused_with_its_cause(service, body, status, cause):
    assert cause in refusal(service.post("/runs", body), status)


def test_a_bad_decision_is_refused_with_its_cause(gate):
    sam, request = Caller.person(gate, "sam"), gate.ask()
    path, start = f"/requests/{request.id}/decision", b'{"decision": "approve", "revision": 1, "arguments": {"a": '

    assert "'approve', 'decline' or 'return'" in refusal(sam.decide(request.id, "deny"), 422)
    assert "revision" in refusal(sam.decide(request.id, revision=True), 422)
    assert "revision" in refusal(sam.decide(request.id, revision=10**30), 422)
    assert "finite" in refusal(sam.post(path, start + b"1e999}}"), 422)
    assert "nested" in refusal(sam.post(path, start + b"[" * 500 + b"]" * 500 + b"}}"), 422)
    assert "U+D800" in refusal(sam.decide(request.id, arguments={"\ud800": 1}), 422)
    assert sam.read(f"/requests/{request.id}")["status"] == "pending"


def test_a_bad_address_is_refused_with_its_cause(service):
    for query in ({"status": "open"}, {"run": "\x00"}, {"limit": 0}, {"limit": 501}, {"cursor": 10**30}):
        assert refusal(service.get("/requests", **query), 422).startswith(*query)
    for wait in ("61", "-1", "nan", "soon"):
        assert refusal(service.get(f"/runs/{uuid.uuid4()}", wait=wait), 422).startswith("wait")
    for path in ("/", "/nowhere", "/requests/", "/nothing/%00"):
        assert "openapi.json" in refusal(service.get(path), 404)
    assert "openapi.json" in refusal(service.post("/nothing"), 404)
    assert "not a UUID" in refusal(service.get("/requests/42"), 404)
    assert "parameters" in refusal(service.get("/requests", a=["1"] * 1001), 422)
    assert "OKAYED_URL" in refusal(service.client.get("/api/v1/requests", headers={"Host": "else.invalid"}), 400)


def test_a_wrong_method_names_the_right_one(service):
    response = service.get("/runs")

    assert "takes POST" in refusal(response, 405)
    assert response["Allow"] == "POST"
    assert "takes GET" in refusal(service.post("/openapi.json"), 405)


def test_a_database_outage_is_a_503(service):
    def away(*_):
        raise OperationalError("connection to db.internal refused")

    with connection.execute_wrapper(away):
        responses = [service.get("/requests"), service.get(f"/runs/{uuid.uuid4()}"), service.post("/runs")]

    for response in responses:
        assert refusal(response, 503) == "The database cannot be reached. Try again shortly."


def test_the_description_needs_no_key_and_gives_each_routes_errors(client):
    document = client.get("/api/v1/openapi.json").json()
    responses = document["paths"]["/api/v1/requests/{request_id}/decision"]["post"]["responses"]

    assert list(responses) == ["200", "401", "403", "404", "409", "413", "422", "429", "503"]
    assert responses["409"]["content"]["application/problem+json"]["schema"]["$ref"].endswith("/Problem")
    assert "detail" in document["components"]["schemas"]["Problem"]["properties"]
