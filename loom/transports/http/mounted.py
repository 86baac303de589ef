"""Streamable HTTP in a host's app: the guards run on the host's loop, and the rest on Loom's."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.types import Receive, Scope, Send

from loom.protocol.offering import Offering
from loom.transports.http.endpoint import restarting
from loom.transports.http.gate import Gate
from loom.transports.http.guards import address_of, is_another_machine, refusal
from loom.transports.http.host_exit import HostExit
from loom.transports.http.mounted_actor import MountedTransport
from loom.transports.http.options import Terms
from loom.transports.http.routes import at_path

_RESTART_SECONDS = 5
_POLL_SECONDS = 0.1


class Mounted:
    """A transport for one lifespan of the host. Making one checks the terms."""

    is_shared = True

    def __init__(self, terms: Terms, path: str) -> None:
        self._terms, self.tokens = terms, terms.tokens
        self.gate = Gate(terms)
        self._guarded = self.gate.guarded(at_path(path, self._hand_over))
        self._actor: MountedTransport | None = None
        self._in_flight = 0
        self._is_open = self._host_is_stopping = False

    @property
    def is_up(self) -> bool:
        actor = self._actor
        return bool(actor and actor.is_ready and actor.is_up and not self._host_is_stopping)

    def open(self, offering: Offering) -> None:
        self._is_open = True
        with suppress(OSError):
            for line in self.gate.notices():
                print(f"loom: {line}", file=sys.stderr, flush=True)

    def actor(self, offering: Offering) -> MountedTransport:
        self._actor = MountedTransport(offering, self._terms)
        return self._actor

    def drain(self) -> None:
        self._is_open = False
        if self._actor:
            self._actor.finish()

    def close(self) -> None:
        self._is_open = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._guarded
        if not self.gate.needs_token and is_another_machine(address_of(scope)):
            app = refusal(403, "Without a token, this server answers only its own machine.")
        await app(scope, receive, send)

    @asynccontextmanager
    async def following_the_host(self) -> AsyncIterator[None]:
        """uvicorn ends a lifespan only after every response, so the endless ones must end first."""
        if not (host := HostExit.find()):
            yield
            return
        following = asyncio.create_task(self._follow(host))
        try:
            yield
        finally:
            following.cancel()
            host.release()

    async def _follow(self, host: HostExit) -> None:
        while not host.has_begun:
            await asyncio.sleep(_POLL_SECONDS)
        self._host_is_stopping = True
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._terms.grace
        while True:  # The host may go on passing requests for a while.
            if (actor := self._actor) and actor.is_ready:
                actor.end_streams()
                if loop.time() >= deadline:
                    actor.cut_short()
            if not self._in_flight:
                host.release()
            await asyncio.sleep(_POLL_SECONDS)

    async def _hand_over(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._in_flight += 1
        try:
            actor = await self._ready_actor()
            await (actor.handle if actor else restarting())(scope, receive, send)
        finally:
            self._in_flight -= 1

    async def _ready_actor(self) -> MountedTransport | None:
        """A request waits through a restart, as it would in a socket's backlog."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_RESTART_SECONDS):
                while self._is_open:
                    if (actor := self._actor) and actor.is_ready:
                        return actor
                    await asyncio.sleep(0.005)
        return None
