"""A bare HTTP client of either era, and `loom mcp --http` as a process."""

import itertools
import json
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPSConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

from support.command import SERVE
from support.waiting import until
from support.wire import NEW, handshake, request, text_of

TOKEN = "a-token-for-tests-0123456789abcdef"


def messages(response):
    """The JSON-RPC messages of a response, as they come."""
    if not response.headers["content-type"].startswith("text/event-stream"):
        yield json.load(response)
        return
    for line in response:
        if line.startswith(b"data: "):
            yield json.loads(line[6:])


def answer_on(connection):
    """The answer to what was submitted, past any progress that a slow call reports."""
    return next(each for each in messages(connection.getresponse()) if "id" in each)


class Web:
    """Each request has its own connection, which closing the response closes."""

    def __init__(self, url, revision=NEW, token=TOKEN, tls=None):
        self.url, self.revision, self._tls = urlsplit(url), revision, tls
        self.last_id = None
        self._ids = itertools.count(1)
        self.headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": revision,
            **({"Authorization": f"Bearer {token}"} if token else {}),
        }
        if revision < NEW:
            hello, initialized = handshake(revision)
            with self.post(hello) as response:
                assert "result" in next(messages(response))
            if session := response.headers["mcp-session-id"]:
                self.headers["Mcp-Session-Id"] = session
            self.post(initialized).close()

    def connect(self):
        if self._tls:
            return HTTPSConnection(self.url.netloc, timeout=20, context=self._tls)
        return HTTPConnection(self.url.netloc, timeout=20)

    def submit(self, body, headers=None, method="POST"):
        """Send, and return the connection without waiting for the response."""
        headers = {**self.headers, **(headers or {})}
        if isinstance(body, dict):
            headers["Mcp-Method"] = body["method"]
            if name := body.get("params", {}).get("name"):
                headers["Mcp-Name"] = name
            body = json.dumps(body).encode()
        connection = self.connect()
        connection.request(method, self.url.path, body, headers)
        return connection

    def post(self, body, headers=None, method="POST"):
        connection = self.submit(body, headers, method)
        response = connection.getresponse()
        if connection.sock:
            connection.sock.close()  # The response's own file keeps it open.
        return response

    def request(self, method, **params):
        self.last_id = next(self._ids)
        return request(self.last_id, method, params, self.revision)

    def tool_call(self, tool, /, **arguments):
        meta = {"progressToken": 1}
        return self.request("tools/call", name=tool, arguments=arguments, _meta=meta)

    def call(self, tool, /, **arguments):
        with self.post(self.tool_call(tool, **arguments)) as response:
            return text_of(list(messages(response))[-1])

    def ask(self, method, /, **params):
        """The answer to a request."""
        headers = {"Mcp-Name": params["uri"]} if "uri" in params else {}
        with self.post(self.request(method, **params), headers) as response:
            return list(messages(response))[-1]

    def status(self, **headers):
        """The status that `tools/list` gets with these headers."""
        with self.post(self.request("tools/list"), headers) as response:
            return response.status

    def listen(self):
        """An open stream of notifications."""
        if self.revision < NEW:
            response = self.post(None, method="GET")
        else:
            wanted = {"toolsListChanged": True}
            response = self.post(self.request("subscriptions/listen", notifications=wanted))
        assert response.status == 200
        return response


@contextmanager
def serving(cwd, *flags, command=SERVE, token=TOKEN):
    """A server that has said where it listens: its `process`, `url` and `output()`."""
    env = {**os.environ, "LOOM_MCP_AUTH_TOKEN": token or ""}
    with tempfile.TemporaryFile("a+b") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        process = subprocess.Popen([*command, *map(str, flags)], cwd=cwd, env=env, **streams)

        def output():
            return os.pread(file.fileno(), 1 << 24, 0).decode()

        def url():
            assert process.poll() is None, output()
            return re.search(r"serving at (\S+)\n", output())

        try:
            yield SimpleNamespace(process=process, url=until(url, 30)[1], output=output)
        finally:
            process.kill()
            process.wait()
            print(output())
