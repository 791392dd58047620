"""The stand-in behind a loopback Messages endpoint, so that the real SDK and the real loop are in use."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from okayed.demo.standin.rules import reply

KEY = "stand-in"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            content = reply(body)
        except (ValueError, LookupError, TypeError) as error:
            message = f"The stand-in cannot read this conversation: {error!r}"
            self._send(400, type="error", error={"type": "invalid_request_error", "message": message})
            return
        self._send(
            200,
            id=f"msg_standin_{len(body['messages'])}",
            type="message",
            role="assistant",
            model=KEY,
            content=content,
            stop_reason="tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
            usage={"input_tokens": 0, "output_tokens": 0},
        )

    def _send(self, status: int, **payload: Any) -> None:
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: Any) -> None:
        pass


def in_use() -> bool:
    return os.environ.get("ANTHROPIC_API_KEY") == KEY


@contextmanager
def standing_in() -> Iterator[None]:
    """Inside the block, this process's model calls go to the stand-in."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="stand-in", daemon=True).start()
        ours = {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "no_proxy": "127.0.0.1",
        }
        theirs = {name: os.environ[name] for name in ours if name in os.environ}
        os.environ.update(ours)
        try:
            yield
        finally:
            for name in ours:
                del os.environ[name]
            os.environ.update(theirs)
            server.shutdown()
