"""The stdio transport actor: one session on the lasting connection. It loads the SDK on demand."""

import asyncio

from loom.jsonrpc import NO_SDK, Json, Request, load_sdk
from loom.protocol.offering import Offering
from loom.transports.connection import Connection, Message
from loom.transports.direct import DirectCalls
from loom_supervisors import Actor


class StdioTransport(Actor):
    def __init__(self, offering: Offering, connection: Connection) -> None:
        super().__init__()
        self._connection = connection
        self._session = _Session(offering, connection)
        self._tasks: list[asyncio.Task[object]] = []

    def on_start(self) -> None:
        self._connection.soon(self._attach)
        self.own(lambda: self._connection.soon(self._detach))

    def on_message(self, failure: BaseException) -> None:
        raise failure

    def _attach(self) -> None:
        session = asyncio.ensure_future(self._session.run())
        session.add_done_callback(self._session_ended)
        drained = asyncio.ensure_future(self._connection.drained.wait())
        drained.add_done_callback(lambda _: self.finish())
        self._tasks = [session, drained]

    def _session_ended(self, session: asyncio.Task[None]) -> None:
        error = None if session.cancelled() else session.exception()
        self.tell(error or RuntimeError("The SDK's server returned early."))

    def _detach(self) -> None:
        # First, or the SDK would answer its requests with "connection closed".
        self._session.attached = False
        self._session.direct.close()
        self._connection.end_session()
        for task in self._tasks:
            task.cancel()


class _Session:
    """A session answers directly until it cannot, and then passes messages to and from the SDK."""

    def __init__(self, offering: Offering, connection: Connection) -> None:
        self.attached = True
        self.direct = DirectCalls(offering, connection)
        self._offering, self._connection = offering, connection
        self._first: list[Message] = []

    async def run(self) -> None:
        self._inbox = self._connection.inbox
        while not self._first:
            message = await self._next(before_sdk=True)
            try:
                # This holds up the loop, so later messages keep their order.
                load_sdk()
                from loom.transports.sdk_session import serve
            except (ImportError, OSError) as fault:
                if isinstance(message, Request) and message.id is not None:
                    self._connection.fail(message.id, NO_SDK.format(fault))
            else:
                self._first = [*self.direct.opening, message]
        await serve(self._offering, self._receive, self._send)

    async def _receive(self) -> Message:
        return self._first.pop(0) if self._first else await self._next(before_sdk=False)

    def _send(self, message: Json) -> None:
        if self.attached:
            self._connection.send(message)

    async def _next(self, *, before_sdk: bool) -> Message:
        while self.direct.take(message := await self._inbox.get(), before_sdk=before_sdk):
            continue
        return message
