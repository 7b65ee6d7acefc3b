"""A small OpenID Connect provider on loopback. Whoever posts to its sign-in address is whom they claim to be."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

CLIENT_ID, CLIENT_SECRET = "workbench", "its-secret"


class _Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
        discovery = {name: f"{issuer}/{path}" for name, path in endpoints.items()} | {"issuer": issuer}
        self._answer(200, KeySet([self.server.key]).as_dict(private=False) if self.path == "/keys" else discovery)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/token":
            return self._token(dict(parse_qsl(body)))
        asked, code = dict(parse_qsl(urlsplit(self.path).query)), secrets.token_hex()
        self.server.codes[code] = asked, json.loads(body)
        self._answer(302, {}, Location=f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")

    def _token(self, form):
        asked, claims = self.server.codes.pop(form["code"])
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        credentials = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if (challenge.decode(), credentials) != (asked["code_challenge"], f"{CLIENT_ID}:{CLIENT_SECRET}"):
            return self._answer(400, {"error": "invalid_grant"})
        key, now = RSAKey.generate_key() if claims.pop("is_forged", False) else self.server.key, int(time.time())
        usual = {"iss": self.server.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 600, "nonce": asked["nonce"]}
        id_token = jwt.encode({"alg": "RS256", "kid": "only"}, usual | claims, key)
        self._answer(200, {"access_token": "unused", "token_type": "Bearer", "id_token": id_token})

    def _answer(self, status, content, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def provider():
    """Yields its issuer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Provider) as server:
        server.issuer, server.codes = f"http://127.0.0.1:{server.server_port}", {}
        server.key = RSAKey.generate_key(parameters={"kid": "only"})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.issuer
        finally:
            server.shutdown()
