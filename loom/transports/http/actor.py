"""The HTTP transport actor: one run of uvicorn and the SDK's sessions, on the lasting socket."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from loom.jsonrpc import MESSAGE_LIMIT
from loom.protocol.offering import Offering
from loom.protocol.server import build
from loom.transports.base import GRACE_SECONDS
from loom.transports.http.connections import Acceptor
from loom.transports.http.endpoint import Endpoint
from loom.transports.http.listener import Listener
from loom.transports.http.options import HttpOptions
from loom_supervisors import Actor

_FLUSH_SECONDS = 1
"""How long the last answers have to leave, before their connections are dropped."""
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients keep an idle connection, so that none sends on one that is closing."""


class HttpTransport(Actor):
    """This actor serves from an event loop on its own thread, which ends when the actor does."""

    def __init__(self, offering: Offering, http: HttpOptions, listener: Listener) -> None:
        super().__init__()
        self._offering, self._http, self._listener = offering, http, listener
        self._closing, self._out_of_time = asyncio.Event(), asyncio.Event()

    def on_start(self) -> None:
        if self._listener.drains:
            self.finish()
            return
        self._sessions = StreamableHTTPSessionManager(
            build(self._offering),
            json_response=self._http.json_response,
            stateless=self._http.stateless,
            max_request_body_size=MESSAGE_LIMIT,
        )
        self._loop = asyncio.new_event_loop()
        self._serving = threading.Thread(target=self._run_loop, name="http", daemon=True)
        self._serving.start()
        self.own(self._abort)
        self._listener.on_drain = lambda: self._soon(self._apply_drains)
        self._soon(self._apply_drains)

    def on_message(self, failure: BaseException) -> None:
        raise failure

    def on_stop(self) -> None:
        if hasattr(self, "_serving"):
            self._soon(self._closing.set)
            self._serving.join(GRACE_SECONDS)

    def describe(self) -> dict[str, Any]:
        return {"url": self._listener.url}

    def _abort(self) -> None:
        self._soon(self._closing.set)
        self._soon(self._out_of_time.set)
        self._serving.join(2 * _FLUSH_SECONDS)

    def _soon(self, work: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(work)

    def _apply_drains(self) -> None:
        if self._listener.drains:
            self._closing.set()
        if self._listener.drains > 1:
            self._out_of_time.set()

    def _run_loop(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
        except BaseException as failure:
            self.tell(failure)
        else:
            self.finish()

    async def _serve(self) -> None:
        endpoint = Endpoint(self._sessions)
        config = uvicorn.Config(
            self._listener.guarded(endpoint),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        config.load()
        server = _Uvicorn(config, self._listener, self._closing, lambda: self._wind_down(endpoint))
        async with self._sessions.run():
            await server.serve([])

    async def _wind_down(self, endpoint: Endpoint) -> None:
        if self._listener.drains:
            self._listener.socket.close()  # No actor follows, so refuse rather than queue.
        endpoint.close()
        await _first(endpoint.idle.wait(), self._out_of_time.wait(), timeout=self._http.grace)
        endpoint.cut_short()


class _Uvicorn(uvicorn.Server):
    """This server stops on an event, where uvicorn polls, and soon drops a silent client."""

    def __init__(
        self,
        config: uvicorn.Config,
        listener: Listener,
        closing: asyncio.Event,
        wind_down: Callable[[], Awaitable[None]],
    ) -> None:
        super().__init__(config)
        self._acceptor = Acceptor(self, listener)
        self._closing, self._wind_down = closing, wind_down

    async def main_loop(self) -> None:
        await _first(super().main_loop(), self._acceptor.run(), self._closing.wait())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        connections = self.server_state.connections
        for connection in list(connections):
            connection.shutdown()
        await self._wind_down()
        with suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_SECONDS):
                while connections:
                    await asyncio.sleep(0.005)
        for connection in list(connections):
            connection.transport.abort()
        if tasks := self.server_state.tasks:
            await asyncio.wait(tasks, timeout=_FLUSH_SECONDS / 2)


async def _first(*waits: Awaitable[object], timeout: float | None = None) -> None:
    tasks = [asyncio.ensure_future(wait) for wait in waits]
    done, pending = await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    for task in done:
        task.result()
