"""Telling clients that a list or a resource has changed, and what upstreams say between calls."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import mcp_types as types
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import (
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
)
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import event_to_notification

from loom.protocol.exchange import Json
from loom.protocol.offering import GUIDE, Offering
from loom.protocol.peer import perform
from loom.protocol.published import missing_resource, protocol_errors
from loom.protocol.sessions import Request, caller_of, client_of, connection_of, is_stateless
from loom.services.gateway.link import Link
from loom.services.gateway.names import SUBSCRIBE
from loom.services.gateway.offers import Notice
from loom_tools import Result, ToolError

_SUBSCRIPTION_LIMIT = 1000
_BACKLOG = 100
_LIST_CHANGES: dict[str, ServerEvent] = {
    "notifications/resources/list_changed": ResourcesListChanged(),
    "notifications/prompts/list_changed": PromptsListChanged(),
}
_ALL_LISTS = (ToolsListChanged(), *_LIST_CHANGES.values())


def serve_changes(server: Server[Any], offering: Offering) -> None:
    bus = _Bus(offering)
    stream = ListenHandler(bus)

    def notifier(request: Request) -> _Notifier:
        connection = connection_of(request)
        if "notifier" not in connection.state:
            connection.state["notifier"] = _Notifier(connection, bus)
        found: _Notifier = connection.state["notifier"]
        return found

    async def initialized(request: Request, params: object) -> None:
        if not is_stateless(request):
            notifier(request).wanted.update(_ALL_LISTS)
            notifier(request).hear_notices(offering, client_of(request))

    async def roots_changed(request: Request, params: object) -> None:
        if request.request:  # On stdio, the transport has counted it.
            offering.relayed.roots_version += 1

    async def listen(request: Request, params: types.SubscriptionsListenRequestParams) -> Any:
        """What an upstream will not tell of is left out of the acknowledgement."""
        offering.relayed.note_interest()
        uris = list(dict.fromkeys(params.notifications.resource_subscriptions or ()))
        if len(uris) > _SUBSCRIPTION_LIMIT and offering.relayed.has_had_upstreams:
            said = f"A stream may follow {_SUBSCRIPTION_LIMIT:,} resources. Ask for fewer."
            raise MCPError(types.INVALID_PARAMS, said)
        with ExitStack() as holds:
            refused = await _follow(offering, request, uris, holds)
            params.notifications.resource_subscriptions = [u for u in uris if u not in refused]
            return await stream(request, params)

    async def subscribe(request: Request, params: types.SubscribeRequestParams) -> Any:
        wanted, event = notifier(request).wanted, ResourceUpdated(params.uri)
        if len(wanted - {*_ALL_LISTS, event}) >= _SUBSCRIPTION_LIMIT:
            said = f"A session may follow {_SUBSCRIPTION_LIMIT:,} resources. Unsubscribe from some."
            raise MCPError(types.INVALID_PARAMS, said)
        with ExitStack() as holds, protocol_errors(missing_resource(request), {"uri": params.uri}):
            if refused := await _follow(offering, request, [params.uri], holds):
                raise refused[params.uri]
            notifier(request).hold(params.uri, holds.pop_all())
        wanted.add(event)
        return {}

    async def unsubscribe(request: Request, params: types.UnsubscribeRequestParams) -> Any:
        notifier(request).wanted.discard(ResourceUpdated(params.uri))
        notifier(request).hold(params.uri, None)
        return {}

    add = server.add_request_handler
    add("subscriptions/listen", types.SubscriptionsListenRequestParams, listen)
    server.add_notification_handler(
        "notifications/initialized", types.NotificationParams, initialized
    )
    server.add_notification_handler(
        "notifications/roots/list_changed", types.NotificationParams, roots_changed
    )
    if server.get_request_handler("resources/list"):
        add("resources/subscribe", types.SubscribeRequestParams, subscribe)
        add("resources/unsubscribe", types.UnsubscribeRequestParams, unsubscribe)


async def _follow(
    offering: Offering, request: Request, uris: list[str], holds: ExitStack
) -> dict[str, ToolError]:
    """Subscribe at the upstreams that these belong to, until `holds` closes. Returns refusals."""
    refused: dict[str, ToolError] = {}
    relayed: dict[Link, dict[str, str]] = {}
    for uri in uris:
        try:
            if target := offering.relayed_resource(uri, caller_of(request)):
                relayed.setdefault(target.link, {})[uri] = target.theirs
        except ToolError as refusal:
            refused[uri] = refusal
    for link, theirs in relayed.items():
        with ExitStack() as these:
            for uri in theirs:
                these.callback(link.subscriptions.hold(theirs[uri], uri))
            try:
                call = offering.relayed.call(link, SUBSCRIBE, {"uris": [*theirs.values()]})
                result, _ = await perform(offering, request, call)
                if isinstance(result, Result) and result.error:
                    raise ToolError(result.text, result.error)
                holds.push(these.pop_all())
            except ToolError as refusal:
                refused |= dict.fromkeys(theirs, refusal)
    return refused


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

        def noticed(notice: Notice) -> None:
            if event := _LIST_CHANGES.get(notice.message["method"]):
                deliver(event)

        holds = ExitStack()
        holds.callback(offering.relayed.on_notice(noticed))
        holds.callback(offering.dispatcher.on_change(tools_changed))
        holds.callback(offering.published.on_change(lambda u: deliver(ResourceUpdated(u))))
        return holds.close


class _Notifier:
    """A notifier serves one session. A slow client gets one of each change, however many came."""

    def __init__(self, connection: Connection, bus: _Bus) -> None:
        self.wanted: set[ServerEvent] = set()
        self._connection = connection
        self._unsent: dict[object, Json] = {}
        self._sending: asyncio.Task[None] | None = None
        self._holds: dict[str, ExitStack] = {}
        self._hearing = ExitStack()
        connection.exit_stack.callback(self._close)
        connection.exit_stack.callback(bus.subscribe(self._changed))

    def hold(self, uri: str, subscription: ExitStack | None) -> None:
        """Keep an upstream's subscription as long as the session, in place of any earlier one."""
        self._holds.pop(uri, ExitStack()).close()
        if subscription:
            self._holds[uri] = subscription

    def hear_notices(self, offering: Offering, client: object) -> None:
        loop = asyncio.get_running_loop()

        def noticed(notice: Notice) -> None:
            level = self._connection.state.get("log_level", "info")
            is_its_own = notice.client is not None and notice.is_for(client, level)
            if is_its_own and len(self._unsent) < _BACKLOG:
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(self._enqueue, object(), notice.message)

        self._hearing.close()
        self._hearing.callback(offering.relayed.on_notice(noticed))

    def _close(self) -> None:
        if self._sending:
            self._sending.cancel()
        for holds in self._hearing, *self._holds.values():
            holds.close()

    def _changed(self, event: ServerEvent) -> None:
        if event in self.wanted:
            message = event_to_notification(event, {}).model_dump(by_alias=True, exclude_none=True)
            params = {key: each for key, each in message["params"].items() if key != "_meta"}
            self._enqueue(event, {"method": message["method"], "params": params or None})

    def _enqueue(self, key: object, message: Json) -> None:
        self._unsent[key] = message
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._unsent:
            message = self._unsent.pop(next(iter(self._unsent)))
            await self._connection.notify(message["method"], message["params"])
