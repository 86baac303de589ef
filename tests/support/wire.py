"""A client of bare JSON lines, for what the SDK's client would not send or would not show."""

import itertools
import json
import os
import select
import subprocess
import tempfile

import psutil

from support.command import SERVE

OLD, NEW = "2025-11-25", "2026-07-28"
"""The latest revision of each era."""

_CLIENT = {"name": "wire", "version": "1"}


def request(id, method, params=None, revision=NEW, client=_CLIENT):
    params = dict(params or {})
    if revision >= NEW:
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientInfo": client,
            "io.modelcontextprotocol/clientCapabilities": {},
            **params.get("_meta", {}),
        }
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def handshake(revision=OLD, client=_CLIENT):
    """The two messages that open an old-era connection. The answer has the id "hello"."""
    params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
    return [
        {"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
    ]


def lines(*messages):
    return "".join(f"{json.dumps(message)}\n" for message in messages)


def text_of(answer):
    assert "result" in answer, answer
    [block] = answer["result"]["content"]
    return block["text"]


class Wire:
    """A server process, for `with`. Its output is read only while a method waits for a message.

    Every line of that output must be JSON in UTF-8. `env` replaces the test's environment.
    """

    def __init__(self, cwd, command=SERVE, revision=NEW, env=None, client="wire"):
        self.client = {**_CLIENT, "name": client}
        self.revision = revision
        self.unclaimed = []
        """Messages that came while another was awaited: notifications, and other answers."""
        self._ids = itertools.count(1)
        self._buffer = b""
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._stderr}
        self.process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=env, **pipes)

    def __enter__(self):
        """Returns once the server answers. `hello` is its account of itself."""
        try:
            if self.revision >= NEW:
                self.hello = self.ask("server/discover")["result"]
            else:
                self.write(lines(*handshake(self.revision, self.client)).encode())
                self.hello = self.answer("hello")["result"]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        with self._stderr, self.process:
            print(self.stderr())

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def notify(self, method, **params):
        self.write(lines({"jsonrpc": "2.0", "method": method, "params": params}).encode())

    def send(self, method, **params):
        """Send a request, and return its id."""
        id = next(self._ids)
        self.write(lines(request(id, method, params, self.revision, self.client)).encode())
        return id

    def begin(self, tool, /, **arguments):
        """Send a tool call, and return its id."""
        return self.send("tools/call", name=tool, arguments=arguments)

    def ask(self, method, **params):
        """Send a request, and return the whole answer."""
        return self.answer(self.send(method, **params))

    def call(self, tool, /, **arguments):
        """The text of a tool call that must succeed."""
        answer = self.answer(self.begin(tool, **arguments))
        text = text_of(answer)
        assert not answer["result"].get("isError"), text
        return text

    def refused(self, kind, tool, /, **arguments):
        """The text of a tool call that must fail as `kind`."""
        answer = self.answer(self.begin(tool, **arguments))
        text = text_of(answer)
        assert answer["result"]["isError"] and text.startswith(f"error[{kind}]: "), text
        return text

    def answer(self, id):
        return self.expect(lambda message: "method" not in message and message["id"] == id)

    def expect(self, wanted):
        """Take the first message that is `wanted`, waiting for it if need be."""
        for index, message in enumerate(self.unclaimed):
            if wanted(message):
                return self.unclaimed.pop(index)
        while not wanted(message := self._receive()):
            self.unclaimed.append(message)
        return message

    def descendants(self):
        return [child.pid for child in psutil.Process(self.process.pid).children(recursive=True)]

    def stderr(self):
        return os.pread(self._stderr.fileno(), 1 << 24, 0).decode(errors="replace")

    def _receive(self):
        output = self.process.stdout.fileno()
        while b"\n" not in self._buffer:
            assert select.select([output], [], [], 30)[0], "the server is silent"
            chunk = os.read(output, 1 << 16)
            assert chunk, "the server closed its output"
            self._buffer += chunk
        line, _, self._buffer = self._buffer.partition(b"\n")
        return json.loads(line.decode(), parse_constant=_not_json)


def _not_json(constant):
    raise AssertionError(f"the server sent {constant}, which is not JSON")
