"""Calls the HTTP API in this process, through Django's test client."""

import json

from django.test import Client


class Caller:
    def __init__(self, key):
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {key}"})

    @classmethod
    def person(cls, gate, name):
        gate.user(name)
        return cls(gate.key(name, "review"))

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", query)

    def read(self, path, **query):
        response = self.get(path, **query)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path, body=b"", headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.post(f"/api/v1{path}", data, content_type="application/json", headers=headers)

    def decide(self, request_id, decision="approve", **body):
        return self.post(f"/requests/{request_id}/decision", {"decision": decision, "revision": 1} | body)


def refusal(response, status):
    """The detail of a problem document with this status."""
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json"), response.text
    document = response.json()
    assert (document["status"], set(document)) == (status, {"type", "title", "status", "detail"})
    return document["detail"]
