"""Telling clients that the tool list or a resource has changed."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import mcp_types as types
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import ListenHandler, ResourceUpdated, ServerEvent, ToolsListChanged
from mcp.shared.exceptions import MCPError

from loom.protocol.offering import GUIDE, Offering
from loom.protocol.sessions import Request, connection_of, is_stateless

_SUBSCRIPTION_LIMIT = 1000


def serve_changes(server: Server[Any], offering: Offering) -> None:
    bus = _Bus(offering)

    def notifier(request: Request) -> _Notifier:
        connection = connection_of(request)
        if "notifier" not in connection.state:
            connection.state["notifier"] = _Notifier(connection, bus)
        found: _Notifier = connection.state["notifier"]
        return found

    async def initialized(request: Request, params: object) -> None:
        if not is_stateless(request):
            notifier(request).wanted.add(ToolsListChanged())

    async def subscribe(request: Request, params: types.SubscribeRequestParams) -> Any:
        wanted, event = notifier(request).wanted, ResourceUpdated(params.uri)
        if len(wanted - {ToolsListChanged(), event}) >= _SUBSCRIPTION_LIMIT:
            said = f"A session may follow {_SUBSCRIPTION_LIMIT:,} resources. Unsubscribe from some."
            raise MCPError(types.INVALID_PARAMS, said)
        wanted.add(event)
        return {}

    async def unsubscribe(request: Request, params: types.UnsubscribeRequestParams) -> Any:
        notifier(request).wanted.discard(ResourceUpdated(params.uri))
        return {}

    add = server.add_request_handler
    add("subscriptions/listen", types.SubscriptionsListenRequestParams, ListenHandler(bus))
    server.add_notification_handler(
        "notifications/initialized", types.NotificationParams, initialized
    )
    if server.get_request_handler("resources/list"):
        add("resources/subscribe", types.SubscribeRequestParams, subscribe)
        add("resources/unsubscribe", types.UnsubscribeRequestParams, unsubscribe)


class _Bus:
    """Each listener has its own hold on the offering, which ends with its stream or session."""

    def __init__(self, offering: Offering) -> None:
        self._offering = offering

    async def publish(self, event: ServerEvent) -> None:
        raise TypeError("Changes are announced by the offering.")

    def subscribe(self, listener: Callable[[ServerEvent], None]) -> Callable[[], None]:
        loop, offering = asyncio.get_running_loop(), self._offering

        def deliver(event: ServerEvent) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(listener, event)

        def tools_changed() -> None:
            deliver(ToolsListChanged())
            if offering.has_guide:
                deliver(ResourceUpdated(GUIDE["uri"]))

        holds = ExitStack()
        holds.callback(offering.dispatcher.on_change(tools_changed))
        holds.callback(offering.published.on_change(lambda u: deliver(ResourceUpdated(u))))
        return holds.close


class _Notifier:
    """A notifier serves one session. A slow client gets one of each change, however many came."""

    def __init__(self, connection: Connection, bus: _Bus) -> None:
        self.wanted: set[ServerEvent] = set()
        self._connection = connection
        self._unsent: dict[ServerEvent, None] = {}
        self._sending: asyncio.Task[None] | None = None
        connection.exit_stack.callback(lambda: self._sending and self._sending.cancel())
        connection.exit_stack.callback(bus.subscribe(self._enqueue))

    def _enqueue(self, event: ServerEvent) -> None:
        if event not in self.wanted:
            return
        self._unsent[event] = None
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._unsent:
            del self._unsent[event := next(iter(self._unsent))]
            if isinstance(event, ResourceUpdated):
                await self._connection.send_resource_updated(event.uri)
            else:
                await self._connection.send_tool_list_changed()
