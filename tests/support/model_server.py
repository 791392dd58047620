"""A scripted, strict model server on loopback: Anthropic's Messages, and OpenAI's Responses and Chat Completions.

A step is a `Reply`, a `Failure`, an `Answer`, a lone `say` or `call` block, or a function from a request's body to one.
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

from tests.support import wire_anthropic, wire_chat, wire_responses, wire_rules

API_KEY = "local-test-key"
WIRES = {"/v1/messages": wire_anthropic, "/v1/responses": wire_responses, "/v1/chat/completions": wire_chat}


@dataclass
class Answer:
    payload: dict | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Reply:
    blocks: tuple
    stop: str
    thinking: bool


@dataclass
class Failure:
    status: int
    message: str
    headers: dict = field(default_factory=dict)


def say(text):
    return {"type": "text", "text": text}


def call(name, /, **arguments):
    """To choose the id: `call(...) | {"id": "toolu_1"}`. OpenAI's APIs send a string `"input"` as it is."""
    return {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": name, "input": arguments}


def reply(*blocks, stop=None, thinking=True):
    calls = any(block["type"] == "tool_use" for block in blocks)
    return Reply(blocks, stop or ("tool_use" if calls else "end_turn"), thinking)


def raw(payload):
    """Answer 200 with exactly this JSON value, or these bytes."""
    return Answer(payload)


def fail(status, *, retry_after=None, message="A scripted failure."):
    return Failure(status, message, {} if retry_after is None else {"retry-after": str(retry_after)})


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
        self.env = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": API_KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": API_KEY,
        }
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
        self._last_wire = wire_anthropic

    def script(self, *steps):
        self._steps.extend(steps)

    def results(self):
        """The last request's tool results, oldest first, as `tool_result` blocks whichever API it used."""
        return self._last_wire.results(self.requests[-1])

    def answer(self, path, headers, payload):
        wire = WIRES.get(path.partition("?")[0])
        if wire is None:
            return self._reject(wire_anthropic, 404, f"Not found: {path}")
        bearer = headers["authorization"] == f"Bearer {API_KEY}"
        if not bearer and not (wire is wire_anthropic and headers["x-api-key"] == API_KEY):
            return self._reject(wire, 401, "invalid API key")
        try:
            body = wire_rules.parse(payload)
            if self._record:
                self.requests.append(body)
                self._last_wire = wire
            wire.check(body)
            return _play(self._next_step(), wire, body)
        except wire_rules.Rejected as error:
            return self._reject(wire, 400, str(error))
        except Exception:  # A broken `respond` must fail its test, not look like an outage.
            return self._reject(wire, 400, traceback.format_exc())

    def _next_step(self):
        with suppress(IndexError):
            return self._steps.popleft()
        if self.respond is None:
            raise wire_rules.Rejected("The model was called more often than its script allows.")
        return self.respond

    def _reject(self, wire, status, message):
        self.rejected.append(message)
        print(f"Model server rejected a request: {message}", file=sys.stderr)
        return Answer(wire.error(status, message), status)


def _play(step, wire, body):
    while not isinstance(step, Answer | Failure | Reply):
        step = reply(step) if isinstance(step, dict) else step(body)
    if isinstance(step, Reply):
        return Answer(wire.render(body, step))
    if isinstance(step, Failure):
        return Answer(wire.error(step.status, step.message), step.status, step.headers)
    return step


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
    parser = argparse.ArgumentParser(description="A strict model server on loopback.")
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
