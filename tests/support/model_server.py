"""A scripted, strict Anthropic Messages server on loopback.

A step is a function from a request's body to an `Answer` or another step. A lone `say` or `call` block is a step too.
As a process of its own: python -m tests.support.model_server --port 8100 --respond package.module:function
"""

import argparse
import json
import pkgutil
import secrets
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import wire_rules

API_KEY = "local-test-key"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass
class Answer:
    payload: dict | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


def say(text):
    return {"type": "text", "text": text}


def call(name, /, **arguments):
    """To choose the id: `call(...) | {"id": "toolu_1"}`."""
    return {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": name, "input": arguments}


def reply(*blocks, stop=None, thinking=True):
    def step(body):
        content = [{"type": "thinking", "thinking": ""}, *blocks] if thinking else blocks
        calls = any(block["type"] == "tool_use" for block in blocks)
        return Answer(
            {
                "id": f"msg_{secrets.token_hex(12)}",
                "type": "message",
                "role": "assistant",
                "model": body["model"],
                "content": wire_rules.sign(body, content),
                "stop_reason": stop or ("tool_use" if calls else "end_turn"),
                "stop_sequence": None,
                "usage": {"input_tokens": 100, "output_tokens": 20},
            }
        )

    return step


def raw(payload):
    """Answer 200 with exactly this JSON value, or these bytes."""
    return lambda body: Answer(payload)


def fail(status, *, retry_after=None, message="A scripted failure."):
    error = {"type": ERROR_TYPES.get(status, "api_error"), "message": message}
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    return lambda body: Answer({"type": "error", "error": error}, status, headers)


def slow(seconds, step):
    def delayed(body):
        time.sleep(seconds)
        return step

    return delayed


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port=0, *, record=True):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": API_KEY}
        self._record = record
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.requests = []
        self.rejected = []
        self.respond = None  # A function from a request's body to a step, asked when the script is empty.
        self._steps = deque()

    def script(self, *steps):
        self._steps.extend(steps)

    def results(self):
        """The tool_result blocks of the last request, from the whole conversation, oldest first."""
        content = (
            block for message in self.requests[-1]["messages"] for block in wire_rules.blocks(message["content"])
        )
        return [block for block in content if block["type"] == "tool_result"]

    def answer(self, path, headers, payload):
        if path.partition("?")[0] != "/v1/messages":
            return self._reject(404, f"Not found: {path}")
        if headers["authorization"] != f"Bearer {API_KEY}" and headers["x-api-key"] != API_KEY:
            return self._reject(401, "invalid API key")
        try:
            body = wire_rules.parse(payload)
            if self._record:
                self.requests.append(body)
            wire_rules.check(body)
            step = self._next_step()
            while not isinstance(step, Answer):
                step = (reply(step) if isinstance(step, dict) else step)(body)
        except wire_rules.Rejected as error:
            return self._reject(400, str(error))
        except Exception:  # A broken `respond` must fail its test, not look like an outage.
            return self._reject(400, traceback.format_exc())
        return step

    def _next_step(self):
        with suppress(IndexError):
            return self._steps.popleft()
        if self.respond is None:
            raise wire_rules.Rejected("The model was called more often than its script allows.")
        return self.respond

    def _reject(self, status, message):
        self.rejected.append(message)
        print(f"Model server rejected a request: {message}", file=sys.stderr)
        return fail(status, message=message)(None)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Clients time out, and are killed, on purpose.
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        request = self.rfile.read(length)
        if len(request) < length:
            raise ConnectionAbortedError
        answer = self.server.answer(self.path, self.headers, request)
        payload = answer.payload if isinstance(answer.payload, bytes) else json.dumps(answer.payload).encode()
        self.send_response_only(answer.status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(payload),
            **answer.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)


@pytest.fixture(scope="session")
def model_server():
    """One address for the whole session, because the code under test keeps its SDK client."""
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server, monkeypatch):
    model_server.reset()
    for name, value in model_server.env.items():
        monkeypatch.setenv(name, value)
    yield model_server
    if model_server.rejected:
        pytest.fail("The model server rejected:\n" + "\n".join(model_server.rejected), pytrace=False)


def main():
    parser = argparse.ArgumentParser(description="A strict Anthropic Messages server on loopback.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--respond", type=pkgutil.resolve_name, help="module:function, from a request to a step")
    options = parser.parse_args()
    server = ModelServer(options.port, record=False)
    server.respond = options.respond or reply(say("Hello."))
    print(*(f"{name}={value}" for name, value in server.env.items()), flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    # Under its own name, so that this `Answer` is the one that a --respond module imports.
    pkgutil.resolve_name("tests.support.model_server:main")()
