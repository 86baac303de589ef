"""An OAuth authorization server, and an MCP server on another port that wants its tokens.

It is strict: PKCE, exact redirect URIs, the `resource`, and refresh tokens that work once. A second
use of one ends the whole grant. Its user consents at once.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


class Provider(ExitStack):
    def __init__(self):
        super().__init__()
        self.clients = {}
        """Each client's secret and redirect URI, by its id."""
        self.registers = self.consents = self.is_up = True
        self.next_lifetime = None
        """Seconds that the next token is said to last. Only `access.clear()` really ends one."""
        self.issued_at = 0
        self.before_refresh = lambda: None
        self.access, self.refresh, self._codes = {}, {}, {}
        self.issued, self.presented, self.events = [], [], []
        self.issuer = f"{self._serve(self._authorization)}/tenant"
        self._origin = self._serve(self._resource)
        self.url = f"{self._origin}/mcp"

    def _serve(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                status, data, headers = (*answer(self, urlsplit(self.path), body), {})[:3]
                self.send_response(status)
                for pair in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(*pair)
                self.end_headers()
                self.wfile.write(b"" if data is None else json.dumps(data).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def _authorization(self, request, url, body):
        form = dict(parse_qsl(url.query or body))
        if not self.is_up:
            return 503, None
        if url.path == "/.well-known/oauth-authorization-server/tenant":
            steps = ["authorization", "token", "revocation"] + ["registration"] * self.registers
            endpoints = {f"{step}_endpoint": f"{self.issuer}/{step}" for step in steps}
            pkce = {"code_challenge_methods_supported": ["S256"]}
            return 200, {"issuer": self.issuer, **endpoints, **pkce}
        if url.path == "/tenant/registration":
            id = secrets.token_hex(8)
            self.clients[id] = None, json.loads(body)["redirect_uris"][0]
            return 201, {"client_id": id, "token_endpoint_auth_method": "none"}
        if url.path == "/tenant/authorization":
            if form["redirect_uri"] != self.clients[form["client_id"]][1]:
                return 400, {"error": "invalid_request"}
            self._codes[code := secrets.token_hex(8)] = form
            reply = {"code": code} if self.consents else {"error": "access_denied"}
            query = urlencode({**reply, "state": form["state"]})
            return 302, None, {"Location": f"{form['redirect_uri']}?{query}"}
        if url.path not in ("/tenant/token", "/tenant/revocation"):
            return 404, None
        if basic := request.headers.get("Authorization", "").removeprefix("Basic "):
            form["client_id"], form["client_secret"] = base64.b64decode(basic).decode().split(":")
        if form.get("client_secret") != self.clients[form["client_id"]][0]:
            return 401, {"error": "invalid_client"}
        if url.path == "/tenant/token":
            return self._token(form)
        self.access.pop(form["token"], None)
        self.refresh.pop(form["token"], None)
        return 200, None

    def _token(self, form):
        if form["grant_type"] == "refresh_token":
            self.before_refresh()
            scope = self.refresh.pop(form["refresh_token"], None)
        else:
            asked = self._codes.pop(form["code"])
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            scope = asked.get("scope", "") if proof == asked["code_challenge"] else None
        if scope is None or form["resource"] != self.url:
            self.events.append("invalid_grant")
            self.access.clear()
            self.refresh.clear()
            return 400, {"error": "invalid_grant"}
        self.events.append(form["grant_type"])
        access, refresh = secrets.token_hex(12), secrets.token_hex(12)
        self.access[access] = self.refresh[refresh] = scope
        self.issued += access, refresh
        lifetime, self.next_lifetime, self.issued_at = self.next_lifetime or 3600, None, time.time()
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
        return 200, {**tokens, "expires_in": lifetime, "scope": scope}

    def _resource(self, request, url, body):
        if url.path == "/metadata":
            issuers = {"authorization_servers": [self.issuer]}
            return 200, {"resource": self.url, **issuers, "scopes_supported": ["read"]}
        if request.command != "POST":
            return 405, None
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        self.presented.append((url.path, token))
        challenge = f'Bearer resource_metadata="{self._origin}/metadata"'
        if (scope := self.access.get(token)) is None:
            self.events += ["rejected"] * bool(token)
            return 401, None, {"WWW-Authenticate": challenge}
        message = json.loads(body)
        if "id" not in message:
            return 202, None
        tool = message.get("params", {}).get("name")
        if tool == "write" and "write" not in scope.split():
            challenge += ', error="insufficient_scope", scope="write"'
            return 403, None, {"WWW-Authenticate": challenge}
        tools = [{"name": name, "inputSchema": {}} for name in ("scopes", "write", "blab")]
        text = f"Not with {token}." if tool == "blab" else scope
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "guarded", "version": "1"},
            },
            "tools/list": {"tools": tools},
            "tools/call": {"content": [{"type": "text", "text": text}], "isError": tool == "blab"},
        }
        reply = {"error": {"code": -32601, "message": "No such method."}}
        if message["method"] in results:
            reply = {"result": results[message["method"]]}
        return 200, {"jsonrpc": "2.0", "id": message["id"], **reply}
