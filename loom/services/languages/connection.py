"""JSON-RPC with a language server, over the standard streams of a child process."""

import itertools
import json
import re
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from loom_tools.api.requests import Data

Fail = Callable[[str], NoReturn]

_MESSAGE_LIMIT = 64 << 20
_FLOOD_BYTES, _FLOOD_SECONDS = 64 << 20, 10
"""How much may come unasked, in how long."""
_LEAST_COST = 2048
"""The bytes that a small message counts for, since each takes time to read."""
_HEADER = re.compile(rb"([\w-]+): *(.*?)\r?\n")


class Connection:
    """Each stream has a thread, so a server that neither reads nor writes blocks no caller.

    `receive` gets the server's notifications and requests, on the reading thread, and returns a
    request's result. Any thread may call `fail`.
    """

    def __init__(self, recipe: Data, receive: Callable[[str, Any], Any], fail: Fail) -> None:
        self._receive = receive
        self._fail = fail
        self._ids = itertools.count(1)
        self._pending: dict[int, Future[Data]] = {}
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._last_words: deque[str] = deque(maxlen=3)
        self._unasked, self._counted_since = 0, time.monotonic()
        pipe, root, environment = subprocess.PIPE, recipe["root"], recipe["environment"]
        try:
            self._process = process = subprocess.Popen(
                recipe["command"], cwd=root, env=environment, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except (OSError, ValueError) as error:
            fail(f"it could not be started ({error})")
        self._logging = _run(self._read_log, process.stderr)
        _run(self._write, process.stdin)
        _run(self._read, process.stdout)
        _run(self._report_exit)

    def request(self, method: str, params: object) -> Future[Data]:
        """The future is of the whole response. Cancelling it cancels the request."""
        id = next(self._ids)
        response = self._pending[id] = Future()

        def forget(_: object) -> None:
            if self._pending.pop(id, None):
                self.notify("$/cancelRequest", {"id": id})

        response.add_done_callback(forget)
        self._send({"id": id, "method": method, "params": params})
        return response

    def ping(self) -> Future[Data]:
        """The protocol has a server refuse a request that it does not know, which shows life."""
        return self.request("$/ping", {})

    def notify(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def _send(self, message: Data) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._outbox.put(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError):
            while True:
                stream.write(self._outbox.get())
                stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        try:
            while body := self._read_body(stream):
                self._dispatch(json.loads(body), len(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            self._fail(f"it broke the protocol ({error})")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
            return
        self._fail("it closed its output")

    def _read_body(self, stream: IO[bytes]) -> bytes:
        length = None
        while (line := stream.readline(1024)).strip():
            if not (header := _HEADER.fullmatch(line)):
                raise ValueError(f"it printed {line[:80].decode(errors='replace').strip()!r}")
            if header[1].lower() == b"content-length":
                length = int(header[2])
            else:
                self._count(len(line))
        if not line:
            return b""
        if not length or not 0 < length <= _MESSAGE_LIMIT:
            raise ValueError(f"a message must have a length, of {_MESSAGE_LIMIT >> 20} MiB at most")
        return stream.read(length)

    def _dispatch(self, message: Data, size: int) -> None:
        if "method" in message:
            self._count(size)
            result = self._receive(message["method"], message.get("params"))
            if "id" in message:
                self._send({"id": message["id"], "result": result})
        elif not (response := self._pending.pop(message["id"], None)):
            self._count(size)
        elif response.set_running_or_notify_cancel():
            response.set_result(message)

    def _read_log(self, stream: IO[bytes]) -> None:
        while chunk := stream.read1(1 << 16):  # type: ignore[attr-defined]
            self._count(len(chunk), least=0)
            lines = chunk[-2000:].decode(errors="replace").splitlines()
            self._last_words += [line.strip()[:200] for line in lines if line.strip()]

    def _count(self, size: int, least: int = _LEAST_COST) -> None:
        if time.monotonic() - self._counted_since > _FLOOD_SECONDS:
            self._unasked, self._counted_since = 0, time.monotonic()
        self._unasked += max(size, least)
        if self._unasked > _FLOOD_BYTES:
            self._fail("it flooded its output")

    def _report_exit(self) -> None:
        code = self._process.wait()
        from loom_supervisors import Port

        self._logging.join(0.2)
        words = " | ".join(self._last_words.copy()) if code >= 0 else ""
        self._fail(f"it {Port.explain(code)}" + (f" ({words})" if words else ""))


def _run(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread
