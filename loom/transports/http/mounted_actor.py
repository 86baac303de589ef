"""The transport actor of a mounted server, and the way between the host's loop and its own.

So Loom never holds up the host's other routes, and a fault in its sessions ends only this actor.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from starlette.types import Message, Receive, Scope, Send

from loom.protocol.offering import Offering
from loom.transports.http.endpoint import restarting
from loom.transports.http.options import Terms
from loom.transports.http.session_actor import FLUSH_SECONDS, SessionActor


class MountedTransport(SessionActor):
    def __init__(self, offering: Offering, terms: Terms) -> None:
        super().__init__(offering, terms)
        self._requests: set[Future[None]] = set()
        self._has_begun = threading.Event()
        self._has_ended = False

    @property
    def is_ready(self) -> bool:
        return self._has_begun.is_set() and self.alive and not self._closing.is_set()

    def on_start(self) -> None:
        super().on_start()
        self._has_begun.wait()

    def end_streams(self) -> None:
        self._soon(self._endpoint.end_streams)

    def cut_short(self) -> None:
        self._soon(self._endpoint.cut_short)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        """On the host's loop. To the sessions, a request that the host cancels is a disconnect."""
        host = _HostSide(receive, send)
        work = self._endpoint(scope, host.receive, host.send)
        try:
            request = asyncio.run_coroutine_threadsafe(work, self._loop)
        except RuntimeError:  # The loop has closed.
            work.close()
            await restarting()(scope, receive, send)
            return
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        if self._has_ended:
            request.cancel()
        try:
            await asyncio.wait([handled := asyncio.wrap_future(request)])
        finally:
            host.leave()
        if not handled.cancelled():
            handled.result()
        elif not host.has_responded:
            await restarting()(scope, receive, send)

    async def _serve(self) -> None:
        async with self._sessions.run():
            self._has_begun.set()
            await self._closing.wait()
            await self._wind_down()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._endpoint.idle.wait(), FLUSH_SECONDS)

    def _run_loop(self) -> None:
        try:
            super()._run_loop()
        finally:
            self._has_ended = True
            self._has_begun.set()
            for request in self._requests.copy():
                request.cancel()


class _HostSide:
    """A request's `receive` and `send`, for another loop than the one that they belong to."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[Any] | None] = set()
        self._has_left = False
        self.has_responded = False

    async def receive(self) -> Message:
        return await self._cross(self._receive) or {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        """It cannot be cancelled, or the sender would not know whether the message went."""
        self.has_responded = True
        # An OSError is how some hosts say that the client has gone.
        with anyio.CancelScope(shield=True), suppress(OSError):
            await self._cross(partial(self._send, message))

    def leave(self) -> None:
        """On the host's loop: the request is over there, so neither may be called again."""
        self._has_left = True
        for task in filter(None, self._tasks):
            task.cancel()

    async def _cross(self, work: Callable[[], Awaitable[Any]]) -> Any:
        if self._has_left:
            return None
        crossing = asyncio.run_coroutine_threadsafe(self._on_host(work), self._loop)
        return await asyncio.wrap_future(crossing)

    async def _on_host(self, work: Callable[[], Awaitable[Any]]) -> Any:
        self._tasks.add(task := asyncio.current_task())
        try:
            with suppress(asyncio.CancelledError):
                return None if self._has_left else await work()
        finally:
            self._tasks.discard(task)
