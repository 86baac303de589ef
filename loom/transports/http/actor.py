"""The HTTP transport actor: one run of uvicorn and the SDK's sessions, on the lasting socket.

If it dies, calls in flight get error -32603, new connections wait for the next actor, and old
sessions get 404. On a signal, the port closes, notification streams end, and calls that outlast the
grace time get that error. `Running.stop` gives them at most 3 s.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import Receive, Scope, Send

from loom.protocol.offering import Offering
from loom.transports.http.connections import Acceptor
from loom.transports.http.listener import PATH, Listener
from loom.transports.http.options import HttpOptions
from loom.transports.http.routes import asks_for_health, at_path, health
from loom.transports.http.session_actor import FLUSH_SECONDS, SessionActor, first

_KEEP_ALIVE_SECONDS = 75
"""Longer than clients keep an idle connection, so that none sends on one that is closing."""


class HttpTransport(SessionActor):
    def __init__(self, offering: Offering, http: HttpOptions, listener: Listener) -> None:
        super().__init__(offering, http)
        self._listener = listener

    def on_start(self) -> None:
        if self._listener.drains:
            self.finish()
            return
        super().on_start()
        self._listener.on_drain = lambda: self._soon(self._apply_drains)
        self._soon(self._apply_drains)

    def describe(self) -> dict[str, Any]:
        return {"url": self._listener.url}

    def _apply_drains(self) -> None:
        if self._listener.drains:
            self._closing.set()
        if self._listener.drains > 1:
            self._out_of_time.set()

    async def _serve(self) -> None:
        guarded = self._listener.guarded(at_path(PATH, self._endpoint))

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            await (health(self.is_up) if asks_for_health(scope) else guarded)(scope, receive, send)

        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        config.load()
        server = _Uvicorn(config, self._listener, self._closing, self._wind_down)
        async with self._sessions.run():
            await server.serve([])

    async def _wind_down(self) -> None:
        if self._listener.drains:
            self._listener.socket.close()  # No actor follows, so refuse rather than queue.
        await super()._wind_down()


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
        await first(super().main_loop(), self._acceptor.run(), self._closing.wait())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        connections = self.server_state.connections
        for connection in list(connections):
            connection.shutdown()
        await self._wind_down()
        with suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                while connections:
                    await asyncio.sleep(0.005)
        for connection in list(connections):
            connection.transport.abort()
        if tasks := self.server_state.tasks:
            await asyncio.wait(tasks, timeout=FLUSH_SECONDS / 2)
