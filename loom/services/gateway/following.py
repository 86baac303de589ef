"""Keeping up with one session of an upstream: its other lists, and the resources followed."""

import asyncio
from contextlib import suppress

import mcp_types as types
from mcp.client.client import Client
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from loom.services.gateway.callers import current_job
from loom.services.gateway.connect import CONNECT_SECONDS, explain
from loom.services.gateway.link import Link
from loom.services.gateway.listing import instructions_of, read_list
from loom.services.gateway.offers import Offers
from loom.telemetry import log
from loom_tools import ToolError

_KINDS = {"resources": ("resources", "resourceTemplates"), "prompts": ("prompts",)}
_RETRY_SECONDS = 5


class Following:
    """It lives on the session's loop, beside the calls, none of which waits for it."""

    def __init__(self, client: Client, link: Link, offers: Offers) -> None:
        self._client = client
        self._link = link
        self._offers = offers
        self._stale = set(_KINDS)
        self._lists_changed = asyncio.Event()
        self._holds_changed = asyncio.Event()
        self._subscribed: set[str] = set()
        self._subscribing = asyncio.Lock()
        """Allows one change of the subscriptions at a time."""
        self._stream: asyncio.Task[None] | None = None

    async def run(self) -> None:
        await asyncio.gather(self._keep_lists(), self._keep_subscriptions())

    def changed(self, kind: str) -> None:
        """A burst of changes costs one more reading of the list."""
        self._stale.add(kind)
        self._lists_changed.set()

    def updated(self, uris: set[str]) -> None:
        for name in self._link.subscriptions.names_of(uris):
            self._offers.updated(name)

    async def subscribe(self, uris: set[str]) -> None:
        """Return once the upstream has agreed to tell of changes to these, or raise its refusal."""
        async with self._subscribing:
            resources = self._client.server_capabilities.resources
            if not (resources and resources.subscribe):
                said = f"The server {self._link.server.name} does not tell of changes to resources."
                raise ToolError(said)
            await self._subscribe_to(self._subscribed | uris)
        self._holds_changed.set()

    async def _keep_lists(self) -> None:
        link = self._link
        if link.remember_offered({"instructions": instructions_of(self._client, link)}):
            self._offers.announce_changes()
        while True:
            self._lists_changed.clear()
            while self._stale:
                kind, read, lacks = self._stale.pop(), {}, dict(link.offered.get("lacks", {}))
                for each in _KINDS[kind]:
                    read[each], lacks[each] = await read_list(self._client, link, each)
                if link.remember_offered(read | {"lacks": lacks}):
                    self._offers.announce_changes()
            await self._lists_changed.wait()

    async def _keep_subscriptions(self) -> None:
        """Take up what clients followed before this session, and end what they stop following."""
        loop, subscriptions = asyncio.get_running_loop(), self._link.subscriptions

        def dropped() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._holds_changed.set)

        subscriptions.on_drop = dropped
        resources = self._client.server_capabilities.resources
        while resources and resources.subscribe:
            self._holds_changed.clear()
            try:
                await self._catch_up()
            except Exception as error:
                cause = self._link.expanded.redact(explain(error))
                log.info("%s refused a subscription: %s", self._link.server.name, cause)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                await self._holds_changed.wait()

    async def _catch_up(self) -> None:
        async with self._subscribing, asyncio.timeout(CONNECT_SECONDS):
            before = set(self._subscribed)
            try:
                await self._subscribe_to(self._link.subscriptions.wanted())
            finally:
                self.updated(self._subscribed - before)  # They may have changed unseen.

    async def _subscribe_to(self, wanted: set[str]) -> None:
        if wanted == self._subscribed:
            return
        if self._client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            await self._listen(wanted)
            return
        send, refusal = self._client.session.send_request, None
        for uri in self._subscribed - wanted:
            self._subscribed.discard(uri)
            with suppress(MCPError):
                ending = types.UnsubscribeRequest(params=types.UnsubscribeRequestParams(uri=uri))
                await send(ending, types.EmptyResult)
        for uri in wanted - self._subscribed:
            try:
                request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
                await send(request, types.EmptyResult)
                self._subscribed.add(uri)
            except MCPError as error:  # One that has gone must not keep the others from returning.
                refusal = error
        if refusal:
            raise refusal

    async def _listen(self, wanted: set[str]) -> None:
        """A stream's URIs are fixed, so a new one opens before the old one ends."""
        old, new = self._stream, None
        if wanted:
            opened = asyncio.get_running_loop().create_future()
            new = asyncio.create_task(self._hold_stream(wanted, opened))
            try:
                await opened
            except BaseException:
                new.cancel()
                raise
        self._stream, self._subscribed = new, wanted
        if old:
            old.cancel()

    async def _hold_stream(self, uris: set[str], opened: asyncio.Future[None]) -> None:
        current_job.set(None)  # The stream outlasts the call that opened it.
        try:
            async with self._client.listen(resource_subscriptions=sorted(uris)) as events:
                opened.set_result(None)
                async for _ in events:  # They reach the session's message handler too.
                    continue
        except Exception as error:
            if not opened.done():
                opened.set_exception(error)
                return
        await asyncio.sleep(_RETRY_SECONDS)
        self._subscribed = set()
        self._holds_changed.set()
