"""A mail server and an HTTP endpoint on loopback. Each is down until it is started."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from tests.support.services import free_port

SECRET = "whsec_" + "c2VjcmV0" * 5


class MailServer:
    def __init__(self):
        self.port = free_port()
        self.env = {"OKAYED_SMTP_URL": f"smtp+plain://127.0.0.1:{self.port}", "OKAYED_MAIL_FROM": "okayed@example.com"}
        self.messages, self.refusals, self._controller = [], {}, None

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        self._controller.start()

    def close(self):
        if self._controller:
            self._controller.stop()

    def take(self):
        """The names that got mail since the last call."""
        taken, self.messages = self.messages, []
        return [message["To"].partition("@")[0] for message in taken]

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address.partition("@")[0], "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Endpoint:
    """`answer` gives the status of each reply, and `received` has the headers and body of every attempt."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/private-token"
        self.env = {"OKAYED_WEBHOOK_URL": self.url, "OKAYED_WEBHOOK_SECRET": SECRET}
        self.received, self.answer, self._server = [], lambda: 204, None

    def start(self):
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                endpoint.received.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(endpoint.answer())
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = HTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def bodies(self):
        return [json.loads(body) for _, body in self.received]

    def verified(self):
        return [Webhook(SECRET).verify(body, headers) for headers, body in self.received]
