"""The stdio transport actor: one session of the SDK's server, on the lasting connection."""

import asyncio
from typing import Self

from mcp.server.lowlevel import NotificationOptions
from mcp.shared.message import SessionMessage

from loom.protocol.offering import Offering
from loom.protocol.server import build
from loom.transports.connection import Connection
from loom.transports.shortcut import Shortcut
from loom_supervisors import Actor


class StdioTransport(Actor):
    def __init__(self, offering: Offering, connection: Connection) -> None:
        super().__init__()
        self._offering = offering
        self._connection = connection
        self._streams: _Streams | None = None
        self._tasks: list[asyncio.Task[object]] = []

    def on_start(self) -> None:
        self._server = build(self._offering)
        self._connection.soon(self._attach)
        self.own(lambda: self._connection.soon(self._detach))

    def on_message(self, failure: BaseException) -> None:
        raise failure

    def _attach(self) -> None:
        streams = self._streams = _Streams(
            self._connection, Shortcut(self._offering, self._connection)
        )
        options = self._server.create_initialization_options(
            NotificationOptions(tools_changed=True)
        )
        session = asyncio.ensure_future(self._server.run(streams, streams, options))
        session.add_done_callback(self._session_ended)
        drained = asyncio.ensure_future(self._connection.drained.wait())
        drained.add_done_callback(lambda _: self.finish())
        self._tasks = [session, drained]

    def _session_ended(self, session: asyncio.Task[None]) -> None:
        error = None if session.cancelled() else session.exception()
        self.tell(error or RuntimeError("The SDK's server returned early."))

    def _detach(self) -> None:
        if self._streams:
            # First, or the SDK would answer its requests with "connection closed".
            self._streams.attached = False
            self._streams.shortcut.close()
            self._connection.end_session()
        for task in self._tasks:
            task.cancel()


class _Streams:
    """The SDK's read stream and write stream."""

    def __init__(self, connection: Connection, shortcut: Shortcut) -> None:
        self.attached = True
        self.shortcut = shortcut
        self._connection = connection
        self._inbox = connection.inbox

    async def receive(self) -> SessionMessage:
        while self.shortcut.take(message := await self._inbox.get()):
            continue
        return SessionMessage(message)

    async def send(self, item: SessionMessage, /) -> None:
        if self.attached:
            data = item.message.model_dump(by_alias=True, exclude_unset=True)
            self.shortcut.learn(data)
            self._connection.send(data)

    async def aclose(self) -> None:
        """The connection stays open."""

    def __aiter__(self) -> Self:
        return self

    __anext__ = receive

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
