"""Stands between a client and the real server, so that a test can act, or break things, at an exact call."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2


class Relay(ThreadingHTTPServer):
    """Calls are named `submit`, `get`, `wait`, `claim`, `outcome` and `withdraw`."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.http = httpx2.Client(base_url=target, timeout=70)
        self.calls = []
        self.request_id = None
        self.hooks = {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def on(self, call, *hooks):
        """Each hook takes one such call. It gets `forward`, and gives a response, or None to hang up."""
        self.hooks.setdefault(call, []).extend(hooks)

    def before(self, call, action):
        self.on(call, lambda forward: (action(), forward())[1])

    def server_close(self):
        self.shutdown()
        super().server_close()
        self.http.close()


def lose_answer(forward):
    forward()


def answer(status, **headers):
    return lambda forward: httpx2.Response(status, headers={name.replace("_", "-"): headers[name] for name in headers})


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        relay = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "GET":
            call = "wait" if "?wait=" in self.path else "get"
        else:
            call = self.path.rpartition("/")[2].replace("requests", "submit")
        relay.calls.append(call)

        def forward():
            headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
            response = relay.http.request(self.command, self.path, content=body, headers=headers)
            if call == "submit" and response.is_success:
                relay.request_id = response.json()["id"]
            return response

        with suppress(httpx2.TransportError, ConnectionError):
            hooks = relay.hooks.get(call)
            if (response := hooks.pop(0)(forward) if hooks else forward()) is not None:
                self.send_response(response.status_code)
                for name in {"retry-after", "location"} & set(response.headers):
                    self.send_header(name, response.headers[name])
                self.end_headers()
                self.wfile.write(response.content)

    do_GET = do_POST = relay  # noqa: N815

    def log_message(self, *arguments):
        pass
