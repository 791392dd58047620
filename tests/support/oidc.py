"""A small OpenID Connect provider on loopback. It insists on the client's secret, its redirect address and PKCE."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "okayed", "provider-secret"


class Provider(ThreadingHTTPServer):
    """Signs in whoever `claims` describes. `token_claims` overrides parts of the ID token."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            "OKAYED_OIDC_URL": self.url,
            "OKAYED_OIDC_CLIENT_ID": CLIENT_ID,
            "OKAYED_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.claims, self.token_claims, self.grants, self.tokens = {}, {}, {}, {}
        self.down = False


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if provider.down:
            self.answer(503)
        elif address.path == "/.well-known/openid-configuration":
            endpoints = {
                f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "userinfo")
            }
            self.answer(200, issuer=provider.url, jwks_uri=f"{provider.url}/keys", **endpoints)
        elif address.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(provider.key.public_key(), as_dict=True)
            self.answer(200, keys=[{**key, "kid": "one", "alg": "RS256"}])
        elif address.path == "/authorization" and query.get("code_challenge_method") == "S256":
            provider.grants[code := secrets.token_hex()] = query
            self.answer(302, location=f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}")
        elif address.path == "/userinfo" and self.headers["Authorization"] in provider.tokens:
            self.answer(200, **provider.tokens[self.headers["Authorization"]])
        else:
            self.answer(400, error="invalid_request")

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        grant = provider.grants.pop(form.get("code"), {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        given = (form.get("client_id"), form.get("client_secret"), form.get("redirect_uri"), challenge.decode()[:-1])
        if given != (CLIENT_ID, CLIENT_SECRET, grant.get("redirect_uri"), grant.get("code_challenge")):
            self.answer(400, error="invalid_grant")
            return
        now, token = int(time.time()), secrets.token_hex()
        provider.tokens[f"Bearer {token}"] = provider.claims
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 300, **provider.claims}
        id_token = jwt.encode(claims | provider.token_claims, provider.key, "RS256", headers={"kid": "one"})
        self.answer(200, access_token=token, token_type="Bearer", id_token=id_token)

    def answer(self, status, *, location=None, **body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def running_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
