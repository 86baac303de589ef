"""The stdio transport actor: one session of the SDK's server, on the lasting connection."""

import asyncio

from mcp.shared.message import SessionMessage

from loom.jsonrpc import Stream
from loom.protocol.offering import Offering
from loom.protocol.server import build
from loom.transports.connection import Connection
from loom.transports.direct import DirectCalls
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
        streams = self._streams = _Streams(self._offering, self._connection)
        options = self._server.create_initialization_options()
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
            self._streams.direct.close()
            self._connection.end_session()
        for task in self._tasks:
            task.cancel()


class _Streams(Stream):
    """The SDK's read stream and write stream."""

    def __init__(self, offering: Offering, connection: Connection) -> None:
        self.attached = True
        self.direct = DirectCalls(offering, connection)
        self._connection = connection
        self._inbox = connection.inbox

    async def receive(self) -> SessionMessage:
        while self.direct.take(message := await self._inbox.get()):
            continue
        return SessionMessage(message)

    async def send(self, item: SessionMessage, /) -> None:
        if self.attached:
            self._connection.send(item.message.model_dump(by_alias=True, exclude_unset=True))
