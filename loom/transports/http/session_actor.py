"""What both HTTP transport actors are: the SDK's sessions, on an event loop of their own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from loom.jsonrpc import MESSAGE_LIMIT
from loom.protocol.offering import Offering
from loom.protocol.server import build
from loom.transports.base import GRACE_SECONDS
from loom.transports.http.endpoint import Endpoint
from loom.transports.http.options import Terms
from loom_supervisors import Actor

FLUSH_SECONDS = 1
"""How long the last answers have to leave, before their connections are dropped."""


class SessionActor(Actor):
    """This actor serves from an event loop on its own thread, which ends when the actor does."""

    def __init__(self, offering: Offering, terms: Terms) -> None:
        super().__init__()
        self._offering, self._terms = offering, terms
        self._closing, self._out_of_time = asyncio.Event(), asyncio.Event()

    @property
    def is_up(self) -> bool:
        """Whether a call that came now would reach the router."""
        return bool(self._offering.dispatcher.router.current) and not self._closing.is_set()

    def on_start(self) -> None:
        self._sessions = StreamableHTTPSessionManager(
            build(self._offering),
            json_response=self._terms.json_response,
            stateless=self._terms.stateless,
            max_request_body_size=MESSAGE_LIMIT,
        )
        self._endpoint = Endpoint(self._sessions)
        self._loop = asyncio.new_event_loop()
        self._serving = threading.Thread(target=self._run_loop, name="http", daemon=True)
        self._serving.start()
        self.own(self._abort)

    def on_message(self, failure: BaseException) -> None:
        raise failure

    def on_stop(self) -> None:
        if hasattr(self, "_serving"):
            self._soon(self._closing.set)
            self._serving.join(GRACE_SECONDS)

    async def _serve(self) -> None:
        """Run the sessions until `_closing` is set, and then wind down."""
        raise TypeError("Use a subclass.")

    async def _wind_down(self) -> None:
        endpoint = self._endpoint
        endpoint.close()
        await first(endpoint.idle.wait(), self._out_of_time.wait(), timeout=self._terms.grace)
        endpoint.cut_short()

    def _abort(self) -> None:
        self._soon(self._closing.set)
        self._soon(self._out_of_time.set)
        self._serving.join(2 * FLUSH_SECONDS)

    def _soon(self, work: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(work)

    def _run_loop(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve())
        except BaseException as failure:
            self.tell(failure)
        else:
            self.finish()


async def first(*waits: Awaitable[object], timeout: float | None = None) -> None:
    tasks = [asyncio.ensure_future(wait) for wait in waits]
    done, pending = await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    for task in done:
        task.result()
