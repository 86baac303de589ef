"""Accepting HTTP connections, so that clients who stall cannot use up the descriptors.

asyncio's own server takes every connection, and with no descriptor left logs each failed try.

Connections may use all but 512 of the descriptors, or half if that is more, so that workers can
still start. At that limit, one that has kept the server waiting for over a second is dropped. One
that waits for Loom never is, so if all do, new clients wait. The log gets one warning a minute.
"""

import asyncio
import math
import resource
import socket
import time
from contextlib import suppress

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from loom.telemetry import log
from loom.transports.http.listener import Listener

STALL_SECONDS = 20
"""How long a client may be silent in the middle of a request."""
_CROWDED_SECONDS = 1
"""How long a connection may keep the server waiting, when others wait for its place."""
_RESERVE = 512
"""The descriptors that are kept for workers, or half of all if that is less."""


class _Connection(H11Protocol):
    """One client's connection, from before its TLS handshake."""

    def __init__(self, server: uvicorn.Server) -> None:
        super().__init__(server.config, server.server_state, {})
        self.since = time.monotonic()
        """When it last became the client's turn."""
        self.lost = asyncio.Event()
        self._watchdog: asyncio.TimerHandle | None = None

    @property
    def awaits_client(self) -> bool:
        """Whether it is the client's turn, to send a request or to read an answer."""
        cycle = self.cycle
        return not cycle or cycle.more_body or cycle.response_complete or self.flow.write_paused

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def data_received(self, data: bytes) -> None:
        if self.timeout_keep_alive_task:  # A new request begins.
            self.since = time.monotonic()
        super().data_received(data)
        self._watch()

    def pause_writing(self) -> None:
        self.since = time.monotonic()
        super().pause_writing()

    def on_response_complete(self) -> None:
        self.since = time.monotonic()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost.set()
        self._watch()
        super().connection_lost(exc)

    def _watch(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()
        if self.awaits_client and not self.lost.is_set():
            self._watchdog = self.loop.call_later(STALL_SECONDS, self._drop_if_stalled)

    def _drop_if_stalled(self) -> None:
        if self.awaits_client and not self.timeout_keep_alive_task:
            self.transport.abort()


class Acceptor:
    """An acceptor holds a limited number of connections. The rest wait in the backlog."""

    def __init__(self, server: uvicorn.Server, listener: Listener) -> None:
        self._server, self._listener = server, listener
        self._open: dict[_Connection, asyncio.Task[None]] = {}
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._limit = max(descriptors // 2, descriptors - _RESERVE)
        self._warned = -math.inf

    async def run(self) -> None:
        with self._listener.socket.dup() as listening:  # The original may be closed at any time.
            listening.setblocking(False)
            while True:
                try:
                    client, _ = await asyncio.get_running_loop().sock_accept(listening)
                except OSError as error:
                    await self._make_room(str(error))
                    continue
                connection = _Connection(self._server)
                self._open[connection] = asyncio.create_task(self._hold(connection, client))
                await asyncio.sleep(0)  # Accepting does not yield while connections are queued.
                while len(self._open) > self._limit:
                    await self._make_room(f"{self._limit:,} are open, which is the limit")

    async def _hold(self, connection: _Connection, client: socket.socket) -> None:
        """Serve one connection until it closes. Cancelling this drops the connection."""
        tls = self._listener.tls
        try:
            with suppress(OSError):  # The handshake failed.
                await connection.loop.connect_accepted_socket(
                    lambda: connection,
                    client,
                    ssl=tls,
                    ssl_handshake_timeout=STALL_SECONDS if tls else None,
                )
                await connection.lost.wait()
        finally:
            del self._open[connection]
            if connection.transport:
                connection.transport.abort()

    async def _make_room(self, cause: str) -> None:
        """Drop the connection that has kept the server waiting longest, but an idle one last."""
        now = time.monotonic()
        if now > self._warned + 60:
            self._warned = now
            log.warning("HTTP connections must wait (%s). Stalled ones are dropped.", cause)
        slow = [c for c in self._open if c.awaits_client and now > c.since + _CROWDED_SECONDS]
        if slow:
            task = self._open[min(slow, key=lambda c: (bool(c.timeout_keep_alive_task), c.since))]
            task.cancel()
            await asyncio.wait([task])
        else:
            await asyncio.sleep(0.05)
