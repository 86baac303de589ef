"""A stdio client's connection. It belongs to the process, and outlives every transport actor."""

import asyncio
import selectors
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from loom import jsonrpc
from loom.jsonrpc import INTERNAL_ERROR, Request, RequestId
from loom.protocol.exchange import REPLAYED
from loom.transports.base import GRACE_SECONDS
from loom.transports.pipes import Pipes
from loom_tools.system.platform import MACOS

if TYPE_CHECKING:
    from mcp_types import JSONRPCMessage

Message: TypeAlias = "Request | JSONRPCMessage"
"""Only a client's answer to the server has one of the SDK's types."""

_HANDSHAKE = ("initialize", "notifications/initialized")
_DISPENSABLE = ("notifications/progress", "notifications/message")
"""What a client that is far behind goes without."""
_INTERRUPTED = "Loom stopped or restarted during this call. It may have done part of its work."


def _selector() -> selectors.BaseSelector:
    """Not epoll, which refuses a plain file: `loom mcp < requests.jsonl`.

    `select` cannot watch a descriptor above 1,023, but on macOS `poll` cannot watch a terminal.
    """
    return selectors.SelectSelector() if MACOS else selectors.PollSelector()


class Connection:
    """A connection keeps the handshake for a new session, and the requests that need an answer.

    Only `send`, `soon`, `drain` and `close` may be called from outside the loop's thread.
    """

    def __init__(self) -> None:
        self.loop = asyncio.SelectorEventLoop(_selector())
        self.drained = asyncio.Event()
        self.lock = threading.RLock()
        """Held while a request is settled and answered, so that it gets one answer."""
        self._pipes = Pipes(self.loop, self._receive, self._drain)
        self.inbox: asyncio.Queue[Message] = asyncio.Queue()
        """The messages for the current session, or for the next if there is none."""
        self.hello: dict[str, Any] = {}
        """The params of the client's `initialize`, once that has been accepted."""
        self._handshake: dict[str, Message] = {}
        self._pending: dict[RequestId, Request] = {}
        self._answered = asyncio.Event()
        self._draining: asyncio.Task[None] | None = None
        self._thread = threading.Thread(target=self.loop.run_forever, name="stdio", daemon=True)
        self._thread.start()

    def soon(self, work: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self.loop.call_soon_threadsafe(work)

    def drain(self) -> None:
        self.soon(self._drain)

    def close(self) -> None:
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._wind_up(), self.loop).result(1)
        self.soon(self.loop.stop)
        self._thread.join()
        self.loop.close()
        self._pipes.restore()

    def send(self, data: dict[str, Any]) -> None:
        if "method" in data:
            if not (data["method"] in _DISPENSABLE and self._pipes.congested):
                self._pipes.write(jsonrpc.encode(data))
        elif data.get("id") != REPLAYED:
            with self.lock:
                request = self._settle(data.get("id"))
                self._pipes.write(jsonrpc.encode(data))
            if request and request.method == "initialize" and "result" in data:
                self._handshake[request.method] = request._replace(id=REPLAYED)
                self.hello = request.params or {}

    def end_session(self) -> None:
        """Fail the tool calls that had begun, and prepare all else for a new session."""
        unread = [self.inbox.get_nowait() for _ in range(self.inbox.qsize())]
        unread = [message for message in unread if getattr(message, "id", None) != REPLAYED]
        waiting = {message.id for message in unread if isinstance(message, Request)}
        again = [self._handshake[step] for step in _HANDSHAKE if step in self._handshake]
        for id, request in list(self._pending.items()):
            if id in waiting:
                continue
            if request.method == "tools/call":
                self.fail(id)
            else:
                again.append(request)
        self.inbox = asyncio.Queue()
        for message in (*again, *(message for message in unread if message not in again)):
            self.inbox.put_nowait(message)

    def _receive(self, line: bytes, whole: bool) -> None:
        try:
            message = jsonrpc.decode_request(line, whole)
        except jsonrpc.BadMessage as bad:
            self._pipes.write(bad.answer)
            return
        if isinstance(message, Request) and message.id is not None:
            self._pending[message.id] = message
        elif isinstance(message, Request):
            if message.method in _HANDSHAKE:
                self._handshake[message.method] = message
            elif message.method == "notifications/cancelled":
                self._settle((message.params or {}).get("requestId"))
        self.inbox.put_nowait(message)

    def _settle(self, id: object) -> Request | None:
        if self._draining:
            self.soon(self._answered.set)
        return self._pending.pop(id, None) if isinstance(id, int | str) else None

    def fail(self, id: RequestId, said: str = _INTERRUPTED) -> None:
        with self.lock:
            if self._settle(id):
                self._pipes.write(jsonrpc.error(id, INTERNAL_ERROR, said))

    def _unanswered(self) -> list[RequestId]:
        with self.lock:
            requests = list(self._pending.items())
        return [id for id, each in requests if each.method != "subscriptions/listen"]

    def _drain(self) -> None:
        self._pipes.stop_reading()
        self._draining = self._draining or self.loop.create_task(self._await_answers())

    async def _await_answers(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                while self._unanswered():
                    self._answered.clear()
                    await self._answered.wait()
                await self._pipes.flushed()
        self.drained.set()

    async def _wind_up(self) -> None:
        self._pipes.stop_reading()
        for id in self._unanswered():
            self.fail(id)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._pipes.flushed(), 0.25)
