"""Whose roots an upstream of the handshake revisions has.

Most ask once, on connecting, when Loom has no caller to ask, and again when told of a change. So
Loom tells of one before the first call of each client.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import mcp_types as types
from mcp.client.client import Client
from mcp.shared.exceptions import MCPError

from loom.services.gateway.link import Job
from loom.services.gateway.offers import Offers

PREPARING_SECONDS = 1
"""How long a call waits for the upstream to take a log level, or to ask for new roots."""


class Roots:
    """It serves one session with an upstream, on that session's loop."""

    def __init__(self, server: str, offers: Offers) -> None:
        self._server = server
        self._offers = offers
        self._follows_changes: bool | None = None
        """None until the upstream has asked for roots."""
        self._given: tuple[object, int] | None = None
        """The client whose roots it has, and their version."""
        self._offered: set[asyncio.Future[asyncio.Event]] = set()

    async def offer(self, client: Client, job: Job) -> None:
        """Return once the upstream has this caller's roots, if it takes them."""
        if not self._follows_changes or self._given == self._roots_of(job):
            return
        self._offered.add(asked := asyncio.get_running_loop().create_future())
        try:
            await client.session.send_notification(types.RootsListChangedNotification())
            answered = await asyncio.wait_for(asked, PREPARING_SECONDS)
        except TimeoutError:
            self._follows_changes = False
            return
        finally:
            self._offered.discard(asked)
        await answered.wait()
        with suppress(MCPError):  # Once this is answered, the upstream has read the roots.
            ping = types.PingRequest()
            await client.session.send_request(ping, types.EmptyResult, PREPARING_SECONDS)
        if self._given and self._given[0] != job.client:
            job.notes[f"{self._server} still had another client's roots"] = None

    @contextmanager
    def request(self, *, is_between_calls: bool) -> Iterator[None]:
        """While the upstream's request for roots is being answered."""
        if self._follows_changes is None or is_between_calls:  # It may only have been slow.
            self._follows_changes = True
        answered = asyncio.Event()
        for asked in self._offered:
            if not asked.done():
                asked.set_result(answered)
        try:
            yield
        finally:
            answered.set()

    def must_be_emptied(self, job: Job) -> bool:
        """Whether the caller has no roots, and the upstream would go on with another's."""
        return bool(self._given) and not self._roots_of(job)

    def given_by(self, job: Job) -> None:
        self._given = self._roots_of(job)

    def _roots_of(self, job: Job) -> tuple[object, int] | None:
        has_roots = job.call.channel and "roots" in job.call.channel.capabilities
        return (job.client, self._offers.roots_version) if has_roots else None
